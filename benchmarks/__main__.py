import argparse
import platform
from importlib.metadata import version

from benchmarks import (
    catalogue,
    discoveries,
    encoding,
    first_use,
    forests,
    lasso,
    out_of_core,
    preprocessing,
    selection,
    serving,
    simulation,
    worth,
)
from benchmarks.measure import CORES

SUITES = {
    suite.__name__: suite
    for suite in (
        selection.relief, selection.information, selection.fcq, selection.votes, selection.swlda,
        forests.forests, lasso.lasso, worth.worth, discoveries.discoveries, selection.optimum,
        serving.serving, encoding.lencode, encoding.smote, encoding.tfidf,
        preprocessing.tall, preprocessing.wide, first_use.first, first_use.growth, catalogue.awkward,
        catalogue.methods, catalogue.steps, out_of_core.dask, simulation.simulation,
    )
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; by default, all"
    )
    names = parser.parse_args().suites or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"unknown suites: {', '.join(unknown)}")
    libraries = ("numpy", "pandas", "numba", "scikit-learn", "fast-select", "mrmrs")
    print(f"{CORES} cores, {platform.machine()}, Python {platform.python_version()},", end=" ")
    print(", ".join(f"{name} {version(name)}" for name in libraries))
    for name in names:
        SUITES[name]()
