"""`evaluate` and the F test beside scikit-learn, which gets arrays and its better number of jobs."""

import warnings
from functools import partial

from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsteps
from benchmarks.measure import CORES, compare, comparison, selecting, timed
from benchmarks.shapes import arrays, shape

_FOLDS = {"cv": 5, "scoring": "roc_auc"}
_SIZES, _SHUFFLES = [2, 4, 6, 8, 10], 10


def _search(pipeline, x, y, n_jobs):
    grid = {"selectkbest__k": _SIZES}
    return GridSearchCV(pipeline, grid, refit=False, n_jobs=n_jobs, **_FOLDS).fit(x, y)


def evaluate():
    comparison("Normalising, the F test and logistic regression in five folds, beside scikit-learn")
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=10), LogisticRegression())
    works = {
        "One setting": ({}, partial(cross_validate, **_FOLDS)),
        "Five sizes": ({"grid": {"select_aov__top_p": _SIZES}}, _search),
        "Ten shuffles": (
            {"permutations": _SHUFFLES},
            partial(permutation_test_score, n_permutations=_SHUFFLES, **_FOLDS),
        ),
    }
    for name in ("150x12", "cells", "300x20000", "50000x60"):
        data = shape(name)
        rec = fsteps.recipe("y ~ .", data).step_normalize(fsteps.all_predictors())
        ours = partial(rec.step_select_aov(top_p=10).evaluate, LogisticRegression(), **_FOLDS)
        for work, (options, peer) in works.items():
            theirs = partial(peer, pipeline, *arrays(data))
            seconds = min(timed(partial(theirs, n_jobs=n))[0] for n in (1, CORES))
            compare(work, name, data, partial(ours, **options), seconds, None)


def f_test():
    comparison("The F test, beside f_classif, whose p-values get no second opinion")
    warnings.filterwarnings("ignore", module="sklearn")  # Of constant columns.
    for name in ("cells", "300x8000", "300x8000 counts", "200000x50"):
        data = shape(name)
        seconds, _ = timed(partial(f_classif, *arrays(data)))
        compare("aov", name, data, selecting(data, "aov", top_p=10), seconds, None)
