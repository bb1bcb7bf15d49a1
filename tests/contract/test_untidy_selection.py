"""No wild value, gap, level count, sign or label decides any selection."""

import numpy as np
import pandas as pd
import pytest

from tests.contract.examples import BUILT_IN, SELECTIONS, arguments, every, for_its_task, takes
from tests.support import ROOT, noise, select

pytestmark = every(SELECTIONS)
N_ROWS = 240
CLASSICAL = {"aov", "corr", "cox", "fisher", "linear", "carscore", "swlda"}
USERS_OWN = {"vip", "rfe", "forward", "function"}


def with_signal(name, task=None):
    """The column `true` carries the outcome, and sorts last, so that it wins no tie."""
    data, random = noise(N_ROWS, 5, seed=4), np.random.default_rng(5)
    data["true"] = 2 * random.permutation(np.arange(N_ROWS) % 2) - 1 + 0.3 * data.pop("x4")
    y = data["true"] + 0.5 * random.normal(size=N_ROWS)
    if not takes(name).numeric:
        data = data.gt(0).replace({True: "hi", False: "lo"})
    is_classes = (task or takes(name).tasks[0]) == "classification"
    return for_its_task(name, data.assign(y=y > 0 if is_classes else y))


def best(name, data, top_p=1):
    return select(name.removeprefix("select_"), data, top_p=top_p, **arguments(name)).selected


def only_if(applies, why):
    if not applies:
        pytest.skip(why)


def test_only_the_classical_statistics_and_users_models_yield_to_outliers(name):
    method = name.removeprefix("select_")
    assert takes(name).resists_outliers == (method not in CLASSICAL | USERS_OWN)
    rows = (
        (ROOT / "docs" / "choosing.md").read_text("utf-8").split("Resists outliers")[1].splitlines()
    )
    shown = next(row for row in rows if row.startswith(f"| `{method}` |")).split("|")[4].strip()
    assert shown.startswith(("yes", "as its members")) == takes(name).resists_outliers


@pytest.mark.parametrize("wild", [9999, -1e12])
@pytest.mark.parametrize("column", ["true", "x1", "y"])
def test_one_wild_value(name, column, wild):
    only_if(takes(name).resists_outliers and takes(name).numeric, "The step declares otherwise.")
    only_if(column != "y" or "regression" in takes(name).tasks, "It takes no numeric outcome.")
    data = with_signal(name, "regression" if column == "y" else None)
    data.loc[3, column] = wild
    assert best(name, data) == ["true"]


def telling(data, per_side):
    """A few rows from each end of the outcome."""
    order = data["y"].sort_values(kind="stable").index
    return [*order[:per_side], *order[-per_side:]]


def test_a_nearly_empty_column(name):
    only_if(takes(name).missing and name != "select_function", "It takes no missing values.")
    data = with_signal(name)
    rare = {"a": [1, 1.1, 2, 2.3]} if takes(name).numeric else {}
    rare |= {"b": list("uuvv")} if takes(name).nominal else {}
    assert best(name, data.join(pd.DataFrame(rare, telling(data, 2)))) == ["true"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn")
def test_nearly_constant_columns(name):
    data = with_signal(name)
    flags = {f"flag{j}": data.index.isin(telling(data, 2)[j:][:2]) for j in range(4)}
    flags = pd.DataFrame(flags).astype(float if takes(name).numeric else str)
    assert best(name, data.join(flags)) == ["true"]


def test_noise_with_many_levels(name):
    only_if(takes(name).nominal and name != "select_function", "It takes no nominal columns.")
    levels = np.random.default_rng(6).integers(110, size=N_ROWS).astype(str)
    assert best(name, with_signal(name).assign(code=levels)) == ["true"]


def test_signs_and_the_names_of_classes_make_no_difference(name):
    draws = hasattr(BUILT_IN[name], "random_state") and name not in (
        "select_relief",
        "select_lasso",
    )
    only_if(not draws and takes(name).numeric, "The method draws.")
    data = noise(90, 12, seed=7).round(1)
    data["y"] = data["x00"] + data["x01"] - data["x02"] ** 2 + noise(90, 1, seed=8)["x0"]
    if "classification" in takes(name).tasks:
        data["y"] = pd.qcut(data["y"], 3, labels=False)
        if name != "select_function":
            assert best(name, data.assign(y=(data["y"] + 1) % 3), 6) == best(name, data, 6)
    data = for_its_task(name, data)
    negated = data.assign(**{column: -data[column] for column in data.columns[:12:2]})
    assert best(name, negated, 6) == best(name, data, 6)
