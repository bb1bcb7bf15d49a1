"""The preprocessing steps, a module per family. Importing a module registers its steps."""

from fsteps.steps import (
    basis,
    bins,
    dates,
    encode,
    filters,
    impute,
    impute_bag,
    impute_model,
    levels,
    mutate,
    pairs,
    projection,
    rename,
    rows,
    scale,
    transform,
)

__all__ = [
    "basis",
    "bins",
    "dates",
    "encode",
    "filters",
    "impute",
    "impute_bag",
    "impute_model",
    "levels",
    "mutate",
    "pairs",
    "projection",
    "rename",
    "rows",
    "scale",
    "transform",
]
