"""What all selection steps share. A method supplies `score`, or `search` if it is greedy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fsteps.core.arguments import ColumnChoice, Count, Finite, Fraction, Label
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.roles import OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.selectors import all_predictors, flatten, resolve
from fsteps.core.step import STEPS, Context, Step
from fsteps.core.table import Table
from fsteps.numerics.ranking import best_first
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, warn
from fsteps.scoring.dataset import Scores
from fsteps.selection.candidates import Candidates, encode
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.keep import KeepRule
from fsteps.selection.result import FittedSelection, Memory, Ranking

KEEP_ARGUMENTS = ("top_p", "threshold", "cutoff", "max_fdr", "drop")
ADDS_NOTHING = "adds nothing to the given columns"


class SelectionStep(Step):
    """A step that scores predictors and keeps the best.

    Args:
        outcome: The outcome to score against, if the recipe has several.
        given: Columns to adjust for, such as age or site. A candidate scores for what it adds to them.
        top_p: Keep the best so many.
        threshold: Keep scores at or above this quantile, such as 0.9 for the best tenth.
        cutoff: Keep scores that reach this value, as well as any that the other two keep.
        max_fdr: Keep the columns whose `q_value` is at most this false-discovery rate, and at most
            `top_p` of them. For the tests, spikeslab and UBayFS.
        drop: With False, score and vote in UBayFS, but remove nothing.
    """

    accepts = ("numeric", "nominal")
    takes_columns = "optional"
    often_revised = True
    learns_from_copies = False
    takes: ClassVar[Capabilities] = Capabilities()
    # The arguments with which it takes survival, if `takes` does not say so.
    for_survival: ClassVar[str | None] = None

    outcome: Label | None = None
    given: ColumnChoice = ()
    top_p: Count | None = None
    threshold: Fraction | None = None
    cutoff: Finite | None = None
    max_fdr: Fraction | None = None
    drop: bool = True

    def score(self, data: Candidates) -> Scores | Floats:
        """A score for each column; NaN where there is none."""
        raise NotImplementedError

    def capabilities(self, task: str | None = None) -> Capabilities:
        """`takes`, unless what the method can take depends on its settings or the task."""
        return self.takes

    @property
    def rule(self) -> KeepRule:
        smaller_is_better = self.capabilities().smaller_is_better
        return KeepRule(self.top_p, self.threshold, self.cutoff, self.max_fdr, smaller_is_better)

    @property
    def lacks_rule(self) -> bool:
        return not self.rule and not self.capabilities().decides

    def check(self) -> None:
        if self.top_p is not None and self.threshold is not None:
            raise FstepsError("give top_p or threshold, not both.")
        if self.max_fdr is not None and (self.threshold, self.cutoff) != (None, None):
            raise FstepsError("max_fdr can go with top_p, but not with threshold or cutoff.")
        if self.max_fdr is not None and not self.capabilities().fdr:
            raise FstepsError(
                "it has no false-discovery rate of its own. UBayFS gives it one: "
                f"step_select_ubayfs(steps=[step_{self.name}(...)], max_fdr={self.max_fdr})."
            )
        if self.given and self.capabilities().outcome == "unused":
            raise FstepsError("it does not look at the outcome, so it takes no given.")

    def check_standalone(self) -> None:
        if self.drop and self.lacks_rule:
            last = ", cutoff or max_fdr" if self.capabilities().fdr else " or cutoff"
            raise FstepsError(
                f"step_{self.name}: say how many columns to keep, with top_p, threshold{last}; "
                "or use drop=False to score without removing any."
            )

    def __post_init__(self) -> None:
        if self.given is None:
            object.__setattr__(self, "given", ())
        super().__post_init__()

    def given_columns(self, schema: Schema) -> list[Name]:
        for term in flatten(self.given):
            if not resolve(term, schema):
                raise FstepsError(
                    f"given={term!r} matches no column, so nothing would be adjusted for. "
                    "Correct it, or leave it out."
                )
        return resolve(self.given, schema) if self.given else []

    def choose(self, schema: Schema) -> list[Name]:
        chosen = all_predictors() & self.columns if self.columns else all_predictors()
        return resolve(chosen - self.given if self.given else chosen, schema)

    def _outcomes(self, context: Context) -> tuple[Name, ...]:
        """The outcome's columns. Rows that lack them are left out even if their values are unused."""
        needs, count = self.capabilities().outcome, len(context.schema.with_role(OUTCOME))
        may_go_without = needs != "required" and (count == 0 or (needs == "unused" and count > 1))
        return () if may_go_without and self.outcome is None else context.outcomes(self.outcome)

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        wanted = [*columns, *self.given_columns(context.schema), *self._outcomes(context)]
        return list(dict.fromkeys(wanted))

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        return self.prep_on(self.candidates(table, columns, context), context)

    def candidates(self, table: Table, columns: list[Name], context: Context) -> Candidates:
        is_supervised = self.capabilities().outcome != "unused"
        given = self.given_columns(context.schema)
        return encode(table, columns, self._outcomes(context), is_supervised, given, context)

    def prep_on(self, data: Candidates, context: Context) -> Fitted:
        columns = data.offered
        ranking = self.select(data, getattr(context.previous, "memory", None))
        if self.drop and columns and not ranking.selected.any():
            best = ranking.scores[ranking.order[0]]
            if self.cutoff is not None and not np.isnan(best):
                raise self.rule.unreached(best)
            why = "worth keeping" if self.max_fdr is None else f"at max_fdr={self.max_fdr}"
            warn(f"Step {self.id!r} found no column {why}, and removes all {len(columns)}.")
        return self.fitted(
            ranking,
            step=self,
            columns=columns,
            table=self._oriented(ranking, data).table(data.names),
            task=data.task,
            memory=ranking.memory,
        )

    def _oriented(self, ranking: Ranking, data: Candidates) -> Ranking:
        """Methods see levels sorted. An effect follows their declared order, unless it names its class."""
        if "effect" not in ranking.extras or "class" in ranking.extras:
            return ranking
        effect = ranking.extras["effect"] * data.signs()
        return replace(ranking, extras={**ranking.extras, "effect": effect})

    def fitted(self, ranking: Ranking, **fields: Any) -> FittedSelection:
        return FittedSelection(**fields)

    def select(self, data: Candidates, memory: Memory | None = None, check: bool = True) -> Ranking:
        """Rank the columns and apply the keep rule. UBayFS calls this for each of its votes."""

        def prepare(scorable: Candidates) -> Ranking:
            takes = self.capabilities(data.task)
            if check:
                self.check_sampling(data.sampling)
                takes.check(scorable, _for_survival)
            return _among_varying(
                self.prepared(scorable),
                lambda prepared: self.rank(prepared, memory or Memory()),
                ADDS_NOTHING,
            )

        return _among_varying(data, prepare, "constant")

    def prepared(self, data: Candidates) -> Candidates:
        """The data as the method is to see it: clipped and adjusted, as its capabilities ask."""
        takes = self.capabilities(data.task)
        if takes.clips:
            data = data.clipped(takes.clips)
        is_survival = data.task == "survival"
        if takes.adjusts == "itself" or not (
            data.given or (is_survival and takes.adjusts == "means")
        ):
            return data
        adjusted = data.adjusted()
        return (
            replace(adjusted, outcome=data.outcome)
            if is_survival and takes.adjusts != "means"
            else adjusted
        )

    def for_subsets(self, data: Candidates, n_rows: int) -> Candidates:
        """The data with any work done that many subsets of `n_rows` can share. It may not use the outcome."""
        return data

    def scoring_key(self) -> Any:
        """The settings that the scores depend on."""
        settings = {k: v for k, v in self.settings().items() if k not in (*KEEP_ARGUMENTS, "id")}
        return settings, self.capabilities().decides and not self.rule

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        key = self.scoring_key()
        scores = memory.recall(key) or self.score(data)
        if not isinstance(scores, Scores):
            scores = Scores(np.asarray(scores, dtype=float))
        return replace(self.ranking_of(scores), memory=Memory(key, scores))

    def ranking_of(self, scores: Scores) -> Ranking:
        """The order of the scores, and what the keep rule makes of them."""
        rule = self.rule
        merit = scores.values if scores.key is None else scores.key
        order, runs = best_first(-merit if rule.smaller_is_better else merit)
        missing = np.isnan(scores.values)
        allowed = ~missing if scores.eligible is None else scores.eligible
        selected = allowed if scores.decided is None else scores.decided
        if rule.max_fdr is not None:
            selected = rule.discoveries(scores.extras["q_value"], order, allowed)
        elif rule:
            scored = order[: np.count_nonzero(~missing)]
            selected = np.zeros(len(order), dtype=bool)
            selected[scored[: rule.count(scores.values[scored], runs[: len(scored)])]] = True
            selected &= allowed
            selected[order[allowed[order]][: rule.top_p or 0]] = True
        notes = np.where(missing, np.array(scores.why_missing, object), np.array(None))
        return Ranking(order, scores.values, selected, notes, scores.extras)

    def terms(self) -> list[str]:
        return super().terms() or ["all_predictors()"]

    def line(self, names: Sequence[Name]) -> str:
        return super().line(names).replace(":", " feature selection:", 1)

    def tidy(self) -> TidyColumns:
        return {
            "variable": self.terms(),
            "score": np.nan,
            "rank": np.nan,
            "selected": None,
            "note": None,
        }


def _among_varying(data: Candidates, rank: Callable[[Candidates], Ranking], why: str) -> Ranking:
    """Rank the columns that vary. The others come last, with a note that says `why`."""
    scorable = data.varying
    if 0 < (count := np.count_nonzero(scorable)) == len(scorable):
        return rank(data)
    ranking = rank(data.columns(np.flatnonzero(scorable))) if count else Ranking.of_nothing()
    is_empty = np.isnan(data.bounds[0]) if data.incomplete.any() else data.incomplete
    return ranking.spread(scorable, np.where(is_empty, "all missing", why))


def _for_survival() -> list[str]:
    """The calls that take a survival outcome."""
    return [
        f"step_{name}({step.for_survival or ''})"
        for name, step in sorted(STEPS.items())
        if issubclass(step, SelectionStep) and (step.for_survival or "survival" in step.takes.tasks)
    ]
