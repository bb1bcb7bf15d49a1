"""Ordering scores so that rounding error never decides."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints

ROUNDING = 1e-10


def best_first(scores: Floats, tiebreak: Floats | None = None) -> tuple[Ints, Ints]:
    """Positions from the largest score down, missing last, and a number for each run of ties.

    Tied scores go by the smaller `tiebreak`, and then by position.
    """
    order = np.argsort(-scores)
    ordered = scores[order].clip(-1e300, 1e300)
    sizes = np.abs(ordered)
    noise = 1e-14 * np.fmin(np.fmax.reduce(sizes, initial=0), 1)
    tied = ordered[:-1] - ordered[1:] <= ROUNDING * sizes[1:] + noise
    tied |= np.isnan(ordered[:-1])
    runs = np.concatenate([[0], np.cumsum(~tied)])[: len(order)]
    if not tied.any():
        return order, runs
    if tiebreak is None:
        return np.sort(runs << 32 | order) & (2**32 - 1), runs
    return order[np.lexsort((order, tiebreak[order], runs))], runs
