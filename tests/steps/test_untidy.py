"""No outlier, gap or rounding error decides a result."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng as rng
from numpy.testing import assert_allclose
from scipy import stats

from fsteps import FstepsError, FstepsWarning, all_numeric, all_predictors, recipe
from fsteps.numerics.ridge import Regressions
from tests.steps.shortcuts import prepped, removed, through
from tests.support import noise

PRICES = 1e6 * (1 + rng(0).pareto(5, 1000))


def with_gaps(data, share):
    return data.mask(rng(5).random(data.shape) < share)


def totals(dtype=float):
    return rng(0).dirichlet(np.ones(7), 300).astype(dtype).sum(axis=1)


@pytest.mark.parametrize(
    ("step", "values"),
    [
        ("boxcox", PRICES),
        ("boxcox", 1e-9 * rng(0).beta(6, 1, 500)),
        ("boxcox", 1e150 * rng(0).beta(6, 1, 500)),
        ("yeojohnson", PRICES),
        ("yeojohnson", -(PRICES**2)),
        ("yeojohnson", np.where(np.arange(1000) < 970, 0, PRICES)),
    ],
)
def test_powers_keep_values_apart(step, values):
    fitted = prepped(pd.DataFrame({"y": values}), step, "y")
    baked = fitted.bake()["y"]
    assert baked.rank().equals(pd.Series(values).rank())
    assert_allclose(fitted.invert(baked), values, rtol=1e-8, atol=1e-12 * (0 in values))
    assert "origin" in fitted.tidy(1)


def test_rescaled_powers_keep_their_shape():
    small = stats.boxcox(PRICES / stats.gmean(PRICES))[0]
    assert_allclose(through("boxcox", PRICES)["x"], small, atol=1e-5)
    fitted, new = prepped(pd.DataFrame({"y": PRICES}), "yeojohnson", "y"), [-50, -1, 3, 1e6]
    assert_allclose(fitted.invert(fitted.bake(pd.DataFrame({"y": new}))["y"]), new)


def test_predictions_beyond_a_transform_become_the_training_extreme():
    y = rng(0).pareto(1, 200)
    with pytest.warns(FstepsWarning, match="'y'"):
        assert prepped(pd.DataFrame({"y": y}), "yeojohnson", "y").invert([50])[0] == y.max()
    y = rng(0).uniform(1, 9, 200)
    with pytest.warns(FstepsWarning, match="'y'"):
        assert prepped(pd.DataFrame({"y": y}), "boxcox", "y").invert([-50])[0] == y.min()


@pytest.mark.parametrize(("x", "why"), [(range(9), "above 0"), ([1, 2] * 4, "distinct")])
def test_box_cox_says_what_it_leaves(x, why):
    with pytest.warns(FstepsWarning, match=f"leaves 'x' unchanged.*{why}"):
        assert through("boxcox", x)["x"].tolist() == list(x)


def test_yeo_johnson_says_when_the_limits_stop_it():
    with pytest.warns(FstepsWarning, match="leaves 'x' unchanged.*limits"):
        through("yeojohnson", PRICES, limits=(0, 1))


def test_log_keeps_tiny_values_apart():
    assert_allclose(through("log", [1e-20, 2e-20], offset=1)["x"], [1e-20, 2e-20])


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_rounding_is_no_variation(dtype):
    x = totals(dtype)
    assert len(set(x)) > 1
    for step in ("center", "normalize", "range", "percentile"):
        assert not through(step, x)["x"].any()
    assert_allclose(through("scale", x)["x"], x)
    for step in ("zv", "nzv"):
        assert through(step, x).empty
    for step in ("poly", "ns", "bs", "pca", "ica"):
        with pytest.raises(FstepsError, match="distinct|constant"):
            through(step, x)
    for method in ("pearson", "spearman"):
        assert not removed(pd.DataFrame({"a": x, "b": x}), "corr", method=method)


@pytest.mark.parametrize("x", [[1e15, 1e15 + 1], [1e9, 1e9 + 0.001], [1e-300, 2e-300]])
def test_small_differences_are_variation(x):
    assert_allclose(through("normalize", x)["x"], [-(0.5**0.5), 0.5**0.5], rtol=1e-3)


@pytest.mark.parametrize("step", ["pca", "pls", "ica"])
@pytest.mark.parametrize("change", [lambda x: x, lambda x: x + 1e9, np.float32])
def test_no_components_beyond_the_rank(step, change):
    data = pd.DataFrame(change(rng(0).dirichlet(np.ones(3), 200))).assign(y=rng(1).random(200))
    assert prepped(data, step, num_comp=3).bake().shape[1] == 3


def test_lincomb_finds_the_true_combination_among_gaps():
    data = noise(1000, 50).assign(total=lambda d: d.x03 + 2 * d.x20 - d.x41)
    assert removed(with_gaps(data, 0.1), "lincomb") == ["total"]
    assert not removed(with_gaps(noise(200, 30).round().clip(0, 1), 0.9), "lincomb")


def test_lincomb_checks_rows_that_are_not_complete():
    data = noise(100, 2).assign(
        gappy=lambda d: d.x0.where(d.index > 9) ** 2, rare=lambda d: 1 * (d.index < 5)
    )
    assert not removed(data, "lincomb")


def test_lincomb_of_wide_tables_and_timestamps():
    data = noise(30, 700).assign(twin=lambda d: -3 * d.x100, total=lambda d: d.x650 + d.x651)
    assert removed(data, "lincomb") == ["twin", "total"]
    start = 1.7e9 + 3 * np.arange(50.0)
    times = pd.DataFrame({"start": start, "end": start + rng(0).uniform(1, 200, 50)})
    assert removed(times.assign(span=times.end - start), "lincomb") == ["span"]


def test_corr_needs_more_than_chance():
    assert len(removed(with_gaps(noise(200, 40), 0.9), "corr")) <= 1
    assert len(removed(with_gaps(noise(200, 40).round().clip(0, 1), 0.9), "corr")) <= 1
    assert len(removed(noise(6, 500), "corr")) <= 25


def test_corr_keeps_the_fuller_twin_in_any_order():
    data = noise(80, 1).assign(a=lambda d: d.x0 + 273.15, z=lambda d: d.x0.where(d.index < 30))
    assert set(removed(data, "corr")) == set(removed(data.iloc[:, ::-1], "corr")) == {"a", "z"}


@pytest.mark.parametrize("step", ["corr", "lincomb"])
def test_groups_and_copies_are_no_evidence(step):
    few = noise(6, 100)
    visits = few.assign(patient=range(6)).loc[np.repeat(range(6), 20)]
    assert len(removed(visits, step)) <= 8
    assert "twin" in removed(visits.assign(twin=visits["x000"]), step)
    rec = recipe("y ~ .", few.assign(y=list("aaaabb"))).step_upsample(ratio=20)
    found = getattr(rec, f"step_{step}")(all_predictors()).prep().tidy(2)["terms"]
    assert found.tolist() == removed(few, step)


def test_corr_within_a_few_sites():
    data = noise(300, 2).assign(x1=lambda d: d.x0 + 0.1 * d.x1, patient=np.arange(300) % 2)
    assert removed(data, "corr") == ["x0"]


@pytest.mark.parametrize("step", ["zv", "nzv", "corr", "lincomb", "filter_missing"])
def test_filters_leave_the_outcome(step):
    x = noise(50, 1)["x0"]
    for y in (x, x * 0, x.mask(x > 0)):
        assert not removed(pd.DataFrame({"y": y, "x": x}), step, all_numeric())


@pytest.mark.parametrize("step", ["corr", "lincomb"])
def test_an_id_does_not_stand_for_a_predictor(step):
    rec = recipe(data=pd.DataFrame({"z": range(30), "a": range(30)})).update_role("z", role="id")
    assert list(getattr(rec, f"step_{step}")(all_numeric()).prep().bake()) == ["z", "a"]


@pytest.mark.parametrize("spoil", [np.nan, 1e6, -1e30])
def test_knn_is_not_misled_by_empty_or_wild_donors(spoil):
    size = rng(0).normal(size=300)
    data = (0.2 * noise(300, 3)).add(size, axis=0).assign(other=rng(1).normal(size=300), x=size)
    data.iloc[: 20 if np.isnan(spoil) else 1, :3] = spoil
    guesses = prepped(data[:200], "impute_knn", "x").bake(data[200:].assign(x=np.nan))["x"]
    assert guesses.corr(data["x"]) > 0.95


def test_knn_shares_ties():
    data = pd.DataFrame({"ward": "a", "x": [*range(21), None], "k": [*"p" * 6, *"q" * 15, None]})
    assert prepped(data, "impute_knn", "x", "k").bake().iloc[-1].tolist() == [
        "a",
        pytest.approx(10),
        "q",
    ]


@pytest.mark.parametrize("shape", [(60, 5), (14, 10), (8, 20)])
@pytest.mark.parametrize("collinear", [False, True])
def test_regressions_of_each_column_match_separate_ones(shape, collinear):
    x, weights = (
        noise(*shape).cumsum(axis=1).to_numpy(copy=True),
        rng(0).uniform(0.5, 1.5, shape[0]),
    )
    x[:, 2] = x[:, 0] + x[:, 1] if collinear else x[:, 2]
    for j in range(4):
        separate = Regressions(np.delete(x, j, axis=1), weights).of_further(x[:, j])
        assert_allclose(
            np.append(*Regressions(x, weights).of_column(j)), np.append(*separate), atol=1e-7
        )


def test_linear_imputation_fills_a_gap_that_training_lacked():
    data = noise(80, 4).cumsum(axis=1)
    design = data.drop(columns="x1").assign(one=1)
    baked = prepped(data, "impute_linear").bake(data.assign(x1=np.nan))
    assert_allclose(baked["x1"], design @ np.linalg.lstsq(design, data["x1"])[0])


def test_linear_imputation_does_not_overfit_few_rows():
    data = noise(222, 21)
    guesses = prepped(data[:22], "impute_linear", "x00").bake(data[22:].assign(x00=np.nan))["x00"]
    assert (guesses - data["x00"]).std() < 1.2


WEEKS = [7, 604_800, timedelta(7), pd.Timedelta(weeks=1), np.timedelta64(604_800 * 10**9, "ns")]


@pytest.mark.parametrize("week", WEEKS)
def test_harmonics_with_a_stray_time_of_day(week):
    days = pd.Series(pd.date_range("1970-01-01", periods=50))
    days[9] += pd.Timedelta(minutes=5)
    waves = through("harmonic", days, frequency=1, cycle_size=week)["x_sin_1"]
    assert_allclose(waves, np.sin(2 * np.pi * np.arange(50) / 7), atol=0.01)


@pytest.mark.parametrize("cycle", [timedelta(1), timedelta(0), np.timedelta64(1, "Y"), "7D"])
def test_bad_cycles_for_numbers(cycle):
    with pytest.raises(FstepsError, match="cycle_size"):
        through("harmonic", [1, 2], frequency=1, cycle_size=cycle)


def test_novel_places_declared_levels_that_training_lacked():
    data = pd.DataFrame({"k": pd.Categorical([*"ppqr", None])})
    fitted = recipe(data=data[:3]).step_unknown("k").step_novel("k").prep()
    assert fitted.bake(data[2:])["k"].tolist() == ["q", "new", "unknown"]


def test_a_functions_lookup_keeps_its_order():
    rec = recipe(data=pd.DataFrame({"k": [2, 0, 1]}))
    rec = rec.step_mutate(z=lambda d: pd.Series([100, 200, 300]).loc[d.k], inputs="k")
    assert rec.prep().bake()["z"].tolist() == [300, 100, 200]


@pytest.mark.parametrize("step", ["ns", "bs"])
@pytest.mark.parametrize("usual", [0, 10, 20])
def test_splines_of_tied_values_have_full_rank(step, usual):
    basis = through(step, [usual] * 200 + list(range(21)), deg_free=6)
    assert np.linalg.matrix_rank(basis.assign(one=1)) == 7


def test_bases_of_huge_values():
    x = np.arange(9.0) ** 2
    with pytest.raises(FstepsError, match="'x' are too large"):
        through("bs", x, [1e200])
    for step in ("poly", "ns", "bs"):
        assert_allclose(through(step, x * 1e200), through(step, x), atol=1e-12)


def test_given_knots_and_raw_powers():
    x = np.arange(11.0)
    for step, deg_free in [("ns", 2), ("bs", 4)]:
        assert_allclose(through(step, x, knots=[5]), through(step, x, deg_free=deg_free))
        with pytest.raises(FstepsError, match="knot 12 is not inside"):
            through(step, x, knots=[12])
    basis, bend = (
        through("bs", x, knots=[7, 2], degree=1).assign(one=1),
        np.abs(x - 2) - np.abs(x - 7),
    )
    assert_allclose(basis @ np.linalg.lstsq(basis, bend)[0], bend)
    assert through("poly", [2, 3], degree=3, raw=True).to_numpy().tolist() == [
        [2, 4, 8],
        [3, 9, 27],
    ]


@pytest.mark.parametrize("step", ["pca", "pls", "ica"])
def test_no_components_leaves_the_columns(step):
    assert prepped(noise(9, 3), step, num_comp=0).bake().equals(noise(9, 3))


def test_dummy_points_to_better_steps():
    with pytest.warns(FstepsWarning, match="step_tfidf"):
        through("dummy", [f"the parcel came {days} days late" for days in range(30)])
    with pytest.warns(FstepsWarning, match="step_lencode or step_dummy_hash"):
        through("dummy", pd.Categorical(range(1000)))
