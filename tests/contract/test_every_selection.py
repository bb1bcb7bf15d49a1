"""What holds for every selection step."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fsteps
from fsteps import FstepsError, recipe
from fsteps.selection.greedy import GreedyStep
from tests.contract.examples import BUILT_IN, SELECTIONS, arguments, every, for_its_task, takes
from tests.support import planted, select, study

pytestmark = every(SELECTIONS)


@pytest.fixture
def data(name):
    """Six columns that the step can take, of which x0 and x1 carry the outcome."""
    data = planted(150, 6, classes=2 if "classification" in takes(name).tasks else 0)
    if not takes(name).numeric:
        data = data.assign(**{f"x{j}": np.where(data[f"x{j}"] > 0, "hi", "lo") for j in range(6)})
    return for_its_task(name, data)


@pytest.fixture
def run(name):
    return lambda data, *columns, **params: select(
        name.removeprefix("select_"), data, *columns, **arguments(name) | params
    )


def needs_outcome(name):
    if takes(name).outcome == "unused":
        pytest.skip("The step needs no outcome.")


def test_score_table_has_the_common_shape(run, data):
    fitted = run(data, top_p=2)
    table = fitted.scores
    assert [*table.columns[:4], *table.columns[-2:]] == [
        "variable",
        "score",
        "rank",
        "selected",
        "note",
        "id",
    ]
    assert table["rank"].tolist() == [1, 2, 3, 4, 5, 6]
    assert table["variable"][table["selected"]].tolist() == fitted.selected
    assert sorted(fitted.selected + fitted.exclude) == list(data.columns[:6])


def test_finds_planted_signal(name, run, data):
    needs_outcome(name)
    assert set(run(data, top_p=2).selected) == {"x0", "x1"}


def test_keep_rules(name, run, data):
    most = 2 if name == "select_fcbf" else 6  # It never keeps what it finds redundant.
    assert len(run(data, top_p=np.int64(99)).selected) == most
    assert len(run(data, threshold=0.7).selected) == 2
    best = run(data, top_p=1)
    assert best.selected[0] in run(data, top_p=1, cutoff=best.scores["score"][0]).selected
    assert run(data.filter(["x0", "y", "event"]), top_p=1).selected == ["x0"]
    assert run(data, top_p=1, drop=False).exclude == []


def test_an_unreachable_cutoff_gives_the_best_score(name, run, data):
    with pytest.raises(FstepsError, match=r"no score reaches cutoff.*the best is -?\d"):
        run(data, cutoff=-1 if takes(name).smaller_is_better else 1e9)


@pytest.mark.parametrize(
    "params",
    [
        {"top_p": 0},
        {"top_p": 2.5},
        {"top_p": True},
        {"threshold": 90},
        {"top_p": 1, "threshold": 0.5},
        {"cutoff": np.nan},
    ],
    ids=str,
)
def test_bad_rules_are_refused_at_once(name, params):
    with pytest.raises(FstepsError, match=f"step_{name}.*{next(iter(params))}"):
        getattr(recipe(), f"step_{name}")(**arguments(name), **params)


def test_a_rule_is_needed_unless_the_method_decides(name, run, data):
    if takes(name).decides:
        assert {"x0", "x1"} <= set(run(data).selected)
    else:
        with pytest.raises(FstepsError, match="top_p, threshold"):
            getattr(recipe(), f"step_{name}")(**arguments(name))


def test_order_of_columns_and_threads_change_nothing(name, run, data):
    expected = run(data, top_p=3).scores
    assert_frame_equal(run(data.iloc[:, ::-1], top_p=3).scores, expected)
    step = getattr(fsteps, f"step_{name}")(top_p=3, **arguments(name))
    assert_frame_equal(study(data).add(step).prep(n_jobs=1).tidy(1), expected, check_exact=True)


def test_order_of_rows_changes_nothing(name, run, data):
    if name not in ("select_relief", "select_xtab", "select_lasso") and hasattr(
        BUILT_IN[name], "random_state"
    ):
        pytest.skip("The method draws.")
    tied = data.round(0).assign(y=data["y"])
    assert_frame_equal(
        run(tied.sample(frac=1, random_state=1), top_p=3).scores, run(tied, top_p=3).scores
    )


def test_constant_and_empty_columns_have_no_score(run, data):
    fitted = run(data.assign(flat=0.1, empty=np.nan, word="w"), top_p=9)
    last = fitted.scores.tail(3)
    assert dict(zip(last["variable"], last["note"], strict=True)) == {
        "empty": "all missing",
        "flat": "constant",
        "word": "constant",
    }
    assert last["score"].isna().all()
    assert fitted.selected == run(data, top_p=9).selected


def test_identical_columns_divide_by_nothing(run, data):
    scores = run(data.assign(twin=data["x0"]), top_p=3).scores["score"]
    assert np.isfinite(scores[:2]).all()
    assert not np.isinf(scores).any()


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-12), (0, 1e-200)])
def test_units_make_no_difference(name, run, data, shift, scale):
    if not takes(name).numeric:
        pytest.skip("The step takes no numbers.")
    data["x0"] = (3 * data["x0"]).round()
    moved = run(data.assign(x0=shift + scale * data["x0"]), top_p=3).scores
    assert_frame_equal(moved, run(data, top_p=3).scores, rtol=1e-4, atol=1e-6)


def test_an_id_column_is_refused(run, data):
    with pytest.raises(FstepsError, match="'code'.*update_role"):
        run(data.assign(code=[f"s{i}" for i in range(len(data))]), top_p=1)


def test_only_predictors_are_scored(run, data):
    fitted = run(data, fsteps.everything(), top_p=1)
    assert "y" not in [*fitted.scores["variable"], *fitted.exclude]


def test_rows_without_an_outcome_are_left_out(run, data):
    partial = data.assign(y=data["y"].where(data.index >= 10))
    assert_frame_equal(run(partial, top_p=2).scores, run(data[10:], top_p=2).scores)


@pytest.mark.parametrize(("y", "message"), [(1, "only one class"), (np.nan, "wholly missing")])
def test_a_useless_outcome_is_named(name, run, data, y, message):
    needs_outcome(name)
    if "event" in data:
        data, message = data.assign(event=0), "'event'"
    with pytest.raises(FstepsError, match=message if "event" in data else f"'y'.*{message}"):
        run(data.assign(y=y), top_p=1)


def test_any_coding_of_classes_and_tiny_classes(name, run, data):
    if "classification" not in takes(name).tasks:
        with pytest.raises(FstepsError, match=f"is for {takes(name).tasks[0]}"):
            run(data.iloc[:, :6].assign(y=data["y"] > data["y"].median()), top_p=1)
        return
    data.loc[0, "y"], data.loc[[1, 2], "y"] = 2, 3
    expected = run(data, top_p=2).scores
    for y in (data["y"] * 1.0, data["y"].astype(str), pd.Categorical(data["y"], [9, 3, 2, 1, 0])):
        assert_frame_equal(run(data.assign(y=y), top_p=2).scores, expected)


def test_missing_and_nominal_values_work_or_name_the_mend(name, run, data):
    if name == "select_function":
        pytest.skip("That is up to the function.")
    gappy = data.assign(x2=data["x2"].where(data.index % 7 > 0))
    nominal = data.assign(x2=np.resize(["p", "q", "r"], len(data)))
    for frame, works, mend in (
        (gappy, takes(name).missing, "step_impute"),
        (nominal, takes(name).nominal, "step_dummy"),
    ):
        if works:
            assert run(frame, top_p=2).scores["score"].notna().all()
        else:
            with pytest.raises(FstepsError, match=f"'x2'.*{mend}"):
                run(frame, top_p=2)


@pytest.mark.parametrize(
    "changes",
    [{"top_p": 1}, {"top_p": 5}, {"top_p": None, "threshold": 0.5}, {"drop": False}],
    ids=str,
)
def test_revise_equals_update_and_prep(name, data, changes):
    rec = getattr(study(data), f"step_{name}")(top_p=3, **arguments(name))
    revised, expected = rec.prep().revise(name, **changes), rec.update(name, **changes).prep()
    assert_frame_equal(revised.tidy(1), expected.tidy(1), check_exact=True)
    assert_frame_equal(revised.bake(), expected.bake())


def test_can_vote(name, data):
    member = getattr(fsteps, f"step_{name}")(top_p=2, **arguments(name))
    votes = select("ubayfs", data, steps=[member], top_p=2, n_resamples=3).votes
    assert votes.shape == (3, 6)
    assert votes.sum(axis=1).between(1, 2).all()


def test_plots(name, data):
    from matplotlib import pyplot as plt

    prepped = getattr(study(data.rename(columns={"x0": "$\\x0$"})), f"step_{name}")(
        top_p=2, **arguments(name)
    ).prep()
    ax = prepped.plot(name)
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == prepped.tidy(1)[
        "variable"
    ].tolist()
    if issubclass(BUILT_IN[name], GreedyStep):
        assert [
            label.get_text() for label in prepped.plot(1, "path").get_xticklabels()
        ] == prepped.step(1).selected
    plt.close("all")
