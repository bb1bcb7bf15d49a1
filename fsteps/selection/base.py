"""What all selection steps share. A method supplies `score`, or `search` if it is greedy."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from fsteps.core.arguments import Count, Finite, Fraction, Label
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.schema import OUTCOME, PREDICTOR, Schema
from fsteps.core.selectors import resolve
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.core.task import task_of
from fsteps.numerics.ranking import best_first
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, warn
from fsteps.scoring import greedy
from fsteps.scoring.dataset import Scores
from fsteps.selection.candidates import Candidates, Capabilities, encode
from fsteps.selection.keep import KeepRule, default_size
from fsteps.selection.result import FittedSelection, Memory, Ranking

KEEP_ARGUMENTS = ("top_p", "threshold", "cutoff", "drop")
# A greedy search is recorded for `revise` while it holds at most this many numbers.
_RECORDED_CELLS = 2**23


class SelectionStep(Step):
    """A step that scores predictors and keeps the best.

    Args:
        outcome: The outcome to score against, if the recipe has several.
        top_p: Keep the best so many.
        threshold: Keep scores at or above this quantile, such as 0.9 for the best tenth.
        cutoff: Keep scores that reach this value, as well as any that the other two keep.
        drop: With False, score and vote in UBayFS, but remove nothing.
    """

    accepts = ("numeric", "nominal")
    takes_columns = "optional"
    often_revised = True
    takes: ClassVar[Capabilities] = Capabilities()

    outcome: Label | None = None
    top_p: Count | None = None
    threshold: Fraction | None = None
    cutoff: Finite | None = None
    drop: bool = True

    def score(self, data: Candidates) -> Scores | Floats:
        """A score for each column; NaN where there is none."""
        raise NotImplementedError

    def capabilities(self, task: str | None = None) -> Capabilities:
        """`takes`, unless what the method can take depends on its settings or the task."""
        return self.takes

    @property
    def rule(self) -> KeepRule:
        return KeepRule(
            self.top_p, self.threshold, self.cutoff, self.capabilities().smaller_is_better
        )

    @property
    def lacks_rule(self) -> bool:
        return not self.rule and not self.capabilities().decides

    def check(self) -> None:
        if self.top_p is not None and self.threshold is not None:
            raise FstepsError("give top_p or threshold, not both.")

    def check_standalone(self) -> None:
        if self.drop and self.lacks_rule:
            raise FstepsError(
                f"step_{self.name}: say how many columns to keep, with top_p, threshold or cutoff; "
                "or use drop=False to score without removing any."
            )

    def choose(self, schema: Schema) -> list[Name]:
        if not self.columns:
            return schema.with_role(PREDICTOR)
        chosen = set(resolve(self.columns, schema))
        return [name for name in schema.with_role(PREDICTOR) if name in chosen]

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        needs, outcome, task = self.capabilities().outcome, None, None
        has_one = len(context.schema.with_role(OUTCOME)) == 1
        if needs == "required" or self.outcome is not None or has_one:
            outcome = context.outcome(self.outcome)
            task = None if needs == "unused" else task_of(table, outcome, context.task)
        data = encode(table, columns, outcome, task, context)
        ranking = self.select(data, getattr(context.previous, "memory", None))
        if self.drop and columns and not ranking.selected.any():
            best = ranking.scores[ranking.order[0]]
            if self.cutoff is not None and not np.isnan(best):
                raise self.rule.unreached(best)
            warn(f"Step {self.id!r} found no column worth keeping, and removes all {len(columns)}.")
        return self.fitted(
            ranking,
            step=self,
            columns=columns,
            table=ranking.table(data.names),
            task=task,
            memory=ranking.memory,
        )

    def fitted(self, ranking: Ranking, **fields: Any) -> FittedSelection:
        return FittedSelection(**fields)

    def select(self, data: Candidates, memory: Memory | None = None, check: bool = True) -> Ranking:
        """Rank the columns and apply the keep rule. UBayFS calls this for each of its votes."""
        low, high = data.bounds
        varies = low < high
        ranking = Ranking.of_nothing()
        if varies.any():
            scorable = data.columns(np.flatnonzero(varies))
            if check:
                self.capabilities(data.task).check(scorable)
            ranking = self.rank(scorable, memory or Memory())
        if varies.all():
            return ranking
        return ranking.spread(varies, np.where(np.isnan(low), "all missing", "constant"))

    def scoring_key(self) -> Any:
        """The settings that the scores depend on."""
        settings = {k: v for k, v in self.settings().items() if k not in (*KEEP_ARGUMENTS, "id")}
        return settings, self.capabilities().decides and not self.rule

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        key, rule = self.scoring_key(), self.rule
        scores = memory.recall(key) or self.score(data)
        if not isinstance(scores, Scores):
            scores = Scores(np.asarray(scores, dtype=float))
        merit = scores.values if scores.key is None else scores.key
        order, runs = best_first(-merit if rule.smaller_is_better else merit)
        missing = np.isnan(scores.values)
        allowed = ~missing if scores.eligible is None else scores.eligible
        selected = allowed if scores.decided is None else scores.decided
        if rule:
            scored = order[: np.count_nonzero(~missing)]
            selected = np.zeros(data.n_columns, dtype=bool)
            selected[scored[: rule.count(scores.values[scored], runs[: len(scored)])]] = True
            selected &= allowed
            selected[order[allowed[order]][: rule.top_p or 0]] = True
        notes = np.where(missing, np.array(scores.why_missing, object), np.array(None))
        return Ranking(order, scores.values, selected, notes, scores.extras, Memory(key, scores))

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


class GreedyStep(SelectionStep):
    """A selection step that picks one column at a time, and ranks by order of picking."""

    def search(self, data: Candidates) -> greedy.Search:
        raise NotImplementedError

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        key, rule = self.scoring_key(), self.rule
        size = rule.size(data.n_columns) if rule else default_size(data.n_columns)
        goes_on = None if rule.cutoff is None else rule.reaches
        recording = memory.recall(key) or []
        path = greedy.follow(iter(recording), size, goes_on)
        if path is None:
            recording = []
            moves = _recorded(greedy.moves(self.search(data)), recording)
            path = greedy.follow(data.workers.track(moves, size or data.n_columns), size, goes_on)
            assert path is not None
        selected = np.isin(np.arange(data.n_columns), np.array(path.picks, dtype=int), kind="table")
        rest = best_first(path.scores)[0]
        order = np.concatenate([np.array(path.picks, dtype=int), rest[~selected[rest]]])
        notes = np.where(
            np.isnan(path.scores), np.array("adds nothing to the picks", object), np.array(None)
        )
        return Ranking(order, path.scores, selected, notes, path.extras, Memory(key, recording))


def _recorded(moves: Iterator[greedy.Move], recording: list[greedy.Move]) -> Iterator[greedy.Move]:
    for current, pick in moves:
        if len(recording) * current.scores.size * (1 + len(current.extras)) < _RECORDED_CELLS:
            recording.append((current, pick))
        yield current, pick
