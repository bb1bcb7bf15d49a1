"""An additive model in standard form: orthonormal terms, and rows that are independent and equal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsteps.numerics.moments import centre, standardized
from fsteps.numerics.order import ranks
from fsteps.numerics.outcomes import Survival
from fsteps.runtime.arrays import Bools, Floats, Ints, check_size
from fsteps.scoring.dataset import Dataset

_CURVE_SCALE = 1 / 2.5
_VOID = 1e-6


@dataclass(frozen=True, eq=False)
class Terms:
    """Each column's orthonormal terms: first the straight ones, and then any of its curve.

    Attributes:
        vectors: A row per term.
        owners: Each term's column, in rising order.
        is_curve: Whether a term is left out of its column's straight form.
        scales: Each coefficient's prior variance, relative to the slab's.
        lengths: Of each term before it was normalised, with its column standardised.
        handicaps: Taken off the log of the prior odds of a form that has the term.
    """

    vectors: Floats
    owners: Ints
    is_curve: Bools
    scales: Floats
    lengths: Floats
    handicaps: Floats

    @cached_property
    def starts(self) -> Ints:
        """Where each column's terms start, and then where the last one's end."""
        return np.append(np.flatnonzero(np.diff(self.owners, prepend=-1)), len(self.owners))

    @cached_property
    def columns(self) -> Ints:
        return self.owners[self.starts[:-1]]

    def of(self, columns: Ints) -> "Terms":
        kept = np.isin(self.owners, columns)
        return Terms(*(values[kept] for values in self._fields()))

    def _fields(self) -> tuple[Floats, ...]:
        return self.vectors, self.owners, self.is_curve, self.scales, self.lengths, self.handicaps


class Rows:
    """Takes columns to rows that count equally, less their fit on a constant and the given columns.

    `alike` is the correlation between the errors of a group's rows. At 1, only group means are left.
    `precisions` are the inverses of the errors' variances, if those differ.
    """

    def __init__(self, data: Dataset, alike: float, precisions: Floats | None = None) -> None:
        self.sampling, self.alike = data.sampling, alike
        self.weights = np.ones(data.n_rows) if data.weights is None else data.weights
        self.precisions = precisions
        self.has_repeats = alike < 1 and self.sampling.n_units < data.n_rows
        """Whether a group keeps several rows."""
        self.sizes = np.bincount(self.sampling.units)
        self.totals = np.bincount(self.sampling.units, self.weights)
        given = [data.given.basis] if data.given else []
        axes, lengths, _ = np.linalg.svd(
            self._whitened(np.column_stack([np.ones(data.n_rows), *given])), full_matrices=False
        )
        self.known = axes[:, lengths > 1e-9 * lengths[0]]
        weights = self.totals / self.sizes if alike == 1 else self.weights
        self.count = max(weights.sum() ** 2 / (weights @ weights) - self.known.shape[1], 1.0)
        """How many independent observations are left."""

    def means(self, x: Floats) -> Floats:
        return np.asarray(self.sampling.unit_sums(x * self.weights[:, None]) / self.totals[:, None])

    def _whitened(self, x: Floats) -> Floats:
        if self.precisions is not None:
            x = x * np.sqrt(self.precisions)[:, None]
        if self.alike == 1:
            return self.means(x) * np.sqrt(self.totals / self.sizes)[:, None]
        if self.alike:
            kept = np.sqrt((1 - self.alike) / (1 + (self.sizes - 1) * self.alike))
            x = x - (self.means(x) * (1 - kept)[:, None])[self.sampling.units]
        return x if self.sampling.weights is None else x * np.sqrt(self.weights)[:, None]

    def __call__(self, x: Floats) -> Floats:
        """A row for each column of `x`."""
        rows = self._whitened(x).T
        return np.asarray(rows - rows @ self.known @ self.known.T)


def likeness(data: Dataset, errors: Floats) -> float:
    """The correlation between errors within groups, by analysis of variance."""
    n_rows, n_units = data.n_rows, data.sampling.n_units
    if n_units == n_rows:
        return 0.0
    rows = Rows(data, 0)
    errors = centre(errors, data.weights)[0]
    means = rows.means(errors)
    within = (rows.weights @ (errors - means[data.sampling.units]) ** 2).sum() / (n_rows - n_units)
    between = (rows.totals @ means**2).sum() / (n_units - 1)
    size = (n_rows - rows.sizes @ rows.sizes / n_rows) / (n_units - 1)
    alike = (between - within) / max(between + (size - 1) * within, 1e-300)
    return 1.0 if alike > 0.98 else max(float(alike), 0.0)


def responses(data: Dataset) -> Floats:
    """The outcome as columns of numbers. Classes are indicators of all but the first."""
    if isinstance(data.outcome, Survival):
        return data.martingale_residuals()[:, None]
    if data.n_classes:
        return np.asarray(data.y[:, None] == np.arange(1, data.n_classes), dtype=float)
    return data.y[:, None]


def terms_of(data: Dataset, rows: Rows, curves: bool) -> Terms:
    """A missing value takes the mean of each term. A column that is given has no terms."""
    most = np.where(data.nominal, data.n_levels, 6 if curves else 1).sum()
    check_size(data.n_rows, int(most) // 2, "Narrow the columns first, or set curves=False.")

    def of_block(span: slice) -> list[Terms]:
        x, nominal = data.block(span), data.nominal[span]
        columns = np.arange(span.start, span.stop)
        found = [_level_terms(x[:, j], columns[j], rows) for j in np.flatnonzero(nominal)]
        if nominal.all():
            return found
        x = x.T[~nominal].T if nominal.any() else x
        shapes = [x, *_polynomials(x)] if curves else [x]
        if curves and not data.n_classes:  # The tails that clipping cut off.
            shapes.append(data.store.floats(columns[~nominal]) - x)
        return [*found, _number_terms(shapes, columns[~nominal], rows)]

    pieces = [terms._fields() for found in data.each_block(of_block) for terms in found]
    fields = [np.concatenate(values) for values in zip(*pieces, strict=True)]
    order = np.argsort(fields[1], kind="stable") if data.nominal.any() else slice(None)
    return Terms(*(values[order] for values in fields))


def _polynomials(x: Floats) -> list[Floats]:
    """Legendre polynomials of the ranks, once made orthogonal."""
    place = (2 * ranks(x) - 1) / (len(x) - np.isnan(x).sum(axis=0)) - 1
    square = place * place
    return [place, square, square * place, square * square]


def _number_terms(raw: list[Floats], columns: Ints, rows: Rows) -> Terms:
    """Each column's shapes, made orthonormal in turn by Gram and Schmidt's method."""
    x, gaps = raw[0], np.isnan(raw[0])
    vectors = np.empty((x.shape[1], len(raw), len(rows.known)))
    lengths = np.empty(vectors.shape[:2])
    for degree, values in enumerate(raw):
        values = standardized(values, rows.sampling.weights)
        values[gaps] = 0
        vector, lower = rows(values), vectors[:, :degree]
        if degree:
            vector -= (np.vecdot(lower, vector[:, None])[:, None] @ lower)[:, 0]
        length = np.sqrt(np.vecdot(vector, vector))
        lengths[:, degree] = np.where(length > _VOID * np.sqrt(len(x)), length, np.inf)
        np.divide(vector, lengths[:, [degree]], out=vectors[:, degree])
    kept = np.isfinite(lengths) & np.isfinite(lengths[:, :1])
    is_curve = np.broadcast_to(np.arange(len(raw)) > 0, kept.shape)[kept]
    return _terms(vectors[kept], columns.repeat(kept.sum(axis=1)), is_curve, lengths[kept], 1)


def _level_terms(codes: Floats, column: int, rows: Rows) -> Terms:
    known = ~np.isnan(codes)
    indicators = np.where(known[:, None], codes[:, None] == np.unique(codes[known]), np.nan)
    centred = np.nan_to_num(centre(indicators, rows.sampling.weights)[0])
    _, lengths, vectors = np.linalg.svd(rows(centred), full_matrices=False)
    count = int((lengths > _VOID).sum())
    owners, straight = np.full(count, column), np.zeros(count, dtype=bool)
    return _terms(vectors[:count], owners, straight, np.full(count, np.nan), count or 1)


def _terms(vectors: Floats, owners: Ints, is_curve: Bools, lengths: Floats, width: int) -> Terms:
    scales = np.where(is_curve, _CURVE_SCALE, width**-0.5)
    return Terms(
        vectors.astype(np.float32), owners, is_curve, scales, lengths, np.zeros(len(owners))
    )
