"""UBayFS's votes: each member selects on each of many subsets of the rows."""

from dataclasses import dataclass, replace

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.errors import blame
from fsteps.runtime.workers import ONE_THREAD
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates


@dataclass(frozen=True, eq=False)
class Ballots:
    votes: Bools
    """By member, resample and column."""
    mean_rank: Floats
    """Each column's mean rank among the members, on all rows."""


@dataclass(frozen=True, eq=False)
class _Election:
    data: Candidates
    members: tuple[SelectionStep, ...]
    scopes: list[Ints]
    fraction: float
    seed: int


def _vote(election: _Election, number: int) -> list[Ints]:
    """The columns that each member selects on one resample."""
    random = np.random.default_rng([election.seed, number])
    data = election.data.rows(election.data.sampling.subset(election.fraction, random))
    chosen = []
    for member, scope in zip(election.members, election.scopes, strict=True):
        if (
            seed := getattr(member, "random_state", None)
        ) is not None:  # Fresh draws for each vote.
            member = member.updated(random_state=(seed + int(random.integers(2**32))) % 2**32)
        with blame(f"member {member.id!r}, on resample {number + 1}"):
            chosen.append(scope[member.select(data.columns(scope), check=False).selected])
    return chosen


def hold_election(
    data: Candidates,
    members: tuple[SelectionStep, ...],
    n_resamples: int,
    fraction: float,
    seed: int,
) -> Ballots:
    scopes: list[Ints] = []
    ranks = np.full((len(members), data.n_columns), float(data.n_columns))
    for member, its_ranks in zip(members, ranks, strict=True):
        with blame(f"member {member.id!r}"):
            own = set(member.choose(data.schema))
            scopes.append(scope := np.flatnonzero([name in own for name in data.names]))
            everything = replace(data.columns(scope), workers=data.workers.quiet())
            its_ranks[scope[member.select(everything).order]] = np.arange(len(scope))
    election = _Election(replace(data, workers=ONE_THREAD), members, scopes, fraction, seed)
    votes = np.zeros((len(members), n_resamples, data.n_columns), dtype=bool)
    for number, chosen in enumerate(data.workers.distribute(_vote, election, n_resamples)):
        for its_votes, columns in zip(votes, chosen, strict=True):
            its_votes[number, columns] = True
    return Ballots(votes, ranks.mean(axis=0))
