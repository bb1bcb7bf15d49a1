"""Tidying the levels of nominal columns."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

import numpy as np

from fsteps.core.arguments import Must, NonNegative
from fsteps.core.columns import Levels, Name, Nominal
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.order import first_largest
from fsteps.runtime.arrays import Array, Weights
from fsteps.runtime.errors import FstepsError, listing
from fsteps.steps.bases.parts import ColumnStep, Learned, Part

Level = Annotated[
    Any, Must("text, a number, True or False", lambda v: isinstance(v, str | int | float))
]


class _LevelStep(ColumnStep):
    """Learns `result`, the column's levels after the step."""

    accepts = ("nominal",)
    # The argument that holds the level this step is about.
    level_argument: ClassVar[str] = "new_level"

    def extended(self, levels: Levels) -> Levels:
        level = getattr(self, self.level_argument)
        if levels.find(level) is not None:
            raise FstepsError(
                f"it already has the level {level!r}. Choose another with {self.level_argument}=."
            )
        return Levels((*levels.values, level), levels.ordered)

    def undo(self, values: Array, learned: Learned) -> Array:
        return values

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads, "value": [getattr(self, self.level_argument)]}


class _NewLevelStep(_LevelStep, case_weights="needless"):
    def learn(self, column: Nominal) -> Learned:
        return {"result": self.extended(column.levels)}


class Unknown(_NewLevelStep, name="unknown", title="Unknown level assignment"):
    """Give missing values a level of their own, which comes last.

    Args:
        new_level: The level's name.

    Examples:
        >>> data = pd.DataFrame({"x": ["a", None]})
        >>> recipe(data=data).step_unknown("x").prep().bake().x.tolist()
        ['a', 'unknown']
    """

    new_level: Level = "unknown"

    def transform(self, column: Nominal, learned: Learned) -> Nominal:
        return Nominal.of(column, learned["result"]).filled(len(column.levels))


class Novel(_NewLevelStep, name="novel", title="Novel level assignment"):
    """Give values that training did not see a level of their own, which comes last.

    That includes a categorical's declared levels that no training row has.

    Args:
        new_level: The level's name.

    Examples:
        >>> prepped = recipe(data=pd.DataFrame({"x": ["a", "b"]})).step_novel("x").prep()
        >>> prepped.bake(pd.DataFrame({"x": ["b", "z"]})).x.tolist()
        ['b', 'new']
    """

    new_level: Level = "new"

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        # A level that an earlier step set up for such values keeps them, though it had no rows.
        reserved = [
            (set(fitted.columns), getattr(fitted.step, fitted.step.level_argument))
            for fitted in context.schema.history
            if isinstance(fitted.step, Unknown | Other)
        ]
        for part in super().plan(table, columns, context):
            column = table.nominal(part.reads[0])
            spared = [column.levels.find(level) for of, level in reserved if part.reads[0] in of]
            absent = [c for c in np.flatnonzero(column.counts() == 0).tolist() if c not in spared]
            yield Part(part.reads, part.writes, {**part.learned, "absent": absent})

    def transform(self, column: Nominal, learned: Learned) -> Nominal:
        codes = np.minimum(column.codes, len(column.levels))
        if absent := learned["absent"]:
            codes[np.isin(codes, absent)] = len(column.levels)
        return Nominal(codes, learned["result"])


class Other(_LevelStep, name="other", title="Collapsing levels"):
    """Pool rare levels into one, which comes last. If any were pooled, unseen levels join them.

    Args:
        threshold: The share of the rows' weight, or from 1 up their number, that a level needs to stay.
        other: The pooled level's name.

    Examples:
        >>> data = pd.DataFrame({"x": ["a", "a", "b", "c"]})
        >>> recipe(data=data).step_other("x", threshold=2).prep().bake().x.tolist()
        ['a', 'a', 'other', 'other']
    """

    level_argument = "other"
    threshold: NonNegative = 0.05
    other: Level = "other"

    def learn(self, column: Nominal, weights: Weights) -> Learned:
        counts = column.counts(weights)
        sizes = column.counts() if self.threshold >= 1 else counts / (counts.sum() or 1)
        stays = sizes >= self.threshold * (1 - 1e-12)
        if stays.all():
            return {"result": None, "retained": column.levels.values}
        stays[first_largest(counts)] = True
        retained = tuple(column.levels.values[code] for code in np.flatnonzero(stays))
        return {
            "result": self.extended(Levels(retained, column.levels.ordered)),
            "retained": retained,
        }

    def transform(self, column: Nominal, learned: Learned) -> Nominal:
        pooled = learned["result"]
        return column if pooled is None else column.recoded(pooled, rest=len(pooled) - 1)

    def report(self, part: Part) -> TidyColumns:
        retained = part.learned["retained"]
        return {"terms": part.reads * len(retained), "retained": retained}


class Relevel(_LevelStep, name="relevel", title="Reference level", case_weights="needless"):
    """Move a level to the front, where `step_dummy` takes it as the reference.

    Args:
        ref_level: The level.

    Examples:
        >>> rec = recipe(data=pd.DataFrame({"x": ["a", "b"]})).step_relevel("x", ref_level="b")
        >>> rec.step_dummy("x").prep().bake().to_dict("list")
        {'x_a': [1.0, 0.0]}
    """

    level_argument = "ref_level"
    ref_level: Level

    def learn(self, column: Nominal) -> Learned:
        values, code = column.levels.values, column.levels.find(self.ref_level)
        if code is None:
            raise FstepsError(
                f"it has no level {self.ref_level!r}. Its levels are {listing(values)}."
            )
        return {"result": Levels((values[code], *values[:code], *values[code + 1 :]))}

    def transform(self, column: Nominal, learned: Learned) -> Nominal:
        return Nominal.of(column, learned["result"])
