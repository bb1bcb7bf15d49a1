"""Constraints as inequalities, once it is known which variables each covers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from fsteps.runtime.arrays import Bools
from fsteps.ubayfs.constraints import Constraint
from fsteps.ubayfs.problem import PairRule, Problem, Row, Rows

Coverage = dict[int, float]
"""The variables that a constraint names, each with its coefficient: 1, except in a budget."""


def constrained(
    problem: Problem, constraints: Sequence[Constraint], coverage: Sequence[Coverage]
) -> Problem:
    """The problem with these constraints too. `decorrelate` has no rows until its pairs are needed."""
    rows, rho, owners, rules = [], [], [], list(problem.pair_rules)
    pairs = zip(constraints, coverage, strict=True)
    for owner, (constraint, covered) in enumerate(pairs, problem.n_constraints):
        if constraint.kind == "decorrelate":
            rules.append(PairRule(constraint.bound, constraint.rho, constraint.method, owner))
        else:
            own = _rows(constraint, covered)
            rows += own
            rho += [constraint.rho] * len(own)
            owners += [owner] * len(own)
    return replace(
        problem.with_rows(Rows.of(rows, rho, np.array(owners, dtype=int))),
        pair_rules=tuple(rules),
        n_constraints=problem.n_constraints + len(constraints),
    )


def _rows(constraint: Constraint, covered: Coverage) -> list[Row]:
    match constraint.kind:
        case "max_size":
            return [Row({}, constraint.bound, per_column=1)]
        case "cannot_link":
            return [Row(covered, 1)]
        case "must_include":
            return [Row({j: -1}, -1) for j in covered]
        case "must_link":
            return [Row({i: 1, j: -1}, 0) for i, j in permutations(covered, 2)]
    return [Row(covered, constraint.bound)]


def screened(
    problem: Problem, passes: Bools, constraints: Sequence[Constraint], coverage: Sequence[Coverage]
) -> Problem:
    """The problem in which a column that does not pass is in only if a constraint brings it in.

    A block that is brought in, with no column that passes, comes with its most promising one.
    """
    n_columns, allowed, rows = len(passes), passes.copy(), []

    def covered_by(kind: str) -> list[Coverage]:
        return [c for each, c in zip(constraints, coverage, strict=True) if each.kind == kind]

    def admit(variable: int) -> list[int]:
        block = problem.order[problem.block_of[problem.order] == variable - n_columns]
        columns = [variable] if variable < n_columns else block[:1].tolist()
        allowed[columns] = True
        return columns

    def reached() -> Bools:
        return problem.variables(np.flatnonzero(allowed)) > 0

    for variable in sorted(set[int]().union(*covered_by("must_include"))):
        if not reached()[variable]:
            admit(variable)
    while True:
        on, anchors = reached(), dict[int, Coverage]()
        for linked in covered_by("must_link"):
            if partners := {j: -1.0 for j in linked if on[j]}:
                for variable in linked.keys() - partners.keys():
                    anchors.setdefault(variable, {}).update(partners)
        # Under a soft link, a column could otherwise stay when what brought it in does not.
        brought = [Row({j: 1, **anchors[v]}, 0) for v in sorted(anchors) for j in admit(v)]
        if not brought:
            break
        rows += brought
    barred = Row(dict.fromkeys(np.flatnonzero(~allowed).tolist(), 1), 0)
    rows += [barred, Row({}, int(allowed.sum()), per_column=1)]
    order = problem.order[np.argsort(~allowed[problem.order], kind="stable")]
    return replace(problem.with_rows(Rows.of(rows)), order=order)
