"""Formulas and selectors."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsteps
from fsteps import FstepsError, recipe

DATA = pd.DataFrame(
    {"y": [1.5, 2], "a b": [1, 2], "c~d": ["u", "v"], 7: [True, False], "e.1": pd.Timestamp(0)}
)


@pytest.mark.parametrize(
    ("formula", "outcomes", "predictors"),
    [
        ("y ~ .", ["y"], ["a b", "c~d", 7, "e.1"]),
        ("y~e.1+`a b`", ["y"], ["a b", "e.1"]),
        (" y ~ . - `c~d` - 7 ", ["y"], ["a b", "e.1"]),
        ("y + 7 ~ a b", ["y", 7], ["a b"]),
        ("~ .", [], ["y", "a b", "c~d", 7, "e.1"]),
    ],
)
def test_formulas_assign_roles(formula, outcomes, predictors):
    roles = recipe(formula, DATA).summary()
    assert [
        roles["variable"][roles["role"] == role].tolist() for role in ("outcome", "predictor")
    ] == [outcomes, predictors]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "exactly one ~"),
        ("", "exactly one ~"),
        ("y ~ 7 ~ .", "exactly one ~"),
        ("y ~", "ends without a name"),
        ("y ~ 7 + + e.1", "name is missing"),
        ("y ~ `a b", "backtick"),
        (". ~ y", "left side"),
        ("y ~ y", "both sides"),
        ("log(y) ~ .", "step_log"),
        ("Y ~ .", "Did you mean 'y'"),
        ("y ~ . - e.2", "Did you mean 'e.1'"),
    ],
)
def test_bad_formulas_are_explained(formula, message):
    with pytest.raises(FstepsError, match=message):
        recipe(formula, DATA)


@given(
    st.lists(
        st.sampled_from([*"~+-.` (*\n", "y", "7", "a b", "`c~d`"]) | st.text(max_size=2), max_size=8
    )
)
def test_any_formula_gives_roles_or_our_error(pieces):
    try:
        roles = recipe("".join(pieces), DATA).summary()
    except FstepsError as error:
        assert error.__cause__ is None
    else:
        assert set(roles["variable"]) <= set(DATA)


@given(
    st.lists(
        st.text(min_size=1).filter(lambda name: "`" not in name),
        min_size=2,
        max_size=2,
        unique=True,
    )
)
def test_backticks_quote_any_name(names):
    roles = recipe("`{}` ~ `{}`".format(*names), pd.DataFrame([[1, 2]], columns=names)).summary()
    assert roles["role"].tolist() == ["outcome", "predictor"]


def chosen(code):
    selector = eval(code, vars(fsteps))
    assert eval(repr(selector), vars(fsteps)) == selector
    return list(
        recipe("y ~ .", DATA).step_dummy("c~d", keep_original_cols=True).prep().bake(None, selector)
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("all_outcomes()", ["y"]),
        ("all_numeric()", ["y", "a b", "c~d_v"]),
        ("all_numeric_predictors()", ["a b", "c~d_v"]),
        ("all_nominal()", ["c~d", 7]),
        ("all_nominal_predictors() - 7", ["c~d"]),
        ("all_datetime() & all_datetime_predictors()", ["e.1"]),
        ("~all_predictors()", ["y"]),
        ("everything() - (has_role('predictor') - ['a b', 7])", ["y", "a b", 7]),
        ("'y' | starts_with('a', 'e')", ["y", "a b", "e.1"]),
        ("ends_with('_v') | contains('.')", ["c~d_v", "e.1"]),
        ("matches(r'^\\d')", [7]),
        ("any_of('typo', 'y')", ["y"]),
        ("derived_from('c~d')", ["c~d", "c~d_v"]),
    ],
)
def test_selectors(code, expected):
    assert chosen(code) == expected


@pytest.mark.parametrize(
    "code", ["all_numeric() - 'a_b'", "~(all_nominal() & 'a_b')", "derived_from('a_b')"]
)
def test_a_typo_is_an_error_wherever_it_stands(code):
    with pytest.raises(FstepsError, match="Did you mean 'a b'"):
        chosen(code)
