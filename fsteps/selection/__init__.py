"""The keep rule, and the step_select_* declarations. Importing a module registers its steps."""

from fsteps.selection import information, models, neighbours, trees, ubayfs, univariate, wrappers

__all__ = ["information", "models", "neighbours", "trees", "ubayfs", "univariate", "wrappers"]
