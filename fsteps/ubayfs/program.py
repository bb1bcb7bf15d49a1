"""The mixed-integer program that maximises T - slope * P, for posterior mass T and penalty P."""

import heapq
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.workers import interruptibly
from fsteps.ubayfs.problem import Problem, penalty
from fsteps.ubayfs.solver import maximize

# The solver's tolerances are absolute, so the objective and the penalties are scaled up.
_OBJECTIVE_SCALE = 1e6
_PENALTY_SCALE = 1e3
# exp(-40) is 0 beside 1, so a stiffer whole-numbered row is no different, and only harms the solver.
_STIFFEST = 40


class Point(NamedTuple):
    """The best set found at a slope, if any, and a proven bound on T - slope * P."""

    slope: float
    bound: float
    chosen: Ints | None = None
    mass: float = 0
    penalty: float = 0


class Program:
    """Variables count the columns taken from each group; then come blocks, and soft rows' penalties."""

    def __init__(self, problem: Problem, solves: int) -> None:
        self.problem, self.solves_left = problem, solves
        rows, n_columns = problem.rows, len(problem.theta)
        blocks = np.unique(rows.variable[rows.variable >= n_columns]) - n_columns
        self.groups = _interchangeable_groups(problem, blocks)
        leaders = np.array([group[0] for group in self.groups], dtype=int)
        sizes = np.array([len(group) for group in self.groups])
        self.soft = np.flatnonzero(np.isfinite(rows.rho))
        self.n_whole = len(leaders) + len(blocks)
        width = self.n_whole + len(self.soft)
        self.upper = np.concatenate([sizes, np.ones(len(blocks)), np.full(len(self.soft), np.inf)])
        self.mass = np.concatenate([problem.theta[leaders], np.zeros(width - len(leaders))])

        slot = np.full(n_columns + problem.n_blocks, -1)
        slot[np.concatenate([leaders, n_columns + blocks])] = np.arange(self.n_whole)
        is_column = sparse.csr_array((np.arange(width) < len(leaders))[None].astype(float))
        used = slot[rows.variable] >= 0  # A group's first column stands for them all.
        entries = rows.coefficient[used], (rows.row[used], slot[rows.variable[used]])
        self.matrix = sparse.csr_array(entries, (len(rows), width))
        self.matrix += sparse.csr_array(rows.per_column[:, None]) @ is_column
        hard = np.flatnonzero(np.isinf(rows.rho))
        self.parts = [
            (
                sparse.diags_array(1 / rows.scale[hard]) @ self.matrix[hard],
                (rows.bound / rows.scale)[hard],
            )
        ]

        # A block is in exactly when one of its columns is.
        inside = np.flatnonzero(np.isin(problem.block_of[leaders], blocks))
        one = sparse.eye_array(width, format="csr")
        its_block = one[slot[n_columns + problem.block_of[leaders[inside]]]]
        self.parts.append(
            (
                one[inside] - sparse.diags_array(sizes[inside] * 1.0) @ its_block,
                np.zeros(len(inside)),
            )
        )
        self.parts.append(
            ((one - its_block.T @ one[inside])[len(leaders) : self.n_whole], np.zeros(len(blocks)))
        )

        self.is_whole = ((rows.total(rows.coefficient % 1) == 0) & (rows.bound % 1 == 0))[self.soft]
        self.rho = np.where(
            self.is_whole, np.minimum(rows.rho[self.soft], _STIFFEST), rows.rho[self.soft]
        )
        self.modelled: set[tuple[int, float]] = set()
        self._add_cuts(np.arange(len(self.soft)), np.zeros(len(self.soft)))

    def _add_cuts(self, which: Ints, at: Floats) -> None:
        """Bound some soft rows' penalties from below, exactly at the violations `at`."""
        rho, is_whole, rows = self.rho[which], self.is_whole[which], self.soft[which]
        value = penalty(rho, at)
        slope = np.where(is_whole, penalty(rho, at + 1) - value, rho * expit(rho * at))
        own = sparse.eye_array(len(self.upper), format="csr")[self.n_whole + which]
        matrix = sparse.diags_array(slope * _PENALTY_SCALE) @ self.matrix[rows] - own
        self.parts.append(
            (matrix, (slope * (self.problem.rows.bound[rows] + at) - value) * _PENALTY_SCALE)
        )
        self.modelled.update(zip(which.tolist(), at.tolist(), strict=True))
        self.modelled.update(
            zip(which[is_whole].tolist(), (at + 1)[is_whole].tolist(), strict=True)
        )

    def best_at(self, slope: float) -> Point:
        """Solve, adding cuts until the program's penalty is the set's true one."""
        problem, point = self.problem, Point(slope, self.problem.ceiling)
        objective = self.mass.copy()
        objective[self.n_whole :] = -slope / _PENALTY_SCALE
        while self.solves_left > 0:
            matrices, limits = zip(*self.parts, strict=True)
            matrix = sparse.vstack(matrices)
            answer = interruptibly(
                maximize, _OBJECTIVE_SCALE * objective, self.upper, self.n_whole, matrix,
                np.concatenate(limits),
            )  # fmt: skip
            # A large or stubborn program counts as several.
            self.solves_left -= 1 + matrix.nnz // 5000 + answer.n_nodes // 250
            if answer.values is None:
                return point if answer.bound > -np.inf else Point(slope, -np.inf)
            counts = answer.values.round().astype(int)
            chosen = np.concatenate(
                [group[:count] for group, count in zip(self.groups, counts, strict=False)]
            )
            violation = np.maximum(problem.excess(chosen)[self.soft], 0)
            bound = answer.bound / _OBJECTIVE_SCALE
            point = Point(
                slope,
                bound,
                chosen,
                problem.theta[chosen].sum(),
                penalty(self.rho, violation).sum(),
            )
            new = [
                i
                for i in np.flatnonzero(violation).tolist()
                if (i, violation[i]) not in self.modelled
            ]
            if not new or not slope:
                reached = point.mass - slope * point.penalty
                # The solver's own tolerances can leave its bound a hair above a proven optimum.
                proven = answer.is_optimal and bound - reached < 1e-7 * (1 + slope * point.penalty)
                return point._replace(bound=reached) if proven else point
            self._add_cuts(np.array(new), violation[new])
        return point


def _interchangeable_groups(problem: Problem, blocks: Ints) -> list[Ints]:
    """Each column that a row names, alone; the others grouped by block and theta, best first.

    The longest row, often a budget, only gives those others a cost. One of them is never wanted if
    its block has enough better ones that cost no more to reach the size limit.
    """
    rows, limit = problem.rows, max(problem.size_limit, 1)
    in_longest = rows.row == np.bincount(rows.row, minlength=1).argmax()
    cost = np.bincount(rows.variable[in_longest], rows.coefficient[in_longest], len(problem.theta))
    named = np.isin(problem.order, rows.variable[~in_longest])
    block_of = np.where(np.isin(problem.block_of, blocks), problem.block_of, -1)
    groups: dict[tuple[int, float, float], list[int]] = defaultdict(list)
    cheapest: dict[int, list[float]] = defaultdict(list)  # Heaps of negated costs.
    free = problem.order[~named]
    for column, block, theta, its_cost in zip(
        *(v.tolist() for v in (free, block_of[free], problem.theta[free], cost[free])), strict=True
    ):
        heap = cheapest[block]
        if len(heap) < limit or its_cost < -heap[0]:
            (heapq.heappush if len(heap) < limit else heapq.heapreplace)(heap, -its_cost)
            groups[block, theta, its_cost].append(column)
    return [*problem.order[named, None], *map(np.array, groups.values())]
