"""The keep rule, and the step_select_* declarations. Importing a module registers its steps."""

from fsteps.selection import information, linear, models, neighbours, ubayfs, univariate, wrappers

__all__ = ["information", "linear", "models", "neighbours", "ubayfs", "univariate", "wrappers"]
