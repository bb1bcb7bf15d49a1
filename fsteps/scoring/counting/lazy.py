"""CMIM on a large table. Its scores only fall, so only the columns that could still win are updated."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Floats, Ints, Weights
from fsteps.runtime.jit import bare_kernel, inner_kernel, kernel
from fsteps.scoring.counting.counts import Counts, Variable
from fsteps.scoring.counting.criteria import Field, best, choose
from fsteps.scoring.counting.rows import Tally, count_rows
from fsteps.scoring.counting.runs import Runs, rows_by_pick
from fsteps.scoring.counting.searches import stretch
from fsteps.scoring.greedy import Move, Round

# Columns within this share of the best are updated together, and any that could tie with those.
_NEAR, _MARGIN = 0.9, 1e-9
_GLANCE = 32


class _Givens(NamedTuple):
    """The outcome given each pick: a row of padded `Runs`, and of what `count_rows` needs for chance."""

    order: Ints
    starts: Ints
    strata: Ints
    sizes: Floats
    n_strata: Ints
    entropy: Floats
    asked: Floats
    known: Floats

    @classmethod
    def empty(cls, count: int, n_rows: int, n_runs: int, asked: Floats) -> "_Givens":
        order, starts, strata = (
            np.empty((count, width), int) for width in (n_rows, n_runs + 1, n_runs + 1)
        )
        known = np.zeros((count, len(asked), n_rows + n_runs + 1))
        sizes, all_asked = np.empty((count, n_runs)), np.tile(asked, (count, 1, 1))
        return cls(
            order, starts, strata, sizes, np.empty(count, int), np.empty(count), all_asked, known
        )


class _Bounds(NamedTuple):
    """Each column's least information given the first `seen` of the picks; -1 once it is picked.

    Attributes:
        tops: The largest value of each `_GLANCE` columns.
        likeness: As `Counts.likeness`.
        changed: The number of picks when each was last logged.
        lists: Room for two lists of columns.
        figures: Room for what `count_rows` finds.
    """

    values: Floats
    tops: Floats
    seen: Ints
    changed: Ints
    likeness: Floats
    lists: Ints
    figures: Floats


def lazy_search(
    field: Field,
    counts: Counts,
    y: Ints,
    outcome: Variable,
    given: Callable[[int], Variable],
    robust: bool,
    size: int,
) -> Iterator[Move]:
    """`outcome` is `y` made ready for counting, and `given` makes it so given a pick."""
    n_columns, relevance, weights = counts.n_columns, field.relevance, counts.sampling.weights
    first = np.maximum(relevance, 0)
    asked, tally, changes = outcome.asked(robust), counts.tally(), list[Floats]()
    n_runs = min(counts.n_rows, counts.most_levels * len(outcome.runs.sizes))
    n_classes = int(y.max()) + 1 if counts.is_plain else 0
    bounds = _Bounds(
        values=first.copy(),
        tops=np.full(n_columns // _GLANCE + 1, np.inf),
        seen=np.zeros(n_columns, int),
        changed=np.zeros(n_columns, int),
        likeness=counts.likeness if len(asked) > 1 else np.zeros(n_columns),
        lists=np.empty((2, n_columns), int),
        figures=np.empty((1 + len(asked), n_columns)),
    )
    givens = _Givens.empty(min(max(size, 8), 256), counts.n_rows, n_runs, asked)
    n_picks, pick = 0, choose(field, first, 0)
    yield Move(
        pick, (first[pick], relevance[pick]), partial(Round, first, {"relevance": relevance})
    )
    while True:
        count = stretch(n_picks + 1, size, n_columns) if n_classes else 1
        while n_picks + count > len(givens.order):
            more = _Givens.empty(len(givens.order), counts.n_rows, n_runs, asked)
            givens = _Givens(*map(np.concatenate, zip(givens, more, strict=True)))
        if not n_classes:
            other = given(pick)
            givens.asked[n_picks] = other.asked(robust)
            _remember(givens, n_picks, other.runs)
        log, turns = np.empty((3 * n_columns, 3)), np.full((count + 1, 3), float(pick))
        added = _play(
            field, bounds, givens, tally, weights, counts.n_log_n, y, n_classes, n_picks, turns, log
        )
        changes.append(log[: int(turns[added, 2])].copy())
        for found, score, end in turns[1 : added + 1].tolist():
            pick, n_picks = int(found), n_picks + 1
            yield Move(
                pick,
                (score, relevance[pick]),
                partial(_round, relevance, changes, len(changes) - 1, int(end), n_picks),
            )


def _round(relevance: Floats, logs: list[Floats], number: int, end: int, n_picks: int) -> Round:
    """From the logs of changes, as far as the row `end` of one of them."""
    columns, values, turns = np.concatenate([*logs[:number], logs[number][:end]]).T
    scores, seen = np.maximum(relevance, 0), np.zeros(len(relevance))
    np.minimum.at(scores, columns.astype(int), values)
    np.maximum.at(seen, columns.astype(int), turns)
    return Round(scores, {"relevance": relevance}, at_most=(seen < n_picks) & (scores > 0))


@bare_kernel
def _remember(givens: _Givens, number: int, runs: Runs) -> None:
    for row in range(len(runs.order)):
        givens.order[number, row] = runs.order[row]
    for run in range(len(runs.starts)):
        givens.starts[number, run] = runs.starts[run]
    for run in range(len(runs.sizes)):
        givens.sizes[number, run] = runs.sizes[run]
    for stratum in range(len(runs.strata)):
        givens.strata[number, stratum] = runs.strata[stratum]
    givens.n_strata[number], givens.entropy[number] = len(runs.strata), runs.entropy


@inner_kernel
def _largest(bounds: _Bounds, least: float) -> float:
    """Renews the tops first. No value below `least` may have changed."""
    values, tops, largest = bounds.values, bounds.tops, -1.0
    for number in range(len(tops)):
        if tops[number] >= least:
            part, top = values[_GLANCE * number : _GLANCE * (number + 1)], -1.0
            for j in range(len(part)):
                top = max(top, part[j])
            tops[number] = top
        largest = max(largest, tops[number])
    return largest


@inner_kernel
def _at_least(bounds: _Bounds, least: float) -> int:
    """Put the columns with such values in the first of the lists, and count them."""
    values, tops, listed, count = bounds.values, bounds.tops, bounds.lists[0], np.uint64(0)
    for number in range(len(tops)):
        if tops[number] >= least:
            part = values[_GLANCE * number : _GLANCE * (number + 1)]
            for j in range(len(part)):
                listed[count] = _GLANCE * number + j
                count += np.uint64(part[j] >= least)
    return int(count)


@inner_kernel
def _update(
    bounds: _Bounds,
    givens: _Givens,
    n_givens: int,
    tally: Tally,
    weights: Weights,
    n_log_n: Floats,
    listed: Ints,
    least: float,
) -> None:
    """Update each listed column until it is true or falls below `least`. The list is used up."""
    values, _, seen, _, likeness, lists, figures = bounds
    n_listed, due, turn = len(listed), lists[1], 0
    while turn < n_givens:
        n_due, n_left, next_turn = 0, 0, n_givens
        for j in listed[:n_listed]:
            if values[j] >= least:
                listed[n_left], n_left = j, n_left + 1
                if seen[j] == turn:
                    due[n_due], n_due = j, n_due + 1
                next_turn = min(next_turn, max(seen[j], turn + 1))
        for figure in range(len(figures)):
            for place in range(n_due):
                figures[figure, place] = 0
        strata = givens.strata[turn, : givens.n_strata[turn]]
        other = Runs(
            givens.order[turn],
            givens.starts[turn],
            strata,
            givens.sizes[turn],
            givens.entropy[turn],
        )
        count_rows(
            tally,
            due[:n_due],
            other,
            weights,
            n_log_n,
            givens.asked[turn],
            givens.known[turn],
            figures,
        )
        for place in range(n_due):
            j, found = due[place], figures[0, place]
            if len(figures) > 1:  # One figure of chance, or with groups, a blend of two.
                found -= figures[1, place] + likeness[j] * (figures[-1, place] - figures[1, place])
            values[j], seen[j] = min(values[j], max(found, 0.0)), turn + 1
        n_listed, turn = n_left, next_turn


@kernel
def _play(
    field: Field, bounds: _Bounds, givens: _Givens, tally: Tally, weights: Weights, n_log_n: Floats,
    y: Ints, n_classes: int, n_picks: int, turns: Floats, log: Floats,
) -> int:  # fmt: skip
    """From the pick in the first row of `turns`, fill in the others while `log` has room. Returns how many.

    A turn is a pick, its score, and how long the log then is. A row of the log is a column, its bound
    and its `seen`. With `n_classes` 0, the one given that it needs is there already.
    """
    values, _, seen, changed, _, lists, _ = bounds
    pick, end = int(turns[0, 0]), 0
    for turn in range(1, len(turns)):
        if end + len(values) > len(log):
            return turn - 1
        least, values[pick], n_givens, start = values[pick], -1, n_picks + turn, end
        if n_classes:
            _remember(
                givens,
                n_givens - 1,
                rows_by_pick(tally.codes[pick], tally.n_levels[pick], y, n_classes),
            )
        top, floor = _largest(bounds, least), np.inf
        while top < floor:
            floor = _NEAR * top
            least = max(floor - _MARGIN, 1e-300)  # A score of 0 can fall no further.
            listed = lists[0, : _at_least(bounds, least)]
            for j in listed:
                log[end, 0], end, changed[j] = j, end + (changed[j] < n_givens), n_givens
            _update(bounds, givens, n_givens, tally, weights, n_log_n, listed, least)
            top = _largest(bounds, least)
        for row in range(start, end):
            j = int(log[row, 0])
            log[row, 1], log[row, 2] = values[j], seen[j]
        pick = best(field, values, lists[0, : _at_least(bounds, top - _MARGIN)])
        turns[turn, 0], turns[turn, 1], turns[turn, 2] = pick, values[pick], end
    return len(turns) - 1
