"""Cutting rows into folds and subsets, class by class, and how stable selections are across them."""

import numpy as np

from fsteps.runtime.arrays import Bools, Ints

Split = tuple[Ints, Ints]


def folds(classes: Ints, count: int, seed: int, spare_lone_rows: bool = True) -> list[Split]:
    """Shuffled (training, test) rows, each class dealt evenly. A class's only row can stay in training."""
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    fold = np.empty(len(classes), dtype=int)
    fold[order] = np.arange(len(classes)) % count
    lone = np.bincount(classes)[classes] == 1
    if spare_lone_rows and not lone.all():
        fold[lone] = -1
    return [
        (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold[fold >= 0])
    ]


def subsample(classes: Ints, fraction: float, random: np.random.Generator) -> Ints:
    """That share of each class without replacement, and at least one row of each and two in all."""
    order = random.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    sizes = np.bincount(classes)
    quotas = np.maximum(np.round(fraction * sizes), 1 if len(sizes) > 1 else 2)
    place = np.arange(len(classes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(order[place < np.repeat(quotas, sizes)])


def stability(selections: Bools) -> float:
    """Nogueira's stability of sets given as rows: 1 if all are equal, and about 0 if random."""
    count, frequency = len(selections), selections.mean(axis=0)
    by_chance = frequency.mean() * (1 - frequency.mean()) if frequency.size else 0
    if count < 2 or by_chance == 0:
        return np.nan
    return float(1 - (frequency * (1 - frequency)).mean() * count / (count - 1) / by_chance)
