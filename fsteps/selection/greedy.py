"""The base of the selection steps that pick one column at a time."""

from collections.abc import Iterator

import numpy as np

from fsteps.numerics.ranking import best_first
from fsteps.scoring import greedy
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.keep import default_size
from fsteps.selection.result import Memory, Ranking

# A greedy search is recorded for `revise` while it has at most this many scores.
_RECORDED_CELLS = 2**22


class GreedyStep(SelectionStep):
    """A selection step that picks one column at a time, and ranks by order of picking."""

    def search(self, data: Candidates) -> greedy.Search:
        raise NotImplementedError

    def moves(self, data: Candidates, size: int) -> Iterator[greedy.Move]:
        """For a search that has a loop of its own. At least `size` moves will be wanted."""
        return greedy.moves(self.search(data))

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        key, rule = self.scoring_key(), self.rule
        size = rule.size(data.n_columns) if rule else default_size(data.n_columns)
        goes_on = None if rule.cutoff is None else rule.reaches
        recording = memory.recall(key) or []
        path = greedy.follow(iter(recording), size, data.n_columns, goes_on)
        if path is None:
            recording = []
            moves = _recorded(self.moves(data, size), recording, _RECORDED_CELLS // data.n_columns)
            path = greedy.follow(
                data.workers.track(moves, size or data.n_columns), size, data.n_columns, goes_on
            )
            assert path is not None
        selected = np.zeros(data.n_columns, dtype=bool)
        selected[path.picks] = True
        rest = best_first(path.scores)[0]
        order = np.concatenate([np.array(path.picks, dtype=int), rest[~selected[rest]]])
        notes = np.full(data.n_columns, None)
        if path.at_most is not None:
            notes[path.at_most & ~selected] = "the score is an upper bound"
        notes[np.isnan(path.scores)] = "adds nothing to the picks"
        return Ranking(order, path.scores, selected, notes, path.extras, Memory(key, recording))


def _recorded(
    moves: Iterator[greedy.Move], recording: list[greedy.Move], most: int
) -> Iterator[greedy.Move]:
    for move in moves:
        if len(recording) <= most:
            recording.append(move)
        yield move
