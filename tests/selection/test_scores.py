"""The keep rule, and methods without an R case, against peers and plain versions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fsteps import FstepsError
from fsteps.scoring.significance import log_chi_squared_tail, log_f_tail
from tests.support import noise, planted, scores, select


def kept(values, **rule):
    data = noise(9, len(values)).assign(y=np.arange(9) % 2)
    return [
        int(name[1:]) for name in select("function", data, lambda x, y: values, **rule).selected
    ]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"top_p": 2}, [3, 2]),
        ({"top_p": 2, "cutoff": 0.2}, [3, 2, 0]),
        ({"cutoff": 0.7}, [3]),
        ({"cutoff": 0.5, "threshold": 0.9}, [3, 2]),
        ({"cutoff": 0.25, "smaller_is_better": True}, [1, 0]),
    ],
)
def test_keep_rule(rule, expected):
    assert kept([0.25, 0.1, 0.5, 0.9], **rule) == expected


@given(
    st.lists(st.integers(0, 5), min_size=1, max_size=9),
    st.sampled_from([0.125, 0.25, 0.5, 0.75, 0.9]),
)
def test_threshold_is_numpys_quantile(values, threshold):
    assert sorted(kept(values, threshold=threshold)) == list(
        np.flatnonzero(values >= np.quantile(values, threshold))
    )


def test_scores_equal_within_rounding_rank_by_name():
    assert kept([0.3, 0.1 + 0.2, np.nan, np.inf], top_p=9) == [3, 0, 1]


def test_a_function_may_answer_by_name_or_as_scikit_learn_does():
    data = planted()
    assert select("function", data, lambda x, y: {"x4": 1, "x2": 2}, top_p=3).selected == [
        "x2",
        "x4",
    ]
    assert select("function", data, f_classif, top_p=2).selected == ["x0", "x1"]
    with pytest.raises(FstepsError, match="a score for each of 8"):
        select("function", data, lambda x, y: [1], top_p=1)


def with_gaps(data):
    return data.mask((np.random.default_rng(3).random(data.shape) < 0.2) & (data.columns != "y"))


def f_over_degrees(x, y):
    return stats.f_oneway(*(x[y == k] for k in range(3))).statistic * 2 / (len(x) - 3)


@pytest.mark.parametrize(
    ("method", "params", "classes", "peer"),
    [
        (
            "aov",
            {},
            3,
            lambda x, y: -np.log10(stats.f_oneway(*(x[y == k] for k in range(3))).pvalue),
        ),
        ("fisher", {}, 3, f_over_degrees),
        ("roc", {}, 2, lambda x, y: 0.5 + abs(roc_auc_score(y, x) - 0.5)),
        ("corr", {}, 0, lambda x, y: abs(stats.pearsonr(x, y).statistic)),
        ("corr", {"method": "spearman"}, 0, lambda x, y: abs(stats.spearmanr(x, y).statistic)),
        ("infgain", {}, 3, lambda x, y: scores("infgain", pd.DataFrame({"x": x, "y": y}))["x"]),
    ],
)
def test_one_column_at_a_time_uses_its_observed_rows(method, params, classes, peer):
    data = with_gaps(planted(classes=classes).round(1))
    expected = [
        peer(column.dropna(), data["y"][column.notna()]) for _, column in data.iloc[:, :-1].items()
    ]
    assert_allclose(scores(method, data, **params), expected)


def test_far_tails_match_integration():
    for law, log_tail, at in (
        (stats.f(3, 5000), log_f_tail, (900, 3, 5000)),
        (stats.chi2(7), log_chi_squared_tail, (3000, 7)),
    ):
        rest = integrate.quad(
            lambda t, law=law, x=at[0]: np.exp(law.logpdf(t) - law.logpdf(x)), at[0], at[0] + 200
        )[0]
        assert log_tail(*np.array(at, float)[:, None])[0] == pytest.approx(
            law.logpdf(at[0]) + np.log(rest), abs=1e-6
        )


def test_association_ranks_beyond_underflow():
    y = np.arange(6000) % 2
    data = (
        pd.DataFrame({"a": np.where(np.arange(6000) < 600, 0, y), "b": y}).astype(bool).assign(y=y)
    )
    assert select("xtab", data, top_p=1).selected == ["b"]


def test_fishers_test_matches_scipy():
    data = (planted(40, 4) > 0).assign(three=np.resize(list("abc"), 40))
    expected = [stats.fisher_exact(pd.crosstab(data[f"x{j}"], data["y"])).pvalue for j in range(4)]
    found = scores("xtab", data, exact=True, fdr=False)
    assert_allclose(found[:4], expected)
    assert found["three"] == pytest.approx(
        stats.fisher_exact(
            pd.crosstab(data["three"], data["y"]), method=stats.MonteCarloMethod(rng=1)
        ).pvalue,
        abs=0.03,
    )


def test_fcbf_never_keeps_a_redundant_column():
    data = planted(500)
    fitted = select("fcbf", data.assign(echo=data["x0"] + 0.3 * data["x7"]), top_p=3)
    assert fitted.scores["variable"][1] == "echo"
    assert fitted.selected == ["x0", "x1"]


def standard(data, ddof=1):
    x = data.drop(columns="y")
    return (x - x.mean()) / x.std(ddof=ddof)


def test_models_match_scikit_learn():
    numbers, classes = planted(classes=0), planted()
    x, ols = standard(numbers), LinearRegression()
    assert_allclose(scores("linear", numbers), np.abs(ols.fit(x, numbers["y"]).coef_))
    assert_allclose(scores("vip", numbers, estimator=ols), np.abs(ols.coef_))
    assert_allclose(
        scores("linear", numbers, penalty=0.1, mixture=1),
        np.abs(Lasso(0.1, tol=1e-9).fit(x, numbers["y"]).coef_),
        atol=1e-6,
    )
    assert_allclose(
        scores("linear", classes),
        np.abs(LogisticRegression(tol=1e-9).fit(x, classes["y"]).coef_[0]),
        atol=1e-5,
    )
    assert_allclose(
        scores("rfe", numbers, estimator=ols),
        9 - RFE(ols, n_features_to_select=1).fit(x, numbers["y"]).ranking_,
    )
    assert_allclose(
        scores("tree", classes, tree_depth=2),
        DecisionTreeClassifier(max_depth=2, random_state=0)
        .fit(x, classes["y"])
        .feature_importances_,
    )
    with pytest.raises(FstepsError, match="step_select_forward"):
        scores("vip", classes, estimator=KNeighborsClassifier())


def test_a_column_enters_the_lasso_at_its_score():
    data = planted(classes=0)
    for place, penalty in enumerate(scores("lasso", data)):
        above, below = (
            Lasso(penalty * f, tol=1e-12).fit(standard(data, 0), data["y"]).coef_[place]
            for f in (1.01, 0.99)
        )
        assert above == 0 != below


def test_hsic_lasso_on_one_block_is_the_plain_method():
    data = noise(30, 5)
    data["y"] = data["x2"] ** 2 + np.sin(2 * data["x4"])
    centring = np.eye(30) - 1 / 30

    def kernel(column):
        z = stats.zscore(column.to_numpy(), ddof=1)
        centred = (centring @ np.exp(-((z[:, None] - z) ** 2) / 2) @ centring).ravel()
        return centred / np.linalg.norm(centred)

    design = np.transpose([kernel(data[name]) for name in data.columns[:5]])
    expected = optimize.nnls(design, kernel(data["y"]))[0]
    assert_allclose(scores("hsic_lasso", data, block_size=30, penalty=1e-6), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [0, 3])
def test_permutation_importance_matches_shuffling_every_column(classes):
    data = with_gaps(planted(150, 4, classes))
    x, y = data.iloc[:, :-1].rank().to_numpy(np.float32), data["y"].to_numpy()
    y = y if classes else (y - y.mean()) / y.std(ddof=1)
    losses = np.zeros(4)
    for number in range(5):  # The same draws as the forest makes.
        random = np.random.default_rng([0, number])
        drawn = np.bincount(random.integers(150, size=150), minlength=150)
        tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
            max_features=2, min_samples_split=20, random_state=int(random.integers(2**31))
        )
        tree.fit(x, y, drawn)
        rows = np.flatnonzero(drawn == 0)
        donors = random.permutation(rows)
        for j in range(4):
            shuffled = x[rows]
            shuffled[:, j] = x[donors, j]
            errors = [(tree.predict(values) - y[rows]) ** 2 for values in (shuffled, x[rows])]
            errors = np.minimum(errors, 1 if classes else np.inf).mean(axis=1)
            losses[j] += (errors[0] - errors[1]) / 5
    assert_allclose(
        scores("forests", data, trees=5, min_n=20),
        losses * (1 if classes else data["y"].var()),
        atol=1e-9,
    )


def test_impurity_and_frequency_are_near_scikit_learns():
    data = planted(200)
    peer = RandomForestClassifier(300, random_state=0).fit(data.iloc[:, :-1], data["y"])
    splits = sum(np.bincount(tree.tree_.feature + 2, minlength=10)[2:] for tree in peer)
    assert_allclose(
        scores("forests", data, importance="impurity", trees=300),
        peer.feature_importances_,
        atol=0.025,
    )
    assert_allclose(scores("forests", data, importance="frequency", trees=300), splits, rtol=0.15)


def test_trees_see_small_differences_beside_a_huge_value():
    data = planted()
    data.loc[0, "x0"] = 1e15
    assert select("tree", data, top_p=1).selected == ["x0"]


def test_boruta_confirms_signal_and_rejects_noise():
    decisions = scores("boruta", planted(200), "decision", trees=40, max_runs=30)
    assert decisions[:2].tolist() == ["confirmed"] * 2
    assert (decisions[2:] == "rejected").sum() >= 5
