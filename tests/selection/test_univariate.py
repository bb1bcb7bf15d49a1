"""Scores of one column at a time, against SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score

from fsteps import FstepsError, recipe
from fsteps.scoring.univariate.significance import log_chi_squared_tail, log_f_tail
from tests.support import noise, planted, scores, select


def with_gaps(data):
    return data.mask((np.random.default_rng(3).random(data.shape) < 0.2) & (data.columns != "y"))


def one_way(x, y, _):
    return -np.log10(stats.f_oneway(*(x[y == k] for k in range(3))).pvalue)


def fisher(x, y, everyone):
    explained = x.groupby(y).transform("mean").var() / x.var() * len(x) / len(everyone)
    return explained / (1 - explained)


def area(x, y, everyone):
    share = stats.hmean(y.value_counts()) / stats.hmean(everyone.value_counts())
    return 0.5 + abs(roc_auc_score(y, x) - 0.5) * share**0.5


def correlation(test):
    return lambda x, y, everyone: abs(test(x, y).statistic) * (len(x) / len(everyone)) ** 0.5


@pytest.mark.parametrize(
    ("method", "params", "classes", "peer"),
    [
        ("aov", {}, 3, one_way),
        ("fisher", {}, 3, fisher),
        ("roc", {}, 2, area),
        ("corr", {}, 0, correlation(stats.pearsonr)),
        ("corr", {"method": "spearman"}, 0, correlation(stats.spearmanr)),
    ],
)
def test_a_score_from_part_of_the_rows_is_shrunk(method, params, classes, peer):
    data = with_gaps(planted(classes=classes).round(1))
    y = data["y"]
    expected = [peer(x.dropna(), y[x.notna()], y) for _, x in data.iloc[:, :-1].items()]
    assert_allclose(scores(method, data, **params), expected)


def by_class(test, **options):
    return lambda x, y: test(*(part for _, part in x.groupby(y)), **options)


@pytest.mark.parametrize(
    ("method", "params", "classes", "peer"),
    [
        ("aov", {}, 3, by_class(stats.f_oneway)),
        ("aov", {}, 0, stats.pearsonr),
        ("roc", {}, 2, by_class(stats.mannwhitneyu, use_continuity=False)),
        ("roc", {}, 3, by_class(stats.kruskal)),
        ("corr", {}, 0, stats.pearsonr),
        ("corr", {"method": "spearman"}, 0, stats.spearmanr),
    ],
)
def test_p_and_q_values_match_scipy(method, params, classes, peer):
    data = with_gaps(planted(classes=classes).round(1))
    table = select(method, data, drop=False, **params).scores
    expected = [peer(*data[[x, "y"]].dropna().pipe(columns)).pvalue for x in table["variable"]]
    assert_allclose(table["p_value"], expected)
    assert_allclose(table["q_value"], stats.false_discovery_control(expected))
    assert table["n"].tolist() == data.count()[table["variable"]].tolist()


def columns(frame):
    return [column for _, column in frame.items()]


def test_effects_have_a_sign():
    data = planted(n_columns=2).assign(x1=lambda d: -d["x1"])
    x, y = data[["x0", "x1"]], data["y"]
    pooled = np.sqrt(x.groupby(y).var().mean())
    assert_allclose(scores("aov", data, "effect"), x.groupby(y).mean().diff().iloc[1] / pooled)
    assert_allclose(scores("roc", data, "effect"), [2 * roc_auc_score(y, x[j]) - 1 for j in x])
    assert_allclose(scores("xtab", data > 0, "effect"), (x > 0).corrwith(y))
    assert_allclose(scores("corr", data, "effect", task="regression"), x.corrwith(y))
    assert scores("aov", planted(classes=3), "effect").isna().all()


@pytest.mark.parametrize(
    ("method", "params", "classes"),
    [
        ("corr", {}, 0),
        ("corr", {"method": "spearman"}, 0),
        ("fisher", {}, 3),
        ("roc", {}, 2),
        ("roc", {}, 3),
        ("roc", {"per_class": True}, 3),
    ],
)
def test_whole_weights_score_as_repeated_rows(method, params, classes):
    data = with_gaps(planted(classes=classes).round(1))
    weights = np.random.default_rng(0).integers(1, 5, len(data))
    rec = recipe("y ~ .", data.assign(w=weights)).update_role("w", role="case_weights")
    found = getattr(rec, f"step_select_{method}")(drop=False, **params).prep().tidy(1)
    repeated = scores(method, data.loc[data.index.repeat(weights)], **params)
    assert_allclose(found["score"], repeated[found["variable"]])


@pytest.mark.parametrize("method", ["aov", "roc", "fisher", "corr", "xtab"])
def test_a_few_rows_do_not_displace_a_signal(method):
    data = noise(300, 1).assign(y=lambda d: 1 * (d["x0"] + noise(300, 1, 1)["x0"] > 1.8))
    cases, controls = data.index[data["y"] == 1], data.index[data["y"] == 0]
    data.loc[[*cases[:2], *controls[:2]], "empty"] = [2, 2, 1, 1]
    data["flag"] = 1 * data.index.isin(cases[:3])
    if method == "xtab":
        data = data.assign(x0=data["x0"] > 1, zip=np.arange(300) % 110).astype("category")
    task = "regression" if method == "corr" else None
    assert select(method, data, task=task, top_p=1).selected == ["x0"]


@pytest.mark.parametrize("method", ["aov", "roc", "xtab"])
@pytest.mark.parametrize(("carriers", "cases"), [(3, 3), (5, 4), (12, 7)])
def test_a_sparse_column_gets_about_its_exact_p_value(method, carriers, cases):
    rows = np.arange(300)
    data = pd.DataFrame({"x": (rows < cases) | (rows >= 300 - carriers + cases), "y": rows < 30})
    found = scores(method, data if method == "xtab" else 1 * data, "p_value")["x"]
    assert 1 / 3 < found / stats.hypergeom.sf(cases - 1, 300, 30, carriers) < 4


def test_markers_by_class():
    data = noise(150, 9).round(1).assign(y=np.resize(list("abc"), 150))
    for name, label, shift in (("x0", "a", 3), ("x1", "a", 2), ("x2", "b", 1), ("x3", "c", 1.5)):
        data[name] += shift * (data["y"] == label)
    prepped = recipe("y ~ .", data).step_select_roc(per_class=True, top_p=1).prep()
    table = prepped.tidy(1).set_index("variable")
    assert table.query("selected")["class"].to_dict() == {"x0": "a", "x3": "c", "x2": "b"}
    for name, row in table.iterrows():
        own = data["y"] == row["class"]
        test = stats.mannwhitneyu(data[name][own], data[name][~own], use_continuity=False)
        assert row["p_value"] == pytest.approx(test.pvalue, rel=1e-6, abs=0)
        assert row["score"] == pytest.approx(roc_auc_score(own, data[name]))
    revised = prepped.revise("select_roc", top_p=None, max_fdr=0.001)
    assert revised.step(1).selected == ["x0", "x1", "x3", "x2"]


def test_a_column_that_marks_two_classes_serves_both():
    data = noise(150, 4).assign(y=np.resize(list("abc"), 150))
    data["x0"] += 5 * (data["y"] != "c")
    data["x1"] += 0.8 * (data["y"] == "c")
    data["x2"] += 0.4 * (data["y"] == "a")
    assert set(select("roc", data, per_class=True, top_p=1).selected) == {"x0", "x1"}


@pytest.mark.parametrize(("rows", "levels", "classes"), [(3000, 100, 6), (60_000, 3, 2)])
def test_exact_tests_of_large_tables_rank_beyond_the_sampling_floor(rows, levels, classes):
    level, chance = np.random.default_rng(0).integers(0, levels, (2, rows))
    half = np.where(np.arange(rows) % 2, level, chance)
    data = pd.DataFrame({"a": chance % 3, "b": half, "c": level, "y": level % classes}).astype(str)
    table = select("xtab", data, exact=True, fdr=False, drop=False).scores
    assert table["variable"].tolist() == ["c", "b", "a"]
    peer = stats.chi2_contingency(pd.crosstab(data["a"], data["y"]))
    assert table["score"][2] == pytest.approx(peer.pvalue, abs=0.03)


def test_the_volcano_plot_puts_evidence_against_effect():
    from matplotlib import pyplot as plt

    from fsteps.report.plots.volcano import plot_volcano

    fitted = select("aov", planted().rename(columns={"x0": "$\\x0$"}), top_p=2)
    ax = plot_volcano(fitted, 30, None)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == fitted.selected
    assert_allclose(ax.collections[1].get_offsets(), fitted.scores[["effect", "score"]][:2])
    plt.close("all")
    with pytest.raises(FstepsError, match="no sign.*per_class"):
        plot_volcano(select("aov", planted(classes=3), top_p=2), 30, None)
    with pytest.raises(FstepsError, match="no effects"):
        plot_volcano(select("fisher", planted(), top_p=2), 30, None)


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


@pytest.mark.parametrize(("method", "classes"), [("aov", 0), ("aov", 2), ("aov", 4), ("corr", 0)])
def test_one_pass_gives_what_the_careful_way_does(method, classes, monkeypatch):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=3000) if classes else random.normal(size=3000)
    z = random.normal(size=3000) + y / 10
    awkward = {
        "plain": z, "far": z + 1e9, "huge": z * 1e200, "tiny": z * 1e-200, "skewed": np.exp(3 * z),
        "wild_first": np.append(1e6, z[1:]), "all_but_exact": y + z / 1e4, "rare": 1.0 * (z > 2.8),
    }  # fmt: skip
    data = pd.DataFrame(awkward).assign(y=y)
    quick = select(method, data, drop=False).scores
    monkeypatch.setattr("fsteps.scoring.univariate.one_pass.applies", lambda *_: False)
    pd.testing.assert_frame_equal(quick, select(method, data, drop=False).scores, rtol=1e-8, atol=0)
