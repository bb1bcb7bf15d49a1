"""A way to run every registered step on one mixed table.

A step needs an entry here only if it has required arguments, or needs special values.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.tree import DecisionTreeClassifier

import fsteps
from fsteps.core.step import STEPS
from fsteps.selection.base import SelectionStep
from tests.support import as_survival, study

BUILT_IN = STEPS
SELECTIONS = [name for name, cls in BUILT_IN.items() if issubclass(cls, SelectionStep)]


def every(names):
    return pytest.mark.parametrize("name", list(names))


def mixed(n_rows=80, seed=0):
    random = np.random.default_rng(seed)
    y = np.resize([0, 1], n_rows)
    return pd.DataFrame(
        {
            "a": np.exp(random.normal(y, 0.5)),
            "kind": pd.array(
                np.where(random.random(n_rows) < 0.2 + 0.6 * y, "u", "v"), dtype="str"
            ),
            "b": random.integers(1, 30, n_rows) + 6 * y,
            "y": np.where(y, "yes", "no"),
            "share": random.uniform(0.1, 0.9, n_rows),
            "gappy": np.where(random.random(n_rows) < 0.15, np.nan, random.normal(5, 1, n_rows)),
            "grade": pd.Categorical(random.choice([1, 2, 3], n_rows), categories=[1, 2, 3]),
            "when": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(10**8, size=n_rows), "s"),
        }
    )


def double_a(frame):
    return 2 * frame["a"]


def a_is_large(frame):
    return frame["a"] > 1


def distinct_share(x, y, sample_weight=None):
    ranks, classes = x.rank().fillna(len(x) / 2), pd.factorize(y, sort=True)[0]
    products = np.cov(ranks.T, classes, aweights=sample_weight)
    return np.abs(products[-1, :-1]) / np.sqrt(np.diag(products)[:-1])


_COLUMNS = {"numeric": ["a", "b", "share"], "nominal": ["kind", "grade"], "datetime": ["when"]}
_SPECIAL = {
    "as_nominal": (["grade", "kind"], {}),
    "as_numeric": (["grade"], {}),
    "count": (None, {"pattern": "[u2]"}),
    "cut": (None, {"breaks": [1, 10]}),
    "downsample": (["grade"], {}),
    "filter": ([], {"function": a_is_large, "inputs": "a"}),
    "filter_missing": (["a", "gappy"], {}),
    "harmonic": (["b", "when"], {"frequency": [1, 2], "cycle_size": 7}),
    "impute_bag": (["gappy", "kind"], {"impute_with": ["a", "b", "grade"], "trees": 5}),
    "impute_knn": (["gappy", "kind"], {"impute_with": ["a", "b", "grade"]}),
    "impute_linear": (["gappy"], {"impute_with": ["a", "b"]}),
    "impute_mean": (["a", "b", "gappy"], {}),
    "impute_median": (["a", "b", "gappy"], {}),
    "indicate_na": (["gappy", "kind"], {}),
    "logit": (["share"], {}),
    "mutate": ([], {"twice": double_a, "inputs": "a"}),
    "naomit": (["gappy"], {}),
    "other": (None, {"threshold": 0.35}),
    "ratio": (["a"], {"denom": "b"}),
    "regex": (None, {"pattern": "[u2]"}),
    "relevel": (["grade"], {"ref_level": 2}),
    "rename": ([{"a": "first", "kind": "sort"}], {}),
    "residualize": (None, {"on": "grade"}),
    "rm": (["share"], {}),
    "smote": (["grade"], {}),
    "tf": (["kind"], {}),
    "tfidf": (["kind"], {"ngrams": 2}),
    "transformer": (None, {"estimator": SimpleImputer(keep_empty_features=True)}),
    "upsample": (["grade"], {}),
    "select_boruta": (None, {"trees": 15, "max_runs": 8}),
    "select_forests": (None, {"trees": 25}),
    "select_forward": (None, {"estimator": LinearDiscriminantAnalysis(), "cv": 2}),
    "select_function": (None, {"function": distinct_share}),
    "select_rfe": (None, {"estimator": LinearDiscriminantAnalysis()}),
    "select_ubayfs": (None, {"n_resamples": 8}),
    "select_vip": (None, {"estimator": DecisionTreeClassifier(max_depth=3)}),
}


def arguments(name):
    return _SPECIAL.get(name, (None, {}))[1]


def takes(name):
    step = BUILT_IN[name](**arguments(name))
    return step.capabilities("classification")


def example_step(name, **changes):
    columns, params = _SPECIAL.get(name, (None, {}))
    if name in SELECTIONS:
        columns, params = (
            _COLUMNS["numeric" if takes(name).numeric else "nominal"],
            {"top_p": 1, **params},
        )
    elif columns is None:
        columns = _COLUMNS[BUILT_IN[name].accepts[0]]
    return getattr(fsteps, f"step_{name}")(*columns, **params | changes)


def example_data(name, **options):
    data = mixed(**options)
    if name in ("tf", "tfidf"):
        phrases = {"u": "Up, up and away", "v": "very far away"}
        data["kind"] = data["kind"].replace(phrases)
    if name not in SELECTIONS or "classification" in takes(name).tasks:
        return data
    return for_its_task(name, data.assign(y=(data["y"] == "yes") + data["share"] / 7))


def for_its_task(name, data):
    return as_survival(data) if takes(name).tasks == ("survival",) else data


def example_recipe(name, data=None):
    return study(example_data(name) if data is None else data).add(example_step(name))
