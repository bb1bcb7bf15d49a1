"""The cross-validated lasso, beside glmnet."""

import numpy as np

from benchmarks.measure import compare, comparison, has_r, run_r, selecting
from benchmarks.shapes import arrays, public, shape

_TWO_CLASSES = ["100x5000", "200x20000", "cells", "20000x200"]


def _cv_glmnet(data):
    """Its seconds, and the columns that it keeps."""
    seconds, *kept = run_r("lasso.R", np.column_stack(arrays(data)))
    return float(seconds), set(data.columns.drop("y")[[int(place) - 1 for place in kept]])


def _compare(work, name, data, target):
    seconds, theirs = _cv_glmnet(data)

    def agreement(prepped):
        ours = set(prepped.step(1).selected)
        return f"keeps {len(ours)}, and {len(ours & theirs)} of its {len(theirs)}"

    compare(work, name, data, selecting(data, "lasso"), seconds, target, agreement)


def lasso():
    if not has_r("glmnet"):
        return
    comparison("Lasso with five folds, beside cv.glmnet")
    for name in _TWO_CLASSES:
        _compare("Logistic", name, shape(name), 2)
    _compare("Multinomial", "tissue", public("dslabs", "tissue_gene_expression"), None)
