"""Importing, the first run after installing, and how time grows with the columns."""

import os
import subprocess
import sys
import tempfile

from benchmarks.measure import duration, heading, row, selecting, timed
from benchmarks.shapes import shape

_SETUP = """import time, numpy as np, pandas as pd
x = np.random.default_rng(0).random((500, 50)); y = 1 * (x[:, 0] > 0.5)"""
_OURS = "import fsteps; fsteps.recipe('y ~ .', pd.DataFrame(x).assign(y=y)).step_select_relief(top_p=5).prep()"
_THEIRS = "import fast_select; fast_select.ReliefF(backend='cpu').fit(x, y)"


def in_new_process(code, cache):
    program = (
        f"{_SETUP}; started = time.perf_counter(); {code}; print(time.perf_counter() - started)"
    )
    return float(
        subprocess.check_output(
            [sys.executable, "-c", program], env={**os.environ, "NUMBA_CACHE_DIR": cache}
        )
    )


def first():
    heading("In a new process, with pandas already imported", "Work", "fsteps", "fast-select")
    with tempfile.TemporaryDirectory() as cache:
        row("Import", duration(min(in_new_process("import fsteps", cache) for _ in range(5))), "")
        for work in ("The first Relief after installing", "Relief in a later process"):
            row(work, *(duration(in_new_process(code, cache)) for code in (_OURS, _THEIRS)))


def growth():
    heading("Ten times the columns, on 300 rows", "Method", "5,000", "50,000", "Ratio")
    for method in ("relief", "mrmr", "swlda", "aov"):
        few, many = (
            timed(selecting(shape(f"300x{p}"), method, top_p=20))[0] for p in (5000, 50_000)
        )
        row(method, duration(few), duration(many), f"{many / few:.1f}")
