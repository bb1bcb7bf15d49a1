"""Bayesian selection, which says how sure it is of each column."""

from dataclasses import replace

import numpy as np

from fsteps.core.arguments import Seed
from fsteps.numerics.ranking import best_first
from fsteps.runtime.errors import warn
from fsteps.scoring.dataset import Scores
from fsteps.selection.base import ADDS_NOTHING, SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import TUKEY, Capabilities
from fsteps.selection.keep import KeepRule
from fsteps.selection.result import Memory, Ranking

_DEFAULT_FDR = 0.1


class SpikeSlab(
    SelectionStep, name="select_spikeslab", title="Spike-and-slab", case_weights="used"
):
    """Score by the posterior probability that a column adds to the others, in an additive model.

    With no keep rule, `max_fdr` is 0.1; that rule never keeps a column below 1/2. Near copies are
    judged together: the best one gets the probability of any being in, and lists the others in
    `stand_ins`. The table also adds `q_value`, `shape` and `effect`, the slope per standard deviation.

    Args:
        curves: Whether a numeric column's effect may be curved.
        robust: Clip wild values first.
        random_state: Seeds the sampler.

    Examples:
        >>> sorted(recipe("target ~ .", diabetes).step_select_spikeslab().prep().step(1).selected)
        ['bmi', 'bp', 's3', 's5', 'sex']
    """

    takes = Capabilities(
        tasks=("classification", "regression", "survival"),
        nominal=True,
        missing=True,
        decides=True,
        fdr=True,
        resists_outliers=True,
        clips=TUKEY,
        adjusts="itself",
    )
    curves: bool = True
    robust: bool = True
    random_state: Seed = 0

    def capabilities(self, task: str | None = None) -> Capabilities:
        return (
            self.takes if self.robust else replace(self.takes, resists_outliers=False, clips=None)
        )

    @property
    def rule(self) -> KeepRule:
        return super().rule or KeepRule(max_fdr=_DEFAULT_FDR)

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        ranking = super().rank(data, memory)
        if self.rule.max_fdr is None:
            return ranking
        return replace(ranking, selected=ranking.selected & (ranking.scores >= 0.5))

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.spikeslab.posterior import spike_and_slab

        found = spike_and_slab(data, self.curves, self.random_state)
        if not found.is_settled:
            warn(
                f"The chains of step {self.id!r} disagree even after a longer run, so its "
                f"probabilities may be off by {2 * found.doubt:.2f}. Several sets of columns fit "
                "about equally well."
            )
        probability = found.probability.clip(0, 1)
        key = np.where(probability > 1 - 1e-6, 2 + found.strength, probability)
        order, q_value = best_first(key)[0], np.empty(data.n_columns)
        q_value[order] = np.cumsum(1 - probability[order]) / np.arange(1, len(order) + 1)
        shape = np.where(found.curved > 0.5, "curved", "linear").astype(object)
        shape[data.nominal | np.isnan(probability)] = None
        stand_ins = np.fromiter([()] * data.n_columns, object)
        for best, others in found.stand_ins.items():
            stand_ins[best] = tuple(data.names[j] for j in others)
        extras = {"q_value": q_value, "shape": shape, "effect": found.slope, "stand_ins": stand_ins}
        return Scores(probability, extras, ADDS_NOTHING, key)
