"""The preprocessing steps, a module per family. Importing a module registers its steps."""

from fsteps.steps import (
    basis,
    dates,
    derive,
    encode,
    filters,
    impute,
    impute_model,
    levels,
    projection,
    rows,
    scale,
    transform,
)

__all__ = [
    "basis", "dates", "derive", "encode", "filters", "impute", "impute_model", "levels",
    "projection", "rows", "scale", "transform",
]  # fmt: skip
