"""Selection steps that score one column at a time."""

from dataclasses import replace

import numpy as np

from fsteps.core.arguments import Seed
from fsteps.numerics.correlation import CorrelationMethod
from fsteps.numerics.outcomes import Classes
from fsteps.numerics.ranking import ROUNDING, best_first
from fsteps.runtime.arrays import Floats
from fsteps.scoring.dataset import Scores
from fsteps.selection.base import ADDS_NOTHING, SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.result import Memory, Ranking

_TEST = Capabilities(missing=True, fdr=True, adjusts="itself")
_AGAINST_CLASSES = replace(_TEST, tasks=("classification",))


class OneAtATime(SelectionStep, case_weights="used", sees="each_column"):
    """A step that scores each column alone. If it is a test, its table counts the observed rows."""

    def select(self, data: Candidates, memory: Memory | None = None, check: bool = True) -> Ranking:
        ranking = super().select(data, memory, check)
        if not self.capabilities().fdr:
            return ranking
        counts, gappy = np.full(data.n_columns, data.n_rows), np.flatnonzero(data.incomplete)
        if gappy.size:
            part = data.columns(gappy)
            gaps = part.each_block(lambda span: part.store.missing(span).sum(axis=0))
            counts[gappy] -= np.concatenate(gaps)
        return replace(ranking, extras={**ranking.extras, "n": counts})

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        ranking = self.rank_columns(data, memory)
        if not data.given:
            return ranking
        unscored = np.isnan(ranking.scores)
        return replace(ranking, notes=np.where(unscored, ADDS_NOTHING, ranking.notes))

    def rank_columns(self, data: Candidates, memory: Memory) -> Ranking:
        return super().rank(data, memory)


class Anova(OneAtATime, name="select_aov", title="ANOVA"):
    """Score by -log10 of the p-value of an F test. The table adds the F `statistic`.

    It takes numeric columns against classes, and any column against a numeric outcome. The `effect`
    is Cohen's d for two classes, and the correlation for a numeric outcome. With `given`, the test
    is the partial F test, or for classes the score test of the logistic model.

    Examples:
        >>> recipe("target ~ .", wine).step_select_aov(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    def capabilities(self, task: str | None = None) -> Capabilities:
        return replace(_TEST, nominal=task == "regression")

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.univariate.means import anova

        return anova(data)


class Correlation(OneAtATime, name="select_corr", title="Correlation"):
    """Score by absolute correlation with a numeric outcome, or with survival's martingale residuals.

    The `effect` is the correlation with its sign. With `given`, it is the partial one.

    Args:
        method: The kind of correlation.

    Examples:
        >>> recipe("target ~ .", diabetes).step_select_corr(top_p=2).prep().step(1).selected
        ['bmi', 's5']
    """

    takes = replace(_TEST, tasks=("regression", "survival"))
    method: CorrelationMethod = "pearson"

    def capabilities(self, task: str | None = None) -> Capabilities:
        return replace(self.takes, resists_outliers=self.method == "spearman")

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.univariate.means import correlation

        return correlation(data, self.method)


class Roc(OneAtATime, name="select_roc", title="ROC curve"):
    """Score by the area under the ROC curve, folded to at least 1/2 and averaged over pairs of classes.

    The test is Wilcoxon's, or Kruskal and Wallis's, and the `effect` is twice the area less 1.

    Args:
        per_class: Find markers. Each class is set against the rest, and the keep rule applies to
            the columns that are higher in it. The table adds `class`, and the z `statistic`.

    Examples:
        >>> recipe("target ~ .", wine).step_select_roc(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    takes = replace(_AGAINST_CLASSES, resists_outliers=True)
    per_class: bool = False

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.univariate.roc import auc

        return auc(data)

    def rank_columns(self, data: Candidates, memory: Memory) -> Ranking:
        if not self.per_class:
            return super().rank_columns(data, memory)
        from fsteps.scoring.univariate.roc import auc_by_class

        assert isinstance(data.outcome, Classes)
        key = self.scoring_key()
        by_class = memory.recall(key) or auc_by_class(data)
        areas = np.array([scores.values for scores in by_class])
        higher = np.where(areas > 0.5 + ROUNDING, areas, np.nan)
        kept = np.array(
            [
                self.ranking_of(replace(scores, values=values)).selected
                for scores, values in zip(by_class, higher, strict=True)
            ]
        )
        # A column's row is that of the best class that keeps it, or else of its best class.
        own = np.nan_to_num(areas + kept).argmax(axis=0), np.arange(data.n_columns)
        unscored = np.isnan(areas[own])
        labels = np.fromiter([*data.outcome.labels, None], object)
        extras = {"class": labels[np.where(unscored, -1, own[0])]} | {
            name: np.array([scores.extras[name] for scores in by_class])[own]
            for name in by_class[0].extras
        }
        notes = np.where(unscored, np.array(Scores.why_missing, object), np.array(None))
        order = best_first(areas[own])[0]
        return Ranking(order, areas[own], kept[own], notes, extras, Memory(key, by_class))


class Fisher(OneAtATime, name="select_fisher", title="Fisher score"):
    """Score by the sum of squares between classes, over that within them.

    Examples:
        >>> recipe("target ~ .", wine).step_select_fisher(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    takes = replace(_AGAINST_CLASSES, fdr=False)

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.univariate.means import fisher

        return fisher(data)


class CrossTable(OneAtATime, name="select_xtab", title="Association test"):
    """Score nominal columns by the p-value of their table against the classes. Smaller is better.

    The test is chi-squared, with Yates's correction for 2 x 2, where the `effect` is phi. The table
    adds its `statistic`. With `given`, it is the score test of the logistic model.

    Args:
        exact: Use Fisher's test. Beyond 2 x 2 it samples tables, and below 0.0001 chi-squared takes over.
        fdr: Score by the q-value of Benjamini and Hochberg, instead of the p-value.
        random_state: Seeds that sampling.

    Examples:
        >>> data = pd.DataFrame({"y": list("aabb") * 5, "u": list("ppqq") * 5, "v": list("pq") * 10})
        >>> recipe("y ~ .", data).step_select_xtab(cutoff=0.05).prep().step(1).selected
        ['u']
    """

    takes = replace(
        _AGAINST_CLASSES, numeric=False, nominal=True, smaller_is_better=True, resists_outliers=True
    )
    exact: bool = False
    fdr: bool = True
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.univariate.crosstab import association

        return association(data, self.exact, self.fdr, self.random_state)


class Cox(OneAtATime, name="select_cox", title="Cox score test"):
    """Score by -log10 of the p-value of the Cox model's score test, with Efron's handling of ties.

    The `effect` is the one-step log hazard ratio per standard deviation, or for the second of two
    levels. The table adds the chi-squared `statistic`.

    Examples:
        >>> data = pd.DataFrame({"time": range(1, 21), "died": [1, 1, 1, 0] * 5})
        >>> data = data.assign(dose=data["time"] // 3, arm=[0, 1] * 10)
        >>> recipe("Surv(time, died) ~ .", data).step_select_cox(max_fdr=0.05).prep().step(1).selected
        ['dose']
    """

    takes = replace(_TEST, tasks=("survival",), nominal=True)

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.univariate.means import cox

        return cox(data)
