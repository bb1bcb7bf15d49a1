"""The keep rule: how `top_p`, `threshold`, `cutoff` and `max_fdr` turn scores into a selection."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsteps.numerics.ranking import ROUNDING
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.errors import FstepsError


@dataclass(frozen=True)
class KeepRule:
    top_p: int | None = None
    threshold: float | None = None
    cutoff: float | None = None
    max_fdr: float | None = None
    smaller_is_better: bool = False

    def __bool__(self) -> bool:
        return (self.top_p, self.threshold, self.cutoff, self.max_fdr) != (None,) * 4

    def size(self, n_scored: int) -> int:
        """How many of that many distinct scores `top_p` or `threshold` keeps; 0 with neither."""
        if self.threshold is not None and n_scored:
            return n_scored - math.ceil((n_scored - 1) * self.threshold - 1e-9)
        return min(self.top_p or 0, n_scored)

    def reaches(self, scores: Any) -> Any:
        """Whether scores are at or beyond the cutoff, to within rounding."""
        if self.cutoff is None:
            return np.zeros(np.shape(scores), dtype=bool)
        margin = scores - self.cutoff
        return (-margin if self.smaller_is_better else margin) >= -ROUNDING * abs(self.cutoff)

    def count(self, ranked: Floats, runs: Ints) -> int:
        """How many to keep of scores that are ranked best first, and tied where `runs` is equal."""
        size = self.size(len(ranked))
        if self.threshold is not None and size:
            size = int(np.searchsorted(runs, runs[size - 1], side="right"))
        return max(size, int(self.reaches(ranked).sum()))

    def passes(self, q_values: Floats) -> Bools:
        return np.asarray(q_values <= (self.max_fdr or 1) * (1 + ROUNDING))

    def discoveries(self, q_values: Floats, order: Ints, allowed: Bools) -> Bools:
        """The columns within the false-discovery rate; with `top_p`, the first so many in `order`."""
        selected = np.zeros(len(order), dtype=bool)
        selected[order[(self.passes(q_values) & allowed)[order]][: self.top_p]] = True
        return selected

    def unreached(self, best: float) -> FstepsError:
        return FstepsError(
            f"no score reaches cutoff={self.cutoff}; the best is {best:.6g}. "
            f"{'Raise' if self.smaller_is_better else 'Lower'} the cutoff, or use top_p."
        )


def default_size(n_columns: int) -> int:
    """How many to pick where no rule says."""
    return math.ceil(math.sqrt(n_columns))
