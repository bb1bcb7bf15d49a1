"""The keep rule, and the step_select_* declarations. Importing a module registers its steps."""

from fsteps.selection import (
    hsic,
    information,
    linear,
    neighbours,
    spikeslab,
    trees,
    ubayfs,
    univariate,
    wrappers,
)

__all__ = [
    "hsic", "information", "linear", "neighbours", "spikeslab", "trees", "ubayfs", "univariate",
    "wrappers",
]  # fmt: skip
