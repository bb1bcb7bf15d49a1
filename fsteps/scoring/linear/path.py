"""One lasso model, followed as its penalty falls.

It is fitted on a working set: the columns in use, and those that the strong rule (Tibshirani and
others, 2012) says may soon be. Only these are held as float64.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsteps.numerics.moments import centre, nonzero
from fsteps.numerics.sparse import Pack
from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.linear.kernels import Quadratic, descend, find_entries
from fsteps.scoring.linear.losses import Fit, Loss, Multinomial, free_columns, row_shares

_KEPT_CELLS = 2**26
_SPARE_COLUMNS = 24
# A column this near the penalty joins the working set, since its slope is only a float32.
_NEAR = 1 - 1e-4
# The Gram matrix is made anew once the rows' curvatures have changed by this share.
_STALE = 0.15
_MOST_ITERATIONS, _REMEMBERED = 500, 10
_LEAST_TOLERANCE = 1e-11
# A multinomial fit gets an exact step after so many iterations, if it has few enough coefficients.
_EXACT_EVERY, _MOST_EXACT = 10, 600
_STOPS = np.linspace(0, 1, 13)


class Design:
    """The candidates, scaled to a mean square of 1, and the columns that are not penalised.

    Attributes:
        weights: They add up to 1.
        originals: For each candidate, the first of those that are its copies or mirror images.
            Only that one is fitted.
    """

    def __init__(self, data: Dataset) -> None:
        self.data, n_rows = data, data.n_rows
        self.weights, self.free = row_shares(data), free_columns(data)
        is_small = n_rows * data.n_columns <= _KEPT_CELLS
        self._kept = np.empty((data.n_columns, n_rows), np.float32) if is_small else None
        self._moments = np.empty((2, data.n_columns))
        probes = np.random.default_rng(0).normal(size=(2, n_rows)) / np.sqrt(n_rows)

        def survey(span: slice) -> Floats:
            columns, self._moments[0, span], self._moments[1, span] = self._standardized(span)
            if self._kept is not None:
                self._kept[span] = columns
            return np.abs(np.einsum("ji,ki->jk", columns, probes))

        self.originals = _first_alike(np.vstack(data.each_block(survey)))
        self.distinct = np.flatnonzero(self.originals == np.arange(data.n_columns))

    def _read(self, where: slice | Ints) -> Floats:
        return self._standardized(where)[0]

    def _standardized(self, where: slice | Ints) -> tuple[Floats, Floats, Floats]:
        centred, means, sd = centre(self.data.block(where), self.data.weights)
        centred /= (scales := nonzero(sd) * np.sqrt(1 - self.weights @ self.weights))
        return centred.T, means, scales

    def with_free(self, positions: Ints) -> Floats:
        """A row for each free column, and then for each of some candidates."""
        if len(positions) == len(self.distinct):
            return self._whole
        return np.vstack([self.free, self._read(positions)])

    @cached_property
    def _whole(self) -> Floats:
        return np.vstack([self.free, self._read(self.distinct)])

    def slopes(self, residuals: Floats) -> Floats:
        """Every candidate's product with each row of `residuals`, to about six digits."""
        if self._kept is not None:
            return np.asarray((self._kept @ residuals.T.astype(np.float32)).T)
        return self.data.by_storage(
            lambda where: (self._read(where) @ residuals.T).T,
            lambda pack: self._sparse_slopes(pack, residuals),
        )

    def _sparse_slopes(self, pack: Pack, residuals: Floats) -> Floats:
        (x, zeros), (means, scales) = self.data.packed(pack), self._moments[:, pack.places]
        x -= zeros
        stored = np.einsum("kij,ij->kj", residuals[:, pack.rows()], x)
        return np.asarray((stored + np.outer(residuals.sum(axis=1), zeros - means)) / scales)


def _first_alike(signatures: Floats) -> Ints:
    order = np.argsort(signatures[:, 0])
    begins = np.abs(np.diff(signatures[order], axis=0, prepend=-1)).max(axis=1) > 1e-10
    first = np.empty(len(order), dtype=int)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(begins))[np.cumsum(begins) - 1]
    return first


class _Point(NamedTuple):
    coefficients: Floats
    predictions: Floats
    fit: Fit
    slopes: Floats

    def objective(self, penalties: Floats) -> float:
        return self.fit.loss + float(penalties @ _lengths(self.coefficients))


class Path:
    """Starts at the model of the free columns alone.

    Attributes:
        working: The positions of the candidates in the working set, rising.
        pulls: For each candidate, the length of its slopes. It enters when that meets the penalty.
        converged: Whether the last fit did.
    """

    def __init__(self, design: Design, loss: Loss, precision: float) -> None:
        """Slopes will be right to within `precision` times the penalty."""
        self.design, self.loss, self.precision = design, loss, precision
        self.n_free = len(design.free)
        self.working, self.x = np.empty(0, dtype=int), design.free
        self.pulls = np.zeros(design.data.n_columns)
        self.now = self.last = self.earlier = self._at(np.zeros((loss.n_outputs, self.n_free)))
        self._expand(self.now)
        if self.n_free:
            self.fit(0.0)
        # A given column that rules out a class has no finite fit, but the next need not be as exact.
        self.converged = True
        self.last = self.earlier = self.now
        self._first_loss = self.now.fit.loss

    def _at(self, coefficients: Floats) -> _Point:
        predictions = coefficients @ self.x
        fit = self.loss.at(predictions)
        return _Point(coefficients, predictions, fit, fit.residuals @ self.x.T)

    def _expand(self, point: _Point, damping: float = 1) -> None:
        """Take the loss's second derivatives at `point`."""
        self.quadratic = Quadratic.of(damping * point.fit.gram(self.x))
        self._curvature = point.fit.curvature

    def _is_stale(self, point: _Point, share: float = _STALE) -> bool:
        change = np.abs(point.fit.curvature - self._curvature).sum()
        return bool(change > share * self._curvature.sum())

    def _target(self, point: _Point) -> Floats:
        """The slopes at 0 of the quadratic that agrees with the loss at `point`."""
        return np.asarray(point.slopes + point.coefficients @ self.quadratic.gram)

    @property
    def in_use(self) -> Ints:
        return self.working[self.now.coefficients[:, self.n_free :].any(axis=0)]

    @property
    def working_pulls(self) -> Floats:
        return _lengths(self.now.slopes[:, self.n_free :])

    @property
    def unexplained(self) -> float:
        """The loss, as a share of that with the free columns alone."""
        return self.now.fit.loss / max(self._first_loss, 1e-300)

    def begin_step(self, least_pull: float) -> None:
        """Move on from the present fit, with the columns whose pull is at least that."""
        self.earlier, self.last = self.last, self.now
        if self._lacks(least_pull):
            was_used = self.working[self.earlier.coefficients[:, self.n_free :].any(axis=0)]
            self._work_on(np.union1d(self.in_use, was_used), least_pull)

    def admit(self, penalty: float) -> bool:
        """Add any columns that were wrongly left out, and say whether there were."""
        if lacks := self._lacks(_NEAR * penalty):
            self._work_on(self.working, _NEAR * penalty)
        return lacks

    def _lacks(self, least_pull: float) -> bool:
        strong = self.pulls >= least_pull
        strong[self.working] = False
        return bool(strong[self.design.distinct].any())

    def _work_on(self, kept: Ints, least_pull: float) -> None:
        """The strong columns join `kept`, with some to spare, but it only doubles at most."""
        pulls = self.pulls.copy()
        pulls[kept] = np.inf
        pulls = pulls[self.design.distinct]
        n_strong = int(np.count_nonzero(pulls >= least_pull))
        size = min(n_strong * 6 // 5, 2 * len(kept)) + _SPARE_COLUMNS
        working = self.design.distinct
        if size < 0.7 * len(working):
            working = working[np.sort(np.argpartition(-pulls, size)[:size])]
        self.x = self.design.with_free(working)
        free = np.arange(self.n_free)
        old, new = (
            np.append(free, self.n_free + np.searchsorted(positions, kept))
            for positions in (self.working, working)
        )

        def moved(point: _Point) -> _Point:
            coefficients = np.zeros((self.loss.n_outputs, len(self.x)))
            coefficients[:, new] = point.coefficients[:, old]
            return point._replace(coefficients=coefficients, slopes=point.fit.residuals @ self.x.T)

        self.now, self.last, self.earlier = map(moved, (self.now, self.last, self.earlier))
        self.working = working
        self._expand(self.now)

    def fit(self, penalty: float) -> None:
        """Solve one quadratic after another, each corrected by the last few (Anderson, 1965)."""
        penalties = np.full(len(self.x), penalty)
        penalties[: self.n_free] = 0
        tolerance = max(self.precision * penalty, _LEAST_TOLERANCE)
        if self._is_stale(self.now):
            self._expand(self.now)
        target, is_guess = self._target(self.now), self.now is self.last
        if is_guess:
            target += target - self._target(self.earlier)
        least, damping, error = self.now.objective(penalties), 1.0, penalty
        history: list[tuple[Floats, Floats]] = []
        for iteration in range(1, _MOST_ITERATIONS + 1):
            if not iteration % _EXACT_EVERY and self._step_exactly(penalties):
                least, target = self.now.objective(penalties), self._target(self.now)
                is_guess, history = False, []
            coefficients = self.now.coefficients.copy()
            slopes = target - coefficients @ self.quadratic.gram
            inner = self._inner(max(tolerance, error / 10))
            unsolved = descend(self.quadratic, coefficients, slopes, penalties, inner)
            point = self._at(coefficients)
            if (reached := point.objective(penalties)) <= least + 1e-13:
                self.now, least = point, reached
                misses = point.slopes - slopes
                error = max(np.abs(misses).max(initial=0), unsolved)
                if error <= tolerance:
                    self.converged = True
                    return
                if not self._is_stale(point):
                    history = [*history[-_REMEMBERED:], (self._target(point), misses)]
                    target, is_guess = _extrapolated(history), len(history) > 1
                    continue
                self._expand(point, damping := 1.0)
            elif not is_guess:  # A plain step overshot, so the next are shorter.
                self._expand(self.now, damping := 4 * damping)
            target, is_guess, history = self._target(self.now), False, []
        self.converged = False

    def _step_exactly(self, penalties: Floats) -> bool:
        """Try Newton's method on the columns in use. A bound is slow where classes nearly separate."""
        now, n_outputs = self.now, self.loss.n_outputs
        used = np.flatnonzero(now.coefficients.any(axis=0))
        size = n_outputs * len(used)
        if not isinstance(self.loss, Multinomial) or not 0 < size <= _MOST_EXACT:
            return False
        lengths = _lengths(now.coefficients[:, used])
        units, places = now.coefficients[:, used] / lengths, np.arange(len(used))
        hessian = self.loss.hessian(now.predictions, self.x[used])
        sideways = np.eye(n_outputs) - np.einsum("kj,lj->jkl", units, units)
        hessian[:, places, :, places] += sideways * (penalties[used] / lengths)[:, None, None]
        slopes = now.slopes[:, used] - penalties[used] * units
        change = np.zeros_like(now.coefficients)
        change[:, used] = np.linalg.solve(
            hessian.reshape(size, size) + 1e-12 * np.eye(size), slopes.ravel()
        ).reshape(slopes.shape)
        for share in 0.25 ** np.arange(5):
            point = self._at(now.coefficients + share * change)
            if point.objective(penalties) < now.objective(penalties):
                self.now = point
                return True
        return False

    def _inner(self, tolerance: float) -> float:
        """The tolerance for a quadratic. With one output, it is solved exactly at little cost."""
        return tolerance * (1e-3 if self.loss.n_outputs == 1 else 0.3)

    def record_entries(self, entries: Floats, high: float, low: float) -> None:
        """Fill in the penalty at which each column entered during the step from `high` to `low`."""
        known = np.append(np.full(self.n_free, np.inf), entries[self.working])
        if known.all():
            return
        if self._is_stale(self.now, _STALE / 2):
            self._expand(self.now)
        coefficients = self.last.coefficients.copy()
        start = self._target(self.last)
        slopes = start - coefficients @ self.quadratic.gram
        drift = (self._target(self.now) - start) * _STOPS[1]
        stops, tolerance = high + (low - high) * _STOPS, self._inner(self.precision * low)
        find_entries(self.quadratic, coefficients, slopes, drift, stops, known, tolerance)
        known[(known == 0) & self.now.coefficients.any(axis=0)] = low
        entries[self.working] = known[self.n_free :]


def _lengths(by_output: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("kj,kj->j", by_output, by_output)))


def _extrapolated(history: list[tuple[Floats, Floats]]) -> Floats:
    """The mixture of past targets whose errors cancel best."""
    if len(history) == 1:
        return history[0][0]
    flat: Floats = np.array(history).reshape(len(history), 2, -1)
    targets, errors = flat[:, 0], flat[:, 1]
    changes = errors[:-1] - errors[-1]
    products = changes @ changes.T
    products += np.diag(1e-9 * products.diagonal() + 1e-100)
    shares = np.linalg.solve(products, changes @ errors[-1])
    return np.reshape(targets[-1] - shares @ (targets[:-1] - targets[-1]), history[0][0].shape)


def measure_pulls(paths: list[Path]) -> None:
    """One pass over the candidates serves all the paths."""
    design = paths[0].design
    if partial := [path for path in paths if len(path.working) < len(design.distinct)]:
        slopes = design.slopes(np.vstack([path.now.fit.residuals for path in partial]))
        for path, its_slopes in zip(partial, np.split(slopes, len(partial)), strict=True):
            path.pulls[:] = _lengths(its_slopes)
    for path in paths:
        path.pulls[path.working] = path.working_pulls


def step(paths: list[Path], high: float, low: float) -> None:
    """Take paths from the penalty `high` to `low`."""
    for path in paths:
        path.begin_step(2 * low - high)
    while paths:
        for path in paths:
            path.fit(low)
        measure_pulls(paths)
        paths = [path for path in paths if path.admit(low)]
