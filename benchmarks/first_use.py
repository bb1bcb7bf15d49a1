"""Importing, the first run after installing, and how time grows with the columns."""

import os
import subprocess
import sys
import tempfile

from benchmarks.measure import duration, heading, row, selecting, timed
from benchmarks.shapes import shape

_SETUP = """import time, numpy as np, pandas as pd
x = np.random.default_rng(0).normal(size=(500, {})); y = 1 * (x[:, 0] > 0.5)"""
_OURS = "import fsteps; fsteps.recipe('y ~ .', pd.DataFrame(x).assign(y=y)).step_select_{}(top_p=5).prep()"
_THEIRS = "import fast_select; fast_select.ReliefF(backend='cpu').fit(x, y)"
_BYTECODE = tempfile.TemporaryDirectory()


def in_new_process(code, cache, n_columns=50):
    timing = f"started = time.perf_counter(); {code}; print(time.perf_counter() - started)"
    # An installed package has its bytecode, whatever the environment says.
    env = {
        "NUMBA_CACHE_DIR": cache,
        "PYTHONPYCACHEPREFIX": _BYTECODE.name,
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, "-c", f"{_SETUP.format(n_columns)}; {timing}"]
    return float(subprocess.check_output(command, env=os.environ | env))


def first():
    heading("In a new process, with pandas already imported", "Work", "Data", "First", "Later")
    in_new_process("import fsteps, fast_select, scipy.linalg", _BYTECODE.name)
    row("Import", "", "", duration(min(in_new_process("import fsteps", "") for _ in range(3))))
    works = [("fast-select", 50), ("relief", 50), ("forests", 50), ("mrmr", 50)]
    for name, n_columns in (*works, ("mrmr", 2000), ("cmim", 2000)):
        code = _THEIRS if name == "fast-select" else _OURS.format(name)
        with tempfile.TemporaryDirectory() as cache:
            times = [in_new_process(code, cache, n_columns) for _ in range(2)]
        row(name, f"500x{n_columns}", *map(duration, times))


def growth():
    heading("Ten times the columns, on 300 rows", "Method", "5,000", "50,000", "Ratio")
    for method in ("relief", "mrmr", "swlda", "aov"):
        few, many = (
            timed(selecting(shape(f"300x{p}"), method, top_p=20))[0] for p in (5000, 50_000)
        )
        row(method, duration(few), duration(many), f"{many / few:.1f}")
