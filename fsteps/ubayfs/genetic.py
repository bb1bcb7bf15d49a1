"""The paper's genetic algorithm. It proves nothing, but never returns a set that breaks a hard row."""

from functools import cache

import numpy as np

from fsteps.runtime.arrays import Ints
from fsteps.ubayfs.exact import Outcome
from fsteps.ubayfs.filling import fill
from fsteps.ubayfs.problem import Problem

Member = frozenset[int]


def genetic(
    problem: Problem, feasible: Ints, population: int, generations: int, seed: int
) -> Outcome:
    random = np.random.default_rng(seed)
    # Members hold places in the order of promise, so that the columns' own order has no effect.
    theta = problem.theta[problem.order]
    place_of = np.argsort(problem.order)
    odds = np.cumsum(theta + theta.mean())
    named = place_of[np.unique(problem.rows.variable[problem.rows.variable < len(theta)])]

    def columns(member: Member) -> Ints:
        return problem.order[sorted(member)]

    @cache
    def fitness(member: Member) -> float:
        return problem.utility(columns(member))

    def greedy_sample() -> Member:
        order = np.argsort(random.exponential(size=len(theta)) / (theta + 1e-300))
        # Each soft row is respected or not by chance, the more often the stiffer it is.
        allowance = np.floor(random.exponential(size=len(problem.rows)) / problem.rows.rho)
        return frozenset(
            place_of[fill(problem, feasible, problem.order[order], allowance)].tolist()
        )

    def child(mother: Member, father: Member) -> Member:
        genes = set(mother & father).union(
            gene for gene in sorted(mother ^ father) if random.random() < 0.5
        )
        if genes and random.random() < 0.4:
            genes.discard(sorted(genes)[random.integers(len(genes))])
        added = {
            int(np.searchsorted(odds, random.random() * odds[-1]))
            for _ in range(random.poisson(0.7))
        }
        if named.size and random.random() < 0.2:
            added.add(int(random.choice(np.sort(named))))
        room = max(problem.size_limit - len(added), 0)
        return frozenset([*sorted(genes - added)[:room], *added])

    members = [
        frozenset(place_of[fill(problem, feasible)].tolist()),
        frozenset(range(problem.size_limit)),
    ]
    members += [greedy_sample() for _ in range(population - 1)]
    for generation in range(generations + 1):
        members = sorted(dict.fromkeys(members), key=fitness, reverse=True)[:population]
        if generation < generations:
            parents = random.integers(len(members), size=(population, 2, 2)).min(
                axis=2
            )  # Tournaments of two.
            members += [child(members[mother], members[father]) for mother, father in parents]
    return Outcome(columns(members[0]), problem.ceiling)
