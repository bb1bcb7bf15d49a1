"""Tidymodels-style recipes for pandas, with fast and thorough feature selection."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fsteps import ubayfs as ubayfs
from fsteps.api import Recipe as Recipe
from fsteps.api import compare as compare
from fsteps.api import recipe as recipe
from fsteps.app import dashboard as dashboard
from fsteps.core.selectors import *  # noqa: F403
from fsteps.generated.functions import *  # noqa: F403
from fsteps.reading.tables import read_table as read_table
from fsteps.recipes.prepped import PreppedRecipe as PreppedRecipe
from fsteps.recipes.prepped import load as load
from fsteps.recipes.r_names import no_attribute as _no_attribute
from fsteps.runtime.errors import FstepsError as FstepsError
from fsteps.runtime.errors import FstepsWarning as FstepsWarning
from fsteps.ubayfs.constraints import *  # noqa: F403

__version__ = "0.2.0"

if not _TYPE_CHECKING:  # Type checkers would accept any name.

    def __getattr__(name: str) -> object:
        raise _no_attribute("module 'fsteps'", name)
