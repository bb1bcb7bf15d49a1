"""The lasso, against scikit-learn, scikit-survival and plain proximal gradient descent."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import softmax
from sklearn.linear_model import Lasso, LogisticRegression, lars_path
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from fsteps import FstepsWarning, recipe
from fsteps.scoring.linear import path as lasso_path
from tests.support import noise, planted, scores, select, table


def standard(x, weights=None):
    centred = x - np.average(x, axis=0, weights=weights)
    return (centred / np.sqrt(np.average(centred**2, axis=0, weights=weights))).to_numpy()


def entries(rec, **params):
    rec = rec.step_select_lasso(robust=False, drop=False, **params)
    return rec.prep().tidy(1).set_index("variable")["score"].sort_index()


def assert_enter_at(penalties, fit):
    for place, penalty in enumerate(penalties):
        assert fit(1.01 * penalty)[place] == 0 != fit(0.99 * penalty)[place]


def noisy(n_rows, n_columns, classes):
    data = planted(n_rows, n_columns, classes=0)
    y = data["y"] + np.random.default_rng(9).logistic(size=n_rows)
    return data.assign(y=pd.qcut(y, classes, labels=False) if classes else y)


def test_a_column_enters_the_lasso_at_its_score():
    data = planted(classes=0)
    x = standard(data.drop(columns="y"))
    assert_enter_at(
        scores("lasso", data, robust=False),
        lambda penalty: Lasso(penalty, tol=1e-12).fit(x, data["y"]).coef_,
    )


@pytest.mark.parametrize("name", ["spectra", "wide"])
def test_hard_paths_match_lars(name):
    data = noisy(40, 300, 0)
    if name == "spectra":
        data = table("modeldata/meats").drop(columns=["water", "protein"])
        data = data.rename(columns={"fat": "y"})
    found = scores("lasso", data, robust=False).to_numpy()
    x, y = standard(data.drop(columns="y")), (data["y"] - data["y"].mean()).to_numpy()
    bends, _, path = lars_path(x, y, method="lasso", alpha_min=found.max() * 1e-3, max_iter=2000)
    used = np.abs(path) > 1e-12
    expected = np.where(used.any(axis=1), bends[used.argmax(axis=1) - 1], 0)
    assert_allclose(np.where(found > found.max() * 1e-3, found, 0), expected, rtol=0.01)


def test_weighted_logistic_path_matches_scikit_learn():
    data, weights = noisy(150, 6, 2), np.random.default_rng(0).uniform(0.2, 3, 150)
    x = standard(data.drop(columns="y"), weights)

    def fit(penalty):
        model = LogisticRegression(
            C=1 / (penalty * weights.sum()), l1_ratio=1, solver="saga", tol=1e-9, max_iter=9999
        )
        return model.set_params(random_state=0).fit(x, data["y"], weights).coef_[0]

    rec = recipe("y ~ .", data.assign(w=weights)).update_role("w", role="case_weights")
    assert_enter_at(entries(rec), fit)


def test_multinomial_path_with_a_given_column_matches_proximal_descent():
    data = noisy(150, 5, 3).assign(age=lambda d: d["x0"] + noise(150, 1, 7)["x0"])
    x = np.column_stack([standard(data.drop(columns="y")), np.ones(150)])
    indicators, penalised = np.eye(3)[data["y"]], np.arange(7)[:, None] < 5

    def fit(penalty):
        beta = np.zeros((7, 3))
        for _ in range(600):
            beta += x.T @ (indicators - softmax(x @ beta, axis=1)) / 150
            sizes = np.linalg.norm(beta, axis=1, keepdims=True) + 1e-300
            beta *= np.maximum(1 - penalised * penalty / sizes, 0)
        return np.linalg.norm(beta, axis=1)

    assert_enter_at(entries(recipe("y ~ .", data), given="age"), fit)


def censored(n_rows, n_columns):
    """The first two columns raise the hazard, and the third only hastens censoring."""
    data, random = noise(n_rows, n_columns), np.random.default_rng(1)
    x = data.to_numpy().T
    event = random.exponential(np.exp(-0.7 * x[0] - 0.5 * x[1]))
    lost = random.exponential(1.5 * np.exp(-1.5 * x[2]))
    return data.assign(time=np.minimum(event, lost), died=event < lost)


def test_cox_path_with_a_given_column_matches_scikit_survival():
    data = censored(150, 7)
    x, y = standard(data.iloc[:, :7]), Surv.from_arrays(data["died"], data["time"])

    def fit(penalty):
        # It scales the factors to a mean of 1.
        model = CoxnetSurvivalAnalysis(
            alphas=[penalty * 6 / 7], l1_ratio=1.0, penalty_factor=[0.0] + [1.0] * 6, tol=1e-14
        )
        return model.fit(x, y).coef_[1:, 0]

    assert_enter_at(entries(recipe("Surv(time, died) ~ .", data), given="x0"), fit)


@pytest.mark.parametrize(
    ("method", "params"),
    [("lasso", {}), *((method, {"top_p": 2}) for method in ("lasso", "linear", "carscore"))],
)
def test_a_column_that_only_predicts_censoring_is_not_picked(method, params):
    rec = recipe("Surv(time, died) ~ .", censored(600, 12))
    picks = getattr(rec, f"step_select_{method}")(**params).prep().step(1).selected
    assert set(picks) == {"x00", "x01"}


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_copies_and_mirror_images_share_a_score_and_change_no_other(classes):
    data = noisy(120, 8, classes)
    alone = select("lasso", data)
    beside = select("lasso", data.assign(a_copy=data["x0"], z_mirror=3 - 2 * data["x0"]))
    found, expected = (f.scores.set_index("variable")["score"] for f in (beside, alone))
    assert found["a_copy"] == found["z_mirror"] == found["x0"]
    assert_allclose(found[expected.index], expected, rtol=1e-4)
    assert set(beside.selected) == {*alone.selected, "a_copy", "z_mirror"}


def test_the_path_ends_once_the_rule_is_met():
    data = noisy(100, 400, 2)
    whole = select("lasso", data, top_p=5, drop=False).scores
    rec = recipe("y ~ .", data).step_select_lasso(top_p=5)
    short = rec.prep().tidy(1)
    entered = short[short["score"] > 0]
    assert 5 <= len(entered) < 15 < (whole["score"] > 0).sum()
    assert_frame_equal(entered, whole[: len(entered)])
    assert set(short["note"][len(entered) :]) == {"had not entered when the path ended"}
    revised = rec.prep().revise("select_lasso", top_p=30)
    assert revised.step(1).selected == whole["variable"][:30].tolist()
    assert (
        select("lasso", data, cutoff=whole["score"][19]).selected == revised.step(1).selected[:20]
    )


def test_a_table_too_large_to_keep_gives_the_same_scores(monkeypatch):
    genotypes = (noise(80, 300) > 0.5).astype("int8") + (noise(80, 300, 1) > 0.5)
    data = genotypes.assign(y=genotypes.iloc[:, :3].sum(axis=1) > 1)
    expected = select("lasso", data.astype(float), top_p=20).scores
    monkeypatch.setattr(lasso_path, "_KEPT_CELLS", 0)
    assert_frame_equal(select("lasso", data, top_p=20).scores[:20], expected[:20])


def test_wild_values_are_clipped():
    data = noisy(200, 10, 0)
    data.loc[3, "x00"], data.loc[4, "y"] = 9999, 9999
    assert select("lasso", data, top_p=2).selected == ["x00", "x01"]
    assert "x00" not in select("lasso", data, top_p=2, robust=False).selected


def test_a_path_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(lasso_path, "_MOST_ITERATIONS", 1)
    with pytest.warns(FstepsWarning, match="did not converge"):
        select("lasso", planted(), top_p=8)


@pytest.mark.filterwarnings("ignore:.*no column worth keeping")
def test_folds_keep_a_patients_visits_together():
    patient, kept = np.repeat(np.arange(30), 6), []
    for seed in range(5):
        visits = noise(30, 100, seed).iloc[patient].reset_index(drop=True)
        data = (visits + 0.3 * noise(180, 100, seed + 50)).assign(y=patient % 2)
        rec = recipe("y ~ .", data.assign(patient=patient)).update_role("patient", role="group")
        kept.append(len(rec.step_select_lasso().prep().step(1).selected))
    assert np.median(kept) == 0
    assert len(select("lasso", data).selected) > 20


def test_a_site_may_lack_a_class():
    data = noisy(150, 6, 3).assign(site=np.resize(list("abcde"), 150))
    data = data[(data["site"] != "a") | (data["y"] != 2)]
    assert select("lasso", data, given="site").selected[:2] == ["x0", "x1"]


def test_untidy_columns_score_as_if_filled_and_encoded():
    data = noisy(150, 4, 0).assign(x0=lambda d: d["x0"].mask(d.index % 9 == 0))
    data["x1"] = pd.qcut(data["x1"], 3, labels=list("abc"))
    by_hand = pd.get_dummies(data.fillna({"x0": data["x0"].mean()}), dtype=float)
    expected = scores("lasso", by_hand, robust=False).groupby(lambda name: name[:2]).max()
    assert_allclose(scores("lasso", data, robust=False, untidy=True), expected, rtol=1e-4)


def test_sparse_columns_are_clipped_about_the_given_ones_as_dense_ones_are(monkeypatch):
    monkeypatch.setattr(lasso_path, "_KEPT_CELLS", 0)
    random = np.random.default_rng(0)
    size = random.lognormal(size=300)
    counts = pd.DataFrame(random.poisson(np.outer(size, [0.05, 0.1, 0.5, 1, 2])) * 1.0)
    counts = counts.add_prefix("x")
    rest = {"size": size, "y": size + counts["x1"] + counts["x3"] + random.normal(size=300)}
    dense, sparse = (
        scores("lasso", x.assign(**rest), given="size")
        for x in (counts, counts.astype(pd.SparseDtype(float, 0)))
    )
    assert_allclose(sparse, dense, rtol=1e-4)
