"""A Gibbs sampler for Hankin's prior, which credits each vote to one of its columns."""

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.jit import kernel


def expected_credits(votes: Bools, pseudo_counts: Floats, seed: int) -> Floats:
    """How many votes each column is credited with, on average."""
    votes = votes[votes.any(axis=1)]
    members = np.flatnonzero(votes) % votes.shape[1]
    sweeps = int(np.clip(2e7 // max(len(members), 1), 200, 100_000))
    uniform = np.random.default_rng(seed).random((sweeps, len(votes)))
    credits = _sample(members, np.cumsum(votes.sum(axis=1)), pseudo_counts.copy(), uniform)
    # Columns with the same votes and weight have the same expectation, whatever the sampling noise.
    voted = np.flatnonzero(votes.any(axis=0))
    alike = np.unique(
        np.vstack([votes[:, voted], pseudo_counts[voted]]), axis=1, return_inverse=True
    )[1].ravel()
    credits[voted] = (np.bincount(alike, credits[voted]) / np.bincount(alike))[alike]
    return credits


@kernel
def _sample(members: Ints, ends: Ints, mass: Floats, uniform: Floats) -> Floats:
    credited, credits = np.full(len(ends), -1), np.zeros(len(mass))
    burn_in = len(uniform) // 10
    for sweep in range(len(uniform)):
        start = 0
        for vote in range(len(ends)):
            if credited[vote] >= 0:
                mass[credited[vote]] -= 1
            total = 0.0
            for place in range(start, ends[vote]):
                total += mass[members[place]]
            left = uniform[sweep, vote] * total
            for place in range(start, ends[vote]):
                column = members[place]
                if left >= 0:
                    credited[vote] = column
                left -= mass[column]
                if sweep >= burn_in:  # Averaging the chances is far less noisy than the draws.
                    credits[column] += mass[column] / total
            mass[credited[vote]] += 1
            start = ends[vote]
    return credits / (len(uniform) - burn_in)
