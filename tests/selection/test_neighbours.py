"""Relief and its relatives, against plain slow versions and scikit-rebate."""

import numpy as np
import pandas as pd
import pytest
import skrebate
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from fsteps.scoring.neighbours import search
from tests.support import clipped, noise, planted, scores, select


def differences(x, groups):
    """Every pair of rows' difference in every column, straight from the definition."""
    out = np.empty((len(x), len(x), x.shape[1]))
    for c, (_, column) in enumerate(x.items()):
        nominal = column.dtype != float
        v = (
            column.to_numpy()
            if nominal
            else ((column - column.min()) / (column.max() - column.min())).to_numpy()
        )
        chance = {}
        for group in set(groups):
            known = column[groups == group].dropna()
            chance[group] = (known if len(known) else column).value_counts(normalize=True).to_dict()
        for i, j in np.ndindex(len(x), len(x)):
            lacking = [row for row in (i, j) if pd.isna(v[row])]
            if not lacking:
                out[i, j, c] = v[i] != v[j] if nominal else abs(v[i] - v[j])
            elif len(lacking) == 2:
                alike = sum(
                    p * chance[groups[j]].get(level, 0) for level, p in chance[groups[i]].items()
                )
                out[i, j, c] = 1 - alike if nominal else 1
            else:
                known = v[i + j - lacking[0]]
                out[i, j, c] = (
                    1 - chance[groups[lacking[0]]].get(known, 0)
                    if nominal
                    else max(known, 1 - known)
                )
    return out


def shares(distances, k):
    k = min(k, len(distances))
    last = np.sort(distances)[k - 1]
    tied = np.isclose(distances, last, rtol=1e-11, atol=0)
    inside = (distances < last) & ~tied
    return (inside + tied * (k - inside.sum()) / tied.sum()) / k


def slow_relief(x, y, k, power, classes):
    groups = y if classes else np.zeros(len(y))
    diff = differences(x, groups)
    distance, outcome = (diff**power).sum(axis=2), np.abs(y[:, None] - y) / np.ptp(y)
    score = a = b = c = 0
    for i in range(len(y)):
        for group in set(groups):
            rows = np.flatnonzero((groups == group) & (np.arange(len(y)) != i))
            if len(rows):
                w = shares(distance[i, rows], k)
                a, b, c = (
                    a + w @ diff[i, rows],
                    b + (w * outcome[i, rows]) @ diff[i, rows],
                    c + w @ outcome[i, rows],
                )
                factor = (
                    -1
                    if group == groups[i]
                    else np.mean(groups == group) / np.mean(groups != groups[i])
                )
                score = score + factor * w @ diff[i, rows]
    return score / len(y) if classes else b / c - (a - b) / (len(y) - c)


@given(
    st.integers(0, 999),
    st.lists(st.sampled_from(["real", "tied", "nominal"]), min_size=1, max_size=4),
    st.sampled_from([0, 0.2]),
    st.sampled_from([0, 2, 6]),
    st.integers(1, 7),
    st.sampled_from([1, 2]),
)
def test_relief_matches_its_definition(seed, kinds, gaps, classes, k, power):
    random, n = np.random.default_rng(seed), 23
    makers = {
        "real": lambda: random.normal(size=n),
        "tied": lambda: random.integers(4, size=n) / 10,
        "nominal": lambda: random.choice(list("abc"), n),
    }
    x = pd.DataFrame({f"x{j}": makers[kind]() for j, kind in enumerate(kinds)}).mask(
        random.random((n, len(kinds))) < gaps
    )
    y = random.integers(classes, size=n) if classes else random.normal(size=n)
    found = scores(
        "relief",
        x.assign(y=y),
        neighbors=k,
        distance=["manhattan", "euclidean"][power - 1],
        robust=False,
    )
    assert_allclose(found, slow_relief(x, y, k, power, classes), atol=1e-12)


@pytest.mark.parametrize("power", [1, 2])
def test_single_precision_does_not_choose_the_neighbours(power):
    x = 1e-7 * noise(30, 20)
    x[:15] += 1  # Two tight clusters: within one, float32 cannot tell any distance from 0.
    y = np.arange(30) % 2
    found = scores("relief", x.assign(y=y), distance=["manhattan", "euclidean"][power - 1])
    assert_allclose(found, slow_relief(x, y, 5, power, True), atol=1e-15)


@pytest.mark.parametrize(
    ("shape", "distance"),
    [
        ((700, 9), "sqeuclidean"),
        ((41, 2500), "sqeuclidean"),
        ((250, 9003), "sqeuclidean"),
        ((801, 120), "sqeuclidean"),
        ((301, 601), "cityblock"),
    ],
)
def test_blocks_and_chunks_add_up(shape, distance):
    from scipy.spatial.distance import cdist

    data = planted(*shape)
    x, y = data.iloc[:, :-1].to_numpy(), data["y"].to_numpy()
    z = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    apart = cdist(z, z, distance) + np.diag(np.full(len(z), np.inf))
    hit, miss = (
        np.where((y[:, None] == y) == same, apart, np.inf).argmin(axis=1) for same in (True, False)
    )
    found = scores(
        "relief",
        data,
        neighbors=1,
        robust=False,
        distance="manhattan" if distance == "cityblock" else "euclidean",
    )
    assert_allclose(found, (np.abs(z - z[miss]) - np.abs(z - z[hit])).mean(axis=0), atol=1e-12)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.filterwarnings("ignore:::skrebate")
def test_multisurf_matches_scikit_rebate(classes):
    data = planted(70, 5, classes)
    expected = (
        skrebate.MultiSURF()
        .fit(data.iloc[:, :-1].to_numpy(), data["y"].to_numpy())
        .feature_importances_
    )
    assert_allclose(scores("multisurf", data, robust=False), expected, atol=1e-12)


@pytest.mark.parametrize("method", ["relief", "multisurf", "forests"])
def test_sees_a_pure_interaction(method):
    data = noise(400, 8)
    assert set(select(method, data.assign(y=data["x3"] * data["x6"] > 0), top_p=2).selected) == {
        "x3",
        "x6",
    }


def test_a_sample_is_seeded():
    first, again, other = (
        scores("relief", planted(), sample_size=10, random_state=seed) for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_laplacian_matches_its_matrix_form():
    from sklearn.neighbors import kneighbors_graph

    x = noise(60, 4)
    x["x2"] += 8 * (x.index % 2)
    z = ((x - x.min()) / (x.max() - x.min())).to_numpy()
    graph = kneighbors_graph(z, 5).toarray()
    graph += graph.T
    degrees = graph.sum(axis=1)
    f = z - degrees @ z / degrees.sum()
    expected = np.diag(f.T @ (np.diag(degrees) - graph) @ f) / (degrees @ f**2)
    assert_allclose(scores("laplacian", x.assign(y=0)), expected)
    assert select("laplacian", x.assign(y=0), top_p=1).selected == ["x2"]


def robust_parts(data, power):
    """Distances, and differences by column, in which a missing number is a draw from its column."""
    x, w = clipped(data.filter(regex="^x")), data["w"].to_numpy()
    z = ((x - x.min()) / (x.max() - x.min())).to_numpy()
    distance, diff = np.zeros((len(z), len(z))), np.empty((len(z), *z.shape))
    for j, v in enumerate(z.T):
        known = ~np.isnan(v)
        draws = np.where(known[:, None], np.eye(len(v)), w * known / (w @ known))
        distance += draws @ np.nan_to_num(np.abs(v[:, None] - v) ** power) @ draws.T
        filled = draws @ np.nan_to_num(v)
        diff[..., j] = np.abs(filled[:, None] - filled)
    return distance, diff


def visits(seed, classes):
    random, data = np.random.default_rng(seed), planted(48, 4, classes, seed)
    data.iloc[:, 1:3] = data.iloc[:, 1:3].mask(random.random((48, 2)) < 0.1)
    data.iloc[5, 0] = 1e4
    return data.assign(patient=random.integers(16, size=48), w=random.uniform(0.2, 3, 48))


@pytest.fixture(params=["by blocks", "from a table"])
def either_search(request, monkeypatch):
    if request.param == "from a table":
        monkeypatch.setattr(search, "_TABLE_COLUMNS", 0)
        monkeypatch.setattr(search, "_TILE", 17)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize(("classes", "power"), [(2, 1), (3, 2)])
def test_robust_relief_with_groups_and_weights(classes, power):
    data = visits(1, classes)
    (distance, diff), (y, unit, w) = (
        robust_parts(data, power),
        data[["y", "patient", "w"]].to_numpy().T,
    )
    expected = 0
    for i, k in np.ndindex(48, classes):
        rows = np.flatnonzero((y == k) & (unit != unit[i]))
        share = shares(distance[i, rows], 5) * w[rows]
        factor = -1 if k == y[i] else w[y == k].sum() / w[y != y[i]].sum()
        expected += w[i] * factor * share @ diff[i, rows] / share.sum() / w.sum()
    found = scores("relief", data, distance=["manhattan", "euclidean"][power - 1])
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("classes", [2, 5])
def test_robust_multisurf_weighs_hits_and_misses_alike(classes):
    data = visits(2, classes)
    (distance, diff), (y, unit, w) = robust_parts(data, 1), data[["y", "patient", "w"]].to_numpy().T
    expected = 0
    for i, others in enumerate(unit[:, None] != unit):
        mean = np.average(distance[i], weights=w * others)
        radius = mean - np.average((distance[i] - mean) ** 2, weights=w * others) ** 0.5 / 2
        for sign, side in ((-1, others & (y == y[i])), (1, others & (y != y[i]))):
            near = side & ((distance[i] < radius) | (distance[i] == distance[i, side].min()))
            expected += sign * w[i] * np.average(diff[i], 0, w * near) / w.sum()
    assert_allclose(scores("multisurf", data), expected, atol=1e-12)


def test_multisurf_with_thirty_classes():
    y, data = np.arange(600) % 30, noise(600, 30).map(stats.norm.cdf)
    for j in range(4):
        means = np.random.default_rng(j).permutation(np.linspace(-1, 1, 30))
        data[f"true{j}"] = means[y] + noise(600, 1, j + 1).iloc[:, 0]
    picks = select("multisurf", data.assign(y=y.astype(str)), top_p=4).selected
    assert all(name.startswith("true") for name in picks)
