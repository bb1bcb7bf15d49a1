"""The keep rule, and the step_select_* declarations. Importing a module registers its steps."""

from fsteps.selection import (
    hsic,
    information,
    models,
    neighbours,
    spikeslab,
    ubayfs,
    univariate,
    wrappers,
)

__all__ = [
    "hsic",
    "information",
    "models",
    "neighbours",
    "spikeslab",
    "ubayfs",
    "univariate",
    "wrappers",
]
