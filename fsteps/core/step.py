"""The step contract: a `Step` is a declaration of settings, and prep turns it into a `Fitted`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Literal, Self, TypeVar, cast, get_type_hints

import numpy as np

from fsteps.core.arguments import ColumnChoice, Label, checked
from fsteps.core.columns import Kind, Name
from fsteps.core.declaring import Frozen, OwnClasses, is_built_in
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.core.schema import Schema
from fsteps.core.selectors import any_of, flatten, resolve
from fsteps.core.table import Table
from fsteps.numerics.outcomes import Task
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.errors import FstepsError, blame, listing, suggestion

STEPS: dict[str, type["Step"]] = {}
"""Every built-in step by its name, in order of declaration."""
OWN_STEPS = OwnClasses()

_NAMES_SHOWN = 4
AnyStep = TypeVar("AnyStep", bound="Step")
WeightUse = Literal["used", "needless", "refused"]
Sight = Literal["names", "each_column", "its_columns", "table"]
"""How much of the training rows a step must have in one place: none, one whole column at a time,
the few that it is given, or everything. All but the last can be prepped on a Dask frame."""


@dataclass(frozen=True)
class Context:
    """What a step may know at prep besides the table."""

    schema: Schema
    task: Task | None
    survival: tuple[Name, ...] = ()
    """The columns of the time and the event, if the task is survival."""
    previous: Fitted | None = None
    """This step's last fit on the same table, when it is being revised."""

    def outcomes(self, named: Label | None) -> tuple[Name, ...]:
        """The columns of the outcome that a step is to learn from: two for survival, or else one."""
        if not self.survival or (named is not None and named not in self.survival[:1]):
            return (self.outcome(named),)
        if named is not None:
            raise FstepsError(
                f"outcome={named!r} is a censored time, which misleads without its event. "
                "Leave outcome= out."
            )
        for name in self.survival:
            self.schema.require(name)
        return self.survival

    def outcome(self, named: Label | None) -> Name:
        """The outcome that a step names, or else the recipe's only one."""
        outcomes = self.schema.with_role(OUTCOME)
        if self.survival and named in (None, self.survival[0]):
            raise FstepsError("it cannot learn from a survival outcome.")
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
    # Whether it learns by the case weights, would learn the same under any, or should and cannot.
    case_weights: ClassVar[WeightUse] = "refused"
    # False for a step that tests or cross-validates, to which a copy of a row is no evidence.
    learns_from_copies: ClassVar[bool] = True
    sees: ClassVar[Sight] = "table"

    columns: ColumnChoice = ()
    skip: bool = False
    id: str | None = None

    def __init_subclass__(
        cls,
        name: str | None = None,
        title: str | None = None,
        case_weights: WeightUse | None = None,
        sees: Sight | None = None,
    ) -> None:
        super().__init_subclass__()
        if case_weights:
            cls.case_weights = case_weights
        if sees:
            cls.sees = sees
        if name:
            cls.name, cls.title = name, title or name
        if not is_built_in(cls):
            OWN_STEPS.add(name or f"class {cls.__name__}", cls)
        elif name and STEPS.setdefault(name, cls) is not cls:
            raise FstepsError(f"Two built-in steps have the name {name!r}.")

    def __post_init__(self) -> None:
        with blame(f"step_{self.name}"):
            columns_given = not isinstance(self.columns, tuple) or bool(self.columns)
            if self.leading and getattr(self, self.leading) is None:
                self._take_leading_argument(self.leading)
                columns_given = bool(self.columns)
            if self.takes_columns == "required" and not columns_given:
                raise FstepsError("say which columns it is for, by name or with a selector.")
            settled = _settled_defaults(cast(Any, type(self)))
            for argument, annotation in _annotations(self).items():
                if (value := getattr(self, argument)) is not settled.get(argument, MISSING):
                    object.__setattr__(self, argument, checked(argument, value, annotation))
            if columns_given and not self.columns:  # An empty list is not the default.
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
        """Learn from the training table, which has no rows of weight 0."""
        raise NotImplementedError

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        """The columns that `prep` may look at. What bake needs is up to `Fitted.reads`."""
        return list(context.schema.kinds)

    def training_output(self, fitted: Fitted, table: Table, context: Context) -> Table:
        """The training rows after the step, for one that treats them otherwise than new rows."""
        return fitted.bake(table)

    def sight(self) -> Sight:
        """`sees`, unless that depends on the step's settings."""
        return self.sees

    @property
    def bakes_training_rows(self) -> bool:
        """Whether it treats the training rows as it does new ones."""
        return type(self).training_output is Step.training_output

    @property
    def takes_sample(self) -> bool:
        """Whether `prep(sample=n)` has it learn from n rows."""
        return self.sight() == "table" and self.bakes_training_rows and not self.changes_rows

    def check_sampling(self, sampling: Sampling) -> None:
        """Refuse rows whose weights the step should heed, and cannot."""
        if sampling.weights is not None and self.case_weights == "refused":
            raise FstepsError(
                f"step_{self.name} cannot use case weights, and would be wrong without them. "
                "Choose another step, or give the weights another role."
            )

    def placed_after(self, earlier: Sequence["Step"]) -> Self:
        """The step as it will run, for the rare one that depends on those before it."""
        return self

    def settings(self) -> dict[str, Any]:
        return {argument: getattr(self, argument) for argument in _annotations(self)}

    def parts(self) -> Mapping[str, Mapping[str, Any]]:
        """The parameters of the steps or models inside this one, by the name of each."""
        return {}

    def with_parts(self, changes: Mapping[str, dict[str, Any]]) -> Self:
        """The step with some of those changed."""
        raise NotImplementedError

    def parameters(self) -> dict[str, Any]:
        """What `updated` can change, with the present values."""
        return self.settings() | joined_parameters(self.parts())

    def updated(self, **changes: Any) -> Self:
        known = self.parameters()
        for argument in changes:
            if argument not in known:
                advice = suggestion(argument, known) or f" It takes {listing(known, None)}."
                raise FstepsError(f"Step {self.id!r} has no argument {argument!r}.{advice}")
        own, nested = split_parameters(changes)
        step = replace(self, **own)
        return step.with_parts(nested) if nested else step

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


def joined_parameters(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Parameters named `<part>__<argument>`, as scikit-learn names them."""
    return {f"{part}__{name}": v for part, own in parts.items() for name, v in own.items()}


def split_parameters(
    parameters: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The plain parameters, and those named `<part>__<argument>`, by part."""
    own, nested = {}, defaultdict[str, dict[str, Any]](dict)
    for name, value in parameters.items():
        part, is_nested, argument = name.partition("__")
        if is_nested:
            nested[part][argument] = value
        else:
            own[name] = value
    return own, dict(nested)


def _annotations(step: Step) -> dict[str, Any]:
    return _annotations_of(cast(Any, type(step)))


@cache
def _annotations_of(cls: type[Step]) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {spec.name: hints[spec.name] for spec in fields(cls)}


@cache
def _settled_defaults(cls: type[Step]) -> dict[str, Any]:
    """The defaults that pass their check unchanged, and so need it only once."""
    settled, annotations = {}, _annotations_of(cast(Any, cls))
    defaults = {spec.name: spec.default for spec in fields(cls) if spec.default is not MISSING}
    for name, default in defaults.items():
        with suppress(Exception):  # Then it fails where it is used, if it ever is.
            if checked(name, default, annotations[name]) is default:
                settled[name] = default
    return settled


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
