"""Timing, peak memory, R, and tables in Markdown."""

import os
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import pandas as pd

import fsteps

CORES = os.cpu_count()
RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")


def timed(work, budget=0.6):
    """The best of the warm runs that fit the budget, and the result. Work of over 8 s runs once."""
    time.sleep(0.15)  # Lets the last contender's threads stop spinning.
    times = []
    while not times or (
        times[0] < 8 and (len(times) < 3 or (sum(times[1:]) < budget and len(times) < 30))
    ):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def peak_memory(work):
    """The most bytes that Python and NumPy held at once, beyond what they held before."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def selecting(data, method, **params):
    """The public call, from a frame to a prepped recipe."""
    return lambda: getattr(fsteps.recipe("y ~ .", data), f"step_select_{method}")(**params).prep()


def has_r(package):
    """Without R or the package, it says so."""
    if (
        not RSCRIPT
        or subprocess.run([RSCRIPT, "-e", f"library({package})"], capture_output=True).returncode
    ):
        print(
            f"Passed over: there is no R with {package}. Put Rscript on the PATH, or set RSCRIPT."
        )
        return False
    return True


def run_r(script, matrix, *arguments):
    """The words that a script prints. It gets a file of the matrix by column, and its number of rows."""
    with tempfile.NamedTemporaryFile() as file:
        matrix.T.tofile(file.name)
        given = map(str, (file.name, len(matrix), *arguments))
        command = [RSCRIPT, Path(__file__).with_name(script), *given]
        return subprocess.check_output(command, text=True).split()


def in_r(data, package, *jobs):
    """Time jobs of peers.R on `data`. Without R or the package, says so and returns None."""
    if not has_r(package):
        return None
    with tempfile.TemporaryDirectory() as folder:
        columns = []
        with Path(folder, "values").open("wb") as file:
            for name, column in data.items():
                is_factor = name == "y" or column.dtype.kind not in "if"
                values = pd.factorize(column)[0] if is_factor else column.to_numpy()
                values.astype("<f8").tofile(file)
                columns.append({"name": name, "factor": is_factor})
        pd.DataFrame(columns).to_csv(Path(folder, "columns.csv"), index=False)
        command = [
            RSCRIPT,
            Path(__file__).with_name("peers.R"),
            folder,
            str(len(data)),
            str(CORES),
            *jobs,
        ]
        lines = subprocess.check_output(command, text=True).splitlines()
    return {job: (float(seconds), answer) for job, seconds, *answer in map(str.split, lines)}


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def comparison(title):
    heading(title, "Work", "Data", "fsteps", "Peer", "Ratio", "Target", "Peak / input", "Agreement")


def compare(work, name, data, ours, peer_seconds, target, agreement=lambda result: ""):
    seconds, result = timed(ours)
    if seconds >= 8:  # Its one run may have been spent compiling.
        seconds, result = timed(ours)
    ratio = peer_seconds / seconds
    verdict = f"{target}x" + ("" if ratio >= target else ", **missed**") if target else ""
    memory = f"{peak_memory(ours) / data.memory_usage(deep=True).sum():.1f}" if seconds < 8 else ""
    row(
        work,
        name,
        duration(seconds),
        duration(peer_seconds),
        f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x",
        verdict,
        memory,
        agreement(result),
    )
