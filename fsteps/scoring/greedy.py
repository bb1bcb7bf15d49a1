"""Following a greedy search, move by move. The simplest is a generator that is sent each pick."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fsteps.runtime.arrays import Bools, Floats

TIE, RELATIVE_TIE = 1e-12, 1e-11


@dataclass(frozen=True, eq=False)
class Round:
    """Every column's standing, given the picks so far. Its arrays must not change afterwards.

    Attributes:
        scores: NaN for a column that cannot be picked.
        extras: Further columns for the score table.
        keys: What to maximise, in turn, if not just the scores. The first column wins a tie.
        resolution: Keys that differ by less than this are equal.
        at_most: Marks the columns that could not win, and so have only an upper bound for a score.
    """

    scores: Floats
    extras: dict[str, Floats] = field(default_factory=dict)
    keys: Sequence[Floats] = ()
    resolution: float = TIE
    at_most: Bools | None = None


Search = Generator[Round, int, None]


class Move(NamedTuple):
    """The best column of a round, or None if nothing is pickable.

    Attributes:
        figures: Its score and its extras.
        standing: Gives the whole round, of which only the last is wanted.
    """

    pick: int | None
    figures: Sequence[float]
    standing: Callable[[], Round]


def moves(search: Search) -> Iterator[Move]:
    """Play a search for as long as the caller goes on asking."""
    current = next(search)
    penalty = np.zeros(len(current.scores))  # NaN once picked.
    while True:
        pick = _best(current, penalty)
        figures = (
            []
            if pick is None
            else [each[pick] for each in (current.scores, *current.extras.values())]
        )
        yield Move(pick, figures, partial(replace, current))
        if pick is None:
            return
        penalty[pick] = np.nan
        current = search.send(pick)


def _best(current: Round, penalty: Floats) -> int | None:
    tied = None
    for key in current.keys or [current.scores]:
        values = key + penalty if tied is None else key[tied]
        best = float(np.fmax.reduce(values))
        if math.isnan(best):
            return None
        (near,) = (values >= best - current.resolution - RELATIVE_TIE * abs(best)).nonzero()
        tied = near if tied is None else tied[near]
        if len(tied) == 1:
            break
    return None if tied is None else int(tied[0])


@dataclass(frozen=True, eq=False)
class Path:
    """The picks in order, and each column's figures when it was picked or the search stopped."""

    picks: list[int]
    scores: Floats
    extras: dict[str, Floats]
    at_most: Bools | None


def follow(
    played: Iterator[Move], at_least: int, at_most: int, goes_on: Callable[[float], bool] | None
) -> Path | None:
    """Take `at_least` picks, or the first run whose scores pass `goes_on` if that is longer.

    Returns None if `played` is a recording that ends too soon.
    """
    picks: list[int] = []
    figures = []
    for move in played:
        if move.pick is not None and goes_on and not goes_on(move.figures[0]):
            goes_on = None
        if move.pick is None or (len(picks) >= at_least and not goes_on):
            break
        picks.append(move.pick)
        figures.append(move.figures)
        if len(picks) == at_most or (len(picks) >= at_least and not goes_on):
            break
    else:
        return None
    current = move.standing()
    table = np.array([current.scores, *current.extras.values()], dtype=float)
    if picks:
        table[:, picks] = np.transpose(figures)
    return Path(picks, table[0], dict(zip(current.extras, table[1:], strict=True)), current.at_most)
