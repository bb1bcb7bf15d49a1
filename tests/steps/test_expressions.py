"""Expressions as text, against what R gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fsteps
from fsteps import FstepsError, FstepsWarning, recipe

T, F, NA = True, False, None
DATA = pd.DataFrame(
    {
        "x": [4, -1, 0, None],
        "kind": ["Ab", "c", None, " ab"],
        "flag": pd.array([T, F, NA, T]),
        "size": pd.Categorical(["S", "L", "M", None], ["S", "M", "L"], ordered=True),
        "grade": pd.Categorical([1, 2, 3, 2]),
        "day": pd.to_datetime(["2020-01-31", "2021-06-01", None, "2020-01-01"]).tz_localize(
            "Asia/Tokyo"
        ),
        "code": [2**53, 2**53 + 1, 5, 6],
        "µg per.l": [1, 2, 3, 4],
        7: [1, 1, 2, 2],
    }
)


def mutated(data=DATA, **formulas):
    return recipe(data=data).step_mutate(**formulas).prep()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x ** 2 + 7 // 2 * (x % 3)", [-13, 5, 0, NA]),
        ("1", [1, 1, 1, 1]),
        ("-1 < x <= 4", [T, F, T, NA]),
        ("x > 0 and flag", [T, F, F, NA]),
        ("x > 0 or flag", [T, F, NA, T]),
        ("not flag", [F, T, NA, F]),
        ("flag + (x == 0)", [1, 0, NA, NA]),
        ("x in [4, -1]", [T, T, F, F]),
        ("kind not in ('c', None)", [T, F, F, T]),
        ("kind != 'c'", [T, F, NA, T]),
        ("kind < 'b'", [T, F, NA, T]),
        ("size >= 'M'", [F, T, T, NA]),
        ("grade == 2", [F, T, F, T]),
        ("grade * 2", [2, 4, 6, 4]),
        ("code == 9007199254740993", [F, T, F, F]),
        ("code in [9007199254740992, 5]", [T, F, T, F]),
        ("where(x > 0, log(x, 2), None)", [2, NA, NA, NA]),
        ("x > 0 and log(x) > 1", [T, F, F, NA]),
        ("where(x > 0, 'up', where(x < 0, 'down', kind))", ["up", "down", NA, NA]),
        ("coalesce(x, grade)", [4, -1, 0, 2]),
        ("coalesce(size, 'none')", ["S", "L", "M", "none"]),
        ("number(is_missing(kind))", [0, 0, 1, 0]),
        ("max(x, 1, grade) + min(x, 0)", [4, 1, 3, NA]),
        ("round(x / 3, 1) + round(2.5) + clip(x, 0, 1)", [4.3, 1.7, 2, NA]),
        ("lower(strip(kind))", ["ab", "c", NA, "ab"]),
        ("contains(kind, 'b') and length(kind) == 2", [T, F, NA, F]),
        ("day - '2020-01-01'", [30, 517, NA, 0]),
        ("day >= '2020-01-31'", [T, T, NA, F]),
        ("month(where(flag, day + 1, '2000-12-01'))", [2, 12, NA, 1]),
        ("`µg per.l` +\n `7`", [2, 3, 5, 6]),
        ("kind == 'it\\'s `é` # & \\d'", [F, F, NA, F]),
        (" + ".join(["x"] * 1000), [4000, -1000, 0, NA]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_values(text, expected, tmp_path):
    prepped = mutated(z=text)
    assert [None if pd.isna(value) else value for value in prepped.bake()["z"]] == expected
    prepped.save(tmp_path / "file")
    loaded, new = fsteps.load(tmp_path / "file"), DATA.astype({"size": object})
    for rows in ([], [0], [1], [2], [3]):
        assert_frame_equal(loaded.bake(new.iloc[rows])[["z"]], prepped.bake().iloc[rows][["z"]])


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("1 + kindd", "kindd", "Did you mean 'kind'"),
        ("1 + open", "open", "no column"),
        ("`µg per.l` ^ 2", "^", r"\*\*"),
        ("not is.na(x)", "is.na", "is_missing"),
        ("flag == TRUE", "TRUE", "write True"),
        ("x > 0 & flag", "&", "and"),
        ("ifelse(flag, 1, 0)", "ifelse", "Did you mean 'where'"),
        ("x - mean(x)", "mean", "row by row"),
        ("__import__('os')", "__import__", "no such function"),
        ("1 + x.real", "x.real", "backticks"),
        ("1 + x[0]", "x[0]", "not part"),
        ("1 + (lambda: 1)", "lambda: 1", "not part"),
        ("f'{x}'", "f'{x}'", "not part"),
        ("x == None", "x == None", "is_missing"),
        ("1 + sqrt(x, 2)", "sqrt(x, 2)", r"sqrt\(x\)"),
        ("1 + kind * 9", "kind * 9", "needs numbers"),
        ("x == 'a'", "x == 'a'", "needs numbers"),
        ("size > 'XL'", "size > 'XL'", "not among"),
        ("day > 'today'", "day > 'today'", "not a date"),
        ("x in 'abc'", "'abc'", "needs a list"),
        ("x + 1e999", "1e999", "too large"),
        ("x + * 2", "*", "cannot be read"),
    ],
)
def test_errors_point_at_the_place(text, place, advice):
    with pytest.raises(FstepsError, match=advice) as error:
        mutated(z=text)
    shown, carets = str(error.value).splitlines()[-2:]
    assert shown[carets.index("^") : len(carets)] == place


@pytest.mark.parametrize(
    "text", ["(" * 51 + "x" + ")" * 51, "-" * 4000 + "x", "x**" * 60 + "x", "x+" * 9999]
)
def test_limits(text):
    with pytest.raises(FstepsError, match="more than 50 deep|limit is 5,000"):
        fsteps.step_mutate(z=text)


def test_values_without_a_result():
    for text in ("9**9**9", "log(x)", "1 / x > 0", "number(kind)"):
        with pytest.raises(FstepsError, match="'z' have no result"):
            mutated(z=text)
    with pytest.warns(FstepsWarning, match="'z'"):
        assert mutated(DATA[:1], z="log(x)").bake(DATA)["z"].isna().tolist() == [F, T, T, T]


def test_later_expressions_see_earlier_ones_and_functions_do_not():
    data = pd.DataFrame({"a": [1], "b": [10], "c": [100]})
    prepped = mutated(data, a="b * 2", d="a + 1", c="c + d", e=lambda d: d.c, inputs="c")
    assert prepped.bake(data).iloc[0].to_dict() == {"a": 20, "b": 10, "c": 121, "d": 21, "e": 100}
    assert prepped.bake(data[["b"]], "d")["d"][0] == 21


def test_the_outcome_cannot_leak_through_an_earlier_expression():
    rec = recipe("y ~ .", pd.DataFrame({"x": [1, 2], "y": [3, 4]}))
    with pytest.raises(FstepsError, match="from the outcome"):
        rec.step_mutate(y="y * 2", z="y + x").prep()
    assert list(rec.step_mutate(y="y * 2", z="x + 1").prep().bake(pd.DataFrame({"x": [1]}))) == [
        "x",
        "z",
    ]


def test_both_truth_values_are_levels():
    for options in ({"z": "x > 0"}, {"z": lambda d: d.x > 0, "inputs": "x"}):
        assert mutated(DATA[:1], **options).bake(DATA[1:2])["z"].tolist() == [F]


def test_filter(tmp_path):
    prepped = recipe(data=DATA).step_filter("size > 'S' or x > 9", skip=False).prep()
    prepped.save(tmp_path / "file")
    new = DATA.assign(size=pd.array(["L", "S", None, "M"], dtype="string"))
    assert fsteps.load(tmp_path / "file").bake(new).index.tolist() == [0, 3]
    assert "size > 'S' or x > 9" in str(prepped)
    for bad, message in [("x + 1", "True or False"), ("'x' == 'a'", "no column"), (len, "inputs=")]:
        with pytest.raises(FstepsError, match=message):
            recipe(data=DATA).step_filter(bad).prep()


TERMS = st.recursive(
    st.sampled_from(
        ["x", "kind", "flag", "size", "grade", "day", "code", "2", "'M'", "None", "True"]
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [f"({{}} {sign} {{}})" for sign in ["+", "-", "**", "<", "==", "and"]]
            + [
                "where({}, {}, {})",
                "coalesce({}, {})",
                "max({}, {})",
                "upper({})",
                "({} in [2, 'c'])",
            ]
        ),
        inner,
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(TERMS)
def test_any_expression_is_refused_or_works_row_by_row(text):
    try:
        prepped = mutated(z=text)
    except FstepsError as error:
        assert error.__cause__ is None
        return
    rows = [prepped.bake(DATA.iloc[[row]])["z"] for row in np.arange(len(DATA))]
    assert pd.concat(rows).equals(prepped.bake()["z"])


def test_a_missing_bound_is_no_bound():
    baked = recipe(data=DATA).step_mutate(z="clip(x, None, 2)").prep().bake()
    np.testing.assert_array_equal(baked["z"], [2, -1, 0, np.nan])


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float16"])
def test_a_written_number_equals_the_nearest_that_a_column_can_hold(dtype):
    data = pd.DataFrame({"f": pd.Series([-0.2, 0.1, 0.2, 0.3], dtype=dtype)})
    rules = {
        "f <= 0.2": [0, 1, 2],
        "f > 0.1": [2, 3],
        "f in [-0.2, 0.3]": [0, 3],
        "f == 1e99": None,
    }
    for rule, rows in rules.items():
        found = recipe(data=data).step_mutate(holds=rule).prep().bake()["holds"]
        assert np.flatnonzero(found).tolist() == (rows or [])


def test_arithmetic_and_tiny_numbers_leave_narrow_floats_as_they_are():
    data = pd.DataFrame({"x": np.array([0, 2048], "float16")})
    rec = recipe(data=data).step_mutate(
        share="x / (x + 1e-8)", less="x - 2049", tiny="number(x < 1e-8)"
    )
    assert rec.prep().bake().drop(columns="x").round(6).to_numpy().tolist() == [
        [0, -2049, 1],
        [1, -1, 0],
    ]
