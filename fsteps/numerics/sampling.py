"""How rows relate to each other, and every way of drawing some of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from fsteps.runtime.arrays import Array, Bools, Floats, Ints
from fsteps.runtime.errors import FstepsError

Split = tuple[Ints, Ints]
"""Training rows and test rows."""

SYNTHETIC = -1
"""The origin of a row that was made from several others."""


@dataclass(frozen=True, eq=False)
class Sampling:
    """The one source of folds, subsets, bootstraps and shuffles, so that none can part a group.

    Attributes:
        strata: Codes of the classes to draw evenly from.
        groups: Codes from 0, without gaps, of the rows that belong together.
        weights: With a mean of 1. None if they are all equal.
        origins: The row that each is a copy of, or `SYNTHETIC`. None if no row was repeated.
    """

    n_rows: int
    strata: Ints | None = None
    groups: Ints | None = None
    weights: Floats | None = None
    origins: Ints | None = None

    @classmethod
    def of(
        cls,
        n_rows: int,
        strata: Ints | None = None,
        groups: Ints | None = None,
        weights: Floats | None = None,
        origins: Ints | None = None,
    ) -> "Sampling":
        """From any codes, and weights on any scale."""
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        if weights is not None and n_rows and weights.min() < weights.max():
            weights = weights / weights.max()
            weights /= weights.mean()
        elif weights is not None and weights.all():
            weights = None
        return cls(n_rows, strata, groups, weights, origins)

    def rows(self, positions: Ints) -> "Sampling":
        """For some of the rows. One that is taken again becomes a copy."""
        origins = self.origins
        if origins is None and np.bincount(positions).max(initial=0) > 1:
            origins = np.arange(self.n_rows)
        parts = self.strata, self.groups, self.weights, origins
        return Sampling.of(len(positions), *(None if p is None else p[positions] for p in parts))

    def stratified(self, strata: Ints | None) -> "Sampling":
        return replace(self, strata=strata)

    def learning_rows(self, copies: bool) -> Ints | None:
        """The rows that have some weight, with or without the copies. None if that is all."""
        if self.weights is None and (copies or self.origins is None):
            return None
        counts = np.ones(self.n_rows, dtype=bool)
        if self.origins is not None and not copies:
            counts[:] = False
            counts[np.unique(self.origins, return_index=True)[1]] = True
            counts &= self.origins != SYNTHETIC
        if self.weights is not None:
            counts &= self.weights > 0
        return None if counts.all() else np.flatnonzero(counts)

    @property
    def is_plain(self) -> bool:
        """Whether rows are independent and equal."""
        return self.groups is None and self.weights is None

    @cached_property
    def units(self) -> Ints:
        """Each row's group, or its own number where there are none."""
        return np.arange(self.n_rows) if self.groups is None else self.groups

    @cached_property
    def n_units(self) -> int:
        return self.n_rows if self.groups is None else int(self.groups.max(initial=-1)) + 1

    @cached_property
    def effective_size(self) -> float:
        """How many independent, equal rows these are worth, if a group's rows say the same (Kish)."""
        if self.is_plain:
            return float(self.n_rows)
        totals = np.bincount(self.units, self.weights).astype(float)
        return float(totals.sum() ** 2 / (totals @ totals))

    def unit_sums(self, values: Array) -> Array:
        """The sums of `values`, which has a row for each row, within each unit."""
        if self.groups is None:
            return values
        order, starts, _ = self._members
        return np.add.reduceat(values[order], starts, axis=0)

    def folds(self, count: int, seed: int, spare_lone_rows: bool = True) -> list[Split]:
        """Shuffled folds, with each stratum spread evenly. A stratum's only row can stay in training."""
        random = np.random.default_rng(seed)
        if self.groups is not None:
            if self.n_units < count:
                raise FstepsError(
                    f"{count} folds need as many groups, but there are {self.n_units}."
                )
            fold = self._group_folds(count, random)[self.groups]
        else:
            fold = np.empty(self.n_rows, dtype=int)
            fold[_by_stratum(self._row_strata, random)] = np.arange(self.n_rows) % count
            lone = np.bincount(self._row_strata)[self._row_strata] == 1
            if spare_lone_rows and not lone.all():
                fold[lone] = -1
        numbers = np.unique(fold[fold >= 0])
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in numbers]

    def _group_folds(self, count: int, random: Generator) -> Ints:
        """Each group, the weightiest first, joins the fold that has the least of its strata."""
        shares = self._tallies / np.maximum(self._tallies.sum(axis=0), 1)
        # A little noise lets the seed matter even where no two groups are of one size.
        bulk = np.linalg.norm(shares, axis=1) * random.uniform(1, 1.5, self.n_units)
        # The last term settles ties by a fold's size, so that none stays empty.
        shares = np.column_stack([shares, 1e-4 * self._tallies.sum(axis=1) / self.n_rows])
        held, fold = np.zeros((count, shares.shape[1])), np.empty(self.n_units, dtype=int)
        for group in np.argsort(-bulk).tolist():
            fold[group] = best = (held @ shares[group]).argmin()
            held[best] += shares[group]
        return fold

    def subset(self, fraction: float, random: Generator) -> Ints:
        """That share of each stratum's units, without replacement: at least one of each, and two in all."""
        if fraction not in self._quotas:
            sizes = np.bincount(self._unit_strata)
            quotas = np.maximum(np.round(fraction * sizes), 1 if np.count_nonzero(sizes) > 1 else 2)
            place = np.arange(self.n_units) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            self._quotas[fraction] = place < np.repeat(quotas, sizes)
        taken = np.empty(self.n_units, dtype=bool)
        taken[_by_stratum(self._unit_strata, random)] = self._quotas[fraction]
        return (taken if self.groups is None else taken[self.groups]).nonzero()[0]

    @cached_property
    def _quotas(self) -> dict[float, Bools]:
        """By fraction, which places a subset takes when the units are in order of their strata."""
        return {}

    def dealt(self, random: Generator) -> Ints:
        """All rows in random order, in which no group has a second row before each has one."""
        order = random.permutation(self.n_rows)
        if self.groups is None:
            return order
        _, starts, sizes = self._members
        turn = np.empty(self.n_rows, dtype=int)
        turn[np.argsort(self.groups[order], kind="stable")] = np.arange(self.n_rows) - np.repeat(
            starts, sizes
        )
        return order[np.argsort(turn, kind="stable")]

    def bootstrap(self, random: Generator) -> Ints:
        """How often each row is drawn, when as many units as there are are drawn with replacement."""
        return np.asarray(self.bootstraps(1, random)[0])

    def bootstraps(self, count: int, random: Generator) -> Ints:
        """A row for each of so many bootstraps."""
        cells = random.integers(self.n_units, size=(count, self.n_units))
        cells += self.n_units * np.arange(count)[:, None]
        drawn = np.bincount(cells.ravel(), None, cells.size).reshape(cells.shape)
        return drawn if self.groups is None else drawn.take(self.groups, axis=1)

    def shuffle(self, random: Generator, within: Ints | None = None) -> Ints:
        """For each row, the row whose values it takes; from its own stratum of `within`, if given.

        A group takes the rows of another, cycled or cut to its length, and counts in the stratum of
        its first row.
        """
        order, starts, sizes = self._members
        strata = np.zeros(self.n_units, dtype=int) if within is None else within[order[starts]]
        donors = np.empty(self.n_units, dtype=int)
        donors[np.argsort(strata, kind="stable")] = _by_stratum(strata, random)
        if self.groups is None:
            return donors
        place = np.arange(self.n_rows) - np.repeat(starts, sizes)
        donors, rows = np.repeat(donors, sizes), np.empty(self.n_rows, dtype=int)
        rows[order] = order[starts[donors] + place % sizes[donors]]
        return rows

    def shuffle_within_groups(self, random: Generator) -> Ints:
        """For each row, the row of its own group whose values it takes."""
        rows = np.empty(self.n_rows, dtype=int)
        rows[self._members[0]] = _by_stratum(self.units, random)
        return rows

    def is_constant_in_groups(self, values: Array) -> bool:
        order, starts, _ = self._members
        return bool((values == values[order[starts]][self.units]).all())

    @cached_property
    def _members(self) -> tuple[Ints, Ints, Ints]:
        """The rows in order of their units, and where each unit starts and how many it has."""
        sizes = np.bincount(self.units)
        return np.argsort(self.units, kind="stable"), np.cumsum(sizes) - sizes, sizes

    @cached_property
    def _row_strata(self) -> Ints:
        return np.zeros(self.n_rows, dtype=int) if self.strata is None else self.strata

    @cached_property
    def _tallies(self) -> Ints:
        """Each unit's number of rows in each stratum."""
        width = self._row_strata.max() + 1
        cells = self.units * width + self._row_strata
        return np.bincount(cells, minlength=self.n_units * width).reshape(-1, width)

    @cached_property
    def _unit_strata(self) -> Ints:
        """A group counts in the stratum, of those that it has, that the fewest groups have."""
        if self.groups is None:
            return self._row_strata
        present = self._tallies > 0
        return np.where(present, present.sum(axis=0), np.inf).argmin(axis=1)


def _by_stratum(strata: Ints, random: Generator) -> Ints:
    """All positions, stratum after stratum, in random order within each."""
    order = random.permutation(len(strata))
    narrow = strata.astype(np.min_scalar_type(strata.max(initial=0)))  # These sort by counting.
    return order[np.argsort(narrow[order], kind="stable")]


def joined_groups(first: Ints, second: Ints) -> Ints:
    """The smallest groups that part no group of either."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][first])
