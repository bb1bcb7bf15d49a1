"""The compiled greedy loop of the methods whose scores follow from one running total for each column."""

from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.jit import bare_kernel, inner_kernel, kernel
from fsteps.scoring.counting.bits import Tiles, count_tiles
from fsteps.scoring.counting.runs import rows_by_pick
from fsteps.scoring.greedy import RELATIVE_TIE, TIE

DIFFERENCE, QUOTIENT, SUM, LEAST, LEAST_THEN_RELEVANCE = range(5)
"""Relevance less, or over, the mean overlap with the picks; or the overlaps' sum; or their least."""
PICKED, COPY, WITHIN_CHANCE, RELEVANT = range(4)


class Field(NamedTuple):
    """The columns of a search. The best of the highest tier is picked.

    Attributes:
        scores: Room to work in.
        columns: All their positions.
    """

    rule: int
    relevance: Floats
    tiers: Ints
    scores: Floats
    columns: Ints


class Table(NamedTuple):
    """All that it takes to count any pick's overlaps, where rows are independent and equal.

    Attributes:
        y: The outcome, whose information given the pick is the overlap. With `n_classes` 0, the
            overlap is the information on the pick itself.
    """

    codes: Array
    tiles: Tiles
    y: Ints
    n_classes: int
    n_log_n: Floats
    asked: Floats


@inner_kernel
def best(field: Field, scores: Floats, columns: Ints) -> int:
    """Among `columns`, which rise. The first wins a tie."""
    rule, relevance, tiers, _, _ = field
    tier, top, most = PICKED, -np.inf, -np.inf
    for place in range(len(columns)):
        j = np.uint64(columns[place])
        if tiers[j] > tier or (tiers[j] == tier and scores[j] > top):
            tier, top = tiers[j], scores[j]
    least = top - TIE - RELATIVE_TIE * abs(top)
    if rule == LEAST_THEN_RELEVANCE:
        for place in range(len(columns)):
            j = np.uint64(columns[place])
            if scores[j] >= least and tiers[j] == tier:
                most = max(most, relevance[j])
        most -= TIE + RELATIVE_TIE * abs(most)
    for place in range(len(columns)):
        j = np.uint64(columns[place])
        if scores[j] >= least and tiers[j] == tier and relevance[j] >= most:
            break
    return columns[place]


@bare_kernel
def choose(field: Field, totals: Floats, n_picks: int) -> int:
    """Fill in the field's scores, and return the next pick."""
    rule, relevance, _, scores, columns = field
    for j in range(len(scores)):
        if rule >= LEAST or (rule == SUM and n_picks):
            scores[j] = totals[j]
        elif not n_picks:
            scores[j] = relevance[j]
        elif rule == DIFFERENCE:
            scores[j] = relevance[j] - totals[j] / n_picks
        else:
            scores[j] = relevance[j] / (totals[j] / n_picks)
    return best(field, scores, columns)


@bare_kernel
def take(field: Field, pick: int, totals: Floats, overlaps: Floats) -> None:
    """Turn a pick's `overlaps` into the new totals."""
    field.tiers[pick], own = PICKED, field.relevance[pick] if field.rule == SUM else 0.0
    for j in range(len(totals)):
        if field.rule >= LEAST:
            overlaps[j] = min(totals[j], max(overlaps[j], 0.0))
        else:
            overlaps[j] += totals[j] + own


@kernel
def play(
    field: Field, table: Table, n_picks: int, totals: Floats, picks: Ints, scores: Floats
) -> int:
    """From the first row of `totals` and the first of `picks`, fill in the rest, and their `scores`.

    It stops short of a pick that another column may copy. Returns how many picks it added.
    """
    codes, tiles, y, n_classes, n_log_n, asked = table
    first, last = int(tiles.firsts[0]), len(tiles.bits)  # A literal 0 would compile it all again.
    for turn in range(len(picks) - 1):
        pick, overlaps = picks[turn], totals[turn + 1]
        other = rows_by_pick(codes[pick], tiles.n_levels[pick], y, n_classes)
        known = np.zeros((len(asked), len(y) + len(other.strata)), np.float64)
        figures = np.zeros((1 + len(asked), len(codes)), np.float64)
        count_tiles(tiles, first, last, other, n_log_n, asked, known, figures)
        for j in range(len(codes)):
            if (
                not n_classes
                and figures[0, j] > other.entropy - TIE
                and j != pick
                and field.tiers[j] > COPY
            ):
                return turn
            overlaps[j] = figures[0, j] - figures[1, j] if len(asked) else max(figures[0, j], 0.0)
        take(field, pick, totals[turn], overlaps)
        picks[turn + 1] = choose(field, overlaps, n_picks + turn + 1)
        scores[turn + 1] = field.scores[picks[turn + 1]]
    return len(picks) - 1
