"""From the names in weights, blocks and constraints to the numbers of variables.

Variables are the candidate columns, followed by one for each block.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fsteps.core.columns import Name
from fsteps.core.schema import Schema
from fsteps.core.selectors import Selector, flatten
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError, blame, listing, suggestion
from fsteps.ubayfs.constraints import Block, Constraint
from fsteps.ubayfs.stating import Coverage

_MOST_LINKED = 300


class Vocabulary:
    """`names` can be selected; the rest of `offered` are candidates without a score."""

    def __init__(
        self, names: list[Name], offered: list[Name], schema: Schema, blocks: Mapping[str, Any]
    ) -> None:
        self.names, self.offered, self.schema = names, set(offered), schema
        self.position = {name: position for position, name in enumerate(names)}
        self.blocks = list(blocks)
        self.block_of = np.full(len(names), -1)
        for number, (name, terms) in enumerate(blocks.items()):
            with blame(f"block {name!r}"):
                members = np.array(self._columns(terms), dtype=int)
                if (shared := members[self.block_of[members] >= 0]).size:
                    raise FstepsError(
                        f"it overlaps block {self.blocks[self.block_of[shared[0]]]!r} in "
                        f"{listing(names[j] for j in shared)}. Put each column in one block."
                    )
            self.block_of[members] = number

    def _columns(self, terms: Any, needed: bool = False) -> list[int]:
        """The positions of the named columns. Those that cannot be selected are passed over, unless `needed`."""
        found = []
        for term in flatten(terms):
            if isinstance(term, Selector):
                found += [name for name in term.resolve(self.schema) if name in self.offered]
            elif term in self.offered:
                found.append(term)
            elif needed or not self._was_dropped(term):
                if term in self.blocks:
                    raise FstepsError(f"{term!r} is a block, not a column. Write block({term!r}).")
                self.schema.require(term)
                raise FstepsError(
                    f"{term!r} is not among the predictors that the step selects from."
                )
        if needed and (constant := [name for name in found if name not in self.position]):
            raise FstepsError(
                f"{listing(constant)} is constant or wholly missing, so it is never selected."
            )
        return list(dict.fromkeys(self.position[name] for name in found if name in self.position))

    def _was_dropped(self, name: Name) -> bool:
        """Whether an earlier step removed the column outright, rather than turning it into others."""
        remover = self.schema.removed_by(name)
        return remover is not None and name not in remover.reads

    def _block_number(self, block: Block) -> int:
        if block.name not in self.blocks:
            known = (
                f" The blocks are {listing(self.blocks)}."
                if self.blocks
                else " Define it with blocks=."
            )
            raise FstepsError(
                f"there is no block {block.name!r}.{suggestion(block.name, self.blocks) or known}"
            )
        return self.blocks.index(block.name)

    def variables(self, terms: Sequence[Any], needed: bool = False) -> list[int]:
        blocks = [
            len(self.names) + self._block_number(term) for term in terms if isinstance(term, Block)
        ]
        return (
            self._columns([term for term in terms if not isinstance(term, Block)], needed) + blocks
        )

    def weights(self, weights: float | Mapping[Any, float]) -> Floats:
        if not isinstance(weights, Mapping):
            return np.full(len(self.names), float(weights))
        result = np.ones(len(self.names))
        with blame("weights"):
            for term, weight in weights.items():
                if term in self.blocks and term not in self.offered:
                    term = Block(term)
                if isinstance(term, Block):
                    result[self.block_of == self._block_number(term)] = weight
                else:
                    result[self._columns(term)] = weight
        return result

    def coverage(self, constraint: Constraint) -> Coverage:
        kind, terms = constraint.kind, constraint.terms
        if kind == "linear_constraint":
            by_term = zip(terms, constraint.coefficients, strict=True)
            return {j: value for term, value in by_term for j in self.variables([term])}
        if kind == "max_blocks":
            if not self.blocks:
                raise FstepsError("there are no blocks. Define them with blocks=.")
            terms = tuple(map(Block, self.blocks))
        variables = self.variables(terms, needed=kind in ("must_include", "must_link"))
        if kind == "must_link" and len(variables) > _MOST_LINKED:
            raise FstepsError(
                f"it links {len(variables)} columns; the limit is {_MOST_LINKED}. Use a block instead."
            )
        return dict.fromkeys(variables, 1)
