"""Scores from each row's neighbours: ReliefF, RReliefF, MultiSURF and the Laplacian score."""

import numpy as np

from fsteps.numerics.blocks import as_run
from fsteps.numerics.moments import mean_and_sd
from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.neighbours.kernels import nearer_than_usual
from fsteps.scoring.neighbours.search import Distances, Nearest, Space


def relief(data: Dataset, sample: Ints, neighbors: int, squared: bool, robust: bool) -> Floats:
    space = Space(data, squared, robust)
    starts = np.isin(space.order, sample)
    # Without hits to set against them, misses favour whichever column varies most.
    if robust and data.n_classes:
        firsts = space.units[space.class_starts[:-1]]
        has_hits = np.bincount(space.y, space.units != firsts[space.y])[space.y] > 0
        starts &= has_hits if (starts & has_hits).any() else True
    rows, score = np.flatnonzero(starts), _for_classes if data.n_classes else _for_numbers
    return score(space, Nearest(space, neighbors, len(rows)), rows)


def _for_classes(space: Space, nearest: Nearest, rows: Ints) -> Floats:
    prior = np.bincount(space.y, space.weights)[space.y] / space.weights.sum()
    rest = 1 - prior

    def total(block: Ints) -> Floats:
        left, right, shares = nearest.of(block)
        weights = prior[right] / rest[left]
        weights[space.y[left] == space.y[right]] = -1
        return space.differences(left, right, shares * weights)

    return np.asarray(space.sum_over(rows, total) / space.weights[rows].sum())


def _for_numbers(space: Space, nearest: Nearest, rows: Ints) -> Floats:
    y = (space.y - space.y.min()) / (np.ptp(space.y) or 1)

    def totals(block: Ints) -> Floats:
        left, right, shares = nearest.of(block)
        apart = shares * np.abs(y[left] - y[right])
        # Each column's differences where the outcome differs, and where it does not.
        return np.array(
            [np.append(space.differences(left, right, w), w.sum()) for w in (apart, shares - apart)]
        )

    sums = space.sum_over(rows, totals)
    apart, alike = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], 1)
    return np.asarray(apart - alike)


def multisurf(data: Dataset, robust: bool) -> Floats:
    space = Space(data, squared=False, robust=robust)
    y, manhattan = space.y.astype(float), Distances(space, np.float64, data.n_rows)
    alike = 0.5 if data.n_classes else mean_and_sd(y[:, None], space.weights)[1][0]

    def total(rows: Ints) -> Floats:
        distances = manhattan.between(as_run(rows), slice(None))
        return space.differences(
            *nearer_than_usual(distances, rows, y, alike, space.units, space.weights, robust)
        )

    return space.sum_over(np.arange(data.n_rows), total) / data.n_rows


def laplacian(data: Dataset, neighbors: int) -> Floats:
    """A column's roughness over the neighbour graph, relative to its variance."""
    space = Space(data, squared=True)
    nearest = Nearest(space, neighbors, data.n_rows)

    def totals(rows: Ints) -> Floats:
        left, right, shares = nearest.of(rows)
        degrees = sum(np.bincount(ends, shares, data.n_rows) for ends in (left, right))
        return np.append(space.differences(left, right, shares, squared=True), degrees)

    roughness, degrees = np.split(space.sum_over(np.arange(data.n_rows), totals), [data.n_columns])
    centred = space.z
    centred -= degrees @ centred / degrees.sum()
    return np.asarray(roughness / np.einsum("i,ij,ij->j", degrees, centred, centred))
