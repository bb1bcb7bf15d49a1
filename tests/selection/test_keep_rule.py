"""The keep rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
