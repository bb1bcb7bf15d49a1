"""Which columns are exact linear combinations of earlier ones, in more rows than that takes."""

import numpy as np

from fsteps.numerics.moments import centre, mean_and_sd, nonzero, rounding
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Bools, Floats, Ints

_TOLERANCE = 1e-7
# The rows to spare that a combination needs, if gaps leave it under half of all.
_SPARE = 20
# The search's limits: terms in a combination, columns to take them from, and rows to choose them by.
_TERMS, _POOL, _ROWS = 10, 500, 2000


def dependent_columns(x: Floats, sampling: Sampling) -> Bools:
    """Elimination finds every combination among the columns that share enough rows.

    Where gaps, or more columns than rows, leave it in doubt, short combinations are searched for.
    """
    if not x.size:
        return np.zeros(x.shape[1], dtype=bool)
    columns = _Columns(x, sampling)
    dependent, doubtful = columns.eliminate()
    twins: dict[float, int] = {}
    for j, mark in enumerate(columns.fingerprints() if doubtful.any() else ()):
        if doubtful[j]:
            pool = np.flatnonzero(~dependent[:j])[-_POOL:]
            dependent[j] = columns.search(
                j, np.append(pool, twins[mark]) if mark in twins else pool
            )
        if not dependent[j]:
            twins[mark] = j
    return dependent


class _Columns:
    def __init__(self, x: Floats, sampling: Sampling) -> None:
        self.sampling, self.seen = sampling, ~np.isnan(x)
        self.x = np.where(self.seen, x, 0)
        largest = nonzero(np.abs(self.x).max(axis=0))
        self.noise = rounding(self.x)
        """Each column's rounding error, now that its largest value is 1."""
        self.spread = nonzero(mean_and_sd(x)[1] / largest)
        self.x /= largest
        self.sample = np.random.default_rng(0).permutation(len(x))[:_ROWS]
        self.centred = np.nan_to_num(centre(x[self.sample] / largest)[0]).T.copy()

    def fingerprints(self) -> list[float]:
        """Equal for columns that are multiples of each other."""
        probe = np.random.default_rng(0).normal(size=len(self.x))
        return list(np.abs(probe @ self.x).round(7).tolist())

    def _allowance(self, j: int, terms: Ints, slopes: Floats) -> float:
        """The root mean square of what an exact combination may leave."""
        rounded = self.noise[j] + np.abs(slopes) @ self.noise[terms]
        return float(max(_TOLERANCE * self.spread[j], rounded))

    def _holds(self, j: int, terms: Ints, slopes: Floats) -> bool:
        """Whether it does in all rows that have its columns, and they are enough to show it."""
        allowance = self._allowance(j, terms, slopes)
        needed = np.abs(slopes) > allowance / max(len(terms), 1)
        terms, slopes = terms[needed], slopes[needed]
        rows = np.flatnonzero(self.seen[:, j] & self.seen[:, terms].all(axis=1))
        evidence, y = len(rows), self.x[rows, j]
        if evidence and self.sampling.groups is not None:
            sampling = self.sampling.rows(rows)
            evidence = sampling.n_units if sampling.is_constant_in_groups(y) else evidence
        spare = 1 if 2 * len(rows) >= len(self.x) else _SPARE
        if evidence < len(terms) + spare or 4 * len(rows) < self.seen[:, j].sum():
            return False
        left = y - (self.x[:, terms] @ slopes)[rows]
        return bool(np.sqrt(np.mean(left**2)) <= 2 * allowance)

    def _core(self) -> tuple[Ints, Bools]:
        """The fullest columns, as many as leave half of the rows complete, and those rows."""
        order = np.argsort(-self.seen.sum(axis=0), kind="stable")
        complete = np.logical_and.accumulate(self.seen[:, order], axis=1)
        count = int((2 * complete.sum(axis=0) >= len(self.x)).sum())
        return np.sort(order[:count]), complete[:, max(count - 1, 0)]

    def eliminate(self) -> tuple[Bools, Bools]:
        """The columns that are shown to be combinations, and those that may yet be."""
        core, rows = self._core()
        dependent, doubtful = np.zeros(self.x.shape[1], bool), np.ones(self.x.shape[1], bool)
        x, n_rows = (self.x[:, core] if rows.all() else self.x[rows][:, core]), int(rows.sum())
        # A QR factorisation's R has the same dependencies in fewer rows.
        x = np.asarray(np.linalg.qr(x, mode="r")) if len(x) > x.shape[1] > 0 else x
        size = min(x.shape)
        basis, inverse = np.empty((size, len(x))), np.zeros((size, size))
        terms, rank, is_exhaustive = np.empty(size, dtype=int), 0, True
        for place, (j, column) in enumerate(zip(core.tolist(), x.T, strict=True)):
            rest, along = column.copy(), np.zeros(rank)
            for _ in range(2):  # The second pass removes rounding error.
                along += (more := basis[:rank] @ rest)
                rest -= more @ basis[:rank]
            slopes, left = along @ inverse[:rank, :rank], np.linalg.norm(rest)
            if rank < size and left > np.sqrt(n_rows) * self._allowance(j, terms[:rank], slopes):
                doubtful[j] = place < j or not is_exhaustive
                basis[rank], inverse[rank, : rank + 1] = rest / left, np.append(-slopes, 1) / left
                terms[rank], rank = j, rank + 1
            elif self._holds(j, terms[:rank], slopes):
                dependent[j], doubtful[j] = True, False
            else:
                is_exhaustive = False
        return dependent, doubtful

    def search(self, j: int, pool: Ints) -> bool:
        """Take terms from `pool` one by one, for as long as one explains more than chance would."""
        terms, candidates = np.empty(0, dtype=int), self.centred[pool]
        squares = candidates**2
        rows = self.seen[self.sample, j]
        while (count := int(rows.sum())) > 2 * len(terms):
            block = self.x[np.ix_(self.sample[rows], np.append(terms, j))]
            slopes = np.linalg.lstsq(block[:, :-1], block[:, -1], rcond=None)[0]
            left = block[:, -1] - block[:, :-1] @ slopes
            if np.sqrt(left @ left / count) <= self._allowance(j, terms, slopes):
                return self._holds(j, terms, slopes)
            if len(terms) == min(_TERMS, len(pool)):
                break
            block -= block.mean(axis=0)
            basis, rest = np.zeros((len(rows), len(terms))), np.zeros(len(rows))
            basis[rows] = np.linalg.qr(block[:, :-1]).Q
            rest[rows] = block[:, -1]
            rest -= basis @ (rest @ basis)
            whole = squares @ rows
            fresh = whole - ((candidates @ basis) ** 2).sum(axis=1)
            gains = (candidates @ rest) ** 2 / np.where(fresh > 1e-12 * whole, fresh, np.inf)
            best = int(gains.argmax())
            if gains[best] * count <= 2 * np.log(len(pool)) * (rest @ rest - gains[best]):
                break
            terms, rows = np.append(terms, pool[best]), rows & self.seen[self.sample, pool[best]]
        return False
