"""UBayFS's votes: each member selects on each of many subsets of the rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fsteps.core.columns import in_name_order
from fsteps.numerics.outcomes import Classes, Numbers, Outcome, Survival
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.errors import blame
from fsteps.runtime.workers import ONE_THREAD
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.decoys import Decoys
from fsteps.selection.keep import default_size

# A vote on fewer cells, already binned, is mostly Python, for which threads only queue.
_LIGHT_CELLS = 2**18


class Procedure(NamedTuple):
    """All that the votes depend on, besides the data."""

    members: tuple[SelectionStep, ...]
    n_resamples: int
    fraction: float
    seed: int
    with_decoys: bool


@dataclass(frozen=True, eq=False)
class Ballots:
    """The votes of some rounds. There is one round for each set of decoys, or else just one."""

    votes: Bools
    """By member, round, resample and column."""
    decoy_counts: Ints
    """By round and column: the votes for its decoy."""
    mean_rank: Floats
    """Each column's mean rank among the members, on all rows."""

    def first(self, n_rounds: int) -> "Ballots":
        return Ballots(self.votes[:, :n_rounds], self.decoy_counts[:n_rounds], self.mean_rank)


class _Voter(NamedTuple):
    member: SelectionStep
    scope: Bools
    """The candidates that it sees."""
    given: list[int]
    """The given columns that it adjusts for."""
    ready: Candidates | None = None
    """Its view of all the rows, if it has done work on them that serves every subset."""

    def readied(self, data: Candidates, fraction: float) -> "_Voter":
        view = self.view(data, np.flatnonzero(self.scope))
        ready = (
            self.member.for_subsets(view, round(fraction * data.n_rows)) if view.n_columns else view
        )
        return self if ready is view else self._replace(ready=replace(ready, workers=ONE_THREAD))

    def view(self, data: Candidates, columns: Ints) -> Candidates:
        seen, given, own = data.columns(columns), data.given, self.given
        if given is None or len(own) == len(data.given_names):
            return seen
        given = replace(given, values=given.values[:, own], n_levels=given.n_levels[own])
        names = [in_name_order(data.given_names)[j] for j in own]
        return replace(seen, given=given if own else None, given_names=names)


@dataclass(frozen=True, eq=False)
class _Election:
    data: Candidates
    procedure: Procedure
    voters: list[_Voter]
    decoys: Decoys | None
    start: int
    """How many resamples earlier rounds have used."""


def hold_election(
    data: Candidates, procedure: Procedure, n_rounds: int, earlier: Ballots | None
) -> Ballots:
    """At least that many rounds, of which only those that `earlier` lacks are held."""
    n_held = len(earlier.decoy_counts) if earlier else 0
    if earlier and n_held >= n_rounds:
        return earlier
    voters = [_voter(member, data, procedure.with_decoys) for member in procedure.members]
    mean_rank = earlier.mean_rank if earlier else _mean_rank(data, voters)
    alone, n_resamples = replace(data, workers=ONE_THREAD), procedure.n_resamples
    decoys = Decoys.of(alone) if procedure.with_decoys else None
    if not decoys:
        voters = [voter.readied(data, procedure.fraction) for voter in voters]
    election = _Election(alone, procedure, voters, decoys, n_held * n_resamples)
    votes = np.zeros((len(voters), n_rounds, n_resamples, data.n_columns), dtype=bool)
    decoy_counts = np.zeros((n_rounds, data.n_columns), dtype=int)
    if earlier:
        votes[:, :n_held], decoy_counts[:n_held] = earlier.votes, earlier.decoy_counts
    is_light = all(voter.ready for voter in voters) and data.n_rows * data.n_columns < _LIGHT_CELLS
    workers = replace(data.workers, n_jobs=1) if is_light else data.workers
    results = workers.distribute(_vote, election, (n_rounds - n_held) * n_resamples)
    for number, chosen in enumerate(results, election.start):
        round_, resample = divmod(number, n_resamples)
        for its_votes, columns in zip(votes, chosen, strict=True):
            is_decoy = columns >= data.n_columns
            its_votes[round_, resample, columns[~is_decoy]] = True
            decoy_counts[round_, columns[is_decoy] - data.n_columns] += 1
    return Ballots(votes, decoy_counts, mean_rank)


def _voter(member: SelectionStep, data: Candidates, with_decoys: bool) -> _Voter:
    with blame(f"member {member.id!r}"):
        own, given = set(member.choose(data.schema)), member.given_columns(data.schema)
        scope = np.array([name in own for name in data.names])
        if with_decoys and not member.rule:
            member = member.updated(top_p=max(default_size(int(scope.sum())), 1))
        places = [j for j, name in enumerate(in_name_order(data.given_names)) if name in given]
        return _Voter(member, scope, places)


def _mean_rank(data: Candidates, voters: list[_Voter]) -> Floats:
    """This is also where a member refuses what it cannot take."""
    ranks = np.full((len(voters), data.n_columns), float(data.n_columns))
    for voter, its_ranks in zip(voters, ranks, strict=True):
        columns = np.flatnonzero(voter.scope)
        everything = replace(voter.view(data, columns), workers=data.workers.quiet())
        with blame(f"member {voter.member.id!r}"):
            its_ranks[columns[voter.member.select(everything).order]] = np.arange(len(columns))
    return np.asarray(ranks.mean(axis=0))


def _vote(election: _Election, offset: int) -> list[Ints]:
    """The columns that each member selects on one resample. Decoys count on from the candidates."""
    procedure, number, n_columns = (
        election.procedure,
        election.start + offset,
        election.data.n_columns,
    )
    random = np.random.default_rng([procedure.seed, number])
    rows = election.data.sampling.subset(procedure.fraction, random)
    data, places = None, np.arange(n_columns)
    if election.decoys:
        # A chance correlation lasts from subset to subset, so a round's decoys must too.
        shuffling = np.random.default_rng([procedure.seed, number // procedure.n_resamples, 1])
        data, places = election.decoys.beside(rows, shuffling, random)
    chosen = []
    for voter in election.voters:
        member, columns = voter.member, np.flatnonzero(voter.scope[places % n_columns])
        if (seed := getattr(member, "random_state", None)) is not None:
            member = member.updated(random_state=(seed + int(random.integers(2**32))) % 2**32)
        with blame(f"member {member.id!r}, on resample {number + 1}"):
            if voter.ready:
                seen = voter.ready.rows(rows)
            else:
                data = data or election.data.rows(rows)
                seen = voter.view(data, columns)
            if member.capabilities().outcome != "unused" and _tells_nothing(seen.outcome):
                chosen.append(places[:0])
            else:
                chosen.append(places[columns[member.select(seen, check=False).selected]])
    return chosen


def _tells_nothing(outcome: Outcome) -> bool:
    match outcome:
        case Classes(codes=values) | Numbers(values=values):
            return bool(values.min() == values.max())
        case Survival(time, event):
            # An event tells something only if another row is still at risk.
            return not (event.any() and (time >= time[event].min()).sum() > 1)
    return False
