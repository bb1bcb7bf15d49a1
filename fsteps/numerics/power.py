"""The Box-Cox and Yeo-Johnson families, and the power of highest likelihood for each column."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fsteps.numerics.moments import mean_and_sd
from fsteps.runtime.arrays import Floats


class Family(NamedTuple):
    forward: Callable[[Floats, Floats], Floats]
    backward: Callable[[Floats, Floats], Floats]
    logs: Callable[[Floats], Floats]
    """What the power multiplies in the log of the transformation's slope."""


def _box_cox(x: Floats, power: Floats) -> Floats:
    from scipy.special import boxcox

    return np.where(x > 0, boxcox(x, power), np.nan)


def _box_cox_backward(x: Floats, power: Floats) -> Floats:
    from scipy.special import inv_boxcox

    return np.asarray(inv_boxcox(x, power))


def _yeo_johnson(x: Floats, power: Floats) -> Floats:
    from scipy.special import boxcox1p

    return np.asarray(np.sign(x) * boxcox1p(np.abs(x), np.where(x < 0, 2 - power, power)))


def _yeo_johnson_backward(x: Floats, power: Floats) -> Floats:
    from scipy.special import inv_boxcox1p

    return np.asarray(np.sign(x) * inv_boxcox1p(np.abs(x), np.where(x < 0, 2 - power, power)))


BOX_COX = Family(_box_cox, _box_cox_backward, np.log)
YEO_JOHNSON = Family(
    _yeo_johnson, _yeo_johnson_backward, lambda x: np.sign(x) * np.log1p(np.abs(x))
)


def best_powers(x: Floats, family: Family, limits: Sequence[float], min_unique: int) -> Floats:
    """NaN for a column outside the family's domain, too discrete, or best at a limit."""
    from scipy.optimize.elementwise import find_minimum

    distinct = 1 + (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(axis=0)
    powers = np.full(x.shape[1], np.nan)
    with np.errstate(all="ignore"):
        logs = family.logs(x)
        in_domain = (np.isfinite(logs) | np.isnan(x)).all(axis=0)
        usable = np.flatnonzero(in_domain & (distinct >= max(min_unique, 2)))
        if not usable.size:
            return powers
        mean_log = mean_and_sd(logs)[0]
        one_sided = np.asarray((family is BOX_COX) | ~(x < 0).any(axis=0))

        def cost(power: Floats, columns: Floats) -> Floats:
            """The negative log likelihood per row, up to a constant."""
            columns = columns.astype(int)
            power = np.where(power == 0, 1e-12, power)
            block = logs[:, columns]
            # Relative to the geometric mean, large values neither overflow nor round to one value.
            origin = np.where(one_sided[columns], mean_log[columns], 0)
            scale = (
                power if one_sided[columns].all() else np.where(block < 0, power - 2 + 1e-12, power)
            )
            spread = mean_and_sd(np.expm1(scale * (block - origin)) / scale)[1]
            value = np.log(spread) + power * (origin - mean_log[columns])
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
