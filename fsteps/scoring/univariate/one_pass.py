"""F tests from a single pass over a tidy table: complete, dense numbers in independent, equal rows."""

from collections.abc import Callable

import numpy as np

from fsteps.numerics.outcomes import Numbers
from fsteps.numerics.sparse import has_sparse
from fsteps.runtime.arrays import Floats
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.univariate.saddlepoint import WORTH_CHECKING
from fsteps.scoring.univariate.score_test import ScoreTest
from fsteps.scoring.univariate.significance import Tests, f_test, one_way

_MOST_CLASSES = 8
# A difference of sums keeps enough digits down to this share, and squares fit a float up to this size.
_LEAST_SHARE, _LARGEST = 1e-3, 1e30


def applies(data: Dataset, test: ScoreTest) -> bool:
    has_few_probes = isinstance(data.outcome, Numbers) or 0 < data.n_classes <= _MOST_CLASSES
    is_tidy = not (data.nominal.any() or has_sparse(data.store) or data.incomplete.any())
    return has_few_probes and is_tidy and test.null.has_plain_rows and not test.null.is_adjusted


def f_tests(data: Dataset, test: ScoreTest, carefully: Callable[[Floats], Floats]) -> Tests:
    """Columns that rounding would spoil are scaled, and tested `carefully`."""
    return Tests(*data.by_part(lambda part: _of_part(part, test, carefully).T).T)


def _of_part(data: Dataset, test: ScoreTest, carefully: Callable[[Floats], Floats]) -> Floats:
    n_rows, by_class = data.n_rows, data.n_classes > 0
    if by_class:
        probes = (np.arange(data.n_classes)[:, None] == data.y).astype(float)
    else:
        probes = np.array([np.ones(n_rows), test.null.residuals[0]])
    lengths = np.vecdot(probes, probes)

    def products(span: slice) -> Floats:
        with np.errstate(all="ignore"):
            columns = _shifted(data.view(span)).T
            return np.vstack([np.vecdot(columns, columns), np.vecdot(probes[:, None], columns)])

    found = np.hstack(data.each_block(products))
    with np.errstate(all="ignore"):
        squares, slopes = found[0], found[1:] / lengths[:, None]
        parts = slopes * found[1:]  # The probes are at right angles, so these add up.
        left = squares - parts.sum(axis=0)
    is_sound = (left > _LEAST_SHARE * squares) & (squares > 1 / _LARGEST) & (squares < _LARGEST)
    sound, rest = is_sound.nonzero()[0], (~is_sound).nonzero()[0]
    result, slopes, left = np.empty((4, data.n_columns)), slopes[:, sound], left[sound]
    if by_class:
        result[:, sound] = one_way(np.broadcast_to(lengths, slopes.T.shape), slopes.T, left)
    else:
        share, df = parts[1, sound] / (parts[1, sound] + left), np.ones(len(sound))
        r = np.sign(slopes[1]) * np.sqrt(share)
        result[:, sound] = *f_test(share, df, df * (n_rows - 2)), df, r
    small = sound[result[0, sound] < WORTH_CHECKING]

    def check(span: slice) -> None:
        which = small[span]
        result[0, which] = test.checked(result[0, which], _shifted(data.view(which)))

    def redo(span: slice) -> None:
        result[:, rest[span]] = carefully(data.unit_scaled(rest[span]))

    data.workers.over_columns(check, n_rows, len(small))
    data.workers.over_columns(redo, n_rows, len(rest))
    return result


def _shifted(x: Floats) -> Floats:
    return np.asarray(x - x[0])
