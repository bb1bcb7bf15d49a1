"""What selectors see of a table: each column's kind, role and descent."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, repeat

from fsteps.core.columns import Kind, Name
from fsteps.core.fitted import Fitted
from fsteps.runtime.errors import FstepsError, suggestion

PREDICTOR, OUTCOME = "predictor", "outcome"


@dataclass(frozen=True, eq=False)
class Schema:
    kinds: dict[Name, Kind]
    roles: dict[Name, str]
    history: tuple[Fitted, ...] = ()

    def with_role(self, role: str) -> list[Name]:
        if role not in self._by_role:
            self._by_role[role] = list(compress(self.roles, map(role.__eq__, self.roles.values())))
        return self._by_role[role].copy()

    @cached_property
    def _by_role(self) -> dict[str, list[Name]]:
        return {}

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

    def after(self, step: Fitted, kinds: dict[Name, Kind]) -> "Schema":
        roles = self.roles
        if step.removes or len(kinds) != len(roles):
            roles = dict(zip(kinds, map(roles.get, kinds, repeat(PREDICTOR)), strict=True))
        if step.renames:
            roles = roles | {new: self.roles[old] for old, new in step.renames.items()}
        return Schema(kinds, roles, (*self.history, step))
