"""The information that shuffled rows would show, in its mean and its variance."""

import numpy as np

from fsteps.runtime.arrays import Floats
from fsteps.runtime.jit import inner_kernel

MEAN, VARIANCE = 1.0, 2.0
_FULL_CELL = 5
# Expected counts are often whole, and rounding must not choose between the formulas.
_ROUNDING = 1e-9
_LOGS = np.log(np.arange(9 + 3 * _FULL_CELL).clip(1))


@inner_kernel
def _binomial_cell(draws: int, share: float) -> tuple[float, float]:
    """The mean of n log(n / its mean), and its variance less the part that is linear in n."""
    expected, rest = draws * share, 1 - share
    if expected >= _FULL_CELL - _ROUNDING:
        inverse = 1 / (12 * expected)
        mean = rest / 2 + (1 - share * share + 12 * rest * inverse) * inverse
        return mean, rest * rest * (0.5 + 2 * inverse)
    chance, odds, log_expected = rest**draws, share / rest, np.log(expected)
    mean = square = slope = 0.0
    for n in range(1, min(draws, int(8 + 3 * expected + _ROUNDING)) + 1):
        chance *= (draws - n + 1) * odds / n
        term = n * (_LOGS[n] - log_expected)
        mean, square = mean + chance * term, square + chance * term * term
        slope += chance * term * (n - expected)
    return mean, max(square - mean * mean - slope * slope / (expected * rest), 0.0)


@inner_kernel
def by_chance(size: float, sizes: Floats, unit: float, moment: float) -> float:
    """What a level of this size adds to a `moment`, against levels of those `sizes`.

    The shuffled units weigh `unit` each. A cell is taken as a binomial, in which its smaller margin
    draws from its larger one, corrected for drawing without replacement.
    """
    total = result = 0.0
    for run in range(len(sizes)):
        total += sizes[run]
    per_total, per_unit, per_other = 1 / total, 1 / unit, 1 / (total - unit)
    for run in range(len(sizes)):
        smaller, share = min(size, sizes[run]), max(size, sizes[run]) * per_total
        if share > 1 - _ROUNDING:
            continue
        draws = int(smaller * per_unit)
        part = smaller * per_unit - draws
        mean, variance = _binomial_cell(draws, share) if draws else (0.0, 0.0)
        if part > _ROUNDING:
            next_mean, next_variance = _binomial_cell(draws + 1, share)
            mean += part * (next_mean - mean)
            variance += part * (next_variance - variance)
        left = (total - smaller) * per_other if smaller > unit else 1.0
        result += left * unit * (mean if moment == MEAN else unit * variance / (1 - share))
    return result
