"""Greedy searches that keep a running total for each column, as the moves that a step follows."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.scoring.counting.criteria import (
    COPY,
    LEAST,
    QUOTIENT,
    RELEVANT,
    WITHIN_CHANCE,
    Field,
    Table,
    choose,
    play,
    take,
)
from fsteps.scoring.greedy import Move, Round

Compare = Callable[[int, Field], tuple[Floats, Ints]]
"""From a pick: every column's overlap with it, as a new array, and the other columns that copy it."""
NO_COPIES = np.empty(0, dtype=int)


def field_of(rule: int, relevance: Floats, relevant: Bools | bool = True) -> Field:
    """The `relevant` columns come first, then the rest, and copies last."""
    tiers = np.full(len(relevance), WITHIN_CHANCE, np.int8)
    tiers[relevant] = RELEVANT
    return Field(
        rule, np.ascontiguousarray(relevance), tiers, np.empty(len(tiers)), np.arange(len(tiers))
    )


def stretch(n_picks: int, size: int, n_columns: int) -> int:
    """How many picks to add in one call. Those past `size` may not be wanted."""
    return min(size - n_picks if size > n_picks else 8, n_columns - n_picks, 64)


def search(
    field: Field, compare: Compare, size: int = 0, table: Table | None = None
) -> Iterator[Move]:
    """With a `table`, it plays many picks in one call, and needs `compare` only for possible copies."""
    rule, relevance, tiers, scores, _ = field
    totals = np.maximum(relevance, 0) if rule >= LEAST else np.zeros(len(relevance))
    n_picks, pick = 0, choose(field, totals, 0)

    def move(pick: int, score: float, totals: Floats, n_picks: int) -> Move:
        mean = (totals[pick] / max(n_picks, 1),) if rule <= QUOTIENT else ()
        return Move(pick, (score, relevance[pick], *mean), partial(_round, field, totals, n_picks))

    while True:
        yield move(pick, scores[pick], totals, n_picks)
        while table:
            count = stretch(n_picks + 1, size, len(tiers))
            rows, picks, found = (
                np.empty((count + 1, len(tiers))),
                np.full(count + 1, pick),
                np.empty(count + 1),
            )
            rows[0] = totals
            added = play(field, table, n_picks, rows, picks, found)
            for turn, pick in enumerate(picks[1 : added + 1].tolist(), 1):
                totals, n_picks = rows[turn], n_picks + 1
                yield move(pick, found[turn], totals, n_picks)
            if added < count:
                break
        overlaps, copies = compare(pick, field)
        if copies.size:
            tiers[copies] = np.minimum(tiers[copies], COPY)
        take(field, pick, totals, overlaps)
        totals, n_picks = overlaps, n_picks + 1
        pick = choose(field, totals, n_picks)


def _round(field: Field, totals: Floats, n_picks: int) -> Round:
    choose(field := field._replace(scores=np.empty(len(totals))), totals, n_picks)
    mean = {"redundancy": totals / max(n_picks, 1)} if field.rule <= QUOTIENT else {}
    return Round(field.scores, {"relevance": field.relevance, **mean})
