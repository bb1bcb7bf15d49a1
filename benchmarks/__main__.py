import argparse
import platform
import time
from importlib.metadata import version

from benchmarks import (
    catalogue,
    discoveries,
    encoding,
    evaluation,
    first_use,
    forests,
    large,
    lasso,
    out_of_core,
    preprocessing,
    selection,
    serving,
    simulation,
    worth,
)
from benchmarks.measure import CORES

QUICK = (
    selection.relief, selection.information, selection.fcq, selection.votes, forests.forests,
    lasso.lasso, evaluation.f_test, selection.studies, selection.optimum, serving.serving,
    preprocessing.wide, preprocessing.bookkeeping, large.memory, first_use.first,
)  # fmt: skip
SLOW = (
    evaluation.evaluate, selection.swlda, worth.worth, discoveries.discoveries,
    discoveries.discoveries_beside_peers, encoding.lencode, encoding.smote, encoding.tfidf,
    preprocessing.tall, large.markers, out_of_core.dask, first_use.growth, catalogue.awkward,
    catalogue.methods, catalogue.steps, simulation.simulation,
)  # fmt: skip


def names_of(suites):
    return [suite.__name__ for suite in suites]


if __name__ == "__main__":
    suites = dict(zip(names_of(QUICK + SLOW), QUICK + SLOW, strict=True))
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    choices = f"by default {', '.join(names_of(QUICK))}; or {', '.join(names_of(SLOW))}"
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=choices)
    names = parser.parse_args().suites or names_of(QUICK)
    if unknown := set(names) - set(suites):
        parser.error(f"unknown suites: {', '.join(unknown)}")
    libraries = ("numpy", "pandas", "numba", "scikit-learn", "fast-select", "mrmrs")
    print(f"{CORES} cores, {platform.machine()}, Python {platform.python_version()},", end=" ")
    print(", ".join(f"{name} {version(name)}" for name in libraries))
    for name in names:
        started = time.perf_counter()
        suites[name]()
        print(f"\n{name} took {time.perf_counter() - started:.0f} s.")
