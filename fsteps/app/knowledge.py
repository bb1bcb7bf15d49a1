"""What the user knows about the features: weights, blocks and constraints, as plain data."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from fsteps.app.wording import accepted, names
from fsteps.core.arguments import NonNegative, Positive
from fsteps.reading.options import Checked
from fsteps.runtime.errors import FstepsError
from fsteps.ubayfs import constraints

RuleKind = Literal[
    "must_link", "cannot_link", "must_include", "at_most", "decorrelate", "max_blocks"
]
FEWEST_TERMS = {"must_link": 2, "cannot_link": 2, "must_include": 1, "at_most": 1}


@dataclass(frozen=True)
class Rule(Checked):
    """A constraint. With no `rho`, it is hard. A block counts as one, if any of its features is in."""

    kind: RuleKind
    features: Sequence[str] = ()
    blocks: Sequence[str] = ()
    number: Positive | None = None
    rho: Positive | None = None

    @property
    def has_enough_terms(self) -> bool:
        return len(self.features) + len(self.blocks) >= FEWEST_TERMS.get(self.kind, 0)

    def constraint(self) -> constraints.Constraint:
        terms: list[Any] = [*self.features, *map(constraints.block, self.blocks)]
        number: Any = self.number
        rho = self.rho or math.inf
        if self.kind == "at_most":
            return constraints.linear_constraint(dict.fromkeys(terms, 1), number, rho=rho)
        constraint: constraints.Constraint = getattr(constraints, self.kind)(
            *([number] if number else terms), rho=rho
        )
        return constraint

    def __str__(self) -> str:
        return self.text(most=6)

    def text(self, most: int | None) -> str:
        named = [*self.features, *(f"block {name} (any of its features)" for name in self.blocks)]
        terms = names(named, most or len(named))
        return {
            "must_link": f"All or none of {terms}",
            "cannot_link": f"At most one of {terms}",
            "must_include": f"Each of {terms}",
            "at_most": f"At most {self.number} of {terms}",
            "decorrelate": f"No pair correlated above {self.number}",
            "max_blocks": f"At most {self.number} of the blocks",
        }[self.kind]


@dataclass(frozen=True)
class Knowledge(Checked):
    weights: Mapping[str, Positive] = field(default_factory=dict)
    block_weights: Mapping[str, Positive] = field(default_factory=dict)
    blocks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    rules: Sequence[Rule] = ()
    prior: Literal["dirichlet", "wong", "hankin"] = "dirichlet"
    lambda_: NonNegative = 1

    def block_of(self) -> dict[str, str]:
        return {name: block for block, members in self.blocks.items() for name in members}

    def with_weight(self, features: Sequence[str], blocks: Sequence[str], weight: Any) -> Self:
        """A weight that would apply anyway is not kept."""
        weight = accepted("A weight", weight, Positive)
        by_block = _without(self.block_weights, blocks) | {
            name: weight for name in blocks if weight != 1
        }
        inherited = {name: by_block.get(block, 1) for name, block in self.block_of().items()}
        own = {name: weight for name in features if weight != inherited.get(name, 1)}
        return replace(self, weights=_without(self.weights, features) | own, block_weights=by_block)

    def without_weight(self, features: Sequence[str], blocks: Sequence[str]) -> Self:
        return replace(
            self,
            weights=_without(self.weights, features),
            block_weights=_without(self.block_weights, blocks),
        )

    def with_block(self, name: str, features: Sequence[str]) -> Self:
        if not name or not features:
            raise FstepsError("Tick the block's features in the table, and give it a name.")
        if name in self.blocks:
            raise FstepsError(
                f"There is already a block {name!r}. Choose another name, or remove it."
            )
        block_of = self.block_of()
        if shared := next((each for each in features if each in block_of), None):
            raise FstepsError(
                f"{shared!r} is already in the block {block_of[shared]!r}. Blocks cannot overlap."
            )
        return replace(self, blocks={**self.blocks, name: features})

    def without_block(self, name: str) -> Self:
        if any(name in rule.blocks for rule in self.rules):
            raise FstepsError(f"A constraint uses the block {name!r}. Remove that first.")
        return replace(self.without_weight([], [name]), blocks=_without(self.blocks, [name]))

    def with_rule(self, rule: Rule) -> Self:
        """A block stands for its features if it has nothing else to count with, or is named with them."""
        named = set(rule.features)
        is_alone = len(named) + len(rule.blocks) == 1 and rule.kind != "must_include"
        opened = [name for name in rule.blocks if is_alone or named.intersection(self.blocks[name])]
        members = [member for name in opened for member in self.blocks[name]]
        rule = replace(
            rule,
            features=list(dict.fromkeys([*rule.features, *members])),
            blocks=[name for name in rule.blocks if name not in opened],
        )
        if not rule.has_enough_terms:
            raise FstepsError("First tick the features or blocks that the constraint is about.")
        if rule.kind == "max_blocks" and not self.blocks:
            raise FstepsError("First make some blocks.")
        if rule in self.rules:
            raise FstepsError("That constraint is there already.")
        return replace(self, rules=[*self.rules, rule])

    def without_rule(self, rule: Rule) -> Self:
        return replace(self, rules=[other for other in self.rules if other != rule])

    def strays(self, features: Collection[str]) -> list[str]:
        """The names here that are not among the features."""
        ruled = (name for rule in self.rules for name in rule.features)
        named = dict.fromkeys([*self.weights, *self.block_of(), *ruled])
        return [name for name in named if name not in features]

    def within(self, features: Collection[str]) -> Self:
        """The part that applies to these features."""
        strays = set(self.strays(features))
        blocks = {
            block: left
            for block, members in self.blocks.items()
            if (left := [name for name in members if name not in strays])
        }
        rules = (rule_within(rule, features, blocks) for rule in self.rules)
        return replace(
            self.without_weight(list(strays), list(self.blocks.keys() - blocks.keys())),
            blocks=blocks,
            rules=list(filter(None, rules)),
        )

    def arguments(self) -> dict[str, Any]:
        """For `step_select_ubayfs`. A feature's own weight wins over its block's."""
        by_block = {constraints.block(name): weight for name, weight in self.block_weights.items()}
        return {
            "weights": {**by_block, **self.weights} or 1,
            "blocks": {name: list(members) for name, members in self.blocks.items()} or None,
            "constraints": [rule.constraint() for rule in self.rules],
            "prior": self.prior,
            "lambda_": self.lambda_,
        }


def rule_within(rule: Rule, features: Collection[str], blocks: Collection[str]) -> Rule | None:
    """The rule without the terms that are not there, if it still says anything."""
    rule = replace(
        rule,
        features=[name for name in rule.features if name in features],
        blocks=[name for name in rule.blocks if name in blocks],
    )
    return rule if rule.has_enough_terms and (blocks or rule.kind != "max_blocks") else None


def _without(mapping: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    dropped = set(keys)
    return {key: value for key, value in mapping.items() if key not in dropped}
