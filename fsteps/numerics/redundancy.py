"""Which columns a kept one stands for, by a correlation that chance would not give."""

import numpy as np

from fsteps.numerics.correlation import Correlations
from fsteps.numerics.moments import nonzero
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Bools, Floats, Ints, spans
from fsteps.runtime.workers import Workers

_CHANCE = 0.05


class _Evidence:
    """Student's test of a correlation, on as many independent rows as the pair is worth."""

    def __init__(self, correlations: Correlations, sampling: Sampling) -> None:
        self.sampling, self.level = sampling, _CHANCE / max(len(correlations) - 1, 1)
        self.weights = np.ones(sampling.n_rows) if sampling.weights is None else sampling.weights
        self.seen = None if correlations.observed is None else correlations.observed > 0
        self.whole = self._sizes(np.ones((1, sampling.n_rows), dtype=bool))
        self.between = np.zeros(len(correlations))
        """The share of each column's variance that lies between groups."""
        if sampling.groups is not None:
            sums = sampling.unit_sums((correlations.unit * np.sqrt(self.weights)).T)
            seen = np.ones((1, sampling.n_rows)) if self.seen is None else self.seen
            self.between = (sums**2 / nonzero(sampling.unit_sums((seen * self.weights).T))).sum(0)

    def _sizes(self, shared: Bools) -> tuple[Floats, Floats]:
        """Kish's effective numbers of rows and of units, in each of some sets of rows."""
        masses = (shared * self.weights).T
        rows, units = (
            nonzero(m.sum(axis=0) ** 2 / nonzero((m**2).sum(axis=0)))
            for m in (masses, self.sampling.unit_sums(masses))
        )
        return rows, units

    def backs_any(self, j: int, partners: Ints, r: Floats) -> bool:
        from scipy.special import betainc

        shared = None if self.seen is None else self.seen[partners] & self.seen[j]
        rows, units = self.whole if shared is None else self._sizes(shared)
        grouped = self.between[j] * self.between[partners]
        size = 1 / (grouped / units + (1 - grouped) / rows)
        unexplained = np.where(r > 1 - 1e-12, 0, 1 - r**2)
        chance = np.where(size > 2 + 1e-9, betainc(np.abs(size / 2 - 1), 0.5, unexplained), 1)
        if shared is not None:  # In a handful of rows, tied values often agree perfectly.
            chance = np.where(
                shared.mean(axis=1) < 0.5, np.maximum(chance, 2 ** (1 - size)), chance
            )
        return bool((chance <= self.level).any())


def redundant_columns(
    correlations: Correlations, threshold: float, sampling: Sampling, workers: Workers
) -> Ints:
    """Columns are kept in turn, unless one that was kept exceeds `threshold` with them.

    The fullest come first, by quarters; then the least correlated with all others; then the earlier.
    """
    total, suspect = np.zeros(len(correlations)), np.zeros(len(correlations), dtype=bool)
    for span, band in correlations.upper_blocks(workers):
        total[span] += band.sum(axis=1)
        total[span.start :] += band.sum(axis=0)
        suspect[span] |= band.max(axis=1) > threshold
        suspect[span.start :] |= band.max(axis=0) > threshold
    evidence = _Evidence(correlations, sampling)
    gaps = np.zeros(len(total)) if evidence.seen is None else 1 - evidence.seen.mean(axis=1)
    order = np.lexsort((total.round(8), np.floor(4 * gaps)))
    order = order[suspect[order]]
    kept = np.zeros(len(order), dtype=bool)
    for span in spans(len(order), 2**22 // max(len(order), 1)):
        rivals = np.concatenate([np.flatnonzero(kept), np.arange(span.start, span.stop)])
        for place, r in enumerate(correlations.between(order[span], order[rivals]), span.start):
            close = np.flatnonzero((r > threshold) & kept[rivals])
            kept[place] = not (
                close.size and evidence.backs_any(order[place], order[rivals[close]], r[close])
            )
    return order[~kept]
