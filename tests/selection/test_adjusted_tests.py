"""The tests with given columns, survival, groups and weights: against statsmodels, and by simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from fsteps import FstepsError, recipe
from tests.support import noise

NAMES, GIVEN = ["x0", "x1", "x2"], ["age", "site"]
ROLES = {"patient": "group", "w": "case_weights"}


def outcome(task, risk, random):
    if task == "survival":
        time, end = random.exponential(np.exp(-risk)), random.exponential(2, len(risk))
        return {"time": np.ceil(10 * np.minimum(time, end)), "died": time < end}
    value = risk + random.logistic(size=len(risk))
    return {
        "y": {"numbers": value, "two": 1 * (value > 1), "three": np.digitize(value, [0, 2])}[task]
    }


def study(task, n_rows=200):
    random = np.random.default_rng(5)
    site, age = random.integers(0, 3, n_rows), random.normal(size=n_rows)
    data = noise(n_rows, 3).add(0.5 * (site + age), axis=0)
    risk = (0.5 * (site + age - 1) + 0.4 * data["x0"]).to_numpy()
    return data.assign(age=age, site=site.astype(str), **outcome(task, risk, random))


def table(method, data, /, *columns, **params):
    rec = recipe("Surv(time, died) ~ ." if "time" in data else "y ~ .", data)
    for name in ROLES.keys() & set(data):
        rec = rec.update_role(name, role=ROLES[name])
    step = getattr(rec, f"step_select_{method}")(*columns, drop=False, **params)
    return step.prep().tidy(1).set_index("variable")


def design(data, names):
    return pd.get_dummies(data[names], drop_first=True).to_numpy(float)


def score_test(model, null_params, df):
    """Chi-squared from a statsmodels likelihood, at the fit without its last columns."""
    slope = model.score(null_params).ravel()
    return stats.chi2.sf(slope @ np.linalg.solve(-model.hessian(null_params), slope), df)


@pytest.mark.parametrize("method", ["aov", "corr"])
def test_partial_f_matches_statsmodels(method):
    data = study("numbers").assign(x2=lambda d: d["x2"].where(d.index % 5 > 0))
    names = NAMES
    if method == "aov":
        data["kind"], names = np.resize(list("abcd"), len(data)), [*NAMES, "kind"]
    found = table(method, data, given=GIVEN)
    for name in names:
        rows = data.dropna(subset=name)
        small, full = (
            sm.OLS(rows["y"], sm.add_constant(design(rows, used))).fit()
            for used in (GIVEN, [*GIVEN, name])
        )
        assert found["p_value"][name] == pytest.approx(full.compare_f_test(small)[1])


@pytest.mark.parametrize("method", ["aov", "xtab"])
@pytest.mark.parametrize("task", ["two", "three"])
def test_logistic_score_test_matches_statsmodels(method, task):
    data = study(task)
    if method == "xtab":
        data[NAMES] = data[NAMES].apply(pd.qcut, q=3, labels=list("abc"))
    found, given = table(method, data, given=GIVEN), sm.add_constant(design(data, GIVEN))
    null = np.asarray(sm.MNLogit(data["y"], given).fit(disp=0).params)
    for name in NAMES:
        added = design(data, [name])
        zeros = np.zeros((added.shape[1], null.shape[1]))
        model = sm.MNLogit(data["y"], np.hstack([given, added]))
        expected = score_test(model, np.vstack([null, zeros]).ravel("F"), zeros.size)
        assert found["p_value"][name] == pytest.approx(expected)


@pytest.mark.parametrize("given", [[], GIVEN])
def test_cox_score_test_matches_statsmodels_on_tied_times(given):
    data = study("survival").assign(kind=np.resize(list("abcd"), 200))

    def model(x):
        return sm.PHReg(data["time"], x, data["died"], ties="efron")

    found = table("cox", data, *NAMES, "kind", given=given)
    known = design(data, given) if given else np.empty((200, 0))
    null = model(known).fit().params if given else []
    for name in [*NAMES, "kind"]:
        added = design(data, [name])
        full, at = model(np.hstack([known, added])), np.r_[null, np.zeros(added.shape[1])]
        expected = score_test(full, at, added.shape[1])
        assert found["p_value"][name] == pytest.approx(expected, rel=1e-5, abs=0)
        if name in NAMES:
            step = np.linalg.solve(-full.hessian(at), full.score(at))[-1]
            assert found["effect"][name] == pytest.approx(step * data[name].std(), rel=1e-5)


@pytest.mark.parametrize(("method", "task"), [("cox", "survival"), ("aov", "three")])
def test_a_promising_column_with_gaps_is_tested_on_its_observed_rows(method, task):
    data = study(task, 400).assign(x0=lambda d: d["x0"].where(d.index % 3 > 0))
    found, expected = (table(method, rows, given=GIVEN).loc["x0"] for rows in (data, data.dropna()))
    assert_allclose(*(row[["n", "score", "effect"]].astype(float) for row in (found, expected)))


def test_correlation_with_martingale_residuals():
    data = study("survival").assign(time=lambda d: d["time"] + d.index / 1000).sort_values("time")
    left = data["died"] - np.cumsum(data["died"] / np.arange(200, 0, -1))
    assert_allclose(table("corr", data, *NAMES)["effect"][NAMES], data[NAMES].corrwith(left))


def test_adjusted_effects():
    data = study("two")
    fit = sm.OLS(data["x0"], sm.add_constant(design(data, ["y", *GIVEN]))).fit()
    d = fit.params.iloc[1] / np.sqrt(fit.scale)
    assert table("aov", data, given=GIVEN)["effect"]["x0"] == pytest.approx(d)
    found = table("fisher", data, given=GIVEN)["score"]["x0"]
    assert found == pytest.approx(fit.tvalues.iloc[1] ** 2 / fit.df_resid)
    sites = [rows for _, rows in data.groupby("site")]
    area = np.average(
        [roc_auc_score(rows["y"], rows["x0"]) for rows in sites],
        weights=[stats.hmean(rows["y"].value_counts()) for rows in sites],
    )
    assert table("roc", data, *NAMES, given="site")["score"]["x0"] == pytest.approx(area)


@pytest.mark.parametrize(
    ("method", "task", "params"),
    [
        ("aov", "two", {}),
        ("aov", "numbers", {}),
        ("corr", "numbers", {"method": "spearman"}),
        ("corr", "survival", {}),
        ("cox", "survival", {}),
        ("fisher", "three", {}),
        ("roc", "three", {}),
        ("roc", "three", {"per_class": True}),
        ("xtab", "two", {}),
    ],
)
def test_a_column_that_the_given_ones_explain_has_no_score(method, task, params):
    data = study(task).assign(copy=lambda d: 3 * d["age"] + (d["site"] == "1"))
    if method == "xtab":
        data = data.assign(copy=data["site"], **(data[NAMES] > 1))
    found = table(method, data, given=GIVEN, **params)
    assert [found.index[0], found.index[-1]] == ["x0", "copy"]
    assert np.isnan(found["score"]["copy"])
    assert found["note"]["copy"] == "adds nothing to the given columns"


def null_study(task, design, n_columns=3000):
    """Normal columns, genotypes and sparse counts, none of which adds to the given columns."""
    random, size = np.random.default_rng(1), 36 if "groups" in design else 200
    site, age = random.integers(0, 3, size), random.normal(size=size)
    risk = ("site" in design) * (site - 1) + ("age" in design) * age
    shape, shift = (size, n_columns // 3), 0.7 * risk[:, None]
    columns = [
        random.normal(shift, size=shape),
        random.binomial(2, special.expit(shift + random.uniform(-3.5, 0, shape[1]))),
        random.poisson(np.exp(shift) * random.gamma(0.5, 0.08, shape)),
    ]
    known = {"site": site.astype(str), "age": age}
    given = [name for name in known if name in design]
    data = pd.DataFrame(np.hstack(columns)).assign(
        **outcome(task, risk - 1, random), **{name: known[name] for name in given}
    )
    if "groups" in design:
        data = data.assign(patient=data.index).loc[data.index.repeat(random.integers(2, 7, size))]
    if "weights" in design:
        data = data.assign(w=random.lognormal(size=len(data)))
    return data, given


@pytest.mark.parametrize("design", ["plain", "site, age", "groups", "weights", "groups, site"])
@pytest.mark.parametrize(
    ("method", "task"), [("aov", "two"), ("corr", "numbers"), ("roc", "three"), ("cox", "survival")]
)
def test_the_level_holds_into_the_far_tail(method, task, design):
    data, given = null_study(task, design)
    p = table(method, data, given=given)["p_value"].dropna()
    assert 0.01 < (p < 0.05).mean() < 0.075
    assert (p < 0.001).sum() <= 10
    assert p.min() > 0.01 / len(p)


def test_a_few_patients_can_still_make_a_discovery():
    patient = np.repeat(np.arange(36), 4)
    data = noise(36, 2000).iloc[patient].assign(patient=patient, y=patient < 6)
    data["x0007"] += 4 * data["y"]
    assert list(table("aov", data).query("q_value < 0.01").index) == ["x0007"]


@pytest.mark.parametrize("as_group", [True, False])
def test_matched_pairs_get_about_the_paired_t_test(as_group):
    pair, y = np.repeat(np.arange(40), 2), np.arange(80) % 2
    data = (noise(80, 5) + 3 * noise(40, 5, 1).to_numpy()[pair]).add(0.3 * y, axis=0)
    expected = stats.ttest_rel(data[y == 1], data[y == 0]).pvalue
    pairs = {"patient": pair} if as_group else {"pair": pair.astype(str)}
    found = table("aov", data.assign(y=y, **pairs), given=[] if as_group else "pair")
    assert_allclose(np.log(found["p_value"][data.columns]), np.log(expected), rtol=0.15)


@pytest.mark.parametrize(("method", "params"), [("cox", {}), ("corr", {"method": "spearman"})])
def test_a_column_that_predicts_only_censoring_is_no_discovery(method, params):
    data, random = noise(2000, 5), np.random.default_rng(1)
    time, end = (random.exponential(np.exp(x)) for x in (0.3 * data["x0"], 2 * data["x1"]))
    found = table(method, data.assign(time=np.minimum(time, end), died=time < end), **params)
    assert list(found.query("q_value < 0.01").index) == ["x0"]


def test_fishers_test_refuses_what_it_cannot_count():
    with pytest.raises(FstepsError, match="exact=True cannot go with"):
        table("xtab", study("two")[["site", "age", "y"]], exact=True, given="age")


def following_two_confounders(shape):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400))
    data = noise(400, 500, 1).assign(y=lambda d: d["x000"] + random.normal(size=400))
    return shape(data.add(2 * a + 2 * b, axis=0)).assign(a=a, b=b)


@pytest.mark.parametrize("shape", [lambda x: x, np.exp, lambda x: (x / 2).round()])
@pytest.mark.parametrize("method", ["corr", "roc"])
def test_rank_tests_hold_their_level_with_two_confounders(method, shape):
    data, params = following_two_confounders(shape), {"method": "spearman"}
    data["y"] += 0.5 * (data["y"] > 0)  # Whole numbers would be classes.
    if method == "roc":
        data, params = data.assign(y=data["y"] > data["y"].median()), {}
    found = table(method, data, given=["a", "b"], **params)
    assert found["p_value"].idxmin() == "x000"
    assert 0.02 < (found["p_value"] < 0.05).mean() < 0.09


@pytest.mark.parametrize("method", ["aov", "corr"])
def test_a_noisier_site_makes_no_discoveries(method):
    site = np.arange(300) % 5 == 0
    data = noise(300, 1001).mul(np.where(site, 3, 1), axis=0).rename(columns={"x1000": "y"})
    data = data.assign(y=data["y"] + 0.5 * data["x0000"], site=site.astype(str))
    found = table(method, data, given="site")
    assert list(found.query("q_value < 0.05").index) == ["x0000"]
    assert 0.02 < (found["p_value"] < 0.05).mean() < 0.075


@pytest.mark.parametrize("method", ["aov", "roc", "spikeslab", "xtab", "cox"])
def test_an_effect_follows_the_declared_order(method):
    case = np.arange(100) % 2 == 0
    text = pd.Series(np.where(case, "case", "control"))
    x = 2 * case + noise(100, 1)["x0"]

    def found(labels):
        if method == "cox":
            return table(method, pd.DataFrame({"x": labels, "time": np.exp(-x), "died": True}))
        return table(method, pd.DataFrame({"x": x > 1 if method == "xtab" else x, "y": labels}))

    plain, declared = found(text), found(pd.Categorical(text, ["unused", "control", "case"]))
    assert declared["effect"]["x"] > 0
    pd.testing.assert_frame_equal(declared, plain.assign(effect=-plain["effect"]))


@pytest.mark.parametrize("task", ["numbers", "two", "three"])
@pytest.mark.parametrize("given", [None, "site"])
def test_second_opinions_are_the_same_alone_and_together(task, given):
    random = np.random.default_rng(0)
    risk = random.normal(size=150)
    rates = np.exp(1.5 * risk[:, None] + np.linspace(-4, 1, 12))
    data = pd.DataFrame(random.poisson(rates)).add_prefix("x").mask(random.random((150, 12)) < 0.05)
    names, more = list(data), outcome(task, risk - 1, random) | {"site": ["a", "b"] * 75}
    rec = recipe("y ~ .", data.assign(**more))

    def p_values(*columns):
        table = rec.step_select_aov(*columns, given=given, drop=False).prep().tidy(1)
        return table.set_index("variable")["p_value"][list(columns)].tolist()

    assert_allclose(p_values(*names), [p_values(name)[0] for name in names], rtol=1e-6)
