"""The compiled loops of decision trees. Callers allocate, which keeps compiling short.

`codes` has a row for each column, of bins that rise with its values; bin 0 is missing. Kernels
that work on several trees take one such table for each tree, or one for all.
"""

from typing import Any

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import bare_kernel, inner_kernel
from fsteps.runtime.lanes import lowest_bit

COLUMN, CUT, LEFT, GAPS_GO_LEFT, START, STOP, DEPTH = range(7)
"""A node's fields. A leaf's column is -1. Bins up to the cut go left; the right child is next to it."""

BINS = 256
FEW_LEVELS = 8
"""Ordering so many levels by the outcome gains about as much by chance as a numeric column does."""

_TIE = 1e-9

Summary = tuple[float, float, float, float]
Work = tuple[Ints, Ints, Ints, Ints, Ints, Floats, Floats]


@bare_kernel
def bin_ranks(x: Floats, order: Ints, observed: Ints, bins: int, codes: Ints) -> None:
    """Share `bins` evenly among each column's distinct values, if it has more than that."""
    for j in range(len(x)):
        distinct = 1
        for i in range(1, observed[j]):
            distinct += x[j, order[j, i]] != x[j, order[j, i - 1]]
        rank, step = 0, min(bins / distinct, 1.0)
        for i in range(observed[j]):
            rank += x[j, order[j, i]] != x[j, order[j, max(i - 1, 0)]]
            codes[j, order[j, i]] = 1 + int(rank * step)


@inner_kernel
def _order_levels(
    levels: Ints, weights: Floats, scores: Floats, folds: Ints, sums: Floats, bins: Ints
) -> None:
    """Fill `bins`, by fold and level, in the order of the levels' mean `scores`, which are centred.

    Many levels would fit any outcome, so there each fold's order comes from the other folds.
    """
    n_folds, n_levels = bins.shape
    for fold in range(n_folds + 1):
        for level in range(n_levels):
            sums[fold, level, 0] = sums[fold, level, 1] = 0
    for row in range(len(levels)):
        sums[folds[row], levels[row], 0] += weights[row] * scores[row]
        sums[folds[row], levels[row], 1] += weights[row]
    is_few, largest = n_levels <= FEW_LEVELS + 1, _TIE
    for level in range(n_levels):
        total, weight = 0.0, 1.0  # One more row, at the mean, draws rare levels to the middle.
        for fold in range(n_folds):
            total, weight = total + sums[fold, level, 0], weight + sums[fold, level, 1]
        sums[n_folds, level, 0] = total / weight
        for fold in range(n_folds):
            sums[fold, level, 0] = (total - sums[fold, level, 0]) / (weight - sums[fold, level, 1])
            largest = max(largest, abs(sums[fold, level, 0]))
    for level in range(n_levels):
        rank = 1
        for other in range(n_levels if is_few else 0):
            lead = sums[n_folds, level, 0] - sums[n_folds, other, 0]
            rank += lead > (-_TIE if other < level else _TIE)
        for fold in range(n_folds):
            place = BINS / 2 + 1e-6 + (BINS / 2 - 1) * sums[fold, level, 0] / largest
            bins[fold, level] = rank if is_few else int(place)


@bare_kernel
def reorder_columns(
    codes: Ints,
    columns: Ints,
    starts: Ints,
    weights: Floats,
    scores: Floats,
    folds: Ints,
    sums: Floats,
    bins: Ints,
    out: Ints,
) -> None:
    """Write the bins of nominal `columns` to `out`. Each has its part of `bins`, from `starts`."""
    for place in range(len(columns)):
        j, own = columns[place], bins[:, starts[place] : starts[place + 1]]
        _order_levels(codes[j], weights, scores, folds, sums, own)
        for row in range(len(folds)):
            out[j, row] = own[folds[row], codes[j, row]]


@inner_kernel
def _goes_right(nodes: Ints, node: Any, code: int) -> int:
    return int((code > nodes[node, CUT]) | ((code == 0) & (nodes[node, GAPS_GO_LEFT] == 0)))


@inner_kernel
def _summarize(
    rows: Ints, labels: Ints, values: Floats, weights: Floats, terms: Floats, sums: Floats
) -> Summary:
    """A node's guess, weight, sum of squared totals, and sum of squares, which is 0 if it is pure.

    The totals, by label, go in `sums[0]`. Each row's weight and weighted value go in `terms`.
    """
    is_classes, weight, mean, is_mixed = sums.shape[1] > 1, 0.0, 0.0, False
    for row in rows:
        weight, mean = weight + weights[row], mean + weights[row] * values[row]
        is_mixed |= (labels[row] != labels[rows[0]]) | (values[row] != values[rows[0]])
        sums[0, labels[row]] = 0
    mean = 0.0 if is_classes else mean / weight
    squares, label, squared_totals = 0.0, labels[rows[0]], 0.0
    for i in range(len(rows)):
        row = rows[i]
        terms[i, 0], terms[i, 1] = weights[row], weights[row] * (values[row] - mean)
        terms[i, 2] = labels[row]
        sums[0, labels[row]] += terms[i, 1]
        squares += terms[i, 1] * (values[row] - mean)
    to_beat = sums[0, label] * (1 + _TIE)
    for i in range(len(rows)):
        total = sums[0, labels[rows[i]]]
        squared_totals += total * terms[i, 1]
        if total > to_beat:
            label, to_beat = labels[rows[i]], total * (1 + _TIE)
    return label if is_classes else mean, weight, squared_totals, squares * is_mixed


@inner_kernel
def _best_cut(
    heads: Ints,
    occupied: Ints,
    links: Ints,
    terms: Floats,
    sums: Floats,
    weight: float,
    squared_totals: float,
    to_beat: float,
    margin: float,
    with_gaps: bool,
) -> tuple[float, int, bool]:
    """Move rows to the left, bin by bin, for the split with the most `totals ** 2 / weight`.

    That serves Gini's impurity and squared error alike. Gives that, the cut, which is -1 unless
    it beats `to_beat`, and whether missing values go left: to the heavier side, if there are none.
    """
    for place in range(sums.shape[1]):
        sums[1, place] = 0
    cut, gaps_go_left, last, moved, left, shared = -1, False, 0, 0.0, 0.0, 0.0
    for word in range(len(occupied)):
        bits = occupied[word] & (-1 if with_gaps or word else -2)
        while bits:
            code = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            rest, right = weight - moved, squared_totals - 2 * shared + left
            if left * rest + right * moved > (to_beat + margin) * moved * rest and (
                min(moved, rest) > _TIE * weight
            ):
                to_beat, cut = left / moved + right / rest, (last + code - 1) // 2 if last else 0
                gaps_go_left = with_gaps if heads[0] else moved > rest * (1 + _TIE)
            i, last = heads[code], code
            while i:
                value, label = terms[i - 1, 1], np.uint32(terms[i - 1, 2])
                moved += terms[i - 1, 0]
                left += value * (2 * sums[1, label] + value)
                shared += value * sums[0, label]
                sums[1, label] += value
                i = links[i - 1]
    return to_beat, cut, gaps_go_left


@inner_kernel
def _chain(codes: Ints, j: int, rows: Ints, heads: Ints, occupied: Ints, links: Ints) -> None:
    """Link the rows of each bin, counted from 1, and mark the bins that have any in a bit set."""
    for word in range(len(occupied)):
        if occupied[word]:
            occupied[word] = 0
            for bit in range(64):
                heads[np.uint64(64 * word + bit)] = 0
    for i in range(len(rows)):
        code = codes[j, rows[i]]
        links[i], heads[code] = heads[code], i + 1
        occupied[code >> 6] |= 1 << (code & 63)


@inner_kernel
def _partition(codes: Ints, nodes: Ints, node: int, rows: Ints, spare: Ints) -> int:
    """Put first the rows that go left, and count them. Each side stays in order, for the cache."""
    n_right = 0
    for i in range(len(rows)):
        rows[i - n_right] = spare[n_right] = row = rows[i]
        n_right += _goes_right(nodes, node, codes[nodes[node, COLUMN], row])
    for i in range(n_right):
        rows[len(rows) - n_right + i] = spare[i]
    return len(rows) - n_right


@inner_kernel
def _choose_split(
    codes: Ints, rows: Ints, summary: Summary, mtry: int, work: Work, nodes: Ints, node: int
) -> float:
    """Write the node's best split among `mtry` random columns, if any varies, and give its gain."""
    state, columns, heads, occupied, links, terms, sums = work
    _, weight, squared_totals, squares = summary
    best, margin = -1.0, _TIE * squares
    for tried in range(len(columns)):
        if tried >= mtry and nodes[node, COLUMN] >= 0:
            break
        state[0] = state[0] * 48271 % 2147483647  # Park and Miller's generator.
        drawn = tried + state[0] % (len(columns) - tried)
        columns[tried], columns[drawn] = columns[drawn], columns[tried]
        _chain(codes, columns[tried], rows, heads, occupied, links)
        for side in range(2 if heads[0] else 1):
            best, cut, gaps_go_left = _best_cut(
                heads, occupied, links, terms, sums, weight, squared_totals, best, margin, side == 0
            )
            if cut >= 0:
                nodes[node, COLUMN], nodes[node, CUT] = columns[tried], cut
                nodes[node, GAPS_GO_LEFT] = gaps_go_left
    return max(best - squared_totals / weight, 0.0)


@bare_kernel
def grow(
    codes: Ints,
    labels: Ints,
    values: Floats,
    weights: Floats,
    limits: tuple[int, int, int],
    sample: Ints,
    work: Work,
    out: tuple[Ints, Ints, Floats, Floats],
) -> int:
    """Grow a tree for each row of `weights`, and count the nodes. Children come after their parent."""
    (mtry, min_n, depth), (roots, nodes, guesses, gains), count = limits, out, 0
    links, terms, sums = work[4], work[5], work[6]
    for tree in range(len(roots)):
        own, size = codes[tree % len(codes)], 0
        for row in range(len(labels)):
            sample[size] = row
            size += weights[tree, row] > 0
        roots[tree], nodes[count, START], nodes[count, STOP] = count, 0, size
        nodes[count, DEPTH], count = 0, count + 1
        for node in range(roots[tree], len(nodes)):
            if node == count:
                break
            start, stop = nodes[node, START], nodes[node, STOP]
            rows = sample[start:stop]
            summary = _summarize(rows, labels, values, weights[tree], terms, sums)
            nodes[node, COLUMN], guesses[node], gains[node] = -1, summary[0], 0
            if summary[3] > 0 and len(rows) >= min_n and nodes[node, DEPTH] < depth:
                gains[node] = _choose_split(own, rows, summary, mtry, work, nodes, node)
            if nodes[node, COLUMN] >= 0:
                middle = start + _partition(own, nodes, node, rows, links)
                nodes[count, START], nodes[count, STOP] = start, middle
                nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
                nodes[count, DEPTH] = nodes[count + 1, DEPTH] = nodes[node, DEPTH] + 1
                nodes[node, LEFT], count = count, count + 2
    return count


@inner_kernel
def _child(codes: Ints, nodes: Ints, node: int, row: int) -> int:
    at = np.uint64(node)  # Unsigned indices need no test for counting from the end.
    code = codes[np.uint32(nodes[at, COLUMN]), np.uint64(row)]
    return int(nodes[at, LEFT] + _goes_right(nodes, at, code))


@bare_kernel
def shuffled_losses(
    codes: Ints,
    trees: tuple[Ints, Ints, Floats],
    y: Floats,
    most: float,
    weights: Floats,
    donors: Ints,
    visited: Ints,
    forks: Ints,
    rises: Floats,
) -> float:
    """The trees' total weighted loss; and in `rises`, what taking each column from `donors` adds.

    A row's loss is its squared error, up to `most`. Only a column on the row's own path can change
    its leaf, and only from where the donor's value first turns the other way: one of its `forks`.
    """
    (roots, nodes, guesses), total = trees, 0.0
    for tree in range(len(roots)):
        own = codes[tree % len(codes)]
        for row in range(len(y)):
            weight, donor, node = weights[tree, row], donors[tree % len(donors), row], roots[tree]
            if weight == 0:
                continue
            count = 0
            while nodes[node, COLUMN] >= 0:
                column, detour = nodes[node, COLUMN], _child(own, nodes, node, donor)
                node = _child(own, nodes, node, row)
                forks[count, 0], forks[count, 1] = column, detour
                count += detour != node
            loss = min((guesses[node] - y[row]) ** 2, most)
            total += weight * loss
            for fork in range(count):
                column, detour = forks[fork, 0], forks[fork, 1]
                if visited[column] != tree * len(y) + row:
                    visited[column] = tree * len(y) + row
                    while nodes[detour, COLUMN] >= 0:
                        source = donor if nodes[detour, COLUMN] == column else row
                        detour = _child(own, nodes, detour, source)
                    shuffled = min((guesses[detour] - y[row]) ** 2, most)
                    rises[tree, column] += weight * (shuffled - loss)
    return total
