import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE, SMOTENC
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.spatial.distance import cdist
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression

from fsteps import FstepsError, all_predictors, recipe
from fsteps.numerics.nearest import nearest_rows
from fsteps.runtime.workers import Workers
from tests.support import noise, study


def rare(n_rows=200, n_columns=3, n_rare=12):
    return noise(n_rows, n_columns).assign(y=(np.arange(n_rows) < n_rare).astype(int))


@pytest.mark.parametrize(
    ("n_rows", "n_numeric", "n_nominal"),
    [(6, 9, 0), (300, 2, 0), (1500, 12, 0), (200, 3, 2), (90, 0, 3)],
)
@pytest.mark.parametrize("wild", [False, True])
def test_neighbours_are_the_nearest(n_rows, n_numeric, n_nominal, wild):
    random = np.random.default_rng(0)
    x, codes = random.normal(size=(n_rows, n_numeric)), random.integers(3, size=(n_rows, n_nominal))
    if wild:
        x[:, :1], x[10:20] = (x[:, :1] > 0) * 1e5, x[0]
    distances = cdist(x, x, "sqeuclidean") + 0.7**2 * (codes[:, None] != codes).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    found = nearest_rows(x, codes, 0.7, 5, Workers(2))
    assert_allclose(np.take_along_axis(distances, found, 1), np.sort(distances)[:, :5], atol=1e-9)
    assert (np.diff(np.sort(found)) > 0).all()


def segments(new, originals):
    """The pairs of original rows that new rows lie between."""
    to = cdist(new, originals)
    detours = to[:, :, None] + to[:, None] - cdist(originals, originals)
    assert_allclose(detours.min(axis=(1, 2)), 0, atol=1e-9)
    return [tuple(sorted(np.unravel_index(each.argmin(), each.shape))) for each in detours]


def test_rows_lie_on_the_segments_that_imbalanced_learn_uses():
    data = rare(1000, 7)
    x, y = SMOTE(k_neighbors=3, random_state=0).fit_resample(data.drop(columns="y"), data["y"])
    baked = recipe("y ~ .", data).step_smote(neighbors=3).prep().bake()
    assert_array_equal(baked.pop("y"), y)
    assert_frame_equal(baked[:1000], x[:1000])
    found = segments(baked[1000:], x[:12])
    assert set(found) == set(segments(x[1000:], x[:12]))
    assert all(parent in pair for parent, pair in zip(baked.index[1000:], found, strict=True))


def test_nominal_columns_are_as_in_smote_nc():
    data = rare(1500, n_rare=16).assign(kind=np.resize(["u", "v", "v", "u", "v"], 1500))
    x, _ = SMOTENC(["kind"], random_state=0).fit_resample(data.drop(columns="y"), data["y"])
    baked = recipe("y ~ .", data).step_smote().prep().bake().drop(columns="y")
    found, expected = (
        set(zip(segments(f.iloc[1500:, :3], x.iloc[:16, :3]), f["kind"][1500:], strict=True))
        for f in (baked, x)
    )
    assert found == expected


def test_all_else_is_the_parents():
    data = rare().assign(patient=np.arange(200) // 2, w=np.arange(200) % 4, tag=np.arange(200) * 3)
    data = data.assign(when=pd.date_range("2020", periods=200)).set_axis(np.arange(200) + 500)
    data.loc[501, "x0"] = np.nan
    baked = study(data).update_role("tag", role="id").step_smote().prep().bake()
    new, others = baked[200:], ["y", "patient", "w", "tag", "when"]
    assert_frame_equal(new[others], data.loc[new.index, others])
    assert_array_equal(new["x0"].isna(), new.index == 501)
    assert new["w"].all()
    assert baked.loc[baked["w"] > 0, "y"].value_counts().tolist() == [141, 141]


def test_small_classes_make_do_and_large_ones_are_left():
    data = rare().assign(y=["one", "two", "two", None, *["many"] * 196])
    baked = recipe("y ~ .", data).step_smote(ratio=0.5).prep().bake()
    assert baked["y"].value_counts().to_dict() == {"many": 196, "one": 98, "two": 98}
    assert_frame_equal(recipe("y ~ .", rare()).step_smote(ratio=0.01).prep().bake(), rare())


def test_a_polars_frame_gets_the_synthetic_values():
    data = rare().assign(kind=np.resize(["u", "v", "v"], 200))
    ours, theirs = (
        recipe("y ~ .", d).step_smote().prep().bake() for d in (data, pl.from_pandas(data))
    )
    assert theirs.to_dict(as_series=False) == ours.to_dict("list")


@pytest.mark.parametrize("method", ["aov", "fcbf", "lasso"])
@pytest.mark.filterwarnings("ignore:.*found no column")
def test_selection_after_it_is_as_without_it(method):
    rec = recipe("y ~ .", rare(300, 40, 30))
    options = {"cutoff": 3.0, "drop": False} if method == "aov" else {}
    plain, after = (
        getattr(each, f"step_select_{method}")(id="pick", **options).prep()
        for each in (rec, rec.step_smote())
    )
    assert_frame_equal(after.tidy("pick"), plain.tidy("pick"), check_exact=True)
    assert len(after.step("pick").selected) <= (method == "fcbf")


def test_it_does_nothing_when_no_predictor_is_left():
    assert len(recipe("y ~ .", rare()).step_rm(all_predictors()).step_smote().prep().bake()) == 200


def test_a_model_that_must_hold_out_every_row_is_refused():
    model = CalibratedClassifierCV(LogisticRegression(), ensemble=False)
    with pytest.raises(FstepsError, match="step_smote"):
        recipe("y ~ .").step_smote().to_sklearn(model).fit(rare())
