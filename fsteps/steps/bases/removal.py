"""Steps that only remove columns."""

from collections.abc import Iterable, Sequence

from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted
from fsteps.core.step import Context, Step
from fsteps.core.table import Table


class RemovalStep(Step):
    """Override `unwanted`."""

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        raise NotImplementedError

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        unwanted = set(self.unwanted(table, columns, context))
        return FittedRemoval(step=self, columns=[name for name in columns if name in unwanted])


class FittedRemoval(Fitted):
    @property
    def removes(self) -> Sequence[Name]:
        return self.columns

    def describe(self) -> str:
        return super().describe().replace(":", " removed:", 1)
