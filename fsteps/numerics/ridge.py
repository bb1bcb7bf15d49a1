"""Many regressions from one decomposition: of each column on the others, or of a further one on all."""

import numpy as np

from fsteps.numerics.moments import centre
from fsteps.runtime.arrays import Floats, Weights


class Regressions:
    """Least squares, with the shortest slopes where columns are collinear.

    With under two rows for each slope, least squares errs by more than the noise itself. It then
    competes with ridge regressions, by generalised cross-validation.
    """

    def __init__(self, x: Floats, weights: Weights = None) -> None:
        centred, self.means, _ = centre(x, weights)
        self.n_rows, self.weights = len(x), weights
        self.root = np.ones(len(x)) if weights is None else np.sqrt(weights)
        scores, sizes, axes = np.linalg.svd(centred * self.root[:, None], full_matrices=False)
        real = sizes > 1e-10 * sizes.max(initial=0)
        self.scores, self.sizes, self.axes = scores[:, real], sizes[real], axes[real]
        self.squares = self.sizes**2
        self.penalties = self.n_rows * np.logspace(-3, 5, 33)[:, None]
        self.shrunk = self.squares / (self.squares + self.penalties)

    def of_further(self, y: Floats) -> tuple[float, Floats]:
        """The intercept and slopes of `y` on all columns."""
        centred, mean, _ = centre(y[:, None], self.weights)
        y = centred[:, 0] * self.root
        along = y @ self.scores
        left = np.sum((y - self.scores @ along) ** 2)
        errors = left + (1 - self.shrunk) ** 2 @ along**2
        best = self._best_penalty(left, len(along), errors, self.shrunk.sum(axis=1))
        slopes = (along / self.sizes * (1 if best is None else self.shrunk[best])) @ self.axes
        return mean[0] - self.means @ slopes, slopes

    def of_column(self, j: int) -> tuple[float, Floats]:
        """The intercept and slopes of a column on the others, from its row of the inverse products."""
        own = self.axes[:, j]
        null = -own @ self.axes
        null[j] += 1
        if null[j] > 1e-12:  # The others determine it exactly.
            row, left, rank = null, 0.0, len(own)
        else:
            row, null = (own / self.squares) @ self.axes, np.zeros_like(null)
            left, rank = 1 / row[j], len(own) - 1
        penalties, inverse = self.penalties[:, 0], 1 / (self.squares + self.penalties)
        diagonal = inverse @ own**2 + null[j] / penalties
        errors = inverse**2 @ (own**2 * self.squares) / diagonal**2
        length = inverse**2 @ own**2 + null[j] / penalties**2
        spent = self.shrunk.sum(axis=1) - 1 + penalties * length / diagonal
        if (best := self._best_penalty(left, rank, errors, spent)) is not None:
            row = (own * inverse[best]) @ self.axes + null / penalties[best]
        return self.means @ row / row[j], np.delete(-row / row[j], j)

    def _best_penalty(self, left: float, rank: int, errors: Floats, spent: Floats) -> int | None:
        """From the squared errors and degrees of freedom of least squares, and of each ridge."""
        spare = self.n_rows - 1 - rank
        if spare > rank or not rank:
            return None
        # Counting each degree 1.4 times stops the criterion's occasional wild overfit (Kim and Gu).
        room = self.n_rows - 1 - 1.4 * spent
        criterion = errors / np.maximum(room, 1e-100) ** 2
        is_exact = spare > 0 and left <= 1e-12 * errors[-1]
        plain_room = max(self.n_rows - 1 - 1.4 * rank, 0)
        if is_exact or left < criterion.min() * plain_room**2:
            return None
        return int(criterion.argmin())
