"""Telling measurements from counts and codes."""

import numpy as np

from fsteps.runtime.arrays import Bools, Floats


def is_heavily_tied(x: Floats) -> Bools:
    """Whether two of a column's rows have the same value more than one time in twenty. Sorts `x`."""
    x.sort(axis=0)
    rows = np.arange(len(x))[:, None]
    run_start = np.maximum.accumulate(np.where(np.diff(x, axis=0, prepend=np.nan) != 0, rows, 0))
    observed = len(x) - np.isnan(x).sum(axis=0)
    return np.asarray((rows - run_start).sum(axis=0) > observed * (observed - 1) / 40)
