import ast
import doctest
import inspect
import runpy

import pytest

import fsteps
from fsteps.generated import functions
from tests.support import ROOT


def normalized(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = node.value.split()
    return ast.dump(tree)


def test_generated_files_are_fresh():
    for path, source in runpy.run_path(ROOT / "tools" / "generate_api.py")["sources"]().items():
        assert normalized(path.read_text(encoding="utf-8")) == normalized(source), "Run make api."


@pytest.mark.parametrize("name", [*functions.__all__, "solve"])
def test_example_runs(name):
    function = getattr(fsteps, name, fsteps.ubayfs.solve)
    (example,) = doctest.DocTestFinder().find(function, name, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", functions.__all__)
def test_every_argument_is_documented(name):
    function = getattr(fsteps, name)
    assert [
        each
        for each in inspect.signature(function).parameters
        if f"{each}: " not in function.__doc__
    ] == []
