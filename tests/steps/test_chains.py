"""Random chains of steps over random frames."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fsteps as fs

NUMBERS, LEVELS, DATES = (
    fs.all_numeric_predictors(),
    fs.all_nominal_predictors(),
    fs.all_datetime_predictors(),
)
STEPS = [
    *(
        getattr(fs, f"step_{name}")(NUMBERS)
        for name in [
            "impute_mean",
            "impute_median",
            "center",
            "scale",
            "normalize",
            "range",
            "percentile",
            "spatialsign",
            "yeojohnson",
            "discretize",
            "as_nominal",
            "integer",
            "poly",
            "ns",
            "bs",
            "pca",
            "pls",
            "corr",
            "lincomb",
        ]
    ),
    *(
        getattr(fs, f"step_{name}")(LEVELS)
        for name in ["impute_mode", "unknown", "novel", "dummy", "integer"]
    ),
    *(
        getattr(fs, f"step_{name}")(fs.all_predictors())
        for name in ["indicate_na", "zv", "nzv", "filter_missing"]
    ),
    fs.step_other(LEVELS, threshold=0.3),
    fs.step_log(NUMBERS, signed=True),
    fs.step_cut(fs.any_of("n0"), breaks=[0]),
    fs.step_interact(fs.any_of("n0"), by=NUMBERS),
    fs.step_impute_knn(NUMBERS | LEVELS, impute_with=NUMBERS | LEVELS),
    fs.step_impute_linear(fs.any_of("n0"), impute_with=NUMBERS),
    fs.step_date(DATES, keep_original_cols=False),
    fs.step_rename(n9="n1"),
    fs.step_normalize(fs.all_outcomes()),
    fs.step_select_relief(NUMBERS | LEVELS, top_p=2),
    fs.step_select_mrmr(NUMBERS | LEVELS, threshold=0.5),
]


@st.composite
def frames(draw):
    random, n = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(10, 20))
    makers = {
        "n": [
            lambda: random.normal(size=n),
            lambda: random.integers(-2, 9, n),
            lambda: pd.array(random.integers(9, size=n)),
        ],
        "c": [
            lambda: random.choice(list("aabcdef"), n),
            lambda: pd.Categorical(random.integers(3, size=n)),
            lambda: pd.array(random.random(n) < 0.5),
        ],
        "d": [lambda: pd.to_datetime(random.integers(2e4, size=n), unit="D")],
    }
    frame = pd.DataFrame({"y": random.normal(size=n)})
    for prefix, count in {
        "n": draw(st.integers(2, 3)),
        "c": draw(st.integers(0, 2)),
        "d": draw(st.integers(0, 1)),
    }.items():
        for number in range(count):
            column = pd.Series(draw(st.sampled_from(makers[prefix]))())
            frame[f"{prefix}{number}"] = column.mask(
                random.random(n) < draw(st.sampled_from([0, 0, 0.2]))
            )
    return frame


@pytest.mark.filterwarnings("ignore::fsteps.FstepsWarning")
@given(frames(), st.lists(st.sampled_from(STEPS), min_size=1, max_size=5))
def test_bake_keeps_its_promises(data, steps):
    before, training = data.copy(), data[:-4]
    rec = fs.recipe("y ~ .", training)
    for step in steps:
        rec = rec.add(step)
    try:
        prepped = rec.prep()
    except fs.FstepsError as error:
        assert error.__cause__ is None
        reject()
    together = prepped.bake(data)
    for row in range(len(data) - 6, len(data)):
        assert_frame_equal(prepped.bake(data.iloc[[row]]), together.iloc[[row]], check_exact=True)
    assert_frame_equal(prepped.bake(training), prepped.bake())
    assert_frame_equal(
        prepped.bake(data[prepped.required_columns], fs.all_predictors()),
        together.drop(columns="y"),
        check_column_type=False,
    )
    assert_frame_equal(data, before)
