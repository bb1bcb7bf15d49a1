import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest
from sklearn.linear_model import Ridge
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


@pytest.mark.parametrize("model", [SelectKBest(k=2), PLSRegression(2), SelectFromModel(Ridge())])
def test_transformers_that_need_the_outcome_get_it(model):
    data = DATA.assign(y=pd.factorize(DATA["y"])[0])
    baked = recipe("y ~ .", data).step_transformer(model, all_predictors()).prep().bake(NEW)
    assert_allclose(baked, clone(model).fit(X, data["y"]).transform(NEW))


def test_a_transformer_of_documents_gets_text():
    data = pd.DataFrame({"text": ["red apple", None, "red pear"]})
    baked = recipe(data=data).step_transformer(CountVectorizer(), "text").prep().bake()
    assert baked.to_dict("list") == {"apple": [1, 0, 0], "pear": [0, 0, 1], "red": [1, 0, 1]}


def test_its_own_folds_part_no_group():
    data = DATA.assign(y=np.arange(60.0) ** 2, patient=np.arange(60) % 10)
    rec = recipe("y ~ .", data).update_role("patient", role="group")
    fitted = rec.step_transformer(RFECV(Ridge()), all_predictors()).prep().step(1)
    splits = fitted.parts[0].learned["model"].cv
    assert len(splits) == 5
    assert all(set(training % 10).isdisjoint(test % 10) for training, test in splits)
