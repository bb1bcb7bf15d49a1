"""Principal, partial least squares and independent components.

Each takes rows that are centred and multiplied by the root of their weights, and gives a row of
loadings for each component.
"""

import numpy as np

from fsteps.numerics.moments import ROUNDING
from fsteps.runtime.arrays import Floats

_PATIENCE = 200


def principal_axes(rows: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The singular values and axes, less those that `noise`, each column's rounding error, explains."""
    is_wide = len(rows) < rows.shape[1]  # LAPACK is up to twice as quick on its transpose.
    left, sizes, right = np.linalg.svd(rows.T if is_wide else rows, full_matrices=False)
    axes = left.T if is_wide else right
    noise = noise + 1e-10 * np.abs(rows).max(axis=0)
    real = sizes > np.maximum(np.abs(axes) @ noise, ROUNDING * sizes[0])
    real[0] = True
    return sizes[real], axes[real]


def compacted(rows: Floats) -> Floats:
    """R of a QR factorisation has the same principal axes, and for a tall matrix costs far less."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) >= 10 * rows.shape[1] else rows


def partial_least_squares(x: Floats, y: Floats, count: int) -> Floats:
    """NIPALS, with each direction solved exactly. It stops when nothing of `x` is left."""
    x, directions, loadings = x.copy(), [], []
    for _ in range(count):
        covariances = x.T @ y
        # Once the outcome is explained, any direction serves; the widest is the best defined.
        is_spent = np.linalg.norm(covariances) <= 1e-12 * np.linalg.norm(x) * np.linalg.norm(y)
        direction = np.linalg.svd(x if is_spent else covariances.T, full_matrices=False).Vh[0]
        scores = x @ direction
        directions.append(direction)
        loadings.append(scores @ x / (scores @ scores))
        x -= np.outer(scores, loadings[-1])
    return np.linalg.solve(np.inner(directions, loadings), np.array(directions))


def independent_rotation(white: Floats, shares: Floats, seed: int) -> tuple[Floats, bool]:
    """Parallel FastICA with log cosh, on white rows with these shares of the weight, and whether it settled."""
    rotation = _orthogonal(np.random.RandomState(seed).normal(size=(white.shape[1],) * 2))
    for attempt in range(5 * _PATIENCE):
        bent = np.tanh(rotation @ white.T)
        moved = _orthogonal((bent * shares) @ white - ((1 - bent**2) @ shares)[:, None] * rotation)
        agreement = np.vecdot(moved, rotation)
        if np.abs(agreement).min() > 1 - 1e-4:
            return moved, True
        if attempt >= _PATIENCE:  # Shorter steps break a cycle.
            moved = _orthogonal(rotation + moved * np.sign(agreement)[:, None] / 3)
        rotation = moved
    return rotation, False


def _orthogonal(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)
