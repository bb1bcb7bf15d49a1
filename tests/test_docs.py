"""Every Python sample in the manual runs, and prints what is shown below it."""

import re
import runpy
import sys

import pytest
from matplotlib import pyplot as plt

from tests.support import ROOT

SAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if SAMPLE.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    names = {"__name__": "sample"}
    for code, shown in SAMPLE.findall(page.read_text("utf-8")):
        exec(code, names)
        assert capsys.readouterr().out.split() == shown.split()
    plt.close("all")


def test_study(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["study.py", str(tmp_path)])
    found = runpy.run_path(ROOT / "examples" / "study.py")
    plt.close("all")
    assert {"tau", "Ab_42"} <= set(found["panel"]["variable"])
    assert found["result"].summary["score"][0] > 0.8
    assert (tmp_path / "report.md").read_text("utf-8").startswith(capsys.readouterr().out[:500])
    assert {path.suffix for path in tmp_path.iterdir()} == {".md", ".png", ".joblib"}


def test_demo(capsys):
    runpy.run_path(ROOT / "examples" / "demo.py")
    assert "UBayFS feature selection (25 excluded)" in capsys.readouterr().out
