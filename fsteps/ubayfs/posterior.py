"""The posterior mean of each column's importance, under the three priors."""

from typing import Literal

import numpy as np

from fsteps.runtime.arrays import Bools, Floats

Prior = Literal["dirichlet", "wong", "hankin"]


def posterior_mean(votes: Bools, weights: Floats, prior: Prior, seed: int) -> Floats:
    counts = votes.sum(axis=0)
    if prior == "hankin":
        from fsteps.ubayfs.hankin import expected_credits

        mass = weights + 1 + expected_credits(votes, weights + 1, seed)
    elif prior == "wong":
        onward = np.cumsum(counts[::-1])[::-1]
        reached = np.cumprod(np.concatenate([[1], onward[1:] / (weights + onward)[:-1]]))
        mass = reached * (weights + counts) / (weights + onward)
    else:
        mass = weights + counts
    return np.asarray(mass / mass.sum())
