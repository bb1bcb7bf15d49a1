"""Nearest rows by Gower distance, one query at a time, so that no distance matrix is held."""

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.jit import kernel


@kernel
def nearest_donors(
    queries: Floats,
    asked: Bools,
    donors: Floats,
    known: Bools,
    nominal: Bools,
    eligible: Bools,
    k: int,
) -> Ints:
    """The k nearest eligible donors of each query; -1 pads where too few can be compared.

    All matrices have a row per variable. `asked` and `known` mark observed values, and numeric
    variables are scaled by their range. Of equally near donors, the earlier wins.
    """
    n_donors = donors.shape[1]
    found = np.full((queries.shape[1], k), -1)
    total, shared, best = np.empty(n_donors), np.empty(n_donors), np.empty(k)
    for query in range(queries.shape[1]):
        total[:] = 0
        shared[:] = 0
        for variable in range(len(donors)):
            if asked[variable, query]:
                value, row, seen = queries[variable, query], donors[variable], known[variable]
                most = 1.0 if nominal[variable] else 1e300
                for j in range(n_donors):
                    total[j] += min(abs(value - row[j]), most) * seen[j]
                    shared[j] += seen[j]
        best[:] = 1e300
        for j in range(n_donors):
            if total[j] < best[k - 1] * shared[j] and eligible[j]:
                distance, place = total[j] / shared[j], k - 1
                if distance < best[place]:
                    while place > 0 and distance < best[place - 1]:
                        best[place], found[query, place] = best[place - 1], found[query, place - 1]
                        place -= 1
                    best[place], found[query, place] = distance, j
    return found
