"""The Box-Cox and Yeo-Johnson families, and the power of highest likelihood for each column.

Both bend a logarithm `u` of the values into expm1(power * u) / power. That can be measured from any
`origin` on the scale of `u`, which only shifts and stretches it. The textbook's origin is 0.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fsteps.numerics.moments import extremes, mean_and_sd
from fsteps.numerics.order import count_distinct
from fsteps.runtime.arrays import Floats, Weights

# Where the curve is this flat, its results hold only 9 of a float's 16 digits.
_FLATTEST = np.log(1e-7)
_STEEPEST = np.log(1e100)


class Family(NamedTuple):
    log: Callable[[Floats], Floats]
    exp: Callable[[Floats], Floats]
    kink: float
    """How much lower the power is where the logarithm is negative."""

    def power_at(self, logs: Floats, power: Floats) -> Floats:
        power = np.where(logs < 0, power - self.kink, power) if self.kink else power
        return np.where(power == 0, 1e-30, power)

    def bent(self, logs: Floats, power: Floats, origin: Floats) -> Floats:
        own = self.power_at(origin, power)
        result: Floats = np.expm1(own * (logs - origin)) / own
        if self.kink and (across := (logs < 0) != (origin < 0)).any():
            other = self.power_at(np.where(origin < 0, 1, -1), power)
            stretch, zero = np.exp(-own * origin), np.expm1(-own * origin) / own
            result = np.where(across, np.expm1(other * logs) * (stretch / other) + zero, result)
        return result

    def forward(self, x: Floats, power: Floats, origin: Floats) -> Floats:
        return self.bent(self.log(x), power, origin)

    def backward(self, y: Floats, power: Floats, origin: Floats) -> Floats:
        """Infinite, with the sign of its side, where `y` is beyond all that `forward` can give."""
        own = self.power_at(origin, power)
        logs = origin + np.log1p(np.maximum(own * y, -1)) / own
        if self.kink:
            from_zero = (y - np.expm1(-own * origin) / own) * np.exp(own * origin)
            other = self.power_at(from_zero, power)
            across = np.log1p(np.maximum(other * from_zero, -1)) / other
            logs = np.where(np.where(origin < 0, logs > 0, logs < 0), across, logs)
        return np.where(np.isinf(logs), logs, self.exp(logs))


BOX_COX = Family(lambda x: np.log(np.where(x > 0, x, np.nan)), np.exp, 0)
YEO_JOHNSON = Family(
    lambda x: np.sign(x) * np.log1p(np.abs(x)), lambda u: np.sign(u) * np.expm1(np.abs(u)), 2
)


def best_powers(
    x: Floats, family: Family, limits: Sequence[float], min_unique: int, weights: Weights = None
) -> Floats:
    """NaN for a column outside the family's domain, too discrete, or best at a limit."""
    from scipy.optimize.elementwise import find_minimum

    distinct = count_distinct(x)
    powers = np.full(x.shape[1], np.nan)
    with np.errstate(all="ignore"):
        logs = family.log(x)
        in_domain = (np.isfinite(logs) | np.isnan(x)).all(axis=0)
        usable = np.flatnonzero(in_domain & (distinct >= max(min_unique, 2)))
        if not usable.size:
            return powers
        mean_log = mean_and_sd(logs, weights)[0]

        def cost(power: Floats, columns: Floats) -> Floats:
            """The negative log likelihood per row. From the mean logarithm, only the spread is left."""
            columns = columns.astype(int)
            bent = family.bent(logs[:, columns], power, mean_log[columns])
            value = np.log(mean_and_sd(bent, weights)[1])
            return np.where(np.isfinite(value), value, 1e300)

        margin = min(1e-3, (limits[1] - limits[0]) / 100)
        grid = np.array(
            [limits[0], *np.linspace(limits[0] + margin, limits[1] - margin, 5), limits[1]]
        )
        best = np.argmin([cost(np.full(usable.size, at), usable) for at in grid], axis=0)
        inside = (best > 0) & (best < len(grid) - 1)
        usable, best = usable[inside], best[inside]
        if usable.size:
            bracket = grid[best - 1], grid[best], grid[best + 1]
            powers[usable] = find_minimum(
                cost, bracket, args=(usable,), tolerances={"xatol": 1e-7}
            ).x
    return powers


def safe_origins(x: Floats, family: Family, powers: Floats, weights: Weights = None) -> Floats:
    """0, unless the textbook's formula would round distinct values together, or overflow.

    Then it is the mean logarithm, moved towards the flat end of the curve if that is still too flat.
    """
    ends = family.log(np.array(extremes(x)))
    slopes = family.power_at(ends, powers) * ends  # Their logarithms.
    origins = np.zeros(x.shape[1])
    for j in np.flatnonzero((slopes.min(axis=0) < _FLATTEST) | (slopes.max(axis=0) > _STEEPEST)):
        flat_end = ends[slopes[:, j].argmin(), j]
        reach = abs(_FLATTEST / family.power_at(flat_end, powers[j]))
        middle = mean_and_sd(family.log(x[:, [j]]), weights)[0][0]
        origins[j] = np.clip(middle, flat_end - reach, flat_end + reach)
    return origins
