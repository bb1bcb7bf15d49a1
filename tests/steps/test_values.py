"""Steps without an R case, against independent answers."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, special, stats
from sklearn.cross_decomposition import PLSRegression

from fsteps import (
    FstepsError,
    FstepsWarning,
    all_nominal_predictors,
    all_numeric_predictors,
    all_predictors,
    recipe,
    starts_with,
)
from tests.steps.shortcuts import through
from tests.support import noise, planted, table


def test_constant_columns_normalize_to_zero():
    assert through("normalize", [0.1] * 7 + [None])["x"][:7].tolist() == [0] * 7


def test_unseen_levels_are_missing_with_one_warning():
    with pytest.warns(FstepsWarning, match="'z'.*step_novel") as caught:
        baked = through("dummy", list("abc"), ["a", "z", "z", None])
    assert len(caught) == 1
    assert baked.isna().sum(axis=1).tolist() == [0, 2, 2, 2]
    declared = through("dummy", pd.Categorical(["b"], ["b", "a"]), ["a"])
    assert declared.to_dict("list") == {"x_a": [1]}


def test_unseen_levels_reach_a_later_step_novel():
    rec = (
        recipe(data=pd.DataFrame({"x": ["a", "a", "b"]}))
        .step_impute_mode("x")
        .step_unknown("x")
        .step_novel("x")
    )
    baked = rec.prep().bake(pd.DataFrame({"x": ["z", None, "b"]}))["x"]
    assert baked.tolist() == ["new", "a", "b"]
    assert list(baked.cat.categories) == ["a", "b", "unknown", "new"]


def test_other_takes_unseen_levels_only_if_it_pooled():
    assert through("other", list("aaab"), ["z", "b", "a"], threshold=0.3)["x"].tolist() == [
        "other",
        "other",
        "a",
    ]
    assert list(through("other", list("aabb"))["x"].cat.categories) == ["a", "b"]


def test_a_million_dummies_are_refused_with_the_size():
    with (
        pytest.warns(FstepsWarning, match="200,000 different"),
        pytest.raises(FstepsError, match=r"199,999 columns, or 298.0 GB"),
    ):
        through("dummy", pd.Categorical(np.arange(200_000)))


@pytest.mark.parametrize(("step", "bad"), [("log", 0), ("inverse", 0), ("logit", 1), ("sqrt", -1)])
def test_undefined_values_fail_prep_and_warn_at_bake(step, bad):
    with pytest.raises(FstepsError, match="'x'.*(offset|yeojohnson)"):
        through(step, [0.5, bad])
    with pytest.warns(FstepsWarning, match="'x'"):
        assert through(step, [0.5], [0.5, bad])["x"].isna().tolist() == [False, True]


def test_small_transformations():
    assert_allclose(through("logit", [0.2, 0.9])["x"], special.logit([0.2, 0.9]))
    assert_allclose(through("log", [-100, 0.5, 10], signed=True, base=10)["x"], [-2, 0, 1])
    assert through("range", [0, 10], [20], min=-1, clipping=False)["x"][0] == 3
    assert through("integer", list("ba"), ["z", "b"])["x"].tolist() == [0, 2]
    assert through("integer", list("ba"), ["z", "b"], zero_based=True)["x"].tolist() == [2, 1]
    assert through("as_numeric", [True, False])["x"].tolist() == [1, 0]
    with pytest.raises(FstepsError, match="'1,5'"):
        through("as_numeric", ["1", "1,5"])


def test_percentile_matches_r():
    training, new = [0] * 30 + list(range(1, 31)), [0, 0.5, 15, 40]
    assert_allclose(
        through("percentile", training, new, outside="none")["x"], [0, 0.5, 0.7457627, np.nan], 1e-6
    )
    assert through("percentile", training, new)["x"][3] == 1


def test_bins_match_pandas():
    x = noise(101, 1)["x0"]
    assert through("discretize", x)["x"].cat.codes.tolist() == pd.qcut(x, 4, labels=False).tolist()
    assert through("discretize", [1, 2, None], [None, -9, 9], num_breaks=2)["x"].tolist() == [
        "bin_missing",
        "bin1",
        "bin2",
    ]
    assert (
        through("cut", x, breaks=[1, 0])["x"].cat.codes.tolist()
        == pd.cut(x, [-9, 0, 1, 9], labels=False).tolist()
    )


@pytest.mark.parametrize("seed", range(4))
def test_powers_match_scipy(seed):
    x = np.random.default_rng(seed).gamma(2, 10.0**seed, 200)
    assert_allclose(through("boxcox", x)["x"], stats.boxcox(x)[0], 1e-4, 1e-6)
    for values in (x, x - np.median(x)):
        assert_allclose(through("yeojohnson", values)["x"], stats.yeojohnson(values)[0], 1e-4, 1e-6)


def test_natural_splines_span_scipys():
    x, new = noise(50, 1)["x0"].to_numpy(), np.linspace(-5, 5, 41)
    knots = np.quantile(x, np.linspace(0, 1, 5))
    spline = interpolate.CubicSpline(knots, [3, -1, 4, 1, 5], bc_type="natural")
    inside = new.clip(knots[0], knots[-1])
    curve = spline(inside) + spline(inside, 1) * (new - inside)
    basis = through("ns", x, new, deg_free=4).assign(one=1).to_numpy()
    assert_allclose(basis @ np.linalg.lstsq(basis, curve)[0], curve, atol=1e-9)


def test_b_splines_with_a_knot_at_the_boundary_match_r():
    baked = through("bs", [0] * 30 + list(range(1, 31)), [0, 15, 40], deg_free=6)
    expected = [
        [1, 0, 0, 0, 0, 0],
        [0, 4.555e-6, 0.258537, 0.503956, 0.237502, 0],
        [0, 0, -0.076606, 0.999778, -4.647603, 4.724431],
    ]
    assert_allclose(baked, expected, atol=1e-6)


def test_dates_are_read_in_the_training_zone():
    training = pd.to_datetime(["2020-01-01"]).tz_localize("Asia/Tokyo")
    new = pd.to_datetime(["2023-12-31 20:30:15", None], utc=True)
    features = ["dow", "month", "year", "doy", "week", "quarter", "semester", "mday"]
    baked = through("date", training, new, features=features).iloc[:, 1:]
    assert baked.iloc[0].tolist() == ["Mon", "Jan", 2024, 1, 1, 1, 1, 1]
    assert baked.iloc[1].isna().all()
    clock = through("time", training, new, features=["hour", "minute", "second", "am", "hour12"])
    assert clock.iloc[0, 1:].tolist() == [5, 30, 15, 1, 5]
    with pytest.raises(FstepsError, match="no time zone in training"):
        through("date", training.tz_localize(None), new)
    with pytest.raises(FstepsError, match="pd.to_datetime"):
        through("date", training, ["01/02/2020"])


def test_harmonics_of_dates_count_days():
    baked = through("harmonic", pd.to_datetime(["1970-01-02"]), frequency=[2, 1], cycle_size=4)
    assert baked.round(9).iloc[0].to_dict() == {
        "x_sin_1": 1,
        "x_sin_2": 0,
        "x_cos_1": 0,
        "x_cos_2": -1,
    }


def test_knn_imputation_matches_a_plain_gower_search():
    random = np.random.default_rng(0)
    data = noise(60, 3).assign(kind=random.choice(list("abc"), 60))
    data = data.mask(random.random(data.shape) < 0.15)
    baked = recipe(data=data).step_impute_knn(all_predictors(), neighbors=3).prep().bake()
    numbers = data.iloc[:, :3]
    for row, column in zip(*np.nonzero(data.isna()), strict=True):
        apart = (numbers - numbers.iloc[row]).abs() / (numbers.max() - numbers.min())
        apart["kind"] = (1.0 * (data["kind"] != data["kind"][row])).where(
            data["kind"].notna() & pd.notna(data["kind"][row])
        )
        known = data.iloc[:, column].dropna()
        distance = apart.fillna(apart.mean()).sum(axis=1)[known.index].round(12)
        last = distance.nsmallest(3).max()
        shares = (distance < last) + (distance == last) * (3 - (distance < last).sum()) / (
            distance == last
        ).sum()
        assert baked.iloc[row, column] == (
            shares.groupby(known).sum().round(9).idxmax()
            if column == 3
            else pytest.approx(shares @ known / 3)
        )


def test_linear_imputation_takes_nominal_helpers_and_warns_of_gaps():
    data = pd.DataFrame({"x": [1, 2, 11, 12, None], "z": [1, 2, 1, 2, 3], "kind": list("aabbb")})
    prepped = recipe(data=data).step_impute_linear("x").prep()
    assert prepped.bake()["x"][4] == pytest.approx(13)
    with pytest.warns(FstepsWarning, match="left values of 'x' missing"):
        prepped.bake(data.assign(z=None))


def test_pls_matches_scikit_learn():
    data = planted(classes=0)
    expected = PLSRegression(2).fit_transform(data.iloc[:, :-1], data["y"])[0]
    baked = recipe("y ~ .", data).step_pls(all_predictors()).prep().bake(data.drop(columns="y"))
    assert_allclose(baked.abs(), np.abs(expected), atol=1e-9)


def test_ica_unmixes_sources():
    sources = np.random.default_rng(0).uniform(size=(2000, 2))
    baked = (
        recipe(data=pd.DataFrame(sources @ [[1, 2, 0], [1, -1, 3]]))
        .step_ica(all_predictors())
        .prep()
        .bake()
    )
    assert (np.abs(np.corrcoef(baked.T, sources.T)[:2, 2:]).max(axis=1) > 0.99).all()


@pytest.mark.parametrize(("method", "gaps"), [("pearson", 0), ("pearson", 0.1), ("spearman", 0)])
def test_correlation_filter_matches_the_full_matrix(method, gaps):
    data = noise(40, 3000).cumsum(axis=1) if not gaps else noise(40, 60).cumsum(axis=1)
    data = data.mask(np.random.default_rng(1).random(data.shape) < gaps)
    r = data.corr(method).abs().to_numpy()
    kept, quarters = [], np.floor(4 * data.isna().mean())
    for j in np.lexsort((r.mean(axis=0), quarters)):
        if not (r[j, kept] > 0.995 - gaps).any():
            kept.append(j)
    expected = data.columns[sorted(kept)]
    baked = (
        recipe(data=data)
        .step_corr(all_predictors(), threshold=0.995 - gaps, method=method)
        .prep()
        .bake()
    )
    assert list(baked) == list(expected)


def test_lincomb_removes_only_what_spare_rows_show():
    data = noise(6, 4).assign(total=lambda d: d.x0 - d.x3, zero=0, **noise(6, 4, 1).add_prefix("z"))
    assert recipe(data=data).step_lincomb(all_predictors()).prep().tidy(1)["terms"].tolist() == [
        "total",
        "zero",
    ]


def test_row_steps():
    data = pd.DataFrame({"y": list("aaaaaabb"), "x": [None, *range(7)]}, index=list("stuvwxyz"))
    rec = recipe("y ~ .", data)
    assert rec.step_downsample(ratio=1.5).prep().bake()["y"].value_counts().tolist() == [3, 2]
    upsampled = rec.step_upsample().prep()
    assert upsampled.bake()["y"].value_counts().tolist() == [6, 6]
    assert upsampled.bake().equals(data.loc[upsampled.bake().index])
    assert len(upsampled.bake(data)) == 8
    assert len(rec.step_naomit(skip=False).prep().bake(data[["x"]])) == 7
    filtered = rec.step_filter(lambda d: d.x > 4, inputs="x", skip=False).step_rm("x").prep()
    assert filtered.required_columns == ["x"]
    assert filtered.bake(data).index.tolist() == ["y", "z"]


def test_mutate_sees_only_its_inputs_and_learns_levels():
    rec = recipe(data=pd.DataFrame({"a": [1, 5], "b": [2, 2]}))
    with pytest.raises(FstepsError, match="only the columns in inputs"):
        rec.step_mutate(c=lambda d: d.b, inputs="a").prep()
    with pytest.raises(FstepsError, match="taken: 'b'"):
        rec.step_mutate(b=lambda d: d.a, inputs="a").prep()
    prepped = rec.step_mutate(
        a=lambda d: -d.a, size=lambda d: np.where(d.a > 2, "big", "small"), inputs="a"
    ).prep()
    baked = prepped.bake(pd.DataFrame({"a": [9], "b": [0]}))
    assert (baked["a"][0], list(baked["size"].cat.categories)) == (-9, ["big", "small"])


def test_rename_can_swap_and_reuse_names():
    data = pd.DataFrame({"a": [1], "b": [2], "c": [3]})
    assert recipe(data=data).step_rename({"a": "b", "b": "a"}).prep().bake(data).iloc[
        0
    ].to_dict() == {"b": 1, "a": 2, "c": 3}
    reused = recipe(data=data).step_interact("b", "c").step_rm("c").step_rename(c="a").prep()
    assert reused.bake(data).iloc[0].to_dict() == {"c": 1, "b": 2, "b_x_c": 6}


@pytest.mark.parametrize(
    "step",
    [
        "center",
        "scale",
        "normalize",
        "range",
        "percentile",
        "log",
        "sqrt",
        "inverse",
        "logit",
        "boxcox",
        "yeojohnson",
        "impute_mean",
    ],
)
@pytest.mark.parametrize("skip", [False, True])
def test_invert_undoes(step, skip):
    data = pd.DataFrame({"y": np.random.default_rng(0).beta(2, 4, 50), "x": 1})
    prepped = (
        getattr(recipe("y ~ .", data), f"step_{step}")("y", skip=skip).step_rename(z="y").prep()
    )
    assert_allclose(prepped.invert(prepped.bake()["z"].to_numpy()), data["y"])


def test_invert_refuses_what_cannot_be_undone():
    with pytest.raises(FstepsError, match="'cut'.*cannot be undone"):
        recipe("y ~ .", planted(classes=0)).step_cut("y", breaks=[0]).prep().invert([1])


def test_a_full_recipe_on_ames():
    ames = table("modeldata/ames")
    prepped = (
        recipe("Sale_Price ~ .", ames[::2])
        .step_log("Sale_Price", "Gr_Liv_Area", base=10)
        .step_impute_median(all_numeric_predictors())
        .step_unknown(all_nominal_predictors())
        .step_other(all_nominal_predictors(), threshold=0.02)
        .step_dummy(all_nominal_predictors())
        .step_interact("Gr_Liv_Area", by=starts_with("Bldg_Type_"))
        .step_ns("Latitude", "Longitude", deg_free=10)
        .step_nzv(all_predictors())
        .step_normalize(all_numeric_predictors())
        .step_select_mrmr(top_p=30)
        .prep()
    )
    training, test = (frame.assign(one=1) for frame in (prepped.bake(), prepped.bake(ames[1::2])))
    slopes = np.linalg.lstsq(training.drop(columns="Sale_Price"), training["Sale_Price"])[0]
    guesses = prepped.invert(test.drop(columns="Sale_Price") @ slopes)
    assert test.shape == (1465, 32)
    assert guesses.corr(ames["Sale_Price"][1::2], method="spearman") > 0.9


def test_a_recipe_with_dates_on_chicago():
    chicago = table("modeldata/Chicago").assign(date=lambda d: pd.to_datetime(d["date"]))
    prepped = (
        recipe("ridership ~ .", chicago[:2849])
        .step_harmonic("date", frequency=1, cycle_size=365.25, keep_original_cols=True)
        .step_date("date", keep_original_cols=False)
        .step_dummy(all_nominal_predictors())
        .step_zv(all_predictors())
        .step_corr(all_numeric_predictors())
        .prep()
    )
    baked = prepped.bake(chicago[2849:])
    assert (
        baked["date_dow_Sat"].tolist()
        == (chicago["date"][2849:].dt.day_name() == "Saturday").tolist()
    )
    assert baked.notna().all(axis=None)


def peak_bytes(rec):
    tracemalloc.start()
    try:
        rec.prep()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_no_square_matrices():
    assert peak_bytes(recipe(data=noise(200, 20_000)).step_corr(all_predictors())) < 300e6
    tall = noise(50_000, 4)
    tall.loc[::10, "x0"] = np.nan
    assert peak_bytes(recipe(data=tall).step_impute_knn("x0")) < 100e6


def test_a_function_may_return_its_rows_in_another_order():
    data = pd.DataFrame({"a": [1, 2, 3, 4], "g": list("uvuv")}, index=[3, 3, 1, 0])
    rec = recipe(data=data).step_mutate(
        z=lambda d: d.groupby("g").a.rolling(1).mean(), inputs=["a", "g"]
    )
    baked = (
        rec.step_filter(lambda d: d.a.sort_values(ascending=False) > 1, inputs="a").prep().bake()
    )
    assert baked["z"].tolist() == [2, 3, 4]


def test_large_codes_stay_apart():
    codes = [2**60 + 1, 2**60 + 2]
    assert through("as_nominal", codes, codes)["x"].tolist() == codes
    assert through("integer", codes, codes)["x"].tolist() == [1, 2]


def test_lists_among_new_levels_are_named():
    with pytest.raises(FstepsError, match=r"'x'.*\[1\]"):
        through("dummy", pd.Categorical(["a", "b"]), [[1], [2]])


def test_overflow_is_named():
    with pytest.raises(FstepsError, match="'x' are too large"):
        through("poly", [1, 2, 4, 8], [1e200], degree=3)
