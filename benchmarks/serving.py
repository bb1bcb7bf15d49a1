"""One row, from a dict, through a 70-column recipe."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fsteps as fs
from benchmarks.measure import duration, heading, row, timed
from benchmarks.shapes import public

_CALLS = 20


def serving():
    heading(
        "Serving one row of ames from a dict, beside ColumnTransformer",
        *("Work", "fsteps", "Peer", "Ratio", "Target", "Agreement"),
    )
    x = public("modeldata", "ames").infer_objects()
    y, x = np.log(x.pop("Sale_Price")), x.iloc[:, :70]
    numeric, (one,) = list(x.select_dtypes("number")), x.iloc[[7]].to_dict("records")
    for_numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    for_text = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first", sparse_output=False)
    )
    columns = [("numbers", for_numbers, numeric), ("text", for_text, list(x.columns.drop(numeric)))]
    peer = make_pipeline(ColumnTransformer(columns), Ridge()).fit(x, y)
    rec = (
        fs.recipe()
        .step_impute_median(fs.all_numeric_predictors())
        .step_normalize(fs.all_numeric_predictors())
        .step_impute_mode(fs.all_nominal_predictors())
        .step_dummy(fs.all_nominal_predictors())
    )
    contests = [
        ("`bake`", rec.prep(x).bake, peer[0].transform, 10),
        ("`transform`", rec.to_sklearn().fit(x).transform, peer[0].transform, 10),
        ("`predict`, with ridge", rec.to_sklearn(Ridge()).fit(x, y).predict, peer.predict, None),
    ]
    for work, ours, theirs, target in contests:
        seconds, found = _per_call(lambda ours=ours: ours(one))
        # The peer takes no dict, so making the frame is part of its work.
        peer_seconds, expected = _per_call(lambda theirs=theirs: theirs(pd.DataFrame([one])))
        ratio = peer_seconds / seconds
        verdict = f"{target}x" + ("" if ratio >= target else ", **missed**") if target else ""
        # StandardScaler divides by n, and not by n - 1.
        agreement = "same values" if np.allclose(found, expected, rtol=1e-3) else "**differs**"
        row(work, duration(seconds), duration(peer_seconds), f"{ratio:.1f}x", verdict, agreement)


def _per_call(work):
    seconds, results = timed(lambda: [work() for _ in range(_CALLS)])
    return seconds / _CALLS, results[0]
