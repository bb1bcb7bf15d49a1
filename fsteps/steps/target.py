"""Encoding levels by the outcome."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Literal, cast

import numpy as np

from fsteps.core.arguments import Label, NonNegative, Seed, Several
from fsteps.core.columns import Column, Levels, Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.outcome import read_outcome, rows_with_outcome
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.cox import CoxModel, RiskSets
from fsteps.numerics.outcomes import Classes, Numbers, Outcome, Survival
from fsteps.numerics.sampling import SYNTHETIC, Sampling
from fsteps.numerics.target_means import Target
from fsteps.runtime.arrays import Ints, Weights, check_size
from fsteps.runtime.errors import FstepsError, listing
from fsteps.steps.bases.parts import FittedParts, Part, PartsStep


class Lencode(PartsStep, name="lencode", title="Target encoding", case_weights="used"):
    """Replace each level by its mean outcome, shrunk towards the overall mean.

    A training row gets the value from folds that hold neither it nor its group, so that the column
    cannot give its outcome away. New rows get the value from all training rows, and an unseen level
    gets the overall mean. Missing is a level of its own. Of two classes, the mean is the share of
    the last; more get a column each; and survival is taken as martingale residuals.

    Args:
        smooth: How many rows the overall mean counts as; "auto" goes by the level's variance.
        cv: How many folds, at most.
        outcome: Which outcome, if the recipe has several.
        random_state: Seeds the folds.

    Examples:
        >>> data = pd.DataFrame({"town": ["a", "a", "b", "b"], "y": [0.5, 1.5, 4.5, 5.5]})
        >>> prepped = recipe("y ~ .", data).step_lencode("town", smooth=2).prep()
        >>> prepped.bake(pd.DataFrame({"town": ["a", "b", "new"]})).town.round(6).tolist()
        [2.0, 4.0, 3.0]
    """

    accepts = ("nominal",)
    makes = "numeric"
    replaces = True
    learns_from_copies = False
    keep_original_cols: ClassVar[bool] = False
    smooth: Literal["auto"] | NonNegative = "auto"
    cv: Several = 5
    outcome: Label | None = None
    random_state: Seed = 0

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        return list(dict.fromkeys([*columns, *context.outcomes(self.outcome)]))

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        if not columns:
            return
        if own := [name for name in context.outcomes(self.outcome) if name in columns]:
            raise FstepsError(
                f"it cannot encode the outcome {listing(own)}. Use all_nominal_predictors()."
            )
        rows, sampling, outcome = self._evidence(table, context)
        labels = outcome.labels if isinstance(outcome, Classes) and len(outcome.labels) > 2 else ()
        check_size(len(table), len(columns) * len(labels), "Pool the outcome's rare classes.")
        targets = list(self._targets(outcome, sampling.weights))
        for name in columns:
            levels = table.nominal(name).levels
            codes = _cells(table, name, levels)[rows]
            values = np.array([t.mean + t.effects(codes, len(levels) + 2) for t in targets])
            writes: list[Name] = [f"{name}_{label}" for label in labels]
            yield Part([name], writes or [name], {"levels": levels, "values": values})

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        codes = _cells(table, part.reads[0], part.learned["levels"])
        return list(part.learned["values"].take(codes, axis=1))

    def training_output(self, fitted: Fitted, table: Table, context: Context) -> Table:
        if not fitted.columns:
            return table
        rows, sampling, outcome = self._evidence(table, context)
        folds = np.empty(len(rows), dtype=int)
        splits = sampling.stratified(outcome.strata).folds(
            min(self.cv, sampling.n_units), self.random_state, spare_lone_rows=False
        )
        for number, (_, held_out) in enumerate(splits):
            folds[held_out] = number
        targets = list(self._targets(outcome, sampling.weights))
        new: dict[Name, Column] = {}
        for part in cast(FittedParts, fitted).parts:
            levels = part.learned["levels"]
            codes = _cells(table, part.reads[0], levels)
            values = part.learned["values"].take(codes, axis=1)
            for column, target in zip(values, targets, strict=True):
                effects = target.held_out_effects(codes[rows], len(levels) + 2, folds)
                column[rows] = target.mean + effects
            if table.sampling.origins is not None:
                values = values[:, self._originals(table, codes, rows, context)]
            new.update(zip(part.writes, values, strict=True))
        return table.without(fitted.removes).with_columns(new, "numeric")

    def _evidence(self, table: Table, context: Context) -> tuple[Ints, Sampling, Outcome]:
        """The rows to learn from, how they relate, and their outcome."""
        names = context.outcomes(self.outcome)
        rows, known = np.arange(len(table)), table.only(names)
        if (originals := table.sampling.learning_rows(copies=False)) is not None:
            rows, known = originals, known.rows(originals)
        rows, known = rows[~known.missing(names).any(axis=1)], rows_with_outcome(known, names)
        return rows, known.sampling, read_outcome(known, names, context.task)

    def _targets(self, outcome: Outcome, weights: Weights) -> Iterator[Target]:
        match outcome:
            case Numbers():
                yield Target(outcome.values, weights, self.smooth)
            case Survival():
                model = CoxModel(RiskSets(outcome, weights), np.zeros(len(outcome.time)))
                yield Target(model.residuals, weights, self.smooth)
            case Classes():
                for code in range(len(outcome.labels) == 2, len(outcome.labels)):
                    yield Target(outcome.codes == code, weights, self.smooth)

    def _originals(self, table: Table, codes: Ints, evidence: Ints, context: Context) -> Ints:
        """For each row, the one whose value it takes.

        A synthetic row has its level from several rows of its class, so that any fit would give that
        class away. It takes the value of a row with the same level and class.
        """
        origins = cast(Ints, table.sampling.origins)
        _, first, inverse = np.unique(origins, return_index=True, return_inverse=True)
        originals, made = first[inverse], np.flatnonzero(origins == SYNTHETIC)
        if made.size:
            classes = table.nominal(context.outcomes(self.outcome)[-1])
            keys = codes * (len(classes.levels) + 1) + classes.codes
            ordered = evidence[np.argsort(keys[evidence], kind="stable")]
            start, end = (np.searchsorted(keys[ordered], keys[made] + step) for step in (0, 1))
            found = start < end
            drawn = np.random.default_rng(self.random_state).integers(start[found], end[found])
            originals[made] = made
            originals[made[found]] = ordered[drawn]
        return originals

    def report(self, part: Part) -> TidyColumns:
        levels = [*part.learned["levels"].values, "..new", None]
        return {
            "terms": [name for name in part.writes for _ in levels],
            "level": levels * len(part.writes),
            "value": part.learned["values"].ravel(),
        }


def _cells(table: Table, name: Name, levels: Levels) -> Ints:
    """Each row's level, followed by one code for all unseen values and one for missing."""
    codes = table.nominal(name, levels).codes
    return np.where(codes < 0, len(levels) + 1, np.minimum(codes, len(levels))).astype(np.intp)
