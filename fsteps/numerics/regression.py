"""Least squares of many columns on the same few."""

import numpy as np

from fsteps.numerics.moments import centre, standardized
from fsteps.runtime.arrays import Floats, Ints, Weights, check_size

_DEPENDENT = 1e-9


def orthonormal_basis(values: Floats, n_levels: Ints, weights: Weights = None) -> Floats:
    """Centred columns that span numeric `values` and the indicators of nominal ones.

    Their weighted cross-products are the identity. Constant and collinear columns add none.
    """
    check_size(len(values), int(np.maximum(n_levels, 1).sum()), "Adjust for fewer levels.")
    indicators = [values[:, [j]] == np.arange(1, n_levels[j]) for j in np.flatnonzero(n_levels)]
    design = np.hstack([values[:, n_levels == 0], *indicators], dtype=float)
    if not design.size:
        return design
    root = np.ones((len(values), 1)) if weights is None else np.sqrt(weights)[:, None]
    axes, sizes, _ = np.linalg.svd(standardized(design, weights) * root, full_matrices=False)
    return np.asarray(axes[:, sizes > _DEPENDENT * np.sqrt(len(values))] / root)


def residuals(x: Floats, basis: Floats, weights: Weights = None) -> Floats:
    """Each column less its fit on a constant and `basis`, over its own observed rows.

    A column that they explain is exactly 0.
    """
    left, _, sd = centre(x, weights)
    weights = np.ones(len(x)) if weights is None else weights
    missing = np.isnan(left)
    gappy = np.flatnonzero(missing.any(axis=0))
    gaps = missing if gappy.size else gappy  # An empty index costs nothing.
    left[gaps] = 0
    basis = np.column_stack([np.full(len(x), weights.sum() ** -0.5), basis])
    weighted = basis * weights[:, None]
    slopes = weighted.T @ left
    for j in gappy:
        products = np.eye(len(slopes)) - weighted[missing[:, j]].T @ basis[missing[:, j]]
        sizes, axes = np.linalg.eigh(products)
        slopes[:, j] = axes @ (axes.T @ slopes[:, j] / np.where(sizes > 1e-10, sizes, np.inf))
    left -= (slopes.T @ basis.T).T
    left[gaps] = 0
    left[:, np.maximum(left.max(axis=0), -left.min(axis=0)) <= 100 * _DEPENDENT * sd] = 0
    left[gaps] = np.nan
    return left
