"""What a step of your own is made from. docs/extending.md shows how."""

from fsteps.core.arguments import ColumnChoice, Count, Finite, Fraction, Must, Positive, Seed, Share
from fsteps.core.columns import Levels, Nominal
from fsteps.core.fitted import Fitted
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Round
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.greedy import GreedyStep
from fsteps.steps.bases.numeric import NumericStep
from fsteps.steps.bases.parts import ColumnStep, ExpandingStep, Part, PartsStep
from fsteps.steps.bases.removal import RemovalStep
from fsteps.steps.rows import RowStep

__all__ = [
    "Candidates", "Capabilities", "ColumnChoice", "ColumnStep", "Context", "Count", "ExpandingStep",
    "Finite", "Fitted", "Fraction", "GreedyStep", "Levels", "Must", "Nominal", "NumericStep", "Part",
    "PartsStep", "Positive", "RemovalStep", "Round", "RowStep", "Scores", "Seed", "SelectionStep",
    "Share", "Step", "Table",
]  # fmt: skip
