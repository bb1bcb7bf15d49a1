"""Making up rows for the smaller classes."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from fsteps.core.arguments import Count
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted
from fsteps.core.roles import PREDICTOR
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Dense
from fsteps.numerics.moments import centre
from fsteps.numerics.sampling import SYNTHETIC
from fsteps.runtime.arrays import Floats, Ints, check_size
from fsteps.runtime.errors import FstepsError
from fsteps.steps.rows import FittedRows, Upsample


class Smote(Upsample, name="smote", title="SMOTE", case_weights="needless", sees="table"):
    """Add synthetic rows to the smaller classes. These are the outcome's, unless you name a column.

    A new row's numeric predictors lie between those of a parent and one of its nearest rows in the
    class, and its nominal ones are the commonest among those rows. All else is the parent's: its
    index label, group, weight and missing numbers. Distances are in the columns' units, so normalise
    first. Selection steps take no synthetic row as evidence.

    Args:
        ratio: The share of the largest class's size that each must reach.
        random_state: Seeds the draws.
        neighbors: How many nearest rows to draw from, at most.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 3, 10, 20], "y": ["a", "a", "a", "b", "b"]})
        >>> baked = recipe("y ~ .", data).step_smote().prep().bake()
        >>> baked.y.tolist(), bool(10 < baked.x.iloc[-1] < 20)
        (['a', 'a', 'a', 'b', 'b', 'b'], True)
    """

    neighbors: Count = 5

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        predictors = context.schema.with_role(PREDICTOR)
        columns = columns if predictors else []  # A selection step may have kept none.
        blended = [
            name
            for name in (predictors if columns else ())
            if name not in columns and table.kinds[name] in ("numeric", "nominal")
        ]
        if columns and not blended:
            raise FstepsError("it needs numeric or nominal predictors to make rows from.")
        target = self.target(table, columns) if columns else None
        return FittedSmote(step=self, columns=columns, target=target, predictors=blended)


class FittedSmote(FittedRows):
    step: Smote
    predictors: list[Name]

    @property
    def reads(self) -> Sequence[Name]:
        return [*self.columns, *self.writes]

    @property
    def writes(self) -> Sequence[Name]:
        return self.predictors if self.columns else ()

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return filter(sources.__contains__, self.writes)

    def bake(self, table: Table) -> Table:
        if not self.columns or not (short := list(self._short_classes(table))):
            return table
        from fsteps.numerics.nearest import interpolate

        random, n_rows = np.random.default_rng(self.step.random_state), len(table)
        numeric, nominal = table.split(self.predictors)
        families = [self._families(table, *each, random) for each in short]
        parents, partners, donors = (np.hstack(each) for each in zip(*families, strict=True))
        kept, shares = np.arange(n_rows), random.random(len(parents))
        numbers = np.empty((len(numeric), n_rows + len(parents)))

        def blend(span: slice, x: Floats) -> None:
            interpolate(x.T, parents, partners, shares, np.isnan(x.T), numbers[span])

        table.each_block(numeric, blend)
        levels = {
            name: table.columns[name][np.concatenate([kept, rows])]
            for name, rows in zip(nominal, donors, strict=True)
        }
        grown = table.without(self.predictors).rows(np.concatenate([kept, parents]))
        grown = grown.with_block(numeric, Dense(numbers), "numeric").with_columns(levels, "nominal")
        origins = np.full(len(grown), SYNTHETIC)
        origins[:n_rows] = kept if table.sampling.origins is None else table.sampling.origins
        sampling = replace(grown.sampling, origins=origins)
        return replace(grown.only(table.names.labels), sampling=sampling)

    def _short_classes(self, table: Table) -> Iterator[tuple[Ints, int]]:
        """For each class that is too small, the rows that can be parents and how many rows it lacks."""
        classes, originals = table.nominal(self.columns[0]), np.arange(len(table))
        if (rows := table.sampling.learning_rows(copies=False)) is not None:
            originals = rows
        counted = table.sampling.learning_rows(copies=True)
        sizes = (classes if counted is None else classes[counted]).counts()
        # In order of appearance, so that the draws do not depend on how levels are ordered.
        for code in pd.unique(classes.codes[originals]):
            if code >= 0 and (lacking := (self.target or 0) - sizes[code]) > 0:
                yield originals[classes.codes[originals] == code], lacking

    def _families(
        self, table: Table, rows: Ints, count: int, random: Generator
    ) -> tuple[Ints, Ints, Ints]:
        """Each new row's parent and partner, and for each nominal column, who gives it its level."""
        from fsteps.numerics.nearest import nearest_rows

        own, (numeric, nominal) = table.only(self.predictors).rows(rows), table.split(self.writes)
        n_near = min(self.step.neighbors, len(rows) - 1)
        check_size(len(rows), n_near, "Lower neighbors.")
        x, _, sd = centre(own.numeric(numeric))
        codes = np.array([own.nominal(name).observed().codes for name in nominal], dtype=int)
        codes = codes.reshape(-1, len(rows))
        if n_near:
            # SMOTE-NC's distance between two levels, with the standard deviation over n.
            mismatch = (np.median(sd) if numeric else 0) * np.sqrt(1 - 1 / len(rows)) or 1
            near = nearest_rows(np.nan_to_num(x), codes.T, mismatch, n_near, table.workers)
        else:
            near = np.zeros((1, 1), dtype=int)
        parents, which = np.divmod(random.integers(near.size, size=count), near.shape[1])
        donors = np.array([_commonest(column, near)[parents] for column in codes], dtype=int)
        return rows[parents], rows[near[parents, which]], rows[donors.reshape(-1, count)]


def _commonest(codes: Ints, near: Ints) -> Ints:
    """For each row, the nearest of its neighbours that has their commonest level."""
    theirs = codes[near]
    cells = np.arange(len(near))[:, None] * (codes.max() + 2) + theirs
    _, inverse, counts = np.unique(cells, return_inverse=True, return_counts=True)
    votes = np.where(theirs < 0, 0, counts[inverse].reshape(near.shape))
    return np.asarray(near[np.arange(len(near)), votes.argmax(axis=1)])
