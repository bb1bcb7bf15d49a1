"""Guesses from the nearest rows by Gower distance, one query at a time: no distance matrix is held."""

import numpy as np

from fsteps.runtime.arrays import Bools, Floats
from fsteps.runtime.jit import kernel

_FAR = 1e300


@kernel
def _distances(
    query: Floats,
    asked: Bools,
    donors: Floats,
    known: Bools,
    nominal: Bools,
    weights: Floats,
    impartial: bool,
    total: Floats,
) -> None:
    total[:] = 0
    for variable in range(len(donors)):
        if not asked[variable]:
            continue
        value, row, seen = query[variable], donors[variable], known[variable]
        most = 1.0 if nominal[variable] else _FAR
        n_seen = 0
        for j in range(len(total)):
            total[j] += min(abs(value - row[j]), most) * seen[j]
            n_seen += seen[j]
        if impartial and 0 < n_seen < len(total):
            apart = mass = 0.0
            for j in range(len(total)):
                apart += min(abs(value - row[j]), most) * seen[j] * weights[j]
                mass += seen[j] * weights[j]
            usual = apart / mass
            for j in range(len(total)):
                total[j] += 0.0 if seen[j] else usual
    if not impartial:
        for j in range(len(total)):
            shared = 0
            for variable in range(len(donors)):
                shared += asked[variable] and known[variable, j]
            total[j] = total[j] / shared if shared else _FAR


@kernel
def consult_donors(
    queries: Floats,
    asked: Bools,
    donors: Floats,
    known: Bools,
    nominal: Bools,
    weights: Floats,
    impartial: bool,
    values: Floats,
    eligible: Bools,
    n_levels: int,
    k: int,
    guesses: Floats,
) -> None:
    """Set each guess to the weighted mean, or commonest code, of the k nearest eligible donors.

    `queries` has a row per query, and `donors` a row per variable; `asked` and `known` mark their
    observed values. If `impartial`, a donor that lacks a variable is as far in it as the average
    donor, and those tied for the last places share them. If not, as in R, the distance is the mean
    over the variables that both have, and the earlier of equals wins.
    """
    distance, best, votes = np.empty(len(values)), np.empty(k), np.empty(n_levels)
    near = np.empty(len(values), dtype=np.int64)
    slack = 1e-12 if impartial else 0.0
    for q in range(len(queries)):
        _distances(queries[q], asked[q], donors, known, nominal, weights, impartial, distance)
        best[:] = _FAR / 2
        n_near = 0
        for j in range(len(values)):
            if distance[j] <= best[k - 1] + slack and eligible[j]:
                near[n_near], n_near, place = j, n_near + 1, k - 1
                if distance[j] < best[place]:
                    while place > 0 and distance[j] < best[place - 1]:
                        best[place] = best[place - 1]
                        place -= 1
                    best[place] = distance[j]
        places, n_tied = k, 0
        for j in near[:n_near]:
            places -= distance[j] < best[k - 1] - slack
            n_tied += abs(distance[j] - best[k - 1]) <= slack
        votes[:] = 0
        total = mass = 0.0
        for j in near[:n_near]:
            say = weights[j] if distance[j] <= best[k - 1] + slack else 0.0
            if abs(distance[j] - best[k - 1]) <= slack:
                say *= places / n_tied if impartial else 1.0 * (places > 0)
                places -= not impartial
            total, mass = total + say * values[j], mass + say
            if n_levels:
                votes[int(values[j])] += say
        if mass > 0:
            guesses[q] = total / mass
            most = 0.0
            for code in range(n_levels):
                if votes[code] > most * (1 + 1e-12):
                    guesses[q], most = code, votes[code]
