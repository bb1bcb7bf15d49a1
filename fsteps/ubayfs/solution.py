"""A selected set with its evidence, and the tables that explain it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.arguments import Count, checked
from fsteps.core.columns import Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.selectors import flatten
from fsteps.numerics.stability import stability
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.errors import FstepsError, listing, suggestion
from fsteps.ubayfs.constraints import Constraint
from fsteps.ubayfs.exact import exact
from fsteps.ubayfs.filling import settle_ties
from fsteps.ubayfs.problem import TOLERANCE, Breaches, Problem, penalty
from fsteps.ubayfs.stating import Coverage


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The set that UBayFS selects, and the means to weigh any other."""

    names: list[Name]
    votes: Bools
    weights: Floats
    blocks: list[str]
    constraints: tuple[Constraint, ...]
    coverage: tuple[Coverage, ...]
    passes: Bools | None
    """The columns within `max_fdr`, if there is one."""
    problem: Problem
    chosen: Ints
    bound: float
    breaches: Breaches
    mean_correlation: float

    @property
    def selected(self) -> list[Name]:
        """The selected columns, best first."""
        return self._named(self.chosen)

    @property
    def theta(self) -> pd.Series:
        """Each column's posterior mean."""
        return pd.Series(self.problem.theta, index=self.names, name="theta", copy=True)

    @property
    def utility(self) -> float:
        """The selected set's posterior mass, less lambda times its inadmissibility."""
        return float(self.metrics()["utility"])

    @property
    def gap(self) -> float:
        """By how much, at most, another set's utility could be higher."""
        return float(self.metrics()["gap"])

    @property
    def optimal(self) -> bool:
        """Whether no set is better, by proof."""
        return self.gap == 0

    def evaluate(self, names: Iterable[Name]) -> dict[str, Any]:
        """The metrics of any set of columns. One that breaks a hard constraint has admissibility 0."""
        position = {name: place for place, name in enumerate(self.names)}
        wanted = dict.fromkeys(flatten(names))
        if unknown := [name for name in wanted if name not in position]:
            raise FstepsError(
                f"UBayFS has no score for {listing(unknown)}.{suggestion(unknown[0], self.names)}"
            )
        chosen = np.array([position[name] for name in wanted], dtype=int)
        if set(chosen) == set(self.chosen):
            return self.metrics()
        return self._metrics(
            chosen, self.problem.breaches(chosen), mean_correlation(self.problem, chosen)
        )

    def alternatives(self, n: int = 5) -> list[list[Name]]:
        """The next-best `n` sets, best first; fewer if the hard constraints allow no more."""
        problem, chosen, found = self.problem, self.chosen, []
        for _ in range(checked("n", n, Count)):
            problem = problem.excluding(chosen)
            if (best := exact(problem).chosen) is None:
                break
            chosen = settle_ties(problem, best)
            found.append(self._named(chosen))
        return found

    def metrics(self) -> dict[str, Any]:
        """The metrics of the selected set."""
        return self._metrics(self.chosen, self.breaches, self.mean_correlation)

    def _metrics(self, chosen: Ints, breaches: Breaches, correlation: float) -> dict[str, Any]:
        posterior, total = float(self.problem.theta[chosen].sum()), breaches.penalty.sum()
        utility = self.problem.worth(posterior, total)
        gap = np.inf if np.isinf(total) else self.bound - utility
        return {
            "cardinality": len(chosen),
            "utility": utility,
            "posterior": posterior,
            "admissibility": float(np.exp(-total)),
            "violated": int(breaches.broken.sum()),
            "mean_correlation": correlation,
            "stability": stability(self.votes),
            "optimal": bool(gap <= 2 * TOLERANCE),
            "gap": gap if gap > 2 * TOLERANCE else 0.0,
        }

    def constraint_table(self) -> TidyColumns:
        # For decorrelate without a rho of its own, that of the mildest pair.
        rho = np.array(
            [each.rho or each.bound / (1 - each.bound) for each in self.constraints], dtype=float
        )
        all_votes = self.votes.sum() + self.weights.sum()
        price = -self.problem.lambda_ * np.expm1(-penalty(rho, 1)) * all_votes
        return {
            "constraint": [repr(each) for each in self.constraints],
            "rho": rho,
            "violation": self.breaches.violation[:-1],
            "admissibility": np.exp(-self.breaches.penalty[:-1]),
            "price": np.where(np.isinf(rho), np.inf, price),
        }

    def block_table(self) -> TidyColumns:
        def by_block(values: Any) -> Floats:
            return np.bincount(self.problem.block_of + 1, values, len(self.blocks) + 1)[1:]

        n_selected = by_block(self.problem.variables(self.chosen)[: len(self.names)]).astype(int)
        return {
            "block": self.blocks,
            "size": by_block(None),
            "n_selected": n_selected,
            "selected": n_selected > 0,
            "count": by_block(self.votes.sum(axis=0)).astype(int),
            "weight": by_block(self.weights) / np.maximum(by_block(None), 1),
            "score": by_block(self.problem.theta),
        }

    def _named(self, chosen: Ints) -> list[Name]:
        return [self.names[j] for j in self.problem.order[np.isin(self.problem.order, chosen)]]

    def __repr__(self) -> str:
        proof = "optimal" if self.optimal else f"within {self.gap:.3g} of the optimum"
        return f"<UBayFS solution: {listing(self.selected)}; utility {self.utility:.4g}, {proof}>"


def mean_correlation(problem: Problem, chosen: Ints) -> float:
    """The mean absolute Spearman correlation over pairs of numeric columns; NaN without the data."""
    if not problem.correlations:
        return np.nan
    return problem.source.among(chosen[problem.source.numeric[chosen]], "spearman").mean()
