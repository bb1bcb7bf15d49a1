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


def stepwise_lda(data: Dataset, by_accuracy: bool) -> Search:
    y, n_rows, n_columns = data.y, data.n_rows, data.n_columns
    sizes = np.bincount(y)
    degrees = max(n_rows - data.n_classes, 1)
    residuals, means = np.empty((n_columns, n_rows)), np.empty((n_columns, data.n_classes))
    averaging = (y[:, None] == np.arange(data.n_classes)) / sizes

    def split(span: slice) -> None:
        columns = standardized(data.block(span)).T / np.sqrt(n_rows - 1)
        means[span] = columns @ averaging
        residuals[span] = columns - means[span][:, y]

    data.each_block(split)
    distances = np.repeat(-2 * np.log(sizes)[:, None], n_rows, axis=1)
    within, total, correct = np.empty(n_columns), np.ones(n_columns), np.empty(n_columns)
    # The last pick: its residuals and class means, and what it added to the span of all picks.
    last, last_means, direction = np.zeros(n_rows), np.zeros(data.n_classes), np.zeros(n_rows)
    directions = np.empty((0, n_rows))
    accuracy, wilks = sizes.max() / n_rows, 1.0

    def scan(span: slice) -> None:
        _scan(
            residuals[span], means[span], y, last, last_means, direction, distances, degrees,
            within[span], total[span], correct[span],
        )  # fmt: skip

    while True:
        data.each_block(scan)
        pickable = (total > _COLLINEAR) & (len(directions) < degrees)
        ratio = np.minimum(within / np.where(pickable, total, np.nan), 1)
        accuracies = np.where(pickable, correct / n_rows, np.nan)
        gain = accuracies - accuracy if by_accuracy else wilks * (1 - ratio)
        keys = [accuracies, -ratio] if by_accuracy else [-ratio]
        pick = yield Round(gain, {"accuracy": accuracies, "wilks": wilks * ratio}, keys)

        accuracy, wilks = accuracies[pick], wilks * ratio[pick]
        values = residuals[pick] + means[pick, y]
        distances += (values - means[pick, :, None]) ** 2 * degrees / within[pick]
        distances -= distances.min(axis=0)
        # A perfect separator has no residuals to regress on.
        scale = 1 / np.sqrt(within[pick]) if within[pick] > _LEAST_WITHIN else 0.0
        last, last_means = residuals[pick] * scale, means[pick] * scale
        for _ in range(2):  # The second pass removes rounding error.
            values -= directions.T @ (directions @ values)
        direction = values / np.linalg.norm(values)
        directions = np.vstack([directions, direction])


@kernel
def _scan(
    residuals: Floats,
    means: Floats,
    y: Ints,
    last: Floats,
    last_means: Floats,
    direction: Floats,
    distances: Floats,
    degrees: int,
    within: Floats,
    total: Floats,
    correct: Floats,
) -> None:
    """Regress the last pick out of each candidate, and count the rows that adding it gets right."""
    n_classes, n_rows = distances.shape
    values, nearest, guess = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows, np.int64)
    for column in range(len(residuals)):
        residual, mean = residuals[column], means[column]
        slope, along, squares = 0.0, 0.0, 0.0
        for row in range(n_rows):
            values[row] = residual[row] + mean[np.uint64(y[row])]
        for row in range(n_rows):
            slope += residual[row] * last[row]
            along += values[row] * direction[row]
        for k in range(n_classes):
            mean[k] -= slope * last_means[k]
        for row in range(n_rows):
            residual[row] -= slope * last[row]
            squares += residual[row] * residual[row]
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
                nearer = distance < nearest[row] - 1e-9  # The first class wins a tie.
                nearest[row] = distance if nearer else nearest[row]
                guess[row] = k if nearer else guess[row]
        hits = 0
        for row in range(n_rows):
            hits += guess[row] == y[row]
        correct[column] = hits
