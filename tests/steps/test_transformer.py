import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import TSNE
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.random_projection import GaussianRandomProjection

from fsteps import FstepsError, all_predictors, recipe
from tests.support import planted, study

DATA = planted(60, 4, classes=3)
X, NEW = DATA.drop(columns="y"), planted(9, 4, seed=5).drop(columns="y")


def test_values_names_and_nested_parameters():
    rec = recipe("y ~ .", DATA).step_transformer(KernelPCA(3, kernel="rbf"), all_predictors())
    baked = rec.update("transformer", estimator__n_components=2).prep().bake(NEW)
    assert list(baked) == ["kernelpca0", "kernelpca1"]
    assert_allclose(baked, KernelPCA(2, kernel="rbf").fit(X).transform(NEW))


def test_a_transformer_gets_the_outcome_if_it_needs_one():
    model = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis())
    baked = recipe("y ~ .", DATA).step_transformer(model, list(X), prefix="LD").prep().bake(NEW)
    assert list(baked) == ["LD1", "LD2"]
    assert_allclose(baked, model.fit(X, DATA["y"]).transform(NEW))


def test_weights_and_seeds_reach_it():
    w = np.arange(1, 61)
    baked = study(DATA.assign(w=w)).step_transformer(StandardScaler(), list(X)).prep().bake(NEW)
    assert_allclose(baked, StandardScaler().fit(X, sample_weight=w).transform(NEW))
    rec = recipe("y ~ .", DATA).step_transformer(GaussianRandomProjection(2), list(X))
    expected = GaussianRandomProjection(2, random_state=0).fit(X).transform(NEW)
    assert_allclose(rec.prep().bake(NEW), expected)


def test_nominal_columns_and_sparse_results():
    rec = recipe(data=X.assign(kind=["u", "v"] * 30)).step_transformer(OneHotEncoder(), "kind")
    assert rec.prep().bake()[["kind_u", "kind_v"]][:2].values.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TSNE(), "no transform"),
        (make_pipeline(TargetEncoder()), "step_lencode"),
        (StandardScaler(), "prefix"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(FstepsError, match=message):
        recipe("y ~ .", DATA).step_transformer(model, "x0", keep_original_cols=True).prep()
