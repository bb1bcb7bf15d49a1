"""Decoys: shuffled copies of the candidates, whose votes show how many chance alone can win."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fsteps.core.columns import Name
from fsteps.numerics.blocks import Dense, Store
from fsteps.numerics.ties import is_heavily_tied
from fsteps.runtime.arrays import Floats, Ints, check_size
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import FAR_OUT

SMALLEST_RATE = 0.001
_FEWEST_SETS = 10
# In smaller strata, a shuffle leaves too many units where they were.
_UNITS_PER_STRATUM = 8


def sets_for(max_fdr: float) -> int:
    return max(_FEWEST_SETS, math.ceil(1 / max_fdr - 1e-9))


def q_values(counts: Ints, decoy_counts: Ints) -> Floats:
    """From each candidate's votes over all sets, and each decoy's in its own, with a row per set."""
    n_sets = len(decoy_counts)
    levels, level_of = np.unique(counts, return_inverse=True)

    def at_or_above(values: Ints) -> Ints:
        return values.size - np.searchsorted(np.sort(values, axis=None), levels)

    rates = (1 + at_or_above(decoy_counts * n_sets)) / n_sets / at_or_above(counts)
    return np.minimum.accumulate(rates).clip(max=1)[level_of]


@dataclass(frozen=True, eq=False)
class Decoys:
    """A decoy keeps what the given columns explain of its candidate, and shuffles the rest.

    Nominal and heavily tied columns have no such parts, and are shuffled within the strata.

    Attributes:
        names: Of the candidates, and then of their decoys.
        smooth: The columns that are taken apart.
        slopes: Theirs, on the basis of the given columns.
    """

    data: Candidates
    names: list[Name]
    smooth: Ints
    slopes: Floats

    @classmethod
    def of(cls, data: Candidates) -> "Decoys":
        taken, names = set(data.names), list(data.names)
        for name in data.names:
            while name in taken:
                name = f"{name} (decoy)"
            taken.add(name)
            names.append(name)
        if not data.given:
            return cls(data, names, np.empty(0, dtype=int), np.empty((0, 0)))
        smooth = np.flatnonzero(~(data.nominal | data.by_column(is_heavily_tied)))
        check_size(data.n_rows, len(smooth), "Narrow the columns first, with a test.")
        slopes = data.clipped(FAR_OUT).by_column(data.given.slopes)
        return cls(data, names, smooth, slopes[1:, smooth])

    def beside(
        self, rows: Ints, shuffling: Generator, mixing: Generator
    ) -> tuple[Candidates, Ints]:
        """Some rows of the candidates and of one set of decoys, and each column's place in `names`.

        The columns are in random order, so that ties favour neither side.
        """
        real = self.data.rows(rows)
        first, second = real.store, self._shuffled(rows, shuffling)
        both = Store(
            (*first.blocks, *second.blocks),
            np.concatenate([first.owners, second.owners + len(first.blocks)]),
            np.concatenate([first.slots, second.slots]),
            len(rows),
        )
        order = mixing.permutation(len(both))
        nominal = np.flatnonzero(real.nominal).tolist()
        levels = {self.names[len(first) + j]: real.levels[real.names[j]] for j in nominal}
        mixed = replace(
            real,
            store=both.columns(order),
            n_levels=np.tile(real.n_levels, 2)[order],
            names=list(map(self.names.__getitem__, order.tolist())),
            levels=real.levels | levels,
        )
        return mixed, order

    def _shuffled(self, rows: Ints, random: Generator) -> Store:
        data, given = self.data, self.data.given
        donors = data.sampling.shuffle(random, given.strata if given else None)[rows]
        store = data.store.rows(donors)
        if given is None or not self.smooth.size:
            return store
        if data.sampling.n_units < _UNITS_PER_STRATUM * (given.strata.max() + 1):
            donors = data.sampling.shuffle(random)[rows]
        x = data.store.columns(self.smooth).rows(donors).floats().T
        x += self.slopes.T @ (given.basis[rows] - given.basis[donors]).T
        return store.with_block(Dense(x), self.smooth)
