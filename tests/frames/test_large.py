"""Sparse and compact tables: what goes in, what comes out, and how much memory it takes."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import fsteps as fs
from fsteps import FstepsError, FstepsWarning, all_predictors
from fsteps.core.pandas_io import rows_of
from fsteps.frames.matrices import frame_of_matrix

SPARSE = pd.SparseDtype(float, 0)


def counts(n_rows=300, n_columns=24, share=0.1, n_classes=3):
    """Every fourth gene is commoner in the first class."""
    random = np.random.default_rng(0)
    y = random.choice(n_classes, n_rows, p=[0.15, *[0.85 / (n_classes - 1)] * (n_classes - 1)])
    chances = share * (1 + 2 * np.outer(y == 0, np.arange(n_columns) % 4 == 0))
    x = (random.random(chances.shape) < chances) * random.geometric(0.4, chances.shape)
    return pd.DataFrame(x, dtype=float).add_prefix("g"), pd.Series(y, name="y").map("c{}".format)


def peak(work):
    work()  # Compiling and importing take memory of their own.
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


@pytest.mark.parametrize("role", [None, "group", "case_weights", "given"])
@pytest.mark.parametrize(
    "method, options, n_classes",
    [
        *((method, {}, n_classes) for method in ("aov", "roc") for n_classes in (2, 3)),
        ("roc", {"per_class": True}, 3),
        ("corr", {}, 2),
        ("spikeslab", {}, 2),
    ],
)
def test_discoveries_are_those_of_dense_columns(method, options, role, n_classes):
    x, y = counts(n_classes=n_classes)
    if method in ("corr", "spikeslab"):
        y = (y == "c0") + x["g0"] + np.sin(x.index)
    x.loc[::7, "g4"] = 0 if method == "spikeslab" else np.nan
    x["g8"] *= np.resize([1, 1, -1], len(x))
    other = {"group": x.index // 2, "case_weights": 1 + x.index % 3}.get(role, x.index % 2)
    tables = []
    for stored in (x, x.astype({f"g{j}": SPARSE for j in range(20)})):
        rec = fs.recipe("y ~ .", stored.assign(y=y, other=other))
        if role in ("group", "case_weights"):
            rec = rec.update_role("other", role=role)
        given = "other" if role == "given" else ()
        step = getattr(fs, f"step_select_{method}")(max_fdr=0.2, given=given, drop=False, **options)
        try:
            tables.append(rec.add(step).prep().tidy(1))
        except FstepsError as error:
            tables.append(pd.DataFrame({"refusal": [str(error)]}))
    assert_frame_equal(*tables, rtol=1e-6, atol=0)
    assert "refusal" not in tables[0] or (method == "spikeslab" and role == "group")


def test_ubayfs_with_decoys_is_that_of_dense_columns():
    x, y = counts(n_classes=2)
    members = [fs.step_select_aov(top_p=3), fs.step_select_lasso(top_p=3)]
    step = fs.step_select_ubayfs(steps=members, max_fdr=0.3, n_resamples=4, drop=False)
    dense, stored = (
        fs.recipe("y ~ .", each.assign(y=y)).add(step).prep().tidy(1)
        for each in (x, x.astype(SPARSE))
    )
    assert_frame_equal(stored, dense)


def test_only_untouched_columns_stay_sparse_by_default():
    data = counts()[0].iloc[:, :3].astype(pd.SparseDtype(np.int32, 0))
    prepped = fs.recipe(data=data).step_sqrt("g0").step_center("g1").prep()
    for new in (None, data):
        assert prepped.bake(new).dtypes.tolist() == [float, float, data.dtypes["g2"]]
        assert prepped.bake(new, sparse=True).dtypes.tolist() == [SPARSE] * 3
    assert prepped.bake({"g0": 4, "g1": 0, "g2": None})["g0"].tolist() == [2]


def test_columns_that_leave_out_missing_values_are_not_taken_for_zeros():
    data = pd.DataFrame({"x": pd.arrays.SparseArray([1, np.nan, 3])})
    assert fs.recipe(data=data).step_impute_mean("x").prep().bake().x.tolist() == [1, 2, 3]


def test_bad_sparse_values_are_named():
    data = pd.DataFrame({"a": [0, 1.0], "b": [0, -1.0], "c": [0, np.inf]}).astype(SPARSE)
    for step in (fs.step_sqrt, fs.step_cpm):
        with pytest.raises(FstepsError, match="values of 'b' have no result"):
            fs.recipe(data=data).add(step("a", "b")).prep()
        with pytest.raises(FstepsError, match="infinite values in 'c'"):
            fs.recipe(data=data).add(step("a", "c")).prep()


def test_dummies_of_very_many_levels_are_refused_only_as_a_dense_result():
    data = pd.DataFrame({"x": (np.arange(300_000) % 4000).astype(str)})
    data.loc[5, "x"] = None
    with pytest.warns(FstepsWarning, match="4,000 different"):
        prepped = (
            fs.recipe(data=data).step_dummy("x", one_hot=True).step_sqrt(all_predictors()).prep()
        )
    baked = prepped.bake(data, sparse=True)
    assert np.flatnonzero(baked["x_7"] == 1).tolist() == list(range(7, 300_000, 4000))
    assert np.flatnonzero(baked["x_7"].isna()).tolist() == [5]
    with pytest.raises(FstepsError, match=r"8\.9 GB.*sparse=True"):
        prepped.bake()


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_the_adapter_takes_and_gives_scipy_matrices(form):
    x, y = counts()
    rec = fs.recipe().step_log(all_predictors(), offset=1).step_select_aov(top_p=5)
    expected, matrix = rec.to_sklearn().fit_transform(x.to_numpy(), y), form(x.to_numpy())
    np.testing.assert_array_equal(rec.to_sklearn().fit_transform(matrix, y), expected)
    fitted = pickle.loads(pickle.dumps(rec.to_sklearn(sparse=True).fit(matrix, y)))
    for found in (fitted.transform(matrix), fitted.fit_transform(x, y)):
        np.testing.assert_array_equal(found.toarray(), expected)
    plain = LogisticRegression().fit(expected, y).predict_proba(expected)
    for flag in (False, True):
        model = rec.to_sklearn(LogisticRegression(), sparse=flag).fit(matrix, y)
        np.testing.assert_allclose(model.predict_proba(matrix), plain, atol=1e-6)


def test_a_sparse_matrix_cannot_hold_text():
    with pytest.raises(FstepsError, match="'x'. Add step_dummy"):
        fs.recipe().to_sklearn(sparse=True).fit_transform(pd.DataFrame({"x": list("aabb")}))


def test_evaluation_is_that_of_dense_columns():
    x, y = counts()
    rec = fs.recipe("y ~ .").step_select_roc(top_p=4)
    dense, stored = (
        rec.evaluate(LogisticRegression(), each.assign(y=y), cv=3, n_jobs=1).predictions
        for each in (x, x.astype(SPARSE))
    )
    assert_frame_equal(stored, dense)


def test_rows_are_taken_as_pandas_takes_them():
    x, y = counts(n_columns=4)
    data = x.astype({"g0": SPARSE, "g2": pd.SparseDtype(np.int8, 0), "g3": SPARSE}).assign(y=y)
    rows = np.array([9, 3, 3, *range(100, 200)])
    assert_frame_equal(rows_of(data, rows), data.iloc[rows].astype(data.dtypes))


@pytest.mark.parametrize("method", ["aov", "mrmr"])
def test_genotypes_take_at_most_three_times_their_size(method):
    x = np.random.default_rng(0).integers(0, 3, (4000, 2500), np.int8)
    rec = fs.recipe("y ~ .", pd.DataFrame(x).assign(y=x[:, 0] > 0))
    rec = rec.add(getattr(fs, f"step_select_{method}")(top_p=5))
    assert peak(lambda: rec.prep(n_jobs=1)) < 3 * x.nbytes


def test_counts_take_at_most_three_times_their_size():
    x = sparse.random_array((30_000, 500), density=0.05, format="csc", rng=0)
    data = frame_of_matrix(x, range(500)).assign(y=np.arange(30_000) % 3 == 0)
    rec = fs.recipe("y ~ .", data).step_scale(all_predictors())
    rec = rec.step_select_aov(top_p=400).step_select_roc(top_p=5)
    assert peak(lambda: rec.prep(n_jobs=1)) < 3 * data.memory_usage().sum()


@pytest.fixture
def cells():
    anndata, (x, y) = pytest.importorskip("anndata"), counts()
    obs = pd.DataFrame({"y": y.astype("category"), "age": x.index % 7, "donor": x.index // 10})
    var = pd.DataFrame({"symbol": x.columns.str.upper()}, x.columns)
    return anndata.AnnData(sparse.csr_matrix(x), obs.rename("cell{}".format), var)


def test_only_variables_are_predictors_unless_the_recipe_says_otherwise(cells):
    def others(rec):
        return rec.summary().set_index("variable")["role"].drop(cells.var_names).to_dict()

    plain = {"y": "outcome", "age": "annotation", "donor": "annotation"}
    assert others(fs.recipe("y ~ .", cells)) == others(fs.recipe(data=cells, outcome="y")) == plain
    assert others(fs.recipe("y ~ . + age", cells)) == plain | {"age": "predictor"}
    rec = fs.recipe("y ~ .", cells).update_role("age", role="predictor")
    assert others(rec.update_role("donor", role="group"))["age"] == "predictor"
    assert fs.recipe("y ~ .").prep(cells).required_columns == list(cells.var_names)


@pytest.mark.parametrize("is_sparse", [True, False])
def test_anndata_bakes_to_anndata(cells, is_sparse):
    x, y = counts()
    cells.X = cells.X if is_sparse else cells.X.toarray()
    rec = fs.recipe("y ~ .").step_cpm(all_predictors()).step_select_roc(top_p=4, given="age")
    frame = x.assign(y=y, age=x.index % 7)
    expected = rec.update_role("age", role="id").prep(frame).bake(None, all_predictors())
    prepped = rec.prep(cells)
    for baked in (prepped.bake(), prepped.bake(cells)):
        np.testing.assert_array_equal(baked.X, expected)
        assert_frame_equal(baked.obs, cells.obs)
        assert_frame_equal(baked.var, cells.var.loc[expected.columns])
    np.testing.assert_array_equal(prepped.bake(cells[:9], sparse=True).X.toarray(), expected[:9])


def test_anndata_is_evaluated_and_modelled(cells):
    x, y = counts()
    rec, model = fs.recipe("y ~ .").step_select_roc(top_p=4), LogisticRegression()
    assert_frame_equal(
        rec.evaluate(model, cells, cv=3, groups="donor", n_jobs=1).folds,
        rec.evaluate(model, x.assign(y=y), cv=3, groups=x.index // 10, n_jobs=1).folds,
    )
    np.testing.assert_allclose(
        rec.to_sklearn(model).fit(cells, y).predict_proba(cells),
        rec.to_sklearn(model).fit(x, y).predict_proba(x),
    )


def test_anndata_with_a_name_twice_is_refused(cells):
    cells.obs["g1"] = 0
    with pytest.raises(FstepsError, match="called 'g1'"):
        fs.recipe("y ~ .", cells)
