"""Harrell's concordance of risk scores with censored times."""

import numpy as np

from fsteps.numerics.outcomes import Survival
from fsteps.runtime.arrays import Floats, Weights


def concordance(outcome: Survival, risk: Floats, weights: Weights = None) -> float:
    """The share of comparable pairs in which the earlier event has the higher risk; NaN if none.

    Equal risks count half, and a pair weighs the product of its rows' weights.
    """
    n_rows = len(risk)
    weights = np.ones(n_rows) if weights is None else weights
    # A row that was censored at the time of an event outlasted it.
    turn = 2 * np.unique(outcome.time, return_inverse=True)[1] + ~outcome.event
    rank = np.unique(risk, return_inverse=True)[1]
    agreeing = pairs = 0.0
    # Each pair is counted at the highest bit in which its turns differ.
    for bit in range(int(turn.max()).bit_length()):
        start, is_later = (turn >> bit + 1) * n_rows, (turn >> bit) & 1 == 1
        keys, first = start + rank, outcome.event & ~is_later
        order = np.argsort(keys[is_later])
        totals = np.append(0, np.cumsum(weights[is_later][order]))
        edges = np.array([start, keys, keys + 1, start + n_rows])[:, first]
        none, lower, not_higher, every = totals[np.searchsorted(keys[is_later][order], edges)]
        agreeing += weights[first] @ ((lower + not_higher) / 2 - none)
        pairs += weights[first] @ (every - none)
    return float(agreeing / pairs) if pairs else np.nan
