"""Every step, small and large, directly and through the scikit-learn adapter."""

import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler

import fsteps as fs
from benchmarks.measure import duration, heading, row, selecting, timed
from benchmarks.shapes import shape
from fsteps.core.step import STEPS

_ARGUMENTS = {
    "count": {"pattern": "a"},
    "regex": {"pattern": "a"},
    "residualize": {"on": "x00000"},
    "transformer": {"estimator": StandardScaler()},
    "impute_bag": {"impute_with": ["x00001", "x00002", "x00003"]},
    "cut": {"breaks": [0.3, 0.6]},
    "filter": {"function": lambda d: d.x00000 > 0.5, "inputs": "x00000"},
    "harmonic": {"frequency": 1, "cycle_size": 1},
    "impute_knn": {"impute_with": ["x00001", "x00002", "x00003"]},
    "impute_linear": {"impute_with": ["x00001", "x00002", "x00003"]},
    "interact": {"by": "x00000"},
    "mutate": {"z": lambda d: 2 * d.x00000, "inputs": "x00000"},
    "ratio": {"denom": "x00000"},
    "relevel": {"ref_level": "bb"},
    "rename": {"z": "x00000"},
    "select_forward": {"estimator": RidgeClassifier()},
    "select_function": {"function": lambda x, y: x.var()},
    "select_rfe": {"estimator": RidgeClassifier()},
    "select_vip": {"estimator": RidgeClassifier()},
}


def _table_for(name, size):
    data = shape(size)
    x = data.drop(columns="y")
    x = 1 / (1 + np.exp(-x))
    if name == "as_nominal":
        x = (4 * x).round()
    kind = STEPS[name].accepts[0]
    if name.startswith("impute"):
        x.iloc[::50, 4::10] = np.nan
    if kind == "nominal" and name != "as_numeric":
        x = pd.DataFrame(
            np.array(["aa", "bb", "cc", "dd"], dtype=object)[(x.fillna(0) * 4).to_numpy(int)],
            columns=x.columns,
        )
    if kind == "datetime":
        x = (x * 1e9).astype("int64").astype("datetime64[s]")
    return x.assign(y=data["y"])


def steps():
    sizes = ["200x20", "100000x30", "200x5000"]
    heading("Preprocessing steps: prep / bake / the adapter's fit and transform", "Step", *sizes)
    for name, cls in sorted(STEPS.items()):
        if name.startswith("select_"):
            continue
        columns = [fs.all_predictors()] if cls.takes_columns == "required" else []
        step, cells = getattr(fs, f"step_{name}")(*columns, **_ARGUMENTS.get(name, {})), []
        for size in sizes:
            data = _table_for(name, size)
            rec, x = fs.recipe("y ~ .", data).add(step), data.drop(columns="y")
            seconds, prepped = timed(rec.prep, 0)
            times = [seconds, timed(lambda prepped=prepped, x=x: prepped.bake(x), 0)[0]]
            if not step.changes_rows:
                times.append(
                    timed(
                        lambda rec=rec, x=x, data=data: rec.to_sklearn().fit_transform(
                            x, data["y"]
                        ),
                        0,
                    )[0]
                )
            cells.append(" / ".join(map(duration, times)))
        row(name, *cells)


def methods():
    sizes = ["500x30", "200x5000", "10000x50"]
    heading(
        "Selection steps with top_p=10 and otherwise their defaults",
        "Step",
        *sizes,
        "Adapter, 200x5000",
    )
    for name in sorted(name for name in STEPS if name.startswith("select_")):
        if name == "select_cox":  # The suite "studies" times it.
            continue
        twist = {
            "select_corr": " regression",
            "select_carscore": " regression",
            "select_xtab": " nominal",
        }.get(name, "")
        params, cells = {"top_p": 10, **_ARGUMENTS.get(name, {})}, []
        for size in sizes:
            too_slow = (name, size) in (
                ("select_forward", "200x5000"),
                ("select_boruta", "10000x50"),
            )
            cells.append(
                ""
                if too_slow
                else duration(timed(selecting(shape(size + twist), name[7:], **params), 0)[0])
            )
        data, adapter = (
            shape(sizes[1] + twist),
            getattr(fs.recipe(), f"step_{name}")(**params).to_sklearn(),
        )
        x, y = data.drop(columns="y"), data["y"]
        row(
            name[7:],
            *cells,
            cells[1] and duration(timed(lambda adapter=adapter, x=x, y=y: adapter.fit(x, y), 0)[0]),
        )


def awkward():
    twists = ["", "regression", "classes", "genotypes", "missing", "nominal"]
    heading("Awkward data of 2,000 x 1,000, with top_p=20", "Step", "plain", *twists[1:])
    for method in ("relief", "multisurf", "mrmr", "jmi", "infgain"):
        with warnings.catch_warnings(action="error"):
            row(
                method,
                *(
                    duration(timed(selecting(shape(f"2000x1000 {twist}"), method, top_p=20), 0)[0])
                    for twist in twists
                ),
            )
