"""The one greedy loop. A method is a generator that offers scores and is sent each pick."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fsteps.runtime.arrays import Bools, Floats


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
    resolution: float = 1e-12
    at_most: Bools | None = None


Search = Generator[Round, int, None]
Move = tuple[Round, int | None]
"""A round and its best column, or None if nothing is pickable."""


def moves(search: Search) -> Iterator[Move]:
    """Play a search for as long as the caller goes on asking."""
    current = next(search)
    penalty = np.zeros(len(current.scores))  # NaN once picked.
    while True:
        pick = _best(current, penalty)
        yield current, pick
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
        (near,) = (values >= best - current.resolution - 1e-11 * abs(best)).nonzero()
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
    played: Iterator[Move], at_least: int, goes_on: Callable[[float], bool] | None
) -> Path | None:
    """Take `at_least` picks, or the first run whose scores pass `goes_on` if that is longer.

    Returns None if `played` is a recording that ends too soon.
    """
    picks: list[int] = []
    figures = []
    for current, pick in played:
        if pick is not None and goes_on and not goes_on(current.scores[pick]):
            goes_on = None
        if pick is None or (len(picks) >= at_least and not goes_on):
            break
        picks.append(pick)
        figures.append([current.scores[pick], *(extra[pick] for extra in current.extras.values())])
        if len(picks) == len(current.scores) or (len(picks) >= at_least and not goes_on):
            break
    else:
        return None
    table = np.array([current.scores, *current.extras.values()], dtype=float)
    if picks:
        table[:, picks] = np.transpose(figures)
    return Path(picks, table[0], dict(zip(current.extras, table[1:], strict=True)), current.at_most)
