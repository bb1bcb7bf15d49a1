"""The UBayFS step: other steps' votes, the user's knowledge, and the best set under both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from fsteps.core.arguments import Count, Fraction, NonNegative, Seed, Several
from fsteps.core.columns import Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.schema import Schema
from fsteps.core.step import STEPS, Step, with_ids
from fsteps.runtime.arrays import Array, Ints, check_size
from fsteps.runtime.errors import FstepsError, listing
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.decoys import SMALLEST_RATE, q_values, sets_for
from fsteps.selection.keep import default_size
from fsteps.selection.result import FittedSelection, Memory, Ranking
from fsteps.selection.voting import Ballots, Procedure, hold_election
from fsteps.ubayfs.constraints import Constraint
from fsteps.ubayfs.correlations import CorrelationSource
from fsteps.ubayfs.model import Blocks, Model, Optimizer, OptimizerSettings, Weights, check_weights
from fsteps.ubayfs.posterior import Prior
from fsteps.ubayfs.solution import Solution
from fsteps.ubayfs.vocabulary import Vocabulary


class _Poll(NamedTuple):
    """The costly part of a fit, which `revise` reuses."""

    members: tuple[SelectionStep, ...]
    ballots: Ballots
    correlations: CorrelationSource


class UBayFS(SelectionStep, name="select_ubayfs", title="UBayFS", case_weights="used"):
    """Combine other selection steps' votes with your prior weights and constraints.

    The score is a column's posterior mean, and the table adds `count`, `frequency` and `weight`.
    The keep rule sets the size, and the constraints decide who fills it. `tidy` also has the types
    "votes", "constraints", "blocks" and "metrics". With `max_fdr`, the members also vote on shuffled
    decoys, the table adds `q_value`, and weights and constraints choose among the columns that pass.

    Args:
        steps: The members that vote. By default, the unbroken run of `drop=False` steps directly
            before this one; or else mRMR, or with `max_fdr`, lasso, or for survival with gaps or
            nominal columns, the Cox test. A member with no keep rule takes this step's size, or
            with `max_fdr`, the root of the number of columns.
        n_resamples: How many subsets of the rows each member selects on. By default 100, or with
            `max_fdr`, 20 for each set of decoys.
        train_fraction: The share of each class in a subset. By default 0.75, or with `max_fdr`, 0.5.
        weights: Prior votes: one number, or a mapping from names, selectors or blocks. Columns that
            it leaves out get 1, and later entries win.
        constraints: From `max_size`, `must_link`, `cannot_link`, `must_include`,
            `linear_constraint`, `decorrelate` and `max_blocks`. A `max_size` can stand in for the
            keep rule.
        blocks: Named groups of columns that do not overlap.
        lambda_: The most that broken soft constraints can cost, on the scale of the posterior,
            which sums to 1.
        prior: The prior's family.
        optimizer: "exact" finds the best set and proves it; "genetic" is the paper's search.
        population: The genetic search's number of sets.
        generations: Its number of rounds.
        random_state: Seeds the subsets and the decoys.

    Examples:
        >>> rec = recipe("target ~ .", wine).step_select_ubayfs(
        ...     top_p=3,
        ...     steps=[step_select_relief(), step_select_mrmr()],
        ...     n_resamples=20,
        ...     constraints=[must_include("hue")],
        ... )
        >>> rec.prep().step(1).selected
        ['flavanoids', 'proline', 'hue']
    """

    takes = Capabilities(
        tasks=("classification", "regression", "survival"),
        nominal=True,
        missing=True,
        fdr=True,
        adjusts="itself",
    )

    steps: Sequence[SelectionStep] | None = None
    n_resamples: Count | None = None
    train_fraction: Fraction | None = None
    weights: Weights = 1
    constraints: Sequence[Constraint] = ()
    blocks: Blocks | None = None
    lambda_: NonNegative = 1
    prior: Prior = "dirichlet"
    optimizer: Optimizer = "exact"
    population: Several = 50
    generations: Count = 100
    random_state: Seed = 0

    def check(self) -> None:
        super().check()
        check_weights(self.weights)
        if self.steps is not None:
            if not self.steps:
                raise FstepsError("steps is empty. Give at least one member, or leave it out.")
            object.__setattr__(self, "steps", with_ids(self.steps))
        if self.max_fdr is not None and self.max_fdr < SMALLEST_RATE:
            raise FstepsError(
                f"max_fdr={self.max_fdr} would need {sets_for(self.max_fdr):,} sets of decoys. "
                f"The least that it takes is {SMALLEST_RATE}."
            )
        if self.max_fdr is not None and any(isinstance(m, UBayFS) for m in self.steps or ()):
            raise FstepsError("with max_fdr, a member cannot be UBayFS too. Give its members.")

    @property
    def members(self) -> tuple[SelectionStep, ...]:
        """The steps that vote. A fitted step has the default that its data called for."""
        if self.steps:
            return tuple(self.steps)
        return (_member("mrmr") if self.max_fdr is None else _member("lasso", untidy=True),)

    def _members_for(self, data: Candidates) -> tuple[SelectionStep, ...]:
        if self.steps or self.max_fdr is not None or data.task != "survival":
            return self.members
        gaussian = _member("mrmr", measure="gaussian")
        return (gaussian if _can_take(gaussian, data) else _member("cox"),)

    def placed_after(self, earlier: Sequence[Step]) -> Self:
        run = takewhile(
            lambda step: isinstance(step, SelectionStep) and not step.drop, reversed(earlier)
        )
        # An earlier UBayFS in the run is passed over: it has the same members.
        chained = [step for step in run if not isinstance(step, UBayFS)][::-1]
        placed = self if self.steps or not chained else self.updated(steps=chained)
        outcomes = {self.outcome, *(member.outcome for member in placed.members)} - {None}
        if len(outcomes) > 1:
            named = listing(sorted(outcomes, key=str))
            raise FstepsError(f"Step {self.id!r} and its members name different outcomes: {named}.")
        # What counts as a false discovery must be the same for all members.
        theirs = [] if self.max_fdr is None else [member.given for member in placed.members]
        given = _joined(self.given, *theirs)
        return replace(placed, outcome=next(iter(outcomes), None), given=given)

    def given_columns(self, schema: Schema) -> list[Name]:
        theirs = (member.given_columns(schema) for member in self.members)
        return list(_joined(super().given_columns(schema), *theirs))

    def capabilities(self, task: str | None = None) -> Capabilities:
        theirs = [member.capabilities() for member in self.members]
        needs = (each.outcome for each in theirs)
        return replace(
            self.takes,
            outcome=min(needs, key=["required", "optional", "unused"].index),
            resists_outliers=all(each.resists_outliers for each in theirs),
            decides=bool(self._size_limits),
        )

    @property
    def _size_limits(self) -> list[int]:
        return [int(each.bound) for each in self.constraints if each.kind == "max_size"]

    def check_standalone(self) -> None:
        if self.drop and self.lacks_rule:
            raise FstepsError(
                "step_select_ubayfs: give it a size, with top_p, threshold, cutoff, max_fdr or a "
                "max_size constraint."
            )

    def parts(self) -> Mapping[str, Mapping[str, Any]]:
        return {str(member.id): member.parameters() for member in self.steps or ()}

    def with_parts(self, changes: Mapping[str, dict[str, Any]]) -> Self:
        members = [member.updated(**changes.get(str(member.id), {})) for member in self.members]
        return replace(self, steps=members)

    def _procedure(self, members: Sequence[SelectionStep], size: int) -> Procedure:
        with_decoys, briefed = self.max_fdr is not None, []
        for member in members:
            if member.lacks_rule and not with_decoys:
                member = member.updated(top_p=size)
            if self.given and member.capabilities().outcome != "unused":
                member = member.updated(given=_joined(self.given, member.given))
            briefed.append(member)
        return Procedure(
            tuple(briefed),
            self.n_resamples or (20 if with_decoys else 100),
            self.train_fraction or (0.5 if with_decoys else 0.75),
            self.random_state,
            with_decoys,
        )

    @property
    def _n_rounds(self) -> int:
        return 1 if self.max_fdr is None else sets_for(self.max_fdr)

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        rule, n_columns, members = self.rule, data.n_columns, self._members_for(data)
        size = rule.size(n_columns) or min(self._size_limits, default=default_size(n_columns))
        procedure = self._procedure(members, size)
        n_votes = len(members) * self._n_rounds * procedure.n_resamples
        check_size(n_votes, n_columns, "Lower n_resamples.")

        # Wong's prior depends on the table's order, so the model works in that order.
        position = {name: j for j, name in enumerate(data.names)}
        names = [name for name in data.offered if name in position]
        places = np.array([position[name] for name in names])

        key = procedure, self.columns, self.outcome, self.given
        _, held, correlations = memory.recall(key) or (
            None,
            None,
            CorrelationSource(data.block, places, ~data.nominal, data.weights),
        )
        vocabulary = Vocabulary(names, data.offered, data.schema, self.blocks or {})
        model = Model(vocabulary, self.weights, self.constraints, self.lambda_, correlations)
        if self.lacks_rule or (rule.top_p is not None and rule.cutoff is None):
            model.limit_size(size)

        held = hold_election(data, procedure, self._n_rounds, held)
        ranking = self._decided(model, held.first(self._n_rounds), places)
        return replace(ranking, memory=Memory(key, _Poll(members, held, correlations)))

    def _decided(self, model: Model, ballots: Ballots, places: Ints) -> Ranking:
        """The model's columns are the data's at `places`."""
        rule, votes = self.rule, ballots.votes.reshape(-1, len(places))
        counts, back = votes.sum(axis=0), np.argsort(places)
        extras: dict[str, Array] = {
            "count": counts,
            "frequency": counts / len(votes),
            "weight": model.weights[back],
        }
        ranked, runs = model.posterior(
            votes[:, places], self.prior, ballots.mean_rank[places], self.random_state
        )
        if rule.max_fdr is not None:
            extras["q_value"] = q_values(counts, ballots.decoy_counts)
            model.screen(rule.passes(extras["q_value"])[places])
        elif rule.threshold is not None or rule.cutoff is not None:
            if not (count := rule.count(ranked, runs)):
                raise rule.unreached(ranked[0])
            model.limit_size(count)
        solution = model.solve(
            OptimizerSettings(self.optimizer, self.population, self.generations, self.random_state)
        )
        selected, notes = np.isin(back, solution.chosen), np.full(len(places), None)
        notes[selected & (counts == 0)] = "no votes"
        if solution.passes is not None:
            notes[selected & ~solution.passes[back]] = "fails max_fdr; kept by a constraint"
        order, scores = places[solution.problem.order], solution.problem.theta[back]
        return Ranking(order, scores, selected, notes, extras, solution=solution)

    def fitted(self, ranking: Ranking, **fields: Any) -> FittedSelection:
        if ranking.solution is None:
            return FittedSelection(**fields)
        members, ballots, correlations = ranking.memory.value
        decoy_counts = ballots.decoy_counts[: self._n_rounds, correlations.positions]
        fields["step"] = replace(self, steps=members)
        return FittedUBayFS(
            **fields,
            solution=ranking.solution,
            decoy_counts=None if self.max_fdr is None else decoy_counts,
        )

    def voters(self) -> str:
        return (
            f"from votes by {', '.join(f'{member.title} ({member.id})' for member in self.members)}"
        )

    def describe(self) -> str:
        return f"{super().describe()}, {self.voters()}"


def _member(method: str, **arguments: Any) -> SelectionStep:
    return cast(SelectionStep, with_ids([STEPS[f"select_{method}"](**arguments)])[0])


def _can_take(member: SelectionStep, data: Candidates) -> bool:
    try:
        member.check_sampling(data.sampling)
        member.capabilities(data.task).check(data, list)
    except FstepsError:
        return False
    return True


def _joined(*terms: Any) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(term for some in terms for term in some))


class FittedUBayFS(FittedSelection):
    """A UBayFS step after prep. `solution` can weigh other sets, and find the next best."""

    step: UBayFS
    solution: Solution
    decoy_counts: Ints | None
    """With `max_fdr`, the votes for each decoy: a row per set, and a column per `solution.names`."""

    @property
    def _n_resamples(self) -> int:
        return len(self.solution.votes) // len(self.step.members)

    @property
    def votes(self) -> pd.DataFrame:
        """A row per member and resample, and a column per candidate: True where it was selected."""
        levels = [[member.id for member in self.step.members], range(1, self._n_resamples + 1)]
        index = pd.MultiIndex.from_product(levels, names=["member", "resample"])
        votes = pd.DataFrame(self.solution.votes, index, self.solution.names, copy=True)
        return votes.reindex(columns=self.columns, fill_value=False)

    def tables(self) -> Mapping[str, Callable[[], TidyColumns]]:
        return {
            "votes": self._vote_table,
            "constraints": self.solution.constraint_table,
            "blocks": self.solution.block_table,
            "metrics": lambda: {name: [value] for name, value in self.solution.metrics().items()},
        }

    def _vote_table(self) -> TidyColumns:
        members, variables = self.step.members, self.table["variable"]
        counts = (
            self.votes[variables]
            .to_numpy()
            .reshape(len(members), -1, len(variables))
            .sum(axis=1)
            .ravel()
        )
        return {
            "member": [member.id for member in members for _ in variables],
            "variable": variables * len(members),
            "count": counts,
            "frequency": counts / self._n_resamples,
        }

    def describe(self) -> str:
        return f"{super().describe()}, {self.step.voters()}"
