"""The step contract: a `Step` is a declaration of settings, and prep turns it into a `Fitted`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Literal, Self, TypeVar, cast, get_type_hints

import numpy as np

from fsteps.core.arguments import ColumnChoice, Label, checked
from fsteps.core.columns import Kind, Name
from fsteps.core.declaring import Frozen, register
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.schema import OUTCOME, PREDICTOR, Schema
from fsteps.core.selectors import any_of, flatten, resolve
from fsteps.core.table import Table
from fsteps.core.task import Task
from fsteps.runtime.errors import FstepsError, blame, listing, suggestion

STEPS: dict[str, type["Step"]] = {}
"""Every step by its name, in order of declaration."""

_NAMES_SHOWN = 4
AnyStep = TypeVar("AnyStep", bound="Step")


@dataclass(frozen=True)
class Context:
    """What a step may know at prep besides the table."""

    schema: Schema
    task: Task | None
    previous: Fitted | None = None
    """This step's last fit on the same table, when it is being revised."""

    def outcome(self, named: Label | None) -> Name:
        """The outcome that a step names, or else the recipe's only one."""
        outcomes = self.schema.with_role(OUTCOME)
        if named is not None:
            self.schema.require(named)
            if self.schema.roles[named] == PREDICTOR:
                raise FstepsError(
                    f"outcome={named!r} names a predictor. Make it the recipe's outcome, "
                    f'as in recipe("{named} ~ .", data).'
                )
            return named
        if not outcomes:
            raise FstepsError(
                'it needs an outcome. Give the recipe one, as in recipe("y ~ .", data).'
            )
        if len(outcomes) > 1:
            raise FstepsError(f"the outcomes are {listing(outcomes)}. Choose one with outcome=.")
        return outcomes[0]


class Step(Frozen):
    """A step's settings. Subclass it with a `name` and a `title`, and annotate its arguments.

    The engine checks the arguments, resolves `columns`, checks their kinds against `accepts`,
    applies `skip` and names the step in errors.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    accepts: ClassVar[tuple[Kind, ...]] = ("numeric", "nominal", "datetime", "other")
    takes_columns: ClassVar[Literal["required", "optional", "none"]] = "required"
    # The argument, such as a function, that may stand among the columns instead of being named.
    leading: ClassVar[str | None] = None
    # The argument that gathers any further keywords, as in step_mutate(bmi=...).
    collects: ClassVar[str | None] = None
    changes_rows: ClassVar[bool] = False
    # Whether to keep the table that the step received, so that revising it is quick.
    often_revised: ClassVar[bool] = False

    columns: ColumnChoice = ()
    skip: bool = False
    id: str | None = None

    def __init_subclass__(cls, name: str | None = None, title: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            cls.name, cls.title = name, title or name
            register(STEPS, name, cls)

    def __post_init__(self) -> None:
        with blame(f"step_{self.name}"):
            columns_given = not isinstance(self.columns, tuple) or bool(self.columns)
            if self.leading and getattr(self, self.leading) is None:
                self._take_leading_argument(self.leading)
                columns_given = bool(self.columns)
            if self.takes_columns == "required" and not columns_given:
                raise FstepsError("say which columns it is for, by name or with a selector.")
            for argument, annotation in _annotations(self).items():
                value = checked(argument, getattr(self, argument), annotation)
                object.__setattr__(self, argument, value)
            if (
                columns_given and not self.columns
            ):  # An empty list chooses nothing, not the default.
                object.__setattr__(self, "columns", (any_of(),))
            if self.takes_columns == "none" and self.columns:
                raise FstepsError(
                    f"it takes no columns by position, but got {listing(self.terms())}."
                )
            if self.id is not None and (not self.id or "__" in self.id):
                raise FstepsError(f"id must be text without a double underscore, not {self.id!r}.")
            self.check()

    def _take_leading_argument(self, argument: str) -> None:
        terms = list(cast(tuple[Any, ...], self.columns))
        for position, term in enumerate(terms):
            if callable(term) or hasattr(term, "get_params") or isinstance(term, Mapping):
                object.__setattr__(self, argument, terms.pop(position))
                object.__setattr__(self, "columns", tuple(terms))
                return

    def check(self) -> None:
        """Refuse combinations of arguments that annotations cannot express."""

    def check_standalone(self) -> None:
        """Refuse settings that would do inside another step, but not in a recipe."""

    def choose(self, schema: Schema) -> list[Name]:
        """The columns to work on."""
        return resolve(self.columns, schema)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        """Learn from the training table."""
        raise NotImplementedError

    def placed_after(self, earlier: Sequence["Step"]) -> Self:
        """The step as it will run, for the rare one that depends on those before it."""
        return self

    def settings(self) -> dict[str, Any]:
        return {argument: getattr(self, argument) for argument in _annotations(self)}

    def parameters(self) -> dict[str, Any]:
        """What `updated` can change, with the present values."""
        return self.settings()

    def updated(self, **changes: Any) -> Self:
        known = self.parameters()
        for argument in changes:
            if argument not in known:
                advice = suggestion(argument, known) or f" It takes {listing(known, None)}."
                raise FstepsError(f"Step {self.id!r} has no argument {argument!r}.{advice}")
        nested = {name: changes.pop(name) for name in list(changes) if "__" in name}
        step = replace(self, **changes)
        return replace(step, **step.nested_changes(nested)) if nested else step

    def nested_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        """New arguments that carry out changes named `<part>__<argument>`."""
        raise NotImplementedError

    def terms(self) -> list[str]:
        return [term if isinstance(term, str) else repr(term) for term in flatten(self.columns)]

    def describe(self) -> str:
        """The step's line in a printed recipe, before prep."""
        return self.line(self.terms())

    def line(self, names: Sequence[Name]) -> str:
        shown, more = ", ".join(map(str, names[:_NAMES_SHOWN])), len(names) - _NAMES_SHOWN
        return f"{self.title}: {shown or '<none>'}" + (f" and {more} more" if more > 0 else "")

    def tidy(self) -> TidyColumns:
        terms = self.terms()
        return {"terms": terms, "value": np.full(len(terms), np.nan)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.settings() == other.settings()

    def __repr__(self) -> str:
        shown = [repr(term) for term in flatten(self.columns)]
        for spec in fields(self):
            value = getattr(self, spec.name)
            is_default = spec.default is not MISSING and value == spec.default
            if (
                spec.name != "columns"
                and not is_default
                and (spec.name, value) != ("id", self.name)
            ):
                shown.append(f"{spec.name}={value!r}")
        return f"step_{self.name}({', '.join(shown)})"


def _annotations(step: Step) -> dict[str, Any]:
    return _annotations_of(cast(Any, type(step)))


@cache
def _annotations_of(cls: type[Step]) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {spec.name: hints[spec.name] for spec in fields(cls)}


def with_ids(steps: Sequence[AnyStep], taken: Iterable[str | None] = ()) -> tuple[AnyStep, ...]:
    """Give each step without an id its name, or else name_2, name_3 and so on."""
    used = set(taken)
    for step in steps:
        if step.id is not None and step.id in used:
            raise FstepsError(f"Two steps have the id {step.id!r}. Give one of them another.")
        used.add(step.id)
    named = []
    for step in steps:
        if step.id is None:
            options = (f"{step.name}_{n}" if n > 1 else step.name for n in range(1, len(used) + 2))
            step = replace(step, id=next(option for option in options if option not in used))
            used.add(step.id)
        named.append(step)
    return tuple(named)
