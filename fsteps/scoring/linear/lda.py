"""Stepwise linear discriminant analysis, without ever refitting.

Each pick is regressed out of every candidate, within classes. What is left of a candidate is then
uncorrelated with the picks, so adding it adds one term to each row's distance from each class.
"""

import numpy as np

from fsteps.numerics.moments import standardized
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.jit import kernel
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.greedy import Round, Search

# Columns start with a total sum of squares of 1.
_COLLINEAR = 1e-10
_LEAST_WITHIN = 1e-20
_EQUALLY_NEAR = 1e-9


def stepwise_lda(data: Dataset, by_accuracy: bool) -> Search:
    model, own = _Discriminant(data), slice(data.n_columns)
    for given in range(data.n_columns, len(model.total)):
        model.scan(slice(None))
        model.add(given)
    while True:
        data.each_block(model.scan)
        total = model.total[own]
        pickable = (total > _COLLINEAR) & (len(model.directions) < model.most_columns)
        ratio = np.minimum(model.within[own] / np.where(pickable, total, np.nan), 1)
        accuracies = np.where(pickable, model.accuracies[own], np.nan)
        gain = accuracies - model.accuracy if by_accuracy else model.wilks * (1 - ratio)
        keys = [accuracies, -ratio] if by_accuracy else [-ratio]
        model.add((yield Round(gain, {"accuracy": accuracies, "wilks": model.wilks * ratio}, keys)))


class _Discriminant:
    """The model of the picks, and what is left of each candidate and then of each given column."""

    def __init__(self, data: Dataset) -> None:
        y, n_rows, n_classes = data.y, data.n_rows, data.n_classes
        weights = np.ones(n_rows) if data.weights is None else data.weights
        sizes = np.bincount(y, weights)
        self.y, self.weights, self.most_columns = y, weights, max(n_rows - n_classes, 1)
        self.degrees = max(float(n_rows - (np.bincount(y, weights**2) / sizes).sum()), 1.0)
        given = data.given.basis if data.given else np.empty((n_rows, 0))
        count = data.n_columns + given.shape[1]
        self.residuals, self.means = np.empty((count, n_rows)), np.empty((count, n_classes))
        averaging = (y[:, None] == np.arange(n_classes)) * weights[:, None] / sizes
        length = np.sqrt(n_rows - weights @ weights / n_rows)

        def split(span: slice, columns: Floats) -> None:
            self.means[span] = columns.T @ averaging
            self.residuals[span] = columns.T - self.means[span][:, y]

        data.each_block(lambda s: split(s, standardized(data.block(s), data.weights) / length))
        split(slice(data.n_columns, None), given)
        self.distances = np.repeat(-2 * np.log(sizes)[:, None], n_rows, axis=1)
        self.within, self.total, self.accuracies = np.ones((3, count))
        # The last pick: its residuals and class means, and what it added to the span of all picks.
        self.last, self.last_means = np.zeros(n_rows), np.zeros(n_classes)
        self.direction, self.directions = np.zeros(n_rows), np.empty((0, n_rows))
        self.accuracy, self.wilks = sizes.max() / n_rows, 1.0

    def scan(self, span: slice) -> None:
        """Bring some columns up to date. Each must be scanned once after every pick."""
        _scan(
            self.residuals[span], self.means[span], self.y, self.weights,
            self.last, self.last_means, self.direction, self.distances, self.degrees,
            self.within[span], self.total[span], self.accuracies[span],
        )  # fmt: skip

    def add(self, pick: int) -> None:
        residuals, means, within = self.residuals[pick], self.means[pick], self.within[pick]
        self.accuracy = self.accuracies[pick]
        self.wilks *= min(within / self.total[pick], 1)
        values = residuals + means[self.y]
        self.distances += (values - means[:, None]) ** 2 * self.degrees / within
        self.distances -= self.distances.min(axis=0)
        # A perfect separator has no residuals to regress on.
        scale = 1 / np.sqrt(within) if within > _LEAST_WITHIN else 0.0
        self.last, self.last_means = residuals * scale, means * scale
        for _ in range(2):  # The second pass removes rounding error.
            values -= self.directions.T @ (self.directions @ (values * self.weights))
        self.direction = values / np.sqrt(values**2 @ self.weights)
        self.directions = np.vstack([self.directions, self.direction])


@kernel
def _scan(
    residuals: Floats,
    means: Floats,
    y: Ints,
    weights: Floats,
    last: Floats,
    last_means: Floats,
    direction: Floats,
    distances: Floats,
    degrees: float,
    within: Floats,
    total: Floats,
    accuracies: Floats,
) -> None:
    """Regress the last pick out of each candidate, and find the accuracy with that candidate."""
    n_classes, n_rows = distances.shape
    values, nearest = np.empty(n_rows), np.empty(n_rows)
    ties, own = np.zeros(n_rows), np.zeros(n_rows)
    for column in range(len(residuals)):
        residual, mean = residuals[column], means[column]
        slope, along, squares = 0.0, 0.0, 0.0
        for row in range(n_rows):
            values[row] = residual[row] + mean[np.uint64(y[row])]
        for row in range(n_rows):
            slope += residual[row] * last[row] * weights[row]
            along += values[row] * direction[row] * weights[row]
        for k in range(n_classes):
            mean[k] -= slope * last_means[k]
        for row in range(n_rows):
            residual[row] -= slope * last[row]
            squares += residual[row] * residual[row] * weights[row]
        for row in range(n_rows):
            values[row] = residual[row] + mean[np.uint64(y[row])]
        total[column] -= along * along
        within[column] = max(squares, _LEAST_WITHIN)
        precision = degrees / within[column]
        nearest[:] = 1e300
        for k in range(n_classes):
            before, centre = distances[k], mean[k]
            for row in range(n_rows):
                distance = before[row] + (values[row] - centre) ** 2 * precision
                lead = nearest[row] - distance
                ties[row] = 1.0 if lead > _EQUALLY_NEAR else ties[row] + (lead >= -_EQUALLY_NEAR)
                nearest[row] = min(distance, nearest[row])
                own[row] = distance if y[row] == k else own[row]
        # Classes that are equally near share the row, so that their names decide nothing.
        hits = 0.0
        for row in range(n_rows):
            hits += (own[row] - nearest[row] <= _EQUALLY_NEAR) * weights[row] / ties[row]
        accuracies[column] = hits / n_rows
