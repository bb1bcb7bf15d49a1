"""The values that R's packages give."""

import numpy as np
import pandas as pd
import pytest

import fsteps
from fsteps.ubayfs import solve
from tests.support import case_data, reference

UBAYFS = reference("ubayfs")


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


@each(reference("scores"))
def test_scores(case):
    rec = fsteps.recipe(data=case_data(case["data"]), outcome=case["outcome"], task=case["task"])
    fitted = getattr(rec, case["step"])(**case["params"]).prep().step(1)
    assert fitted.selected == case.get("order", fitted.selected)
    table = fitted.scores.set_index("variable")
    for column, expected in case["expect"].items():
        found = table.loc[list(expected), column]
        np.testing.assert_allclose(found, list(expected.values()), case["rtol"], case["atol"])


def as_argument(value):
    return eval(value, vars(fsteps)) if isinstance(value, str) and value.endswith(")") else value


@each(reference("recipes"))
def test_recipes(case):
    data = case_data(case["data"])
    rec = fsteps.recipe(data=data.iloc[slice(*case["train"])], outcome=case["outcome"])
    for step in case["steps"]:
        params = {name: as_argument(value) for name, value in step["params"].items()}
        rec = getattr(rec, step["step"])(*map(as_argument, step["columns"]), **params)
    baked = rec.prep().bake(data.iloc[case["new"]]).drop(columns=case["outcome"])
    named = [name for name in baked if name in case["expect"] or not case.get("at_least")]
    assert named == list(case["expect"])
    for name, values in case["expect"].items():
        expected = np.array(values, dtype=float)
        sign = np.sign(baked[name] @ expected) if case.get("any_sign") else 1
        np.testing.assert_allclose(sign * baked[name], expected, case["rtol"], case["atol"])


def constraint(kind, args, **params):
    return getattr(fsteps, kind)(*args, **params)


@each(UBAYFS["cases"])
def test_ubayfs(case):
    data = case_data(UBAYFS["data"]).drop(columns="target")
    votes = pd.DataFrame(
        [np.isin(range(30), vote) for vote in UBAYFS["votes"]], columns=data.columns
    )
    constraints = [constraint(**spec) for spec in case["params"]["constraints"]]
    solution = solve(votes, data=data, **{**case["params"], "constraints": constraints})
    np.testing.assert_allclose(solution.theta[list(case["theta"])], list(case["theta"].values()))
    assert solution.optimal
    assert solution.utility == pytest.approx(case["best_utility"], abs=1e-9)
    for expected in case["evaluations"]:
        found = solution.evaluate(expected["set"])
        assert found["utility"] == pytest.approx(expected["utility"], abs=1e-9)
        assert found["admissibility"] == pytest.approx(expected["admissibility"], rel=1e-6, abs=0)
        assert found["violated"] == expected["violated"]
        assert round(found["mean_correlation"], 3) == expected["mean_correlation"]
