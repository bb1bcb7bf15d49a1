"""The greedy information methods, against recounting from scratch."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import f_classif, f_regression
from sklearn.metrics import mutual_info_score as information

from tests.support import planted, select


def assert_picks_by(criterion, fitted, names):
    """Each pick was the best of those left, and the rest have their last round's score."""
    table, picks = fitted.scores.set_index("variable")["score"], []
    for pick in fitted.selected:
        left = {name: criterion(name, picks) for name in names if name not in picks}
        assert left[pick] == pytest.approx(max(left.values()), abs=1e-10)
        assert table[pick] == pytest.approx(left[pick], abs=1e-10)
        picks.append(pick)
    assert_allclose(table[list(left)], list(left.values()), atol=1e-10)


def binned(column, bins):
    if column.dtype != float:
        return pd.factorize(column)[0] + 1
    low = column.min() - (column.max() - column.min()) / 1000
    high = column.max() + (column.max() - low) / 1000
    return ((column - low) / (high - low) * bins // 1 + 1).fillna(0).astype(int).to_numpy()


@pytest.mark.parametrize("method", ["mrmr", "jmi", "cmim"])
@pytest.mark.parametrize(
    ("n", "classes", "bins"), [(20, 2, 10), (200, 3, 10), (130, 0, 10), (200, 15, 40)]
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_information_criteria(method, n, classes, bins):
    random = np.random.default_rng(0)
    data = planted(n, 30, classes).assign(
        few=random.choice(list("abc"), n), many=random.integers(n // 4, size=n).astype(str)
    )
    data.loc[::6, ["x01", "few"]] = None
    x = {name: binned(column, min(bins, n // 3)) for name, column in data.items()}
    y = x.pop("y")

    def criterion(name, picks):
        alone = information(x[name], y)
        together = [information(x[name] * 1000 + x[pick], y) for pick in picks]
        if not picks:
            return alone
        if method == "mrmr":
            return alone - np.mean([information(x[name], x[pick]) for pick in picks])
        return (
            sum(together)
            if method == "jmi"
            else min(
                alone,
                *(both - information(x[p], y) for both, p in zip(together, picks, strict=True)),
            )
        )

    assert_picks_by(criterion, select(method, data, top_p=3, bins=bins, robust=False), x)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("measure", ["fcq", "gaussian"])
def test_correlation_measures(classes, measure):
    data = planted(90, 12, classes)
    x = data.drop(columns="y")
    f, r = (
        pd.Series((f_classif if classes else f_regression)(x, data["y"])[0], x.columns),
        x.corr().abs(),
    )
    groups = classes or 2

    def criterion(name, picks):
        if measure == "fcq":
            return f[name] / (r[name][picks].clip(lower=0.001).mean() if picks else 1)
        overlap = (-0.5 * np.log(1 - r[name][picks] ** 2)).mean() if picks else 0
        return 0.5 * np.log1p(f[name] * (groups - 1) / (90 - groups)) - overlap

    assert_picks_by(
        criterion, select("mrmr", data, top_p=5, measure=measure, robust=False), x.columns
    )


@pytest.mark.parametrize("measure", ["mi", "gaussian", "fcq"])
def test_a_copy_of_a_pick_comes_last(measure):
    data = planted()
    assert select("mrmr", data.assign(x9=3 * data["x0"] + 1), top_p=9, measure=measure).selected[
        ::8
    ] == ["x0", "x9"]


def test_greedy_keep_rules():
    data = planted(300, 9)
    path = select("mrmr", data, top_p=9).scores
    cutoff = path["score"][1]
    run = int((path["score"] >= cutoff).cummin().sum())
    assert select("mrmr", data, cutoff=cutoff).selected == path["variable"][:run].tolist()
    assert len(select("mrmr", data, cutoff=cutoff, top_p=5).selected) == max(run, 5)
    assert len(select("mrmr", data, threshold=0.5).selected) == 5
    assert len(select("mrmr", data, drop=False).selected) == 3
