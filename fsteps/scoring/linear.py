"""Scores from linear models of all columns together."""

import numpy as np

from fsteps.numerics.moments import standardized
from fsteps.runtime.arrays import Bools, Floats
from fsteps.runtime.workers import interruptibly, quiet_fitting
from fsteps.scoring.dataset import Dataset, Scores


def car_scores(data: Dataset) -> Floats:
    """Correlations with the outcome after decorrelating the columns, from the smaller Gram matrix."""
    n = data.n_rows
    x, y = (
        data.standardized() / np.sqrt(n - 1),
        standardized(data.y[:, None])[:, 0] / np.sqrt(n - 1),
    )
    wide = data.n_columns > n
    eigenvalues, vectors = interruptibly(lambda: np.linalg.eigh(x @ x.T if wide else x.T @ x))
    marginal = x.T @ y

    # Schäfer and Strimmer's intensity: the correlations' summed variance over their summed squares.
    squares = (eigenvalues**2).sum() - data.n_columns + 2 * marginal @ marginal
    row_sums = np.einsum("ij,ij->i", x, x) + y**2
    fourth = np.einsum("ij,ij,ij,ij->", x, x, x, x) + (y**4).sum()
    variance = (n * (row_sums @ row_sums - fourth) - squares) / (n - 1)
    intensity = float(np.clip(variance / squares, 0, 1)) if squares > 0 else 1.0

    shrunk = intensity + (1 - intensity) * eigenvalues
    root = np.where(eigenvalues > 1e-12, np.maximum(shrunk, 1e-12), np.inf) ** -0.5
    decorrelated = vectors @ (root * (vectors.T @ (y if wide else marginal)))
    return np.asarray(np.abs((1 - intensity) * (x.T @ decorrelated if wide else decorrelated)))


def coefficients(data: Dataset, penalty: float | None, mixture: float) -> Floats:
    """Absolute coefficients on standardised columns, averaged over classes."""
    from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge

    n = data.n_rows
    if data.n_classes:
        strength = 1 if penalty is None else max(penalty * n, 1e-12)
        model = LogisticRegression(
            l1_ratio=mixture,
            solver="saga" if mixture else "lbfgs",
            tol=1e-6 if mixture else 1e-8,
            max_iter=2000,
            random_state=0,
        )
        if "alpha" in model.get_params():  # Its name from scikit-learn 1.10.
            model.set_params(alpha=strength)
        else:
            model.set_params(C=1 / strength)
    elif not penalty:
        model = LinearRegression()
    elif mixture:
        model = ElasticNet(alpha=penalty, l1_ratio=mixture, tol=1e-8, max_iter=5000)
    else:
        model = Ridge(alpha=penalty * n)
    with quiet_fitting():
        interruptibly(model.fit, data.standardized(), data.y)
    return np.asarray(np.abs(np.atleast_2d(model.coef_)).mean(axis=0))


_PATH_END = 1e-4


def _path(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The penalties at which the lasso's path bends, falling, and the coefficients at each."""
    from sklearn.linear_model import lars_path

    y = y - y.mean()
    top = np.abs(x.T @ y).max() / len(y)
    if top == 0:
        return np.zeros(1), np.zeros((x.shape[1], 1))
    # LARS has absolute tolerances, so it is given a path that starts at 1.
    gram = "auto" if len(x) > x.shape[1] else None
    penalties, _, path = lars_path(
        x, y / top, Gram=gram, method="lasso", alpha_min=_PATH_END, max_iter=4 * min(x.shape)
    )
    path *= top
    return penalties * top, path


def _at(penalties: Floats, path: Floats, grid: Floats) -> Floats:
    """Anything that is linear between the path's bends, at the penalties `grid`."""
    place = np.interp(-grid, -penalties, np.arange(len(penalties)))
    below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
    return np.asarray(path[:, below] + (path[:, above] - path[:, below]) * (place - below))


def lasso(data: Dataset, decide: bool, seed: int) -> Scores:
    """The penalty at which each column enters. Classes are fitted as indicators, each on its own."""
    x = data.standardized() * np.sqrt(data.n_rows / (data.n_rows - 1))
    first = 1 if data.n_classes == 2 else 0
    targets = [1.0 * (data.y == k) for k in range(first, data.n_classes)] or [data.y]

    def entry(y: Floats) -> Floats:
        penalties, path = _path(x, y)
        active = path != 0
        return np.where(active.any(axis=1), penalties[active.argmax(axis=1) - 1], 0)

    with quiet_fitting():
        scores = np.max(list(data.workers.map(entry, targets)), axis=0)
        decided = _cross_validated(data, x, targets, scores.max(), seed) if decide else None
    return Scores(scores, decided=decided)


def _cross_validated(
    data: Dataset, x: Floats, targets: list[Floats], top: float, seed: int
) -> Bools:
    """The columns in use at the largest penalty within a standard error of the least error."""
    grid = top * np.geomspace(1, _PATH_END, 100)

    def squared_errors(split: tuple[np.ndarray, np.ndarray]) -> Floats:
        training, test = split
        origin, errors = x[training].mean(axis=0), np.zeros(len(grid))
        for y in targets:
            penalties, path = _path(x[training] - origin, y[training])
            guesses = _at(penalties, (x[test] - origin) @ path, grid) + y[training].mean()
            errors += ((guesses - y[test, None]) ** 2).mean(axis=0)
        return errors

    errors = np.array(list(data.workers.map(squared_errors, data.sampling.folds(5, seed))))
    mean = errors.mean(axis=0)
    best = mean.argmin()
    chosen = np.argmax(
        mean <= mean[best] + errors[:, best].std() / np.sqrt(max(len(errors) - 1, 1))
    )
    used = [np.abs(_at(*_path(x, y), grid[[chosen]])[:, 0]) > top * 1e-10 for y in targets]
    return np.asarray(np.any(used, axis=0))
