"""The keep rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

from fsteps import FstepsError, recipe, step_select_aov
from tests.support import noise, select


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


def graded(method):
    """A recipe whose 40 columns range from a clear signal to none."""
    y = noise(200, 1, 1)["x0"]
    data = noise(200, 40) + np.outer(y, np.linspace(0.6, -0.3, 40).clip(0))
    if method == "cox":
        return recipe("Surv(time, died) ~ .", data.assign(time=np.exp(y), died=data.index % 4 > 0))
    data = data > 0 if method == "xtab" else data
    return recipe("y ~ .", data.assign(y=y if method == "corr" else y > 0))


@pytest.mark.parametrize("method", ["aov", "corr", "roc", "xtab", "cox"])
def test_max_fdr_is_benjamini_and_hochbergs_rule(method):
    name = f"select_{method}"
    rec = getattr(graded(method), f"step_{name}")(max_fdr=0.1)
    prepped = rec.prep()
    table, found = prepped.tidy(1), prepped.step(1).selected
    assert found == list(table["variable"][stats.false_discovery_control(table["p_value"]) <= 0.1])
    assert 5 < len(found) < 35
    assert prepped.revise(name, top_p=3).step(1).selected == found[:3]
    assert prepped.revise(name, top_p=39).step(1).selected == found
    for changes in ({"max_fdr": 0.001}, {"max_fdr": None, "top_p": 39}):
        fresh = rec.update(name, **changes).prep()
        assert_frame_equal(prepped.revise(name, **changes).tidy(1), fresh.tidy(1), check_exact=True)


def test_max_fdr_can_keep_nothing():
    data = noise(60, 50).assign(flat=1, y=np.arange(60) % 2)
    with pytest.warns(UserWarning, match="no column at max_fdr=0.05"):
        assert select("aov", data, max_fdr=0.05, top_p=3).selected == []


@pytest.mark.parametrize(
    ("method", "rule", "message"),
    [
        ("aov", {"max_fdr": 1}, "below 1"),
        ("aov", {"max_fdr": 0.1, "cutoff": 2}, "not with threshold or cutoff"),
        ("aov", {}, "cutoff or max_fdr"),
        ("fisher", {"max_fdr": 0.1}, "step_select_ubayfs"),
    ],
)
def test_bad_uses_of_max_fdr(method, rule, message):
    with pytest.raises(FstepsError, match=message):
        getattr(recipe(), f"step_select_{method}")(**rule)


def test_given_none_adjusts_for_nothing():
    assert step_select_aov(top_p=2, given=None) == step_select_aov(top_p=2)
