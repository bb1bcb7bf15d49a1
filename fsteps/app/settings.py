"""What the user has chosen, as plain data that can be saved and loaded again."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self, get_type_hints

import fsteps
from fsteps.core.arguments import Count, NonNegative, Positive, checked
from fsteps.runtime.errors import FstepsError, blame
from fsteps.ubayfs import Constraint

_FORMAT = {"format": "fsteps-dashboard", "version": 1}
RuleKind = Literal[
    "must_link", "cannot_link", "must_include", "at_most", "decorrelate", "max_blocks"
]
Member = Literal["relief", "mrmr", "forests", "infgain", "swlda", "fisher", "corr", "lasso"]


class _Checked:
    __dataclass_fields__: ClassVar[Any]

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for spec in fields(self):
            object.__setattr__(
                self, spec.name, checked(spec.name, getattr(self, spec.name), hints[spec.name])
            )


@dataclass(frozen=True)
class Reading(_Checked):
    """The arguments of `read_table`."""

    separator: str
    decimal: Literal[".", ","]
    encoding: str
    header_row: Count
    sheet: Count
    missing: Sequence[str]
    features_in_rows: bool


@dataclass(frozen=True)
class Voting(_Checked):
    """Everything that the votes depend on, besides the data."""

    outcome: str
    ids: Sequence[str]
    task: Literal["auto", "classification", "regression"]
    members: Sequence[Member]
    resamples: Count
    size: Count
    fill_missing: bool


@dataclass(frozen=True)
class Rule(_Checked):
    """A constraint. With no `rho`, it is hard."""

    kind: RuleKind
    features: Sequence[str] = ()
    blocks: Sequence[str] = ()
    number: Positive | None = None
    rho: Positive | None = None

    def constraint(self) -> Constraint:
        terms: list[Any] = [*self.features, *map(fsteps.block, self.blocks)]
        number: Any = self.number
        rho = self.rho or math.inf
        if self.kind == "at_most":
            return fsteps.linear_constraint(dict.fromkeys(terms, 1), number, rho=rho)
        constraint: Constraint = getattr(fsteps, self.kind)(
            *([number] if number else terms), rho=rho
        )
        return constraint


@dataclass(frozen=True)
class Knowledge(_Checked):
    weights: Mapping[str, Positive] = field(default_factory=dict)
    block_weights: Mapping[str, Positive] = field(default_factory=dict)
    blocks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    rules: Sequence[Rule] = ()
    prior: Literal["dirichlet", "wong", "hankin"] = "dirichlet"
    lambda_: NonNegative = 1

    def with_weight(self, features: Sequence[str], blocks: Sequence[str], weight: Any) -> Self:
        weight = checked("A weight", weight, Positive)
        return replace(
            self,
            weights={**self.weights, **dict.fromkeys(features, weight)},
            block_weights={**self.block_weights, **dict.fromkeys(blocks, weight)},
        )

    def with_block(self, name: str, features: Sequence[str]) -> Self:
        if not name or not features:
            raise FstepsError("Tick the block's features in the table, and give it a name.")
        wanted = set(features)
        for other, members in self.blocks.items():
            if other != name and (shared := wanted.intersection(members)):
                raise FstepsError(
                    f"{min(shared)!r} is already in the block {other!r}. Blocks cannot overlap."
                )
        return replace(self, blocks={**self.blocks, name: features})

    def without_block(self, name: str) -> Self:
        if any(name in rule.blocks for rule in self.rules):
            raise FstepsError(f"A constraint uses the block {name!r}. Remove that first.")
        return replace(
            self,
            blocks=_without(self.blocks, name),
            block_weights=_without(self.block_weights, name),
        )

    def arguments(self) -> dict[str, Any]:
        """For `step_select_ubayfs`. A feature's own weight wins over its block's."""
        by_block = {fsteps.block(name): weight for name, weight in self.block_weights.items()}
        return {
            "weights": {**by_block, **self.weights} or 1,
            "blocks": {name: list(members) for name, members in self.blocks.items()} or None,
            "constraints": [rule.constraint() for rule in self.rules],
            "prior": self.prior,
            "lambda_": self.lambda_,
        }


def _without(mapping: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key != name}


def to_json(reading: Reading, voting: Voting, knowledge: Knowledge) -> str:
    return json.dumps(
        {
            **_FORMAT,
            "reading": asdict(reading),
            "voting": asdict(voting),
            "knowledge": asdict(knowledge),
        },
        indent=1,
    )


def from_json(contents: bytes) -> tuple[Reading, Voting, Knowledge]:
    with blame("This is not a settings file that this dashboard can load"):
        saved = json.loads(contents)
        if {key: saved.get(key) for key in _FORMAT} != _FORMAT:
            raise FstepsError("it has another format, or a newer version.")
        rules = [Rule(**rule) for rule in saved["knowledge"]["rules"]]
        knowledge = Knowledge(**{**saved["knowledge"], "rules": rules})
        knowledge.arguments()
        return Reading(**saved["reading"]), Voting(**saved["voting"]), knowledge
