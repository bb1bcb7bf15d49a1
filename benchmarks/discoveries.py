"""Planted problems: how many true columns each method finds at a false-discovery rate of 0.1."""

import contextlib
import io
import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import fsteps
from benchmarks.measure import duration, heading, row
from benchmarks.shapes import public

RATE, NEAR_COPY = 0.1, 0.95
# The predictors, the number of true columns, their effects, the outcome, and the share of its variance explained.
PROBLEMS = [
    ("independent 300x1000", 12, "straight", "numbers", 0.7),
    ("independent 500x500", 10, "curved", "classes", 0.9),
    ("chained 500x1000", 20, "straight", "numbers", 0.75),
    ("chained 2000x500", 50, "curved", "numbers", 0.75),
    ("tissue_gene_expression", 5, "straight", "numbers", 0.75),
    ("NCI60", 3, "straight", "numbers", 0.85),
    ("cells", 8, "curved", "classes", 0.75),
    ("ad_data", 10, "straight", "classes", 0.85),
    ("ad_data", 6, "curved", "numbers", 0.6),
    ("pd_speech", 6, "straight", "numbers", 0.7),
    ("independent 400x500", 9, "straight", "eight classes", 0.8),
    ("independent 60x200", 0, "straight", "eight classes", 0),
    ("independent 200x2000", 0, "straight", "classes", 0),
    ("tissue_gene_expression", 0, "straight", "numbers", 0),
]
_PACKAGES = {"tissue_gene_expression": "dslabs", "NCI60": "ISLR"}
_CURVES = [lambda z: z, np.abs, lambda z: np.sin(2 * z), lambda z: np.maximum(z, 0)]


@cache
def predictors(name):
    if " " not in name:
        x = public(_PACKAGES.get(name, "modeldata"), name).select_dtypes("number")
        x = x.loc[:, x.nunique() > 10].to_numpy(float)
    else:
        x = np.random.default_rng(0).normal(size=[int(n) for n in name.split()[1].split("x")])
        for j in range(1, x.shape[1] * name.startswith("chained")):
            x[:, j] = 0.7 * x[:, j - 1] + np.sqrt(1 - 0.7**2) * x[:, j]
    return (x - x.mean(axis=0)) / x.std(axis=0)


def planted(problem, seed):
    """The predictors, an outcome, and for each true column the columns that count as it."""
    name, count, effects, outcome, share = problem
    x, random = predictors(name), np.random.default_rng([seed, count])
    true = random.choice(x.shape[1], count, replace=False)
    signal = np.zeros((3 if outcome == "eight classes" else 1, len(x)))
    for number, j in enumerate(true):
        z = (
            x[:, j].clip(-3, 3)
            if effects == "straight"
            else 3.4 * (rankdata(x[:, j]) / len(x) - 0.5)
        )
        term = _CURVES[number % 4 * (effects == "curved")](z)
        weight = random.choice([-1, 1]) * random.uniform(0.7, 1.3)
        signal[number % len(signal)] += weight * term / term.std()
    noise = random.normal(size=signal.shape)
    y = np.sqrt(share) * signal / (signal.std() or 1) + np.sqrt(1 - share) * noise
    classes = 2 ** np.arange(len(y)) @ (y > np.median(y, axis=1, keepdims=True))
    counts_as = np.abs(x[:, true].T @ x) / len(x) >= NEAR_COPY
    return x, y[0] if outcome == "numbers" else classes, counts_as


def ours(method, **params):
    def select(x, y):
        rec = fsteps.recipe("y ~ .", pd.DataFrame(x).assign(y=y))
        return getattr(rec, f"step_select_{method}")(**params).prep().step(1).selected

    return select


def has_many_classes(y):
    """IPSS and knockpy take numbers or two classes."""
    return y.dtype.kind == "i" and y.max() > 1


def by_ipss(selector):
    def select(x, y):
        from ipss import ipss

        if has_many_classes(y):
            return None
        return ipss(x, y, selector=selector, target_fdr=RATE, n_jobs=1)["selected_features"]

    return select


def by_abess(x, y):
    from abess import LinearRegression, LogisticRegression, MultinomialRegression

    if has_many_classes(y):
        return np.flatnonzero(MultinomialRegression().fit(x, y).coef_.any(axis=1))
    model = LogisticRegression() if y.dtype.kind == "i" else LinearRegression()
    return np.flatnonzero(model.fit(x, y).coef_)


def by_knockoffs(x, y):
    from knockpy import KnockoffFilter

    # With more columns, its covariance matrix alone takes minutes.
    if x.shape[1] > 1000 or has_many_classes(y):
        return None
    knockoffs = KnockoffFilter(
        ksampler="gaussian", fstat="lasso", knockoff_kwargs={"method": "mvr"}
    )
    return np.flatnonzero(knockoffs.forward(X=x, y=y, fdr=RATE))


OURS = {
    "spikeslab": ours("spikeslab"),
    "UBayFS with decoys": ours("ubayfs", max_fdr=RATE),
    "lasso, deciding by itself": ours("lasso"),
}
PEERS = {
    "IPSS with boosting": by_ipss("gb"),
    "IPSS with lasso": by_ipss("l1"),
    "abess": by_abess,
    "knockpy": by_knockoffs,
}


def trial(select, problem, seed):
    """The share of true columns found, the share of picks that are false, the seconds and CPU seconds."""
    x, y, counts_as = planted(problem, seed)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        started = np.array([time.perf_counter(), time.process_time()])
        picks = select(x, y)
        seconds = np.array([time.perf_counter(), time.process_time()]) - started
    if picks is None:
        return (np.nan,) * 4
    hits = counts_as[:, np.array(picks, dtype=int)]
    found = hits.any(axis=1).mean() if len(hits) else np.nan
    return found, (~hits.any(axis=0)).sum() / max(len(picks), 1), *seconds


def report(methods, n_draws):
    results = {}
    for name, select in methods.items():
        trial(select, PROBLEMS[7], 99)  # Imports and compiles.
        results[name] = np.mean(
            [[trial(select, p, seed) for p in PROBLEMS] for seed in range(n_draws)], axis=0
        )
    heading(f"True columns found / false share, mean of {n_draws} draws", "Problem", *results)
    for number, (name, count, effects, outcome, _) in enumerate(PROBLEMS):
        cells = (
            f"{r[number, 0]:.0%} / {r[number, 1]:.0%}".replace("nan%", "-")
            for r in results.values()
        )
        row(f"{name}: {count} {effects}, {outcome}" if count else f"{name}: noise", *cells)
    heading(
        "Over all problems", "Method", "Found", "False share", "Worst problem", "Time", "CPU time"
    )
    for name, result in results.items():
        found, false, *seconds = np.nanmean(result, axis=0)
        row(
            name,
            f"{found:.0%}",
            f"{false:.0%}",
            f"{np.nanmax(result[:, 1]):.0%}",
            *map(duration, seconds),
        )


def discoveries():
    report({"spikeslab": OURS["spikeslab"]}, 4)


def discoveries_beside_peers(n_draws=5):
    """Compare the CPU times: IPSS runs in one process, so that all of its work is counted."""
    report(OURS | PEERS, n_draws)
