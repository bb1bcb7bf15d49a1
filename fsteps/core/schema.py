"""What selectors see of a table: each column's kind, role and descent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fsteps.core.columns import Kind, Name
from fsteps.core.fitted import Fitted
from fsteps.core.names import ByName, Names, repeated
from fsteps.core.roles import CASE_WEIGHTS, GROUP, PREDICTOR
from fsteps.runtime.arrays import Ints
from fsteps.runtime.errors import FstepsError, suggestion


@dataclass(frozen=True, eq=False)
class Schema:
    kinds: ByName[Kind]
    roles: ByName[str]
    history: tuple[Fitted, ...] = ()
    reserved: tuple[str, ...] = (GROUP, CASE_WEIGHTS)
    """The roles that selectors by type pass over."""

    @classmethod
    def of(cls, kinds: Mapping[Name, Kind], roles: Mapping[Name, str]) -> "Schema":
        ordered = ByName.of(kinds)
        return cls(ordered, ByName(ordered.names, np.array([roles[n] for n in kinds], object)))

    @property
    def names(self) -> Names:
        return self.kinds.names

    def with_role(self, role: str) -> list[Name]:
        return self.names.at(self.roles.where(role))

    def of_kind(self, kind: Kind, role: str | None = None) -> Ints:
        """The positions of the columns of a kind, in one role or in any that is not reserved."""
        chosen = self.kinds.marks(kind)
        if role:
            return np.flatnonzero(chosen & self.roles.marks(role))
        for reserved in self.reserved:
            chosen &= ~self.roles.marks(reserved)
        return np.flatnonzero(chosen)

    def current_name(self, raw: Name) -> Name:
        """What a raw column is called after any renaming."""
        for step in self.history:
            raw = step.renames.get(raw, raw)
        return raw

    def removed_by(self, name: Name) -> Fitted | None:
        """The step that took `name` out of the table, if one did."""
        if name in self.kinds:
            return None
        return next((step for step in reversed(self.history) if name in step.removes), None)

    def require(self, name: Name) -> None:
        if name in self.kinds:
            return
        if remover := self.removed_by(name):
            raise FstepsError(
                f"column {name!r} was removed by the earlier step {remover.id!r}. Use it "
                f"before that step, or choose with derived_from({name!r}) or any_of({name!r})."
            )
        raise FstepsError(f"there is no column {name!r}.{suggestion(name, self.kinds)}")

    def derived_from(self, sources: Iterable[Name]) -> set[Name]:
        """The columns that are one of `sources`, or were computed from one."""
        sources = set(sources)
        found = set(sources)
        for step in self.history:
            found = step.carry(found) | sources.intersection(step.writes)
        return found

    def after(self, step: Fitted, kinds: ByName[Kind]) -> "Schema":
        roles, old, new = self.roles, self.names.labels, kinds.names.labels
        if kinds.names is not self.names:
            if new[: len(old)] == old:
                array = np.append(roles.array, repeated(PREDICTOR, len(new) - len(old)))
            else:
                array = roles.of_each(new, PREDICTOR)
            for before, after in step.renames.items():
                array[kinds.names.position[after]] = roles[before]
            roles = ByName(kinds.names, array)
        return replace(self, kinds=kinds, roles=roles, history=(*self.history, step))
