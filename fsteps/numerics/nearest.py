"""Each row's nearest others, exactly."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints, spans
from fsteps.runtime.jit import kernel
from fsteps.runtime.workers import Workers, one_blas_thread

# Up to this many columns, a tree beats comparing all pairs.
_TREE_COLUMNS = 4
_PAIRS_AT_ONCE = 2**20
_LANES = 64
_FAR = 1e30


def nearest_rows(x: Floats, codes: Ints, mismatch: float, count: int, workers: Workers) -> Ints:
    """For each row, `count` others, nearest first. There are more rows than that, and no gaps in `x`.

    The distance is Euclidean, and a column of `codes` in which two rows differ counts as `mismatch`.
    """
    x = x - x.mean(axis=0)
    unit = max(np.abs(x).max(initial=0), mismatch)
    x, codes = np.ascontiguousarray(x / unit), np.ascontiguousarray(codes, dtype=np.int32)
    if not codes.size and 0 < x.shape[1] <= _TREE_COLUMNS:
        return _by_tree(x, count, workers)
    # Single precision quickly gives a lower bound on each distance, and few need working out exactly.
    squares = np.einsum("ij,ij->i", x, x) * (1 - 2 * (x.shape[1] + 4) * np.finfo(np.float32).eps)
    left = np.column_stack([x, squares, np.ones(len(x))]).astype(np.float32)
    right = np.zeros((left.shape[1], -(-len(x) // _LANES) * _LANES), dtype=np.float32)
    right[:, : len(x)], right[-1, len(x) :] = (
        np.vstack([-2 * x.T, np.ones(len(x)), squares]),
        2 * _FAR,
    )
    found = np.empty((len(x), count), dtype=np.intp)

    def search(span: slice) -> None:
        bounds = (left[span] @ right).reshape(span.stop - span.start, -1, _LANES)
        _search(bounds, span.start, x, codes, (mismatch / unit) ** 2, found[span])

    pieces = spans(len(x), max(_PAIRS_AT_ONCE // len(x), 32))
    with one_blas_thread():
        workers.share_out(lambda share: list(map(search, pieces[share])), len(pieces), 4)
    return found


def _by_tree(x: Floats, count: int, workers: Workers) -> Ints:
    from scipy.spatial import KDTree

    found = KDTree(x).query(x, count + 1, workers=workers.threads)[1]
    # Among equal rows, a row need not come first in its own list, or be in it at all.
    own = found == np.arange(len(x))[:, None]
    own[~own.any(axis=1), -1] = True
    return np.asarray(found[~own].reshape(-1, count))


@kernel
def _lowest(bounds: Floats) -> Floats:
    """From bounds by row, turn and lane, each row's lowest in each lane."""
    lowest = np.full((len(bounds), _LANES), 2 * _FAR, dtype=np.float32)
    for row in range(len(bounds)):
        for turn in range(bounds.shape[1]):
            for lane in range(bounds.shape[2]):
                lowest[row, lane] = min(lowest[row, lane], bounds[row, turn, lane])
    return lowest


@kernel
def _search(bounds: Floats, first: int, x: Floats, codes: Ints, cost: float, found: Ints) -> None:
    """The rows are dealt into lanes, which are searched in order of their lowest bound."""
    lowest, best = _lowest(bounds), np.empty(found.shape[1])
    for row in range(len(bounds)):
        i, best[:] = first + row, _FAR
        while best[-1] > 0:
            lane, low = 0, lowest[row, 0]
            for other in range(_LANES):
                if lowest[row, other] < low:
                    lane, low = other, lowest[row, other]
            if low > best[-1]:
                break
            lowest[row, lane] = 2 * _FAR
            for turn in range(bounds.shape[1]):
                j = turn * _LANES + lane
                if bounds[row, turn, lane] > best[-1] or j == i:
                    continue
                distance = 0.0
                for column in range(x.shape[1]):
                    distance += (x[i, column] - x[j, column]) ** 2
                for column in range(codes.shape[1]):
                    distance += cost * (codes[i, column] != codes[j, column])
                # Of rows that are equally near, the earlier comes first.
                for place in range(len(best) - 1, -1, -1):
                    if distance > best[place] or (
                        distance == best[place] and j > found[row, place]
                    ):
                        break
                    if place + 1 < len(best):
                        best[place + 1], found[row, place + 1] = best[place], found[row, place]
                    best[place], found[row, place] = distance, j
