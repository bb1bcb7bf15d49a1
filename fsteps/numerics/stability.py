"""How alike the selections from different rows are."""

import numpy as np

from fsteps.runtime.arrays import Bools


def stability(selections: Bools) -> float:
    """Nogueira's stability of sets given as rows: 1 if all are equal, and about 0 if random."""
    count, frequency = len(selections), selections.mean(axis=0)
    by_chance = frequency.mean() * (1 - frequency.mean()) if frequency.size else 0
    if count < 2 or by_chance == 0:
        return np.nan
    return float(1 - (frequency * (1 - frequency)).mean() * count / (count - 1) / by_chance)
