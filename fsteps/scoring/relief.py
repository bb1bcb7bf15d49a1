"""Scores from each row's neighbours: ReliefF, RReliefF, MultiSURF and the Laplacian score."""

import numpy as np

from fsteps.runtime.arrays import Floats, Ints
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.neighbour_kernels import nearer_than_usual
from fsteps.scoring.neighbours import DirectDistances, Nearest, Space


def relief(data: Dataset, sample: Ints, neighbors: int, squared: bool) -> Floats:
    space = Space(data, squared)
    rows = np.flatnonzero(np.isin(space.order, sample))
    score = _for_classes if data.n_classes else _for_numbers
    return score(space, Nearest(space, neighbors), rows)


def _for_classes(space: Space, nearest: Nearest, rows: Ints) -> Floats:
    prior = np.bincount(space.y) / len(space.y)

    def total(block: Ints) -> Floats:
        left, right, shares = nearest.of(block)
        own, other = space.y[left], space.y[right]
        weights = np.where(own == other, -1, prior[other] / (1 - prior[own]))
        return space.differences(left, right, shares * weights)

    return space.sum_over(rows, total) / len(rows)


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


def multisurf(data: Dataset) -> Floats:
    space = Space(data, squared=False)
    y, manhattan = space.y.astype(float), DirectDistances(space, np.float64)
    alike = 0.5 if data.n_classes else y.std(ddof=1)

    def total(rows: Ints) -> Floats:
        return space.differences(
            *nearer_than_usual(manhattan.of(rows), rows, y, alike, data.n_classes)
        )

    return space.sum_over(np.arange(data.n_rows), total) / data.n_rows


def laplacian(data: Dataset, neighbors: int) -> Floats:
    """A column's roughness over the neighbour graph, relative to its variance."""
    space = Space(data, squared=True)
    nearest = Nearest(space, neighbors)

    def totals(rows: Ints) -> Floats:
        left, right, shares = nearest.of(rows)
        degrees = sum(np.bincount(ends, shares, data.n_rows) for ends in (left, right))
        return np.append(space.differences(left, right, shares, squared=True), degrees)

    roughness, degrees = np.split(space.sum_over(np.arange(data.n_rows), totals), [data.n_columns])
    centred = space.z
    centred -= degrees @ centred / degrees.sum()
    return np.asarray(roughness / np.einsum("i,ij,ij->j", degrees, centred, centred))
