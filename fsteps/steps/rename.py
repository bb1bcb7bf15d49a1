"""Renaming columns."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import field, replace
from typing import Any, Self

from fsteps.core.arguments import Label
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.schema import Schema
from fsteps.core.selectors import flatten, resolve
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.runtime.errors import FstepsError, blame


class Rename(Step, name="rename", title="Variable renaming", case_weights="needless", sees="names"):
    """Rename columns. They keep their place and their role.

    Args:
        mapping: From old names to new, as in pandas.
        names: Or keywords, `new="old"`, as in R.

    Examples:
        >>> data = pd.DataFrame({"a": [1], "b": [2]})
        >>> recipe(data=data).step_rename({"a": "x"}, y="b").prep().bake().columns.tolist()
        ['x', 'y']
    """

    takes_columns = "none"
    leading = "mapping"
    collects = "names"
    mapping: Mapping[Label, Label] | None = None
    names: Mapping[str, Label] = field(default_factory=dict)

    def _new_names(self) -> dict[Any, Any]:
        return {**(self.mapping or {}), **{old: new for new, old in self.names.items()}}

    def check(self) -> None:
        if not self._new_names():
            raise FstepsError('say what to rename, as in step_rename({"old": "new"}).')

    def terms(self) -> list[str]:
        return [str(name) for name in flatten(self._new_names())]

    def choose(self, schema: Schema) -> list[Name]:
        with blame("the mapping goes from old names to new"):
            return resolve(self._new_names(), schema)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        return FittedRename(step=self, columns=columns, new_names=self._new_names())


class FittedRename(Fitted):
    new_names: dict[Name, Name]

    @property
    def renames(self) -> Mapping[Name, Name]:
        return self.new_names

    @property
    def reads(self) -> Sequence[Name]:
        return list(self.new_names)

    @property
    def writes(self) -> Sequence[Name]:
        return list(self.new_names.values())

    removes, creates = reads, writes

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return (new for old, new in self.new_names.items() if old in sources)

    def narrowed(self, wanted: Set[Name]) -> Self:
        return replace(
            self, new_names={old: new for old, new in self.new_names.items() if new in wanted}
        )

    def bake(self, table: Table) -> Table:
        # At bake, a column that an earlier step would have removed may still hold a new name.
        table = table.without(set(self.writes).difference(self.reads))
        return table.renamed(self.new_names)

    def tidy(self) -> TidyColumns:
        return {"terms": self.reads, "value": self.writes}
