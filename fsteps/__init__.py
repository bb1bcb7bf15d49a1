"""Tidymodels-style recipes for pandas, with fast and thorough feature selection."""

from fsteps import ubayfs as ubayfs
from fsteps.api.functions import *  # noqa: F403
from fsteps.api.prepped import PreppedRecipe as PreppedRecipe
from fsteps.api.prepped import load as load
from fsteps.api.recipe import Recipe as Recipe
from fsteps.api.recipe import recipe as recipe
from fsteps.core.selectors import *  # noqa: F403
from fsteps.dashboard import dashboard as dashboard
from fsteps.interop.files import read_table as read_table
from fsteps.runtime.errors import FstepsError as FstepsError
from fsteps.runtime.errors import FstepsWarning as FstepsWarning
from fsteps.ubayfs.constraints import *  # noqa: F403

__version__ = "0.1.0"
