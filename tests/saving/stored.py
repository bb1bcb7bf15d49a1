"""Whole recipes that between them use every kind of record, and what a user can see of each.

`python -m tests.saving.stored ZIP` adds them to a fixture. Run it only with the release that
introduced the fixture's format, and never again.
"""

import datetime
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import fsteps as fs
from fsteps.extend import Capabilities, Fraction, NumericStep, SelectionStep


class Winsorize(NumericStep, name="winsorize", title="Winsorizing"):
    """The manual's example of a user's own step."""

    tail: Fraction = 0.05

    def learn(self, x):
        low, high = np.nanquantile(x, [self.tail, 1 - self.tail], axis=0)
        return {"low": low, "high": high}

    def transform(self, x, learned):
        return x.clip(learned["low"], learned["high"])


class Spread(SelectionStep, name="select_spread", title="Spread"):
    takes = Capabilities(tasks=("classification",))

    def score(self, data):
        return data.x.std(axis=0)


def study(start=0, stop=60):
    """Rows by formula, so that no random generator's version matters."""
    i = np.arange(start, stop)
    when = pd.Timestamp("2021-03-20") + pd.to_timedelta(i * 11, "h")
    return pd.DataFrame(
        {
            **{f"g{j}": np.sin(i * (j + 1.3)) + (i % 2) * 2 / (j + 1) for j in range(6)},
            "price": 1e3 * np.exp(np.cos(i * 0.7)),
            "gappy": np.where(i % 7 == 3, np.nan, np.cos(i * 1.9)),
            "count": pd.array(i % 9, dtype="Int64"),
            "kind": np.array(["a", "b", "c", "a"])[i % 4],
            "grade": pd.Categorical(i % 3, [2, 1, 0], ordered=True),
            "band": pd.cut(i % 5, [-1, 1, 4]),
            "day": when.normalize(),
            "local": when.tz_localize("UTC").tz_convert("Europe/Oslo"),
            "fixed": when.tz_localize(datetime.timezone(datetime.timedelta(hours=2))),
            "visit": pd.Categorical(pd.to_datetime(["2020-01-01", "2020-06-01"], utc=True)[i % 2]),
            "born": pd.Categorical([datetime.date(1990 + k % 2, 1, 1) for k in i // 3]),
            "patient": i // 3,
            "w": 1.0 + i % 4,
            7: i * 0.5,
            "y": np.where(i % 2, "ill", "well"),
        }
    )


def recipes():
    rec, genes = fs.recipe("y ~ .", study()), fs.starts_with("g") & fs.matches(r"\d")
    members = [fs.step_select_mrmr(top_p=3), fs.step_select_relief(neighbors=3)]
    constraints = [
        fs.max_size(4),
        fs.max_blocks(2),
        fs.must_link("g0", "g3", rho=0.5),
        fs.cannot_link(fs.block("late"), "g1", rho=0.01),
        fs.must_include(fs.ends_with("2")),
        fs.linear_constraint({genes: 1.5, "g0": 2}, 7),
    ]
    return {
        "selectors": rec.step_impute_mean(fs.all_numeric_predictors() - ["count", 7])
        .step_center(fs.contains("ric") | fs.any_of("g0", "absent"))
        .step_dummy(fs.all_nominal_predictors() & ~fs.ends_with("e"))
        .step_scale(fs.derived_from("kind") & fs.all_numeric())
        .step_rm(fs.all_datetime() & fs.all_datetime_predictors() & fs.has_role("predictor"))
        .step_zv(fs.everything() - fs.all_outcomes() - fs.all_nominal())
        .step_select_aov(fs.all_predictors() & genes, threshold=0.5, cutoff=3),
        "roles": fs.recipe(data=study(), outcome="y", task="classification")
        .update_role("patient", role="group")
        .update_role("w", role="case_weights")
        .update_role(fs.all_datetime(), role="id")
        .step_normalize(fs.all_numeric_predictors(), "w", "patient"),
        "dates": rec.step_time("local", "fixed")
        .step_date("local", "day")
        .step_harmonic("day", "local", frequency=[1, 2], cycle_size=7),
        "bins": rec.step_indicate_na("gappy", "kind", keep_original_cols=False)
        .step_discretize("price", "count", num_breaks=3)
        .step_cut("g0", breaks=[0, 1])
        .step_novel("price", "grade")
        .step_dummy("price", "g0"),
        "gaps": rec.step_discretize("gappy").step_impute_knn("g1", impute_with=["g0", "gappy"]),
        "outcome": fs.recipe("price ~ g0 + g1 + gappy + kind", study())
        .step_boxcox("price")
        .step_rename(cost="price")
        .step_normalize("cost", skip=True)
        .step_impute_knn("gappy")
        .step_naomit()
        .step_select_corr(fs.all_numeric(), top_p=2),
        "code": rec.step_filter(lambda d: d.g0 > -0.9, inputs="g0")
        .step_upsample()
        .step_select_function(lambda x, y: x.var(), genes, top_p=3),
        "own": rec.add(Winsorize(columns=genes, tail=0.2)).add(Spread(columns=genes, top_p=2)),
        "knowledge": rec.step_select_ubayfs(
            genes,
            steps=members,
            n_resamples=6,
            weights={fs.everything(): 0.1, "g4": 3, fs.block("late"): 2},
            blocks={"early": ["g0", "g1"], "late": fs.matches("g[45]")},
            constraints=constraints,
        ),
        "chained": rec.step_select_jmi(genes, drop=False)
        .step_select_ubayfs(genes, top_p=2, n_resamples=3, drop=False)
        .step_select_ubayfs(
            genes, top_p=3, n_resamples=4, prior="hankin", constraints=[fs.decorrelate(0.4)]
        ),
    }


def visible(prepped, name):
    """Tables as CSV, and other results as text."""
    new = study(60, 72)
    seen = {
        "bake.csv": prepped.bake(new).to_csv(),
        "numeric.csv": prepped.bake(new, fs.all_numeric()).to_csv(),
        "summary.csv": prepped.summary().to_csv(),
        "required": repr(prepped.required_columns),
        "text": str(prepped),
        **{f"{step}.csv": prepped.tidy(step).to_csv() for step in prepped.tidy()["id"]},
    }
    if name == "outcome":
        seen["invert.csv"] = prepped.invert(pd.Series([-1, 0, 1.5])).to_csv()
    if name in ("knowledge", "chained"):
        for kind in ("votes", "constraints", "blocks", "metrics"):
            seen[f"{kind}.csv"] = prepped.tidy(type=kind).to_csv()
    if name == "knowledge":
        solution = prepped.step(1).solution
        seen["alternatives"] = repr(solution.alternatives(2))
        seen["other.csv"] = pd.DataFrame([solution.evaluate(["g1", "g2", "g4"])]).to_csv()
    return seen


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "a", zipfile.ZIP_DEFLATED) as fixture:
        for name, rec in recipes().items():
            with tempfile.TemporaryDirectory() as folder:
                rec.prep().save(path := Path(folder, "file"))
                fixture.write(path, f"whole/{name}.fsteps")
                fixture.writestr(f"whole/{name}.json", json.dumps(visible(fs.load(path), name)))
