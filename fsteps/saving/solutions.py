"""A UBayFS solution as its inputs and its answer. The solver's problem is made again from those."""

from typing import Any

import numpy as np

from fsteps.core.columns import Name
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.saving.document import require
from fsteps.saving.layout import State
from fsteps.ubayfs.constraints import Constraint
from fsteps.ubayfs.problem import Breaches, Problem
from fsteps.ubayfs.solution import Solution
from fsteps.ubayfs.stating import Coverage, constrained, screened


def solution_state(solution: Solution) -> State:
    problem, breaches = solution.problem, solution.breaches
    return {
        "names": solution.names,
        "votes": solution.votes,
        "weights": solution.weights,
        "blocks": solution.blocks,
        "block_of": problem.block_of,
        "constraints": solution.constraints,
        "coverage": solution.coverage,
        "lambda": float(problem.lambda_),
        "passes": solution.passes,
        "theta": problem.theta,
        "order": problem.order,
        "chosen": solution.chosen,
        "bound": float(solution.bound),
        "breaches": np.array([breaches.violation, breaches.penalty, breaches.broken])[:, :-1],
        "mean_correlation": solution.mean_correlation,
    }


def solution_from(
    names: list[Name],
    votes: Bools,
    weights: Floats,
    blocks: list[str],
    block_of: Ints,
    constraints: tuple[Constraint, ...],
    coverage: tuple[Coverage, ...],
    passes: Bools | None,
    theta: Floats,
    order: Ints,
    chosen: Ints,
    breaches: Floats,
    **numbers: Any,
) -> Solution:
    by_column = [votes[0], weights, block_of, theta, order, *([] if passes is None else [passes])]
    columns, variables = range(len(names)), range(len(names) + len(blocks))
    require(
        all(each.shape == (len(names),) for each in by_column)
        and breaches.shape == (3, len(constraints))
        and np.array_equal(np.sort(order), columns)
        and np.isin(chosen, columns).all()
        and np.isin(block_of, range(-1, len(blocks))).all()
        and all(variable in variables for covered in coverage for variable in covered),
        "the shapes of UBayFS's solution disagree",
    )
    problem = Problem(theta, order, block_of, len(blocks), float(numbers["lambda"]))
    problem = constrained(problem, constraints, coverage)
    return Solution(
        names=names,
        votes=votes,
        weights=weights,
        blocks=blocks,
        constraints=constraints,
        coverage=coverage,
        passes=passes,
        problem=problem if passes is None else screened(problem, passes, constraints, coverage),
        chosen=chosen,
        bound=float(numbers["bound"]),
        breaches=Breaches(*np.pad(breaches, [(0, 0), (0, 1)])),
        mean_correlation=float(numbers["mean_correlation"]),
    )
