"""From tuning to one served row, with LightGBM, XGBoost and MLflow."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from fsteps import recipe
from tests.support import noise, select

SMALL = {"n_estimators": 40, "learning_rate": 0.5, "n_jobs": 1}
SERVE = """
import json, sys
import mlflow.sklearn
rows = json.load(sys.stdin)
models = map(mlflow.sklearn.load_model, sys.argv[1:])
print(json.dumps([[float(model.predict(row)[0]) for row in rows] for model in models]))
"""


def houses(n_rows, seed):
    random, data = np.random.default_rng(seed), noise(n_rows, 3, seed)
    data.columns = ["area [m²]", "a b", "a_b"]
    town, lift = random.choice(["Ayr", "Ely", "Rye"], n_rows), random.random(n_rows) < 0.5
    price = np.exp(data.iloc[:, 0] + (town == "Rye") + lift + random.normal(0, 0.3, n_rows))
    return data.assign(town=town, lift=lift, age=random.integers(0, 90, n_rows), price=price)


@pytest.fixture(scope="module")
def boosters():
    data, held_out = houses(300, 0).assign(w=np.arange(300) % 3), houses(80, 1)
    rec = (
        recipe("price ~ .", data)
        .update_role("w", role="case_weights")
        .step_filter(lambda d: d.age > 2, inputs="age")
        .step_log("price")
        .step_cut("age", breaks=[10, 50])
        .step_dummy("age")
    )
    eval_set = [(held_out.drop(columns="price"), held_out["price"])]

    def tuned(model):
        return rec.evaluate(model, cv=2, grid={"model__max_depth": [1, 3]})

    light = tuned(LGBMRegressor(**SMALL, verbose=-1, min_child_samples=5))
    extreme = tuned(XGBRegressor(**SMALL, enable_categorical=True)).fit_best()
    extreme.set_params(model__early_stopping_rounds=2)
    return (
        light.fit_best(
            eval_X=eval_set[0][0],
            eval_y=eval_set[0][1],
            callbacks=[early_stopping(2, verbose=False)],
        ),
        extreme.fit(data.drop(columns="price"), data["price"], eval_set=eval_set, verbose=False),
    )


def test_early_stopping_watches_the_logged_outcome(boosters):
    (light, extreme), held_out = boosters, houses(80, 1)
    errors = [np.mean(np.log(each.predict(held_out) / held_out["price"]) ** 2) for each in boosters]
    watched = light.model_.best_score_["valid_0"]["l2"], extreme.model_.best_score**2
    assert_allclose(watched, errors, rtol=1e-4)
    assert max(light.model_.best_iteration_, extreme.model_.best_iteration) < 38
    assert "area [m²]" in light.get_feature_names_out()


def test_one_row_is_predicted_as_in_a_batch(boosters):
    new = houses(6, 2).drop(columns="price").astype({"lift": object})
    new.loc[0, "town"] = new.loc[1, "lift"] = new.loc[2, "a b"] = None
    rows = json.loads(new.to_json(orient="records"))
    for model in boosters:
        batch = model.predict(new)
        assert_array_equal([model.predict(row)[0] for row in rows], batch)
        assert_array_equal(model.predict(rows), batch)
        assert_array_equal([model.predict(pl.DataFrame(rows)[i])[0] for i in range(6)], batch)


@pytest.mark.filterwarnings("ignore:.*Any type hint")  # MLflow says so of its own code, on import.
def test_mlflow_saves_and_another_process_serves(boosters, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    import mlflow.sklearn

    trusted = [
        "fsteps.adapter.model.RecipeModel",
        "collections.OrderedDict",
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMRegressor",
        "xgboost.core.Booster",
        "xgboost.sklearn.XGBRegressor",
    ]
    paths = [str(tmp_path / name) for name in ("light", "extreme")]
    for model, path in zip(boosters, paths, strict=True):
        mlflow.sklearn.save_model(model, path, skops_trusted_types=trusted, pip_requirements=[])
    new = houses(4, 2).drop(columns="price")
    served = subprocess.check_output(
        [sys.executable, "-c", SERVE, *paths], input=json.dumps(new.to_dict("records")), text=True
    )
    assert_array_equal(json.loads(served), [model.predict(new) for model in boosters])


@pytest.mark.parametrize(
    "model", [LGBMClassifier(**SMALL, verbose=-1), XGBClassifier(**SMALL, enable_categorical=True)]
)
def test_text_classes_come_back(model):
    x = houses(200, 0)
    y = pd.qcut(x.pop("price"), 3, labels=["low", "fair", "dear"])
    is_light = isinstance(model, LGBMClassifier)
    watched = (
        {"eval_X": (x[:9],), "eval_y": (y[:9],)} if is_light else {"eval_set": [(x[:9], y[:9])]}
    )
    fitted = recipe().to_sklearn(model).fit(x, y, **watched)
    assert fitted.classes_.tolist() == ["dear", "fair", "low"]
    assert_array_equal(fitted.classes_[fitted.predict_proba(x).argmax(axis=1)], fitted.predict(x))
    assert fitted.score(x, y) > 0.9


def test_selection_steps_give_xgboost_the_codes_that_it_needs():
    data = noise(100, 2).assign(y=lambda d: 1 + (d.x1 + d.x0 / 2 < 0.5))
    model = XGBClassifier(n_estimators=1, max_depth=1, n_jobs=1, learning_rate=1)
    assert select("vip", data, model, top_p=1).selected == ["x1"]
    best = select("forward", data, model, top_p=1, cv=None, scoring="recall").scores.iloc[0]
    x = data[[best.variable]]
    assert best.performance == recall_score(data["y"], model.fit(x, data["y"] - 1).predict(x) + 1)


@pytest.mark.parametrize(
    "model",
    [LGBMRegressor(verbose=-1, **SMALL), XGBRegressor(enable_categorical=True, **SMALL)],
    ids=["lightgbm", "xgboost"],
)
def test_boosters_take_levels_of_any_type(model):
    x = np.random.default_rng(0).normal(size=300)
    data = pd.DataFrame({"x": x, "dose": np.sign(x) / 2, "band": pd.cut(x, 3), "y": np.sign(x)})
    rec = recipe("y ~ .").step_mutate(big="x > 0").step_as_nominal("dose").step_rm("x")
    assert_allclose(rec.to_sklearn(model).fit(data).predict(data), data["y"], atol=0.01)


def test_a_column_transformer_still_finds_and_reads_text():
    data = pd.DataFrame({"text": ["good day", "bad day"] * 20, "y": [1, 0] * 20})
    for columns, encoder, new in (
        (make_column_selector(dtype_exclude=["category"]), OneHotEncoder(), "bad day"),
        ("text", CountVectorizer(), "bad news"),
    ):
        model = make_pipeline(make_column_transformer((encoder, columns)), LogisticRegression())
        assert recipe("y ~ .").to_sklearn(model).fit(data).predict({"text": new}) == [0]


@pytest.mark.parametrize("method", ["roc", "aov", "corr"])
def test_two_values_suit_any_method_ahead_of_a_regressor(method):
    data = noise(80, 4).assign(y=lambda d: (d.iloc[:, 2] > 0).astype(int))
    fitted = (
        getattr(recipe("y ~ ."), f"step_select_{method}")(top_p=1).to_sklearn(Ridge()).fit(data)
    )
    assert fitted.get_feature_names_out() == [data.columns[2]]
