"""The compiled loop that compares every pair of classes in one pass over a sorted column."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import kernel


@kernel
def mean_folded_auc(values: Floats, classes: Ints, sizes: Ints, n_classes: int) -> Floats:
    """Each row of `values` is sorted, and observed up to its size. 0 if it has only one class."""
    result = np.zeros(len(values))
    wins, seen = np.empty((n_classes, n_classes)), np.empty(n_classes)
    for column in range(len(values)):
        x, y = values[column], classes[column]
        wins[:], seen[:], start = 0, 0, 0
        while start < sizes[column]:
            stop = start + 1
            while stop < sizes[column] and x[stop] == x[start]:
                stop += 1
            for row in range(start, stop):  # A tie is half a win.
                seen[y[row]] += 0.5
            for row in range(start, stop):
                for other in range(n_classes):
                    wins[y[row], other] += seen[other]
            for row in range(start, stop):
                seen[y[row]] += 0.5
            start = stop
        total, pairs = 0.0, 0
        for a in range(n_classes):
            for b in range(a):
                if seen[a] and seen[b]:
                    total, pairs = (
                        total + max(wins[a, b], wins[b, a]) / (seen[a] * seen[b]),
                        pairs + 1,
                    )
        result[column] = total / max(pairs, 1)
    return result
