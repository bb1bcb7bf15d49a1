"""Columns as small whole numbers, made from a block of whole columns at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fsteps.numerics import blocks
from fsteps.runtime.arrays import Array, Bools, Floats, Ints
from fsteps.scoring.dataset import Dataset

Cut = Callable[[Floats, Ints], tuple[Array, Ints]]
"""From numeric columns, a row for each, and their positions: their bins, and how many each has.

The bin of a missing value does not matter.
"""


@dataclass(frozen=True, eq=False)
class Codes:
    """A row of codes for each column, and how many levels each has.

    The last level of an `incomplete` column is "missing".
    """

    codes: Array
    n_levels: Ints
    incomplete: Bools

    def missing(self, positions: Ints) -> Bools:
        first_unused = self.n_levels[positions] - self.incomplete[positions]
        return np.asarray(self.codes[positions] == first_unused[:, None])


def encode(data: Dataset, cut: Cut, most_bins: int) -> Codes:
    """Nominal columns keep their levels, and numeric ones are cut."""
    data.check_size(cell_bytes=2)
    most = np.min_scalar_type(max(most_bins, int(data.n_levels.max())))
    n_observed, nominal, incomplete = data.n_levels.copy(), data.nominal, data.incomplete
    if isinstance(block := data.store.blocks[0], blocks.Codes) and len(data.store.blocks) == 1:
        stored = block.values[blocks.as_run(data.store.slots)]
        stored = stored.view(f"u{stored.itemsize}")  # "Missing" becomes the largest number.
        if incomplete.any():
            stored = np.minimum(stored, n_observed[:, None].astype(stored.dtype))
        return Codes(
            stored.astype(np.min_scalar_type(n_observed.max()), copy=False),
            n_observed + incomplete,
            incomplete,
        )
    codes = np.empty((data.n_columns, data.n_rows), most)

    def of_block(span: slice) -> tuple[Array, Ints]:
        columns, numeric = data.view(span).T, np.flatnonzero(~nominal[span])
        bins: Array = columns
        counts = data.n_levels[span].copy()
        if len(numeric) == len(columns):
            bins, counts = cut(columns, span.start + numeric)
        missing = np.isnan(columns) if incomplete[span].any() else None
        if 0 < len(numeric) < len(columns):
            bins = columns.copy()
            bins[numeric], counts[numeric] = cut(columns[numeric], span.start + numeric)
        bins = bins if missing is None else np.where(missing, counts[:, None], bins)
        return bins.astype(np.min_scalar_type(counts.max()), copy=False), counts

    def receive(span: slice, coded: tuple[Array, Ints]) -> None:
        codes[span], n_observed[span] = coded

    data.gather(of_block, receive)
    narrowest = np.min_scalar_type(n_observed.max())
    return Codes(codes.astype(narrowest, copy=False), n_observed + incomplete, incomplete)
