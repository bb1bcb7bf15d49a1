"""UBayFS without a recipe: from votes to a posterior, and under constraints to the best set."""

from fsteps.ubayfs.constraints import (
    Constraint,
    block,
    cannot_link,
    decorrelate,
    linear_constraint,
    max_blocks,
    max_size,
    must_include,
    must_link,
)
from fsteps.ubayfs.model import solve
from fsteps.ubayfs.solution import Solution

__all__ = [
    "Constraint", "Solution", "block", "cannot_link", "decorrelate", "linear_constraint",
    "max_blocks", "max_size", "must_include", "must_link", "solve",
]  # fmt: skip
