"""The user's knowledge, checked and put into numbers, and solved for given votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from fsteps.core.arguments import ColumnChoice, Count, NonNegative, Positive, Seed, Several, checked
from fsteps.core.columns import Name, in_name_order
from fsteps.core.names import Names
from fsteps.core.pandas_io import check_labels, training_table
from fsteps.core.roles import PREDICTOR
from fsteps.core.schema import Schema
from fsteps.numerics.ranking import best_first
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.errors import FstepsError, blame, listing, warn
from fsteps.ubayfs.constraints import Constraint, max_size
from fsteps.ubayfs.correlations import CorrelationSource
from fsteps.ubayfs.exact import exact
from fsteps.ubayfs.filling import NOTHING, settle_ties
from fsteps.ubayfs.genetic import genetic
from fsteps.ubayfs.posterior import Prior, posterior_mean
from fsteps.ubayfs.problem import TOLERANCE, Problem
from fsteps.ubayfs.solution import Solution, mean_correlation
from fsteps.ubayfs.stating import Coverage, constrained, screened
from fsteps.ubayfs.vocabulary import Vocabulary

Weights = Positive | Mapping[Any, float]
Blocks = Mapping[str, ColumnChoice]
Optimizer = Literal["exact", "genetic"]


def check_weights(weights: Weights) -> None:
    for term, weight in weights.items() if isinstance(weights, Mapping) else ():
        checked(f"the weight of {term!r} in weights", weight, Positive)


@dataclass(frozen=True)
class OptimizerSettings:
    optimizer: Optimizer
    population: int
    generations: int
    seed: int


class Model:
    """Everything but the votes. Making one finds the mistakes that do not depend on them."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        weights: Weights,
        constraints: Sequence[Constraint],
        lambda_: float,
        correlations: CorrelationSource | None,
    ) -> None:
        self.vocabulary, self.weights = vocabulary, vocabulary.weights(weights)
        self.constraints: tuple[Constraint, ...] = ()
        self.coverage: tuple[Coverage, ...] = ()
        self.passes: Bools | None = None
        n_columns = len(vocabulary.names)
        self.problem = Problem(
            theta=np.full(n_columns, 1 / n_columns),
            order=np.array([vocabulary.position[name] for name in in_name_order(vocabulary.names)]),
            block_of=vocabulary.block_of,
            n_blocks=len(vocabulary.blocks),
            lambda_=lambda_,
            correlations=correlations,
        )
        self.add(constraints)

    def add(self, constraints: Sequence[Constraint]) -> None:
        coverage = []
        for constraint in constraints:
            with blame(_brief(constraint)):
                if constraint.kind == "decorrelate" and not self.problem.correlations:
                    raise FstepsError("it needs the columns' values. Pass them as data=.")
                coverage.append(self.vocabulary.coverage(constraint))
        self.constraints += tuple(constraints)
        self.coverage += tuple(coverage)
        self.problem = constrained(self.problem, constraints, coverage)
        self.feasible = self._feasible_set()

    def screen(self, passes: Bools) -> None:
        """Choose only among the columns that pass. It comes after the posterior and all constraints."""
        self.passes = passes
        self.problem = screened(self.problem, passes, self.constraints, self.coverage)
        self.feasible = self._feasible_set()

    def _feasible_set(self) -> Ints:
        everything = list(range(len(self.constraints)))
        if (found := self._any_set(everything)) is not None:
            return found
        culprits = everything
        for owner in everything:  # What is left is contradictory, and no part of it is.
            fewer = [other for other in culprits if other != owner]
            if self._any_set(fewer) is None:
                culprits = fewer
        why = (
            "these hard constraints contradict each other, so no set of columns meets them"
            if self.passes is None
            else "no set of the columns that pass max_fdr meets these hard constraints"
        )
        raise FstepsError(
            f"{why}: "
            f"{', '.join(_brief(self.constraints[owner]) for owner in culprits)}. "
            "Remove one, or make it soft with a finite rho."
        )

    def _any_set(self, owners: list[int]) -> Ints | None:
        hard = self.problem.hard_part(owners)
        if np.isfinite(hard.utility(NOTHING)):
            return NOTHING
        # With a cost on every column, the search is for the least that the constraints ask.
        found = exact(replace(hard, theta=np.full(len(hard.theta), -1e-3)))
        if found.chosen is None and np.isfinite(found.bound):
            raise FstepsError(
                "the solver found no set of columns that meets the hard constraints, nor a proof that "
                "there is none. Make some of them soft, with a finite rho."
            )
        return found.chosen

    def posterior(
        self, votes: Bools, prior: Prior, promise: Floats, seed: int
    ) -> tuple[Floats, Ints]:
        """Rank the columns by theta, and equals by `promise`. Returns theta in that order, and its runs of ties."""
        self.votes = votes
        theta = posterior_mean(votes, self.weights, prior, seed)
        by_name = self.problem.order
        order, runs = best_first(theta[by_name], promise[by_name])
        self.problem = replace(self.problem, theta=theta, order=by_name[order])
        return theta[self.problem.order], runs

    def limit_size(self, size: int) -> None:
        self.add([max_size(size)])

    def solve(self, settings: OptimizerSettings) -> Solution:
        problem = self.problem
        if settings.optimizer == "genetic":
            found = genetic(
                problem, self.feasible, settings.population, settings.generations, settings.seed
            )
        else:
            found = exact(problem)
        chosen = settle_ties(problem, self.feasible if found.chosen is None else found.chosen)
        solution = Solution(
            self.vocabulary.names, self.votes, self.weights, self.vocabulary.blocks, self.constraints,
            self.coverage, self.passes, problem, chosen, found.bound, problem.breaches(chosen),
            mean_correlation(problem, chosen),
        )  # fmt: skip
        broken = [self.constraints[owner] for owner in np.flatnonzero(solution.breaches.broken)]
        if broken and problem.theta[chosen].sum() >= exact(problem.hard_part()).bound - TOLERANCE:
            warn(
                f"UBayFS did best to ignore its soft constraints, and keeps {len(chosen)} columns that break "
                f"{', '.join(map(_brief, broken[:3]))}. They can cost at most lambda_={problem.lambda_} in all. "
                "Raise lambda_ or rho, or leave rho out to make them hard."
            )
        return solution


def _brief(constraint: Constraint) -> str:
    text = repr(constraint)
    return text if len(text) <= 120 else f"{text[:116]}...)"


def solve(
    votes: pd.DataFrame,
    *,
    data: pd.DataFrame | None = None,
    weights: Weights = 1,
    constraints: Sequence[Constraint] = (),
    blocks: Blocks | None = None,
    lambda_: float = 1,
    prior: Prior = "dirichlet",
    optimizer: Optimizer = "exact",
    population: int = 50,
    generations: int = 100,
    random_state: int = 0,
) -> Solution:
    """Select from votes that you already have. The other arguments are those of `step_select_ubayfs`.

    Every column adds to the posterior, so give a `max_size` or a budget; without one, all that the
    constraints allow are selected.

    Args:
        votes: A row per vote and a column per feature, True where the vote is for it.
        data: The features' values, needed only for correlations.

    Examples:
        >>> import pandas as pd
        >>> from fsteps.ubayfs import cannot_link, max_size, solve
        >>> votes = pd.DataFrame({"a": [1, 1, 1], "b": [1, 1, 0], "c": [0, 0, 1]}, dtype=bool)
        >>> solve(votes, constraints=[max_size(2), cannot_link("a", "b")]).selected
        ['a', 'c']
    """
    with blame("ubayfs.solve"):
        ballots = _as_votes(votes)
        names = votes.columns.tolist()
        weights = checked("weights", weights, Weights)
        check_weights(weights)
        settings = OptimizerSettings(
            checked("optimizer", optimizer, Optimizer), checked("population", population, Several),
            checked("generations", generations, Count), checked("random_state", random_state, Seed),
        )  # fmt: skip
        schema = Schema.of(dict.fromkeys(names, "numeric"), dict.fromkeys(names, PREDICTOR))
        model = Model(
            Vocabulary(names, names, schema, checked("blocks", blocks, Blocks | None) or {}),
            weights,
            checked("constraints", constraints, Sequence[Constraint]),
            checked("lambda_", lambda_, NonNegative),
            None if data is None else _correlation_source(data, names),
        )
        model.posterior(ballots, checked("prior", prior, Prior), np.zeros(len(names)), random_state)
        return model.solve(settings)


def _as_votes(votes: pd.DataFrame) -> Bools:
    if not isinstance(votes, pd.DataFrame) or votes.empty:
        raise FstepsError("votes must be a DataFrame with a row per vote and a column per feature.")
    check_labels(votes)
    values = votes.to_numpy()
    if values.dtype != bool and not (valid := votes.isin([0, 1]).all()).all():
        raise FstepsError(
            f"votes must be True or False, but not all are in {listing(votes.columns[~valid])}."
        )
    return np.array(values, dtype=bool)


def _correlation_source(data: pd.DataFrame, names: list[Name]) -> CorrelationSource:
    if missing := [name for name in names if name not in data.columns]:
        raise FstepsError(f"data lacks the columns {listing(missing)}, which votes has.")
    check_labels(data, names)
    table = training_table(data[names], Names(names))
    numeric = table.split(names)[0]
    is_numeric = pd.Index(names).isin(numeric)
    x = np.zeros((len(table), len(names)), order="F")
    x[:, is_numeric] = table.numeric(numeric)
    return CorrelationSource(lambda at: x[:, at], np.arange(len(names)), is_numeric, None)
