"""Compiled passes over columns in sorted order.

Each row of `values` is a column, of which `order` lists the observed rows first, `sizes` of them.
`classes` and `row_weights` are laid out likewise, or have one row for all the columns.
"""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import kernel


@kernel
def rank_sums(
    values: Floats, order: Ints, sizes: Ints, classes: Ints, row_weights: Floats, n_classes: int
) -> tuple[Floats, Floats, Floats]:
    """By column: each class's weight, the sum of its centred ranks, and all their sum of squares."""
    masses, sums = np.zeros((len(values), n_classes)), np.zeros((len(values), n_classes))
    squares = np.zeros(len(values))
    for column in range(len(values)):
        x, rows, size = values[column], order[column], sizes[column]
        y, weights = classes[column % len(classes)], row_weights[column % len(classes)]
        below, start = 0.0, 0
        while start < size:
            stop, tied = start + 1, weights[rows[start]]
            while stop < size and x[rows[stop]] == x[rows[start]]:
                stop, tied = stop + 1, tied + weights[rows[stop]]
            for place in range(start, stop):
                own, weight = y[rows[place]], weights[rows[place]]
                masses[column, own] += weight
                sums[column, own] += weight * (below + tied / 2)
            squares[column] += tied * below * (below + tied) / 4
            below, start = below + tied, stop
        for own in range(n_classes):
            sums[column, own] -= masses[column, own] * below / 2
    return masses, sums, squares


@kernel
def pairwise_advantage(
    values: Floats, order: Ints, sizes: Ints, classes: Ints, row_weights: Floats, totals: Floats
) -> Floats:
    """The mean of |AUC - 1/2| over pairs of classes, each shrunk by how much of it is observed."""
    result, n_classes = np.zeros(len(values)), len(totals)
    wins, seen = np.empty((n_classes, n_classes)), np.empty(n_classes)
    for column in range(len(values)):
        x, rows = values[column], order[column]
        y, weights = classes[column % len(classes)], row_weights[column % len(classes)]
        wins[:], seen[:], start = 0, 0, 0
        while start < sizes[column]:
            stop = start + 1
            while stop < sizes[column] and x[rows[stop]] == x[rows[start]]:
                stop += 1
            for place in range(start, stop):  # A tie is half a win.
                seen[y[rows[place]]] += weights[rows[place]] / 2
            for place in range(start, stop):
                own, weight = y[rows[place]], weights[rows[place]]
                for other in range(n_classes):
                    wins[own, other] += weight * seen[other]
            for place in range(start, stop):
                seen[y[rows[place]]] += weights[rows[place]] / 2
            start = stop
        for a in range(n_classes):
            for b in range(a):
                if seen[a] and seen[b]:
                    share = (1 / totals[a] + 1 / totals[b]) / (1 / seen[a] + 1 / seen[b])
                    lead = abs(wins[a, b] - wins[b, a]) / (2 * seen[a] * seen[b])
                    result[column] += lead * np.sqrt(share)
    return result / (n_classes * (n_classes - 1) / 2)
