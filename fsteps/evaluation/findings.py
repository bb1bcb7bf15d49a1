"""What an evaluation keeps besides its tables, for `fit_best` and the plots."""

from dataclasses import dataclass, replace
from typing import Any

from fsteps.evaluation.estimates import Run, best_of
from fsteps.evaluation.grid import Candidate
from fsteps.evaluation.rows import RecipeName, Rows
from fsteps.evaluation.tables import selection_counts
from fsteps.runtime.arrays import Array, Ints, Weights
from fsteps.scoring.answers import Answers


@dataclass(frozen=True, eq=False)
class Findings:
    """The rows, the winners, and the held-out answers.

    Attributes:
        tested: The held-out rows, fold after fold.
        answers: For those, from each recipe's best run.
        leader: The recipe whose run is the best of all.
        frequencies: The share of that run's folds that kept each column, the highest first.
    """

    rows: Rows
    best: Candidate
    simplest: Candidate
    positive: Any
    is_nested: bool
    is_pooled: bool
    tested: Ints
    answers: dict[RecipeName, Answers]
    leader: RecipeName
    frequencies: dict[Any, float]

    @classmethod
    def of(cls, runs: list[Run], best: Run, simplest: Run, positive: Any) -> "Findings":
        leader, study = best_of(runs), runs[0].study
        return cls(
            rows=replace(study.rows),  # Without its cache, which a pickle would hold in full.
            best=study.candidates[best.folds[0].candidate],
            simplest=study.candidates[simplest.folds[0].candidate],
            positive=positive,
            is_nested=study.inner_folds is not None,
            is_pooled=leader.is_pooled,
            tested=leader.tested,
            answers={
                name: best_of([run for run in runs if run.recipe == name]).answers
                for name in study.rows.frames
            },
            leader=leader.recipe,
            frequencies={name: n / len(leader.folds) for name, n in selection_counts(leader)},
        )

    @property
    def truth(self) -> Array:
        return self.rows.truth[self.tested]

    @property
    def weights(self) -> Weights:
        return self.rows.sampling.rows(self.tested).weights
