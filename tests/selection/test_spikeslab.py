"""Spike-and-slab selection, against enumeration and on planted problems."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.datasets import load_iris

from fsteps import recipe
from tests.support import noise, planted, scores, select

rng = np.random.default_rng


def enumerated(x, y, curves):
    """Inclusion probabilities, by summing over every model and a grid of slabs."""
    (n, p), places = x.shape, stats.rankdata(x, axis=0)
    y = np.linalg.qr(y - y.mean(axis=0))[0] * np.sqrt(n - 1)
    bases = [
        np.linalg.qr(
            np.column_stack([np.ones(n), v, *((2 * r - 1 - n) ** k for k in (1, 2, 3, 4))])
        )[0][:, 1:]
        for v, r in zip(x.T, places.T, strict=True)
    ]
    slabs = stats.invgamma(2, scale=2 * 0.03 * (n - 1)).ppf((np.arange(60) + 0.5) / 60)
    prior_rows = 1 + 10 * (y.shape[1] - 1)
    models, weights = np.array(list(product((0, 1, 5) if curves else (0, 1), repeat=p))), []
    for sizes in models:
        b = np.hstack([basis[:, :size] for basis, size in zip(bases, sizes, strict=True)])
        scales = np.concatenate([np.array([1, 0.4, 0.4, 0.4, 0.4])[:size] for size in sizes])
        covariance = np.eye(n) + slabs[:, None, None] * ((b * scales) @ b.T)
        scatter = prior_rows * np.eye(y.shape[1]) + y.T @ np.linalg.solve(covariance, y[None])
        fit = -y.shape[1] / 2 * np.linalg.slogdet(covariance)[1]
        fit -= (n - 1 + prior_rows) / 2 * np.linalg.slogdet(scatter)[1]
        k = np.count_nonzero(sizes)
        forms = curves * (np.log(0.7) * (sizes == 1).sum() + np.log(0.3) * (sizes == 5).sum())
        weights.append(special.logsumexp(fit) + special.betaln(1 + k, 2.2 * p - k) + forms)
    return special.softmax(weights) @ (models > 0)


@pytest.mark.parametrize(("curves", "classes"), [(True, 0), (False, 0), (False, 3)])
def test_probabilities_match_enumeration(curves, classes):
    data = noise(30, 4, seed=2)
    data["x1"] = 0.8 * data["x0"] + 0.5 * data["x1"]
    y = 0.7 * data["x0"] + 0.4 * data["x2"] ** 2 + noise(30, 1, seed=3)["x0"]
    y = pd.qcut(y, classes, labels=False) if classes else y
    responses = pd.get_dummies(y, drop_first=True, dtype=float) if classes else y.to_frame()
    expected = enumerated(data.to_numpy(), responses.to_numpy(), curves)
    runs = [
        scores("spikeslab", data.assign(y=y), curves=curves, robust=False, random_state=seed)
        for seed in range(6)
    ]
    assert 0.2 < expected[0] < 0.95
    assert_allclose(np.mean(runs, axis=0), expected, atol=0.025)


def test_finds_straight_curved_nominal_and_gappy_columns_among_many():
    data, random = noise(300, 900), rng(1)
    data["site"] = random.choice(list("abcd"), 300)
    y = 2 * data["x010"] + data["x500"] ** 2 - data["x777"] + 2 * (data["site"] == "c")
    data = data.assign(y=y + random.normal(size=300), x777=data["x777"].mask(data.index % 10 == 0))
    table = select("spikeslab", data).scores.set_index("variable")
    assert table["shape"][table["selected"]].fillna("").to_dict() == {
        "x010": "linear", "x500": "curved", "x777": "linear", "site": "",
    }  # fmt: skip
    assert_allclose(table["effect"][["x010", "x777"]], [2, -1], atol=0.25)
    assert_allclose(table["q_value"], (1 - table["score"]).expanding().mean())


def test_a_column_that_matters_only_beside_another_joins_the_pool():
    data = noise(300, 1500)
    data["x1400"] = data["x0001"] + 0.5 * data["x1400"]
    y = 1.25 * data["x0001"] - data["x1400"] + 0.3 * rng(1).normal(size=300)
    assert sorted(select("spikeslab", data.assign(y=y)).selected) == [
        "x0001",
        "x1400",
    ]


def test_near_copies_are_judged_together():
    data = planted(200, 30, classes=0)
    copies = {f"copy{j}": data["x00"] + 0.002 * noise(200, 1, j + 5)["x0"] for j in range(4)}
    table = select("spikeslab", data.assign(**copies)).scores
    assert table["selected"].sum() == 2
    best = table[table["stand_ins"].map(len) > 0].squeeze()
    assert best["score"] > 0.99
    assert {best["variable"], *best["stand_ins"]} == {"x00", *copies}


def test_max_fdr_never_keeps_a_column_below_a_half():
    table = select("spikeslab", planted(200, 30), max_fdr=0.6).scores
    assert table["selected"].sum() == 2 < (table["q_value"] <= 0.6).sum()


def test_a_flattening_probability_brings_in_no_further_column():
    data = noise(3000, 8)
    y = rng(1).random(3000) < special.expit(2.5 * data["x0"] + 2.5 * data["x1"])
    data["x7"] = np.tanh(data["x0"] + data["x1"]) + 0.5 * data["x7"]
    assert sorted(select("spikeslab", data.assign(y=y)).selected) == ["x0", "x1"]


@pytest.mark.parametrize("slope", [8, 1e9])
def test_nearly_separable_classes_bring_in_no_noise(slope):
    for seed in range(3):
        data = noise(1000, 100, seed)
        y = slope * (data["x000"] + data["x001"]) > rng(seed + 9).logistic(size=1000)
        assert sorted(select("spikeslab", data.assign(y=y)).selected) == ["x000", "x001"]


def test_well_parted_classes():
    iris = load_iris(as_frame=True).frame.rename(columns={"target": "y"})
    assert sorted(select("spikeslab", iris).selected) == ["petal length (cm)", "petal width (cm)"]


def test_finds_the_markers_of_many_classes():
    data, y = noise(140, 300), np.arange(140) % 7
    data.iloc[:, :6] += 4 * (y[:, None] == np.arange(6))
    assert sorted(select("spikeslab", data.assign(y=y.astype(str))).selected) == list(data)[:6]


def trajectories(seed):
    """30 patients, each with a level and a slope of their own in every column."""
    patient, time = np.arange(180) // 6, np.arange(180)[:, None] % 6 / 2.5
    levels, slopes = rng(seed + 50).normal(size=(2, 30, 201))[:, patient]
    data = 0.5 * noise(180, 201, seed) + levels + slopes * time
    return data.rename(columns={"x200": "y"}).assign(patient=patient)


def noisy_site(seed):
    site = np.arange(300) < 60
    data = noise(300, 501, seed).mul(np.where(site, 3, 1), axis=0)
    return data.rename(columns={"x500": "y"}).assign(site=site.astype(str))


@pytest.mark.parametrize(("study", "given"), [(trajectories, []), (noisy_site, "site")])
@pytest.mark.parametrize("effect", [0, 2])
@pytest.mark.filterwarnings("ignore:.*found no column")
def test_unequal_or_drifting_errors_bring_in_no_noise(study, given, effect):
    true, n_false = {"x000", "x001"} if effect else set(), 0
    for seed in range(4):
        data = study(seed)
        data["y"] += effect * (data["x000"] + data["x001"])
        found = set(select("spikeslab", data, given=given).selected)
        assert found >= true
        n_false += len(found - true)
    assert n_false <= 1


def repeated_visits(seed):
    patient = np.arange(180) // 6
    data = noise(30, 100, seed).iloc[patient].reset_index(drop=True) + 0.3 * noise(
        180, 100, seed + 50
    )
    return data.assign(patient=patient, visit=rng(seed).normal(size=180))


NULL_STUDIES = {
    "plain": lambda seed: noise(80, 300, seed).assign(y=np.arange(80) % 2),
    "visits": lambda seed: repeated_visits(seed).assign(y=lambda d: d["patient"] % 2),
    "visits that vary": lambda seed: repeated_visits(seed).assign(
        y=lambda d: (
            3 * d["visit"]
            + rng(seed + 9).normal(size=30)[d["patient"]]
            + rng(seed + 8).normal(0, 0.3, 180)
        )
    ),
    "weights": lambda seed: noise(200, 300, seed).assign(
        y=np.arange(200) % 2, w=rng(seed).lognormal(0, 1.2, 200)
    ),
    "long tails": lambda seed: np.exp(1.5 * noise(150, 601, seed)).rename(columns={"x600": "y"}),
    "rare classes": lambda seed: noise(200, 300, seed).assign(y=[*"ab" * 99, "c", "d"]),
    "many classes": lambda seed: noise(60, 200, seed).assign(y=[*"abcdefghijkl" * 5]),
    "an unknown noisy site": lambda seed: noisy_site(seed).drop(columns="site"),
    "rare values": lambda seed: (
        (noise(200, 600, seed) > 2.3).astype(int).assign(y=np.arange(200) < 12)
    ),
}


@pytest.mark.parametrize("study", NULL_STUDIES)
@pytest.mark.filterwarnings("ignore:.*found no column")
def test_noise_is_not_discovered(study):
    found = [
        set(select("spikeslab", NULL_STUDIES[study](seed)).selected) - {"visit"}
        for seed in range(6)
    ]
    assert sum(map(len, found)) <= 1


def test_given_and_survival():
    data, random = noise(400, 60), rng(1)
    site = np.arange(400) % 3
    data.iloc[:, 30:] += 2 * site[:, None]
    time = random.exponential(np.exp(0.7 * data["x01"] - 0.7 * data["x02"] - site))
    censoring = random.exponential(np.exp(data["x03"]))
    data = data.assign(
        site=site.astype(str), time=np.minimum(time, censoring), died=time < censoring
    )
    rec = recipe("Surv(time, died) ~ .", data).step_select_spikeslab(given="site")
    table = rec.prep().tidy(1).query("selected").set_index("variable")
    assert np.sign(table["effect"]).to_dict() == {"x01": -1, "x02": 1}
