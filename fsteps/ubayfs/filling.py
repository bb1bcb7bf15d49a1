"""Greedy sets: starting points for the optimisers, and the rule that settles ties."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.ubayfs.problem import Problem

NOTHING = np.empty(0, dtype=int)


def fill(
    problem: Problem,
    start: Ints = NOTHING,
    order: Ints | None = None,
    allowance: Floats | None = None,
) -> Ints:
    """Add to `start`, in `order`, each column that takes no row further past its bound or `allowance`."""
    rows, n_columns = problem.rows, len(problem.theta)
    order = problem.order if order is None else order
    on, excess = problem.variables(start), problem.excess(start)
    allowance = np.maximum(0 if allowance is None else allowance, 0) + rows.slack
    by_variable = np.argsort(rows.variable, kind="stable")
    ends = np.searchsorted(rows.variable[by_variable], np.arange(len(on) + 1))
    chosen = start.tolist()
    barred = on[:n_columns] > 0

    def bar_partners(column: int) -> None:
        for rule in problem.pair_rules:
            r = problem.source.whole(rule.method).between(slice(column, column + 1))[0]
            barred[r > rule.level + 1e-12] = True

    for column in chosen:
        bar_partners(column)
    for column in order.tolist():
        if len(chosen) >= problem.size_limit:
            break
        if barred[column]:
            continue
        block = n_columns + problem.block_of[column]
        turned_on = [column] if block < n_columns or on[block] else [column, block]
        change = rows.per_column.copy()
        for variable in turned_on:
            entries = by_variable[ends[variable] : ends[variable + 1]]
            change[rows.row[entries]] += rows.coefficient[entries]
        if not ((change > 0) & (excess + change > allowance)).any():
            excess += change
            on[turned_on] = 1
            chosen.append(column)
            bar_partners(column)
    return np.array(chosen, dtype=int)


def settle_ties(problem: Problem, chosen: Ints) -> Ints:
    """An equally good set in which, of columns with equal theta, the more promising are taken."""
    theta = problem.theta
    for level in np.intersect1d(theta[chosen], np.delete(theta, chosen))[::-1]:
        peers = problem.order[theta[problem.order] == level]
        taken = np.isin(peers, chosen)
        if taken[: taken.sum()].all():
            continue
        # Columns that a row asks for may have to stay, so try with them and without.
        asked_for = problem.rows.variable[problem.rows.coefficient < 0]
        allowance, others = problem.excess(chosen), chosen[theta[chosen] != level]
        needed = np.intersect1d(peers[taken], asked_for[np.isin(asked_for, chosen)])
        trials = [
            fill(problem, start, peers, allowance)
            for start in (others, np.concatenate([others, needed]))
        ]
        chosen = _best(problem, *trials, chosen)
    # Under Wong's prior some columns are worth nothing, yet the keep rule still gives them a place.
    worthless = problem.order[theta[problem.order] < 1e-9]
    return _best(problem, fill(problem, chosen, worthless), chosen) if worthless.size else chosen


def _best(problem: Problem, *sets: Ints) -> Ints:
    best = problem.best_of(*sets)
    return sets[-1] if best is None else best
