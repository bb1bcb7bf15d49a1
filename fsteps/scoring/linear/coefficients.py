"""Scores from linear models of all columns together."""

from dataclasses import replace

import numpy as np

from fsteps.numerics.moments import standardized
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import warn
from fsteps.runtime.workers import interruptibly
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.linear.losses import free_columns, in_standard_units, loss_for, row_shares

_MOST_ITERATIONS = 20_000


def car_scores(data: Dataset) -> Floats:
    """Correlations with the outcome after decorrelating the columns, from the smaller Gram matrix."""
    shares = row_shares(data)
    concentration = shares @ shares
    to_unit_length = np.sqrt(shares / (1 - concentration))
    x = data.transformed(lambda x: standardized(x, data.weights) * to_unit_length[:, None])
    y = standardized(data.y[:, None], data.weights)[:, 0] * to_unit_length
    wide = data.n_columns > data.n_rows
    eigenvalues, vectors = interruptibly(lambda: np.linalg.eigh(x @ x.T if wide else x.T @ x))
    marginal = x.T @ y

    # Schäfer and Strimmer's intensity: the correlations' summed variance over their summed squares.
    squares = (eigenvalues**2).sum() - data.n_columns + 2 * marginal @ marginal
    row_sums = np.einsum("ij,ij->i", x, x) + y**2
    fourth = np.einsum("ij,ij,ij,ij->i", x, x, x, x) + y**4
    products = ((row_sums**2 - fourth) / shares).sum()
    variance = (products - squares) * concentration / (1 - concentration)
    intensity = float(np.clip(variance / squares, 0, 1)) if squares > 0 else 1.0

    shrunk = intensity + (1 - intensity) * eigenvalues
    root = np.where(eigenvalues > 1e-12, np.maximum(shrunk, 1e-12), np.inf) ** -0.5
    decorrelated = vectors @ (root * (vectors.T @ (y if wide else marginal)))
    return np.asarray(np.abs((1 - intensity) * (x.T @ decorrelated if wide else decorrelated)))


def coefficients(data: Dataset, penalty: float | None, mixture: float) -> Floats:
    """Absolute coefficients on standardised columns, averaged over classes.

    A column is scaled by what the given ones leave of it. By its whole spread, one that they nearly
    explain would win on noise alone.
    """
    adjusted = data.adjusted()
    x = adjusted.standardized()
    if data.n_classes:
        penalty = 1 / data.n_rows if penalty is None else max(penalty, 1e-12 / data.n_rows)
        found = _elastic_net(data, x, penalty * mixture, penalty * (1 - mixture))
        return np.asarray(np.abs(found).mean(axis=0))
    # For squared error, to take the given columns out of the rest is to have them in unpenalised.
    outcome, unit = in_standard_units(adjusted)
    scaled = replace(adjusted, outcome=outcome)
    if penalty and mixture:
        found = _elastic_net(scaled, x, penalty * mixture / unit, penalty * (1 - mixture))[0]
    else:
        root = np.sqrt(row_shares(data))
        x *= root[:, None]
        found = interruptibly(_ridge, x, scaled.y * root, penalty or 0)
    return np.asarray(unit * np.abs(found))


def _ridge(x: Floats, y: Floats, penalty: float) -> Floats:
    """With no penalty, the shortest of the least-squares solutions."""
    if penalty < 1e-8:
        return np.linalg.lstsq(x, y, rcond=1e-9)[0]
    wide = x.shape[1] > len(x)
    gram = x @ x.T if wide else x.T @ x
    gram[np.diag_indices_from(gram)] += penalty
    return np.asarray(x.T @ np.linalg.solve(gram, y) if wide else np.linalg.solve(gram, x.T @ y))


def _elastic_net(data: Dataset, x: Floats, lasso: float, ridge: float) -> Floats:
    """A row of coefficients for each output. The given columns are in the model, unpenalised."""
    from scipy.optimize import Bounds, minimize

    loss, free = loss_for(data.outcome, row_shares(data)), free_columns(data)
    n_free, n_columns = len(free), x.shape[1]
    # The lasso's penalty is smooth in a coefficient's positive and negative parts.
    signs = np.array([1.0, -1.0] if lasso else [1.0])
    lower = np.full((loss.n_outputs, n_free + len(signs) * n_columns), 0.0 if lasso else -np.inf)
    lower[:, :n_free] = -np.inf

    def unpacked(flat: Floats) -> tuple[Floats, Floats]:
        rows = flat.reshape(lower.shape)
        return rows[:, :n_free], rows[:, n_free:].reshape(len(rows), len(signs), n_columns)

    def objective(flat: Floats) -> tuple[float, Floats]:
        unpenalised, parts = unpacked(flat)
        whole = signs @ parts
        fit = loss.at(unpenalised @ free + whole @ x.T)
        slopes = ridge * whole - fit.residuals @ x
        gradient = np.hstack([-fit.residuals @ free.T, *(lasso + s * slopes for s in signs)])
        return fit.loss + lasso * parts.sum() + ridge / 2 * (whole**2).sum(), gradient.ravel()

    found = minimize(
        objective,
        np.zeros(lower.size),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lower.ravel(), np.inf) if lasso else None,
        options={"ftol": 0, "gtol": 1e-10, "maxiter": _MOST_ITERATIONS, "maxfun": np.inf},
    )
    if np.abs(np.minimum(found.jac, found.x - lower.ravel())).max() > 1e-6:
        warn(
            "The linear model did not converge, so its scores are rough. Give it a larger penalty."
        )
    return np.asarray(signs @ unpacked(found.x)[1])
