"""Scores of one column at a time, against SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score

from fsteps.scoring.significance import log_chi_squared_tail, log_f_tail
from tests.support import planted, scores, select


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
