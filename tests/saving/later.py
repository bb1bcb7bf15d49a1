"""The recipes of the present format's fixture, which between them use every tag and record.

`python -m tests.saving.later` adds those that the fixture lacks, and leaves the others as they are.
"""

import datetime as dt
import io
import json
import tempfile
import zipfile
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

import fsteps as fs
from fsteps.extend import Fitted, Step
from fsteps.saving.migrations import VERSION
from tests.contract.examples import BUILT_IN, example_data, example_recipe
from tests.saving import stored

OSLO, PDT = ZoneInfo("Europe/Oslo"), dt.timezone(dt.timedelta(hours=-7), "PDT")
ODD_VALUES = [
    *(pd.NA, pd.NaT, float("inf"), np.float32(0.1), np.datetime64(1, "ns"), np.timedelta64(1, "ns")),
    *(pd.Timestamp("2021-10-31 00:30Z").tz_convert(OSLO), pd.Timedelta(90, "min").as_unit("s")),
    *(pd.Period("2020Q3"), pd.Interval(0, 1.5), Decimal("1.10"), UUID(int=7), b"\0\xff", (1, "a")),
    *(dt.datetime(2021, 10, 31, 2, 30, tzinfo=OSLO, fold=1), dt.time(9, tzinfo=PDT)),
    *(dt.date(2020, 2, 29), dt.timedelta(1, 2, 3), np.array([["a", None]]), np.eye(2, dtype="int8")),
    *(np.dtype("uint8"), pd.StringDtype(), pd.SparseDtype(int, 3), pd.DatetimeTZDtype("ms", PDT)),
    *(pd.ArrowDtype(pa.decimal128(7, 2)), pd.cut([1], 2).dtype),
]  # fmt: skip


class Remembered(Fitted):
    """A user's fitted class."""

    values: list

    def tidy(self):
        return {"value": [str(value) for value in self.values]}


class Remember(Step, name="remember", title="Remembering"):
    takes_columns = "none"
    values: object = None

    def prep(self, table, columns, context):
        if self.values is None:
            return Fitted(step=self, columns=[])
        return Remembered(step=self, columns=[], values=self.values)


def whole_recipes():
    rec, genes = fs.recipe("y ~ .", stored.study()), fs.matches(r"g\d")
    decoys = rec.step_select_ubayfs(
        genes,
        steps=[fs.step_select_aov()],
        given="grade",
        max_fdr=0.2,
        constraints=[fs.must_link("g0", "g5")],
    )
    return stored.recipes() | {
        "roles": rec.update_role("patient", role="group").update_role("w", role="case_weights"),
        "odd": rec.add(Remember(values=ODD_VALUES)).add(Remember()),
        "decoys": decoys,
        "expressions": rec.step_filter("g0 > -0.9 or kind == 'a'").step_mutate(
            ratio="price / (1 + count)", late="grade >= 1 and day > '2021-04-01'"
        ),
    }


def write_fixture(target):
    recipes = {
        f"steps/{name}": example_recipe(name)
        for name in BUILT_IN
        if name not in ("mutate", "transformer")
    }
    recipes |= {f"whole/{name}": rec for name, rec in whole_recipes().items()}
    with zipfile.ZipFile(target, "a", zipfile.ZIP_DEFLATED) as fixture:
        for entry, rec in recipes.items():
            if f"{entry}.fsteps" in fixture.namelist():
                continue
            folder, name = entry.split("/")
            with tempfile.TemporaryDirectory() as scratch:
                rec.prep().save(path := Path(scratch, "file"))
                prepped = fs.load(path)
                fixture.write(path, f"{entry}.fsteps")
            if folder == "whole":
                seen = stored.visible(prepped, name)
            else:
                new = example_data(name, seed=1)
                fixture.writestr(f"{entry}.new", new.to_json(orient="table", double_precision=15))
                seen = visible_step(prepped, fixture.read(f"{entry}.new"))
            fixture.writestr(f"{entry}.json", json.dumps(seen))


def visible_step(prepped, new):
    frame = pd.read_json(io.BytesIO(new), orient="table")
    return {"bake.csv": prepped.bake(frame).to_csv(), "tidy.csv": prepped.tidy(1).to_csv()}


if __name__ == "__main__":
    # By its proper name, which files record for the classes above.
    from tests.saving import later

    later.write_fixture(Path(__file__).with_name(f"version-{VERSION}.zip"))
