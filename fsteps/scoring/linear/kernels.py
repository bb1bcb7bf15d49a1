"""The lasso of a quadratic loss, by coordinate descent on its Gram matrix.

`coefficients` and `slopes` (how fast the loss falls with each) have a row for each output, and are
changed in place. A column's coefficients are penalised together, by their length.

Descent alone crawls on correlated columns. So with one output, it only finds which columns are in
use, and Newton's method solves for those, with a Cholesky factor that is kept from call to call.
"""

from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import kernel

# Added to the factor's diagonal. Along a dependence, a step then runs until some column drops out.
_DAMPING = 1e-11
_MOST_SWEEPS = 300
_HELD_OUT = 1e300
_TIED = 1e-9


class Quadratic(NamedTuple):
    """A Gram matrix, and the lower Cholesky factor of its first `n_members[0]` `members`."""

    gram: Floats
    factor: Floats
    members: Ints
    n_members: Ints

    @classmethod
    def of(cls, gram: Floats) -> "Quadratic":
        gram = np.ascontiguousarray(gram)
        return cls(gram, np.empty_like(gram), np.empty(len(gram), np.int64), np.zeros(1, np.int64))


@kernel
def descend(
    quadratic: Quadratic, coefficients: Floats, slopes: Floats, penalties: Floats, tolerance: float
) -> float:
    """Minimise until no slope is off by more than `tolerance`, and return how far off they are."""
    worst = 0.0
    for _ in range(_MOST_SWEEPS):
        if len(slopes) == 1:
            _newton(quadratic, coefficients[0], slopes[0], penalties)
        worst = _sweep(quadratic.gram, coefficients, slopes, penalties)
        if worst <= tolerance:
            break
    return worst


@kernel
def _sweep(gram: Floats, coefficients: Floats, slopes: Floats, penalties: Floats) -> float:
    worst = 0.0
    for j in range(len(gram)):
        own, squares = gram[j, j], 0.0
        if own < 1e-30:
            continue
        for k in range(len(slopes)):
            alone = slopes[k, j] + own * coefficients[k, j]
            squares += alone * alone
        size = np.sqrt(squares)
        shrink = (1 - penalties[j] / size) / own if size > penalties[j] else 0.0
        for k in range(len(slopes)):
            new = shrink * (slopes[k, j] + own * coefficients[k, j])
            change = new - coefficients[k, j]
            if change != 0:
                coefficients[k, j] = new
                _subtract(slopes[k], change, gram[j], len(gram))
                worst = max(worst, abs(change) * own)
    return worst


@kernel
def _subtract(target: Floats, multiple: float, values: Floats, count: int) -> None:
    for i in range(count):
        target[i] -= multiple * values[i]


@kernel
def _solve_lower(factor: Floats, values: Floats, count: int) -> None:
    for i in range(count):
        row, total = factor[i], 0.0
        for k in range(i):
            total += row[k] * values[k]
        values[i] = (values[i] - total) / row[i]


@kernel
def _newton(quadratic: Quadratic, coefficients: Floats, slopes: Floats, penalties: Floats) -> None:
    """Solve for the columns in use. One whose sign would change drops out instead."""
    gram, factor, members, _ = quadratic
    step = np.empty(len(gram))
    while True:
        count = _refactor(quadratic, coefficients)
        for i in range(count):
            j = members[i]
            step[i] = slopes[j] - (penalties[j] if coefficients[j] > 0 else -penalties[j])
        _solve_lower(factor, step, count)
        share, leaving = 1.0, -1
        for i in range(count - 1, -1, -1):
            step[i] /= factor[i, i]
            _subtract(step, step[i], factor[i], i)
            j = members[i]
            if penalties[j] > 0 and coefficients[j] * (coefficients[j] + share * step[i]) < 0:
                share, leaving = -coefficients[j] / step[i], j
        for i in range(count):
            coefficients[members[i]] += share * step[i]
            _subtract(slopes, share * step[i], gram[members[i]], len(gram))
        if leaving < 0:
            return
        coefficients[leaving] = 0


@kernel
def _refactor(quadratic: Quadratic, coefficients: Floats) -> int:
    """Make the factor that of the columns in use, and return how many they are."""
    gram, factor, members, n_members = quadratic
    count, is_member = n_members[0], np.empty(len(gram))
    for j in range(len(gram)):
        is_member[j] = 0
    for place in range(count - 1, -1, -1):
        is_member[members[place]] = 1
        if coefficients[members[place]] == 0:
            count -= 1
            _remove(factor, members, place, count)
    for j in range(len(gram)):
        if coefficients[j] != 0 and not is_member[j]:
            row, left = factor[count], gram[j, j]
            for i in range(count):
                row[i] = gram[j, members[i]]
            _solve_lower(factor, row, count)
            for i in range(count):
                left -= row[i] * row[i]
            row[count] = np.sqrt(max(left, 0.0) + _DAMPING * gram[j, j] + 1e-30)
            members[count] = j
            count += 1
    n_members[0] = count
    return int(count)


@kernel
def _remove(factor: Floats, members: Ints, place: int, count: int) -> None:
    """Close the gap at `place`, and rotate the `count` rows that are left back into a triangle."""
    for i in range(place, count):
        members[i] = members[i + 1]
        for k in range(i + 2):
            factor[i, k] = factor[i + 1, k]
    for k in range(place, count):
        length = np.sqrt(factor[k, k] * factor[k, k] + factor[k, k + 1] * factor[k, k + 1])
        cosine, sine = factor[k, k] / length, factor[k, k + 1] / length
        for i in range(k, count):
            left, right = factor[i, k], factor[i, k + 1]
            factor[i, k] = cosine * left + sine * right
            factor[i, k + 1] = cosine * right - sine * left


@kernel
def find_entries(
    quadratic: Quadratic,
    coefficients: Floats,
    slopes: Floats,
    drift: Floats,
    stops: Floats,
    entries: Floats,
    tolerance: float,
) -> None:
    """Lower the penalty through `stops`, and fill in the `entries` that are 0 as columns enter.

    `drift` is added to the slopes at each stop after the first. Entries are infinite for columns
    that are not penalised. The others are held out until they enter, so that their slopes move in
    a straight line, and meet the penalty at a point that can be interpolated.
    """
    size = len(entries)
    penalties, before, after = np.empty(size), np.empty(size), np.empty(size)
    for stop in range(len(stops)):
        high, low = stops[max(stop - 1, 0)], stops[stop]
        for k in range(len(slopes) if stop else 0):
            _subtract(slopes[k], -1.0, drift[k], size)
        while True:
            for j in range(size):
                penalties[j] = 0.0 if entries[j] > _HELD_OUT else low if entries[j] else _HELD_OUT
            descend(quadratic, coefficients, slopes, penalties, tolerance)
            share = 2.0
            for j in range(size):
                squares = 0.0
                for k in range(len(slopes)):
                    squares += slopes[k, j] * slopes[k, j]
                after[j] = np.sqrt(squares) - low
                if stop and not entries[j] and after[j] > 0:
                    share = min(share, before[j] / (before[j] - after[j]) if before[j] < 0 else 0.0)
            if share > 1:
                break
            high += share * (low - high)
            for j in range(size):
                before[j] += share * (after[j] - before[j])
                if not entries[j] and before[j] > -_TIED * low:
                    entries[j] = high
        before, after = after, before
