"""Forests beside ranger and scikit-learn, and Boruta beside R's."""

from itertools import combinations

import numpy as np

from benchmarks.measure import CORES, compare, comparison, has_r, heading, row, run_r, selecting
from benchmarks.shapes import MAIN, arrays, shape

TREES, RUNS = 100, 30


def by_r(package, data, trees=TREES):
    """The seconds that the package takes, and its answer for each column."""
    printed = run_r("forests.R", np.column_stack(arrays(data)), CORES, package, trees, RUNS)
    seconds, *answer = map(float, printed)
    return seconds, np.array(answer)


def in_order(prepped, data, column="score"):
    return prepped.tidy(1).set_index("variable")[column][data.columns.drop("y")].to_numpy()


def forests():
    if has_r("ranger"):
        permutation()
        if has_r("Boruta"):
            boruta()
        agreement()


def permutation():
    comparison(f"Permutation importance with {TREES} trees, beside ranger")
    for name in ["150x12", *MAIN]:
        data = shape(name)
        trees = 500 if data.size < 10_000 else TREES
        ours = selecting(data, "forests", top_p=10, trees=trees)
        compare(f"{trees} trees", name, data, ours, by_r("ranger", data, trees)[0], 3)


def boruta():
    comparison(f"Boruta with {TREES} trees and {RUNS} runs, beside R's Boruta")
    for name in ["150x12", "500x100", "NCI60"]:
        data = shape(name)
        seconds, theirs = by_r("Boruta", data)

        def confirmed(prepped, data=data, theirs=theirs):
            ours = in_order(prepped, data, "decision") == "confirmed"
            return f"confirms {ours.sum()}, R {theirs.sum():.0f}, both {ours @ theirs:.0f}"

        ours = selecting(data, "boruta", trees=TREES, max_runs=RUNS, drop=False)
        compare("Boruta", name, data, ours, seconds, 3, confirmed)


def scikit_learns(data, trees):
    """Out-of-bag permutation importance, from scikit-learn's forest."""
    from sklearn.ensemble import RandomForestClassifier

    (x, y), random = arrays(data), np.random.default_rng(0)
    model = RandomForestClassifier(trees, n_jobs=CORES, random_state=0).fit(x, y)
    falls = np.zeros(x.shape[1])
    for tree, drawn in zip(model, model.estimators_samples_, strict=True):
        rest, truth = np.delete(x, drawn, axis=0).astype(np.float32), np.delete(y, drawn)
        accuracy = (tree.predict(rest) == truth).mean()
        for j in np.flatnonzero(tree.feature_importances_):
            shuffled = rest.copy()
            random.shuffle(shuffled[:, j])
            falls[j] += accuracy - (tree.predict(shuffled, check_input=False) == truth).mean()
    return falls / trees


def agreement():
    pairs = map(" and ".join, combinations(["fsteps", "ranger", "scikit-learn"], 2))
    heading("Correlation of permutation importances, with 500 trees", "Data", *pairs)
    # Where most columns are noise, one forest is too unsteady to judge by.
    for name, count in (("cells", 1), ("500x100", 1), ("200x2000", 3)):
        draws = [shape(name).sample(frac=1, random_state=seed) for seed in range(count)]
        found = (
            [in_order(selecting(data, "forests", drop=False)(), data) for data in draws],
            [by_r("ranger", data, 500)[1] for data in draws],
            [scikit_learns(data, 500) for data in draws],
        )
        means = (np.corrcoef(*pair)[:count, count:].mean() for pair in combinations(found, 2))
        row(name, *(f"{mean:.3f}" for mean in means))
