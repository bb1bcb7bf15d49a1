"""The proven optimum.

With posterior mass T and penalty P, utility T + lambda * exp(-P) - lambda is convex in (T, P). So
its best set also maximises T - slope * P for some slope from 0 to lambda, which is a linear program.
"""

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fsteps.runtime.arrays import Ints
from fsteps.ubayfs.filling import fill
from fsteps.ubayfs.problem import TOLERANCE, Problem, Row, Rows, penalty

if TYPE_CHECKING:
    from fsteps.ubayfs.program import Point

# Effort is limited by counts rather than by time, so that a result is repeatable.
MOST_SOLVES = 150
MOST_PAIRS = 30_000
# The most penalty that the solver is told of for one column. It cannot work with much more.
_STEEPEST = 1e3
# At this much rho times violation, admissibility is 0 beside 1.
_RUINOUS = 41


class Outcome(NamedTuple):
    """The best set found, if any, and a utility that no set exceeds."""

    chosen: Ints | None
    bound: float


def exact(problem: Problem) -> Outcome:
    """A very steep row is like a wall: a set either all but meets it, or loses the whole of lambda."""
    rows = problem.rows
    steep = rows.only(np.isfinite(rows.rho) & (rows.rho > _STEEPEST / rows.scale))
    if not len(steep):
        return _search_pools(problem)
    hard = np.full(len(steep), np.inf)
    walls = replace(steep, bound=steep.bound + _RUINOUS / steep.rho, rho=hard)
    within = _search_pools(problem.with_rows(walls))
    if problem.utility(within.chosen) >= problem.ceiling - problem.lambda_:
        return within
    beyond = _search_pools(problem.hard_part())
    best = problem.best_of(within.chosen, beyond.chosen)
    return Outcome(best, max(within.bound, beyond.bound - problem.lambda_))


def _search_pools(problem: Problem) -> Outcome:
    """Only a pool of promising columns has its correlated pairs as rows; the pool grows until that is enough."""
    bound, top = problem.ceiling, problem.order[: problem.size_limit]
    if problem.utility(top) >= bound - 1e-14:
        return Outcome(top, bound)
    best = problem.best_of(fill(problem), top)
    problem, bound = _without_hopeless_sizes(problem, problem.utility(best))
    pool = problem.order[: min(max(8 * problem.size_limit, 64), 512)]
    solves, untried = MOST_SOLVES, problem
    while solves > 0 and (reached := problem.utility(best)) < bound - 1e-14:
        relaxed = _with_pair_rows(untried, pool, spare=bound - reached)
        if relaxed is None:
            break
        softened = _softened(relaxed)
        found, solves = _search_slopes(softened, reached, solves)
        bound = min(bound, max(found.bound, reached))
        if found.chosen is None:
            break
        actual = relaxed.utility(found.chosen)
        # The set breaks a row by too little for the solver to see what that costs.
        if np.isinf(actual) or actual < softened.utility(found.chosen) - TOLERANCE:
            best, untried = problem.best_of(best, found.chosen), untried.excluding(found.chosen)
            continue
        refilled = fill(
            problem, np.intersect1d(found.chosen, pool), allowance=problem.excess(found.chosen)
        )
        best = problem.best_of(best, found.chosen, refilled if problem.pair_rules else None)
        if (
            not problem.pair_rules
            or len(pool) == len(problem.order)
            or problem.utility(best) >= bound - TOLERANCE
        ):
            break
        pool = problem.order[
            np.isin(problem.order, found.chosen) | (np.arange(len(problem.order)) < 2 * len(pool))
        ]
    return Outcome(best, bound)


def _softened(problem: Problem) -> Problem:
    """With no soft row too steep for the solver. No set is worth less, so its bounds hold."""
    rows = problem.rows
    rho = np.where(np.isinf(rows.rho), np.inf, np.minimum(rows.rho, _STEEPEST / rows.scale))
    return replace(problem, rows=replace(rows, rho=rho))


def _without_hopeless_sizes(problem: Problem, reached: float) -> tuple[Problem, float]:
    """Turn soft size limits into a hard one, where no larger set can do better. Also bounds the utility."""
    rows, sizes = problem.rows, np.arange(problem.size_limit + 1)
    soft = rows.limit_size & np.isfinite(rows.rho)
    if not soft.any():
        return problem, problem.ceiling
    penalties = penalty(rows.rho[soft], sizes[:, None] - rows.bound[soft]).sum(axis=1)
    mass = np.concatenate([[0], np.cumsum(problem.theta[problem.order[: sizes[-1]]])])
    bounds = mass + problem.lambda_ * np.expm1(-penalties)
    largest = sizes[bounds >= reached - TOLERANCE].max()
    return problem.with_rows(Rows.of([Row({}, largest, per_column=1)])), float(bounds.max())


def _with_pair_rows(problem: Problem, pool: Ints, spare: float) -> Problem | None:
    """None if there are too many. A pair that costs more than there is to `spare` may as well be hard."""
    rows = Rows.of()
    for rule, first, second, rho in problem.close_pairs(pool):
        if len(rows) + len(rho) > MOST_PAIRS:
            return None
        too_dear = -problem.lambda_ * np.expm1(-penalty(rho, 1)) > spare + TOLERANCE
        pairs = [Row({i: 1, j: 1}, 1) for i, j in zip(first.tolist(), second.tolist(), strict=True)]
        rows += Rows.of(pairs, np.where(too_dear, np.inf, rho), rule.owner)
    return replace(problem.with_rows(rows), pair_rules=())


def _search_slopes(problem: Problem, to_beat: float, solves: int) -> tuple[Outcome, int]:
    """Trace the upper hull of (P, T) until no corner of its bounding lines can beat the best set."""
    from fsteps.ubayfs.program import Program

    program = Program(problem, solves)
    points = [program.best_at(problem.lambda_)]
    if points[0].chosen is None or not program.soft.size or not problem.lambda_:
        return Outcome(points[0].chosen, points[0].bound), program.solves_left
    # At slope 0, the ceiling is a bound that costs nothing, and is often enough.
    points.append(points[0]._replace(slope=0.0, bound=problem.ceiling, chosen=None))
    while True:
        found = [point for point in points if point.chosen is not None]
        best = max(found, key=lambda point: problem.worth(point.mass, point.penalty))
        reached = max(to_beat, problem.worth(best.mass, best.penalty))
        corners = [_corner(problem, steep, flat) for steep, flat in pairwise(points)]
        slopes = {
            place: slope
            for place, corner in enumerate(corners)
            if corner > reached + TOLERANCE
            and (slope := _next_slope(*points[place : place + 2])) is not None
        }
        if not slopes or program.solves_left <= 0:
            return Outcome(best.chosen, max(corners)), program.solves_left
        place = max(slopes, key=corners.__getitem__)
        point = program.best_at(slopes[place])
        if point.chosen is None:
            return Outcome(best.chosen, max(corners)), program.solves_left
        points[place + 1 : place + (1 if point.slope else 2)] = [point]


def _corner(problem: Problem, steep: "Point", flat: "Point") -> float:
    """The utility where two points' bounding lines cross."""
    crossing = max((flat.bound - steep.bound) / (steep.slope - flat.slope), 0)
    return problem.worth(
        min(steep.bound + steep.slope * crossing, flat.bound + flat.slope * crossing), crossing
    )


def _next_slope(steep: "Point", flat: "Point") -> float | None:
    """The slope of the line through both points, unless it has been tried."""
    if flat.chosen is None:
        return 0.0
    if flat.penalty <= steep.penalty:
        return None
    slope = (flat.mass - steep.mass) / (flat.penalty - steep.penalty)
    return slope if flat.slope * (1 + 1e-9) < slope < steep.slope * (1 - 1e-9) else None
