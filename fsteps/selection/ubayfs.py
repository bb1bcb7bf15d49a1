"""The UBayFS step: other steps' votes, the user's knowledge, and the best set under both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, Self

import numpy as np
import pandas as pd

from fsteps.core.arguments import Count, Fraction, NonNegative, Seed, Several
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Step, with_ids
from fsteps.numerics.correlation import CorrelationSource
from fsteps.runtime.arrays import check_size
from fsteps.runtime.errors import FstepsError, listing
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.information import Mrmr
from fsteps.selection.keep import default_size
from fsteps.selection.result import FittedSelection, Memory, Ranking
from fsteps.selection.voting import hold_election
from fsteps.ubayfs.constraints import Constraint
from fsteps.ubayfs.model import Blocks, Model, Optimizer, Search, Weights, check_weights
from fsteps.ubayfs.posterior import Prior
from fsteps.ubayfs.solution import Solution
from fsteps.ubayfs.vocabulary import Vocabulary


class UBayFS(SelectionStep, name="select_ubayfs", title="UBayFS"):
    """Combine other selection steps' votes with your prior weights and constraints.

    The score is a column's posterior mean, and the table adds `count`, `frequency` and `weight`.
    The keep rule sets the size, and the constraints decide who fills it. `tidy` also has the types
    "votes", "constraints", "blocks" and "metrics".

    Args:
        steps: The members that vote. By default, the unbroken run of `drop=False` steps directly
            before this one, or else mRMR. A member with no keep rule takes this step's size.
        n_resamples: How many subsets of the rows each member selects on.
        train_fraction: The share of each class in a subset.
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
        random_state: Seeds the subsets.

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

    steps: Sequence[SelectionStep] | None = None
    n_resamples: Count = 100
    train_fraction: Fraction = 0.75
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

    @property
    def members(self) -> tuple[SelectionStep, ...]:
        return tuple(self.steps or with_ids([Mrmr()]))

    def placed_after(self, earlier: Sequence[Step]) -> Self:
        run = takewhile(
            lambda step: isinstance(step, SelectionStep) and not step.drop, reversed(earlier)
        )
        chained = [
            earlier[i].placed_after(earlier[:i])
            for i in range(len(earlier) - len(list(run)), len(earlier))
        ]
        placed = self if self.steps or not chained else self.updated(steps=chained)
        outcomes = {self.outcome, *(member.outcome for member in placed.members)} - {None}
        if len(outcomes) > 1:
            named = listing(sorted(outcomes, key=str))
            raise FstepsError(f"Step {self.id!r} and its members name different outcomes: {named}.")
        return replace(placed, outcome=next(iter(outcomes), None))

    def capabilities(self, task: str | None = None) -> Capabilities:
        needs = {member.capabilities().outcome for member in self.members}
        return Capabilities(
            outcome="required"
            if "required" in needs
            else "optional"
            if "optional" in needs
            else "unused",
            tasks=("classification", "regression", "survival"),
            adjusts="itself",
            nominal=True,
            missing=True,
            decides=bool(self._size_limits),
        )

    @property
    def _size_limits(self) -> list[int]:
        return [int(each.bound) for each in self.constraints if each.kind == "max_size"]

    def check_standalone(self) -> None:
        if self.drop and self.lacks_rule:
            raise FstepsError(
                "step_select_ubayfs: give it a size, with top_p, threshold, cutoff or a max_size constraint."
            )

    def parts(self) -> Mapping[str, Mapping[str, Any]]:
        return {str(member.id): member.parameters() for member in self.steps or ()}

    def with_parts(self, changes: Mapping[str, dict[str, Any]]) -> Self:
        members = [member.updated(**changes.get(str(member.id), {})) for member in self.members]
        return replace(self, steps=members)

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        rule, n_columns = self.rule, data.n_columns
        check_size(self.n_resamples * len(self.members), n_columns, "Lower n_resamples.")
        size = rule.size(n_columns) or min(self._size_limits, default=default_size(n_columns))
        members = tuple(
            member.updated(top_p=size) if member.lacks_rule else member for member in self.members
        )

        # Wong's prior depends on the table's order, so the model works in that order.
        position = {name: j for j, name in enumerate(data.names)}
        names = [name for name in data.offered if name in position]
        places = np.array([position[name] for name in names])

        election = members, self.n_resamples, self.train_fraction, self.random_state
        key = election, self.columns, self.outcome, self.given
        ballots, correlations = memory.recall(key) or (
            None,
            CorrelationSource(data.x, places, ~data.nominal),
        )
        vocabulary = Vocabulary(names, data.offered, data.schema, self.blocks or {})
        model = Model(vocabulary, self.weights, self.constraints, self.lambda_, correlations)
        size_is_known = self.lacks_rule or (rule.top_p is not None and rule.cutoff is None)
        if size_is_known:
            model.limit_size(size)

        ballots = ballots or hold_election(data, *election)
        votes = ballots.votes.reshape(-1, n_columns)[:, places]
        ranked, runs = model.posterior(
            votes, self.prior, ballots.mean_rank[places], self.random_state
        )
        if rule and not size_is_known:
            if not (count := rule.count(ranked, runs)):
                raise rule.unreached(ranked[0])
            model.limit_size(count)
        solution = model.solve(
            Search(self.optimizer, self.population, self.generations, self.random_state)
        )

        back = np.argsort(places)
        counts, selected = votes.sum(axis=0)[back], np.isin(back, solution.chosen)
        return Ranking(
            order=places[solution.problem.order],
            scores=solution.problem.theta[back],
            selected=selected,
            notes=np.where(selected & (counts == 0), np.array("no votes", object), np.array(None)),
            extras={
                "count": counts,
                "frequency": counts / len(votes),
                "weight": solution.weights[back],
            },
            memory=Memory(key, (ballots, correlations)),
            solution=solution,
        )

    def fitted(self, ranking: Ranking, **fields: Any) -> FittedSelection:
        return (
            FittedSelection(**fields)
            if ranking.solution is None
            else FittedUBayFS(solution=ranking.solution, **fields)
        )

    def voters(self) -> str:
        return (
            f"from votes by {', '.join(f'{member.title} ({member.id})' for member in self.members)}"
        )

    def describe(self) -> str:
        return f"{super().describe()}, {self.voters()}"


class FittedUBayFS(FittedSelection):
    """A UBayFS step after prep. `solution` can weigh other sets, and find the next best."""

    step: UBayFS
    solution: Solution

    @property
    def votes(self) -> pd.DataFrame:
        """A row per member and resample, and a column per candidate: True where it was selected."""
        levels = [[member.id for member in self.step.members], range(1, self.step.n_resamples + 1)]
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
            "frequency": counts / self.step.n_resamples,
        }

    def describe(self) -> str:
        return f"{super().describe()}, {self.step.voters()}"
