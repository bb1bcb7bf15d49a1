"""Everyday recipes beside scikit-learn and R's recipes."""

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fsteps as fs
from benchmarks.measure import compare, comparison, duration, heading, in_r, row, timed
from benchmarks.shapes import public, shape


def tall():
    comparison(
        "Impute, normalise and dummy on ames resampled to 500,000 rows, beside ColumnTransformer"
    )
    ames, random = public("modeldata", "ames").infer_objects(), np.random.default_rng(0)
    for name in ("Lot_Frontage", "Garage_Area", "Alley", "Fence"):
        ames[name] = ames[name].mask(random.random(len(ames)) < 0.05)
    data = ames.sample(500_000, replace=True, random_state=0, ignore_index=True)
    x = data.drop(columns="Sale_Price")
    numeric, one = list(x.select_dtypes("number")), x.iloc[[7]]
    for_text = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first", sparse_output=False)
    )
    for_numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    peer = ColumnTransformer(
        [("numbers", for_numbers, numeric), ("text", for_text, list(x.columns.drop(numeric)))]
    )

    def prep():
        rec = fs.recipe("Sale_Price ~ .", data)
        rec = rec.step_impute_median(fs.all_numeric_predictors()).step_normalize(
            fs.all_numeric_predictors()
        )
        return (
            rec.step_impute_mode(fs.all_nominal_predictors())
            .step_dummy(fs.all_nominal_predictors())
            .prep()
        )

    def agreement(baked):
        same = np.allclose(baked[:100], peer.transform(x.loc[baked.index[:100]]), rtol=1e-5)
        return "same values" if same else "**differs**"

    prepped = prep()
    compare(
        "Prep and bake",
        "ames",
        data,
        lambda: prep().bake(None, fs.all_predictors()),
        timed(lambda: peer.fit_transform(x))[0],
        3,
        agreement,
    )
    compare(
        "Bake",
        "ames",
        data,
        lambda: prepped.bake(x),
        timed(lambda: peer.transform(x))[0],
        3,
        agreement,
    )
    compare(
        "Bake one row",
        "ames",
        data,
        lambda: prepped.bake(one),
        timed(lambda: peer.transform(one))[0],
        8,
        agreement,
    )
    for job, (seconds, _) in (in_r(data, "recipes", "prep", "bake", "one") or {}).items():
        work = {"prep": "Prep and bake", "bake": "Bake", "one": "Bake one row"}[job]
        row(f"{work}, in R's recipes", "ames", "", duration(seconds), *[""] * 4)


def wide():
    comparison("zv, normalise and aov, beside the scikit-learn pipeline")
    data = shape("200x50000")
    x, peer = (
        data.drop(columns="y"),
        make_pipeline(VarianceThreshold(), StandardScaler(), SelectKBest(k=20)),
    )

    def prep():
        rec = (
            fs.recipe("y ~ .", data)
            .step_zv(fs.all_predictors())
            .step_normalize(fs.all_predictors())
        )
        return rec.step_select_aov(top_p=20).prep()

    def agreement(prepped):
        return (
            "same columns"
            if prepped.required_columns == list(peer.get_feature_names_out())
            else "**differs**"
        )

    prepped = prep()
    compare("Prep", "200x50000", data, prep, timed(lambda: peer.fit(x, data["y"]))[0], 3, agreement)
    compare(
        "Bake", "200x50000", data, lambda: prepped.bake(x), timed(lambda: peer.transform(x))[0], 10
    )


def bookkeeping():
    heading("Prep on 60 x 50,000", "Work", "Time")
    data = shape("60x50000")
    x = data.drop(columns="y").to_numpy()
    row("Normalising in NumPy", duration(timed(lambda: (x - x.mean(0)) / x.std(0, ddof=1))[0]))
    for step in (fs.step_normalize, fs.step_discretize, fs.step_indicate_na):
        added = step(fs.all_predictors())
        seconds, _ = timed(lambda added=added: fs.recipe("y ~ .", data).add(added).prep())
        row(added.name, duration(seconds))
