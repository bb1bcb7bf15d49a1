"""What ten columns are worth on real data, as it is and with one wild value in every column."""

import warnings

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import heading, row, selecting
from benchmarks.shapes import public

METHODS = [
    "mrmr", "jmi", "cmim", "fcbf", "infgain", "relief", "multisurf", "aov", "roc", "fisher", "swlda",
    "lasso",
]  # fmt: skip
# Package, table and outcome.
SETS = [
    ("sklearn", "breast_cancer", "target"),
    ("sklearn", "digits", "target"),
    ("modeldata", "cells", "class"),
    ("modeldata", "ad_data", "Class"),
    ("modeldata", "pd_speech", "class"),
    ("modeldata", "ischemic_stroke", "stroke"),
    ("modeldata", "leaf_id_flavia", "species"),
    ("modeldata", "mlc_churn", "churn"),
    ("dslabs", "tissue_gene_expression", "y"),
    ("ISLR", "NCI60", "labs"),
]
_FOLDS, _MOST_ROWS = 5, 2500


def _load(package, name, outcome):
    """The complete numeric columns, and the rows of the classes that every fold can have."""
    loader = getattr(datasets, f"load_{name}", None)
    data = loader(as_frame=True).frame if package == "sklearn" else public(package, name)
    data = data[data.groupby(outcome)[outcome].transform("size") >= _FOLDS][:_MOST_ROWS]
    x = data.drop(columns=outcome).select_dtypes("number").dropna(axis=1)
    return x.to_numpy(float), data[outcome].astype(str).to_numpy(str)


def _spoiled(x, random):
    x = x.copy()
    x[random.integers(len(x), size=x.shape[1]), np.arange(x.shape[1])] *= 100
    return x


def accuracies(x, y, contenders, repeats=1):
    """By contender, clean and spoiled. The model always gets clean columns, so only picks differ."""
    folds = RepeatedStratifiedKFold(n_splits=_FOLDS, n_repeats=repeats, random_state=0)
    model = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000, tol=1e-3)
    )
    random, found = np.random.default_rng(0), []
    for train, test in folds.split(x, y):
        known = {(): 1 / len(set(y))}  # FCBF may keep nothing.
        for values in (x[train], _spoiled(x[train], random)):
            data = pd.DataFrame(values).assign(y=y[train])
            for method, params in contenders:
                prepped = selecting(data, method, top_p=10, **params)()
                picks = tuple(sorted(prepped.step(1).selected))
                if picks not in known:
                    model.fit(x[np.ix_(train, picks)], y[train])
                    predicted = model.predict(x[np.ix_(test, picks)])
                    known[picks] = balanced_accuracy_score(y[test], predicted)
                found.append(known[picks])
    return np.reshape(found, (-1, 2, len(contenders))).mean(axis=0).T


def worth():
    contenders = {}
    for method in METHODS:
        contenders[method] = method, {}
        if method in ("mrmr", "relief"):
            contenders[f"{method}, robust=False"] = method, {"robust": False}
    with warnings.catch_warnings(action="ignore"):
        found = np.array(
            [accuracies(*_load(*source), contenders.values(), repeats=2) for source in SETS]
        )
    heading(
        f"Balanced accuracy of a logistic model on ten columns, over {len(SETS)} sets",
        *("Method", "Clean", "Spoiled", "Cost"),
        *(name for _, name, _ in SETS),
    )
    for name, by_set in zip(contenders, found.swapaxes(0, 1), strict=True):
        clean, spoiled = by_set.mean(axis=0)
        row(name, *(f"{value:.3f}" for value in (clean, spoiled, clean - spoiled, *by_set[:, 0])))
