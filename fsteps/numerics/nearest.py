"""Each row's nearest others, exactly; and rows between them."""

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints, spans
from fsteps.runtime.jit import kernel
from fsteps.runtime.workers import Workers, one_blas_thread

# Up to this many columns, a tree beats comparing all pairs.
_TREE_COLUMNS = 6
_PAIRS_AT_ONCE = 2**19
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
    run = 32 * max(round(len(x) ** 0.5 / 32), 1)
    right = np.zeros((left.shape[1], -(-len(x) // run) * run), dtype=np.float32)
    right[:, : len(x)] = np.vstack([-2 * x.T, np.ones(len(x)), squares])
    right[-1, len(x) :] = 2 * _FAR  # Fills up the last run with rows that are never near.
    found = np.empty((len(x), count), dtype=np.intp)

    def search(span: slice) -> None:
        bounds = (left[span] @ right).reshape(span.stop - span.start, -1, run)
        _search(bounds, span.start, x, codes, (mismatch / unit) ** 2, found[span])

    pieces = spans(len(x), max(_PAIRS_AT_ONCE // len(x), 32))
    with one_blas_thread():
        workers.share_out(lambda share: list(map(search, pieces[share])), len(pieces), 4)
    return found


def _by_tree(x: Floats, count: int, workers: Workers) -> Ints:
    from scipy.spatial import KDTree

    tree, found = KDTree(x, 32, balanced_tree=False), np.empty((len(x), count + 1), dtype=np.intp)
    # In the tree's own order, one row's search leaves the cache ready for the next.
    found[tree.indices] = tree.query(x[tree.indices], count + 1, workers=workers.threads)[1]
    # Among equal rows, a row need not come first in its own list, or be in it at all.
    own = found == np.arange(len(x))[:, None]
    own[~own.any(axis=1), -1] = True
    return np.asarray(found[~own].reshape(-1, count))


@kernel
def _search(bounds: Floats, first: int, x: Floats, codes: Ints, cost: float, found: Ints) -> None:
    """Each row's `bounds` come in runs, which are searched in order of their lowest."""
    lowest, best = np.empty(bounds.shape[1], dtype=np.float32), np.empty(found.shape[1])
    for row in range(len(bounds)):
        for run in range(len(lowest)):
            low = np.float32(2 * _FAR)
            for at in range(bounds.shape[2]):
                low = bounds[row, run, at] if bounds[row, run, at] < low else low
            lowest[run] = low
        i, best[:] = first + row, _FAR
        while best[-1] > 0:
            run, low = 0, lowest[0]
            for other in range(len(lowest)):
                if lowest[other] < low:
                    run, low = other, lowest[other]
            if low > best[-1]:
                break
            lowest[run] = 2 * _FAR
            for at in range(bounds.shape[2]):
                j = run * bounds.shape[2] + at
                if bounds[row, run, at] > best[-1] or j == i:
                    continue
                distance = 0.0
                for column in range(x.shape[1]):
                    distance += (x[i, column] - x[j, column]) ** 2
                for column in range(codes.shape[1]):
                    distance += cost * (codes[i, column] != codes[j, column])
                # Of rows that are equally near, the earlier comes first.
                for place in range(len(best) - 1, -1, -1):
                    if (distance, j) > (best[place], found[row, place]):
                        break
                    if place + 1 < len(best):
                        best[place + 1], found[row, place + 1] = best[place], found[row, place]
                    best[place], found[row, place] = distance, j


@kernel
def interpolate(
    columns: Floats, starts: Ints, ends: Ints, shares: Floats, missing: Bools, out: Floats
) -> None:
    """Write each column, and then the values that share of the way from row to row, unless one is missing."""
    n_rows = columns.shape[1]
    for j in range(len(columns)):
        for i in range(n_rows):
            out[j, i] = columns[j, i]
        for new in range(len(starts)):
            start, end = np.uintp(starts[new]), np.uintp(ends[new])
            value = columns[j, start]
            if not (missing[j, start] | missing[j, end]):
                value += shares[new] * (columns[j, end] - value)
            out[j, n_rows + new] = value
