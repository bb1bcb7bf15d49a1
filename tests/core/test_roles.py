"""Groups, case weights and survival outcomes, as a recipe reads them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from fsteps import FstepsError, all_nominal, all_numeric, recipe
from fsteps.core.related_rows import passed_sampling
from fsteps.extend import Capabilities, NumericStep, Part, PartsStep, SelectionStep
from tests.support import planted, study

DATA = planted(12, 3).assign(patient=list("abcdef") * 2, w=np.arange(12.0))


@pytest.mark.parametrize(
    ("role", "meant"),
    [
        ("predictors", "predictor"), ("Outcome", "outcome"), ("groups", "group"), ("predicter", "predictor"),
        ("weights", "case_weights"), ("case weight", "case_weights"), ("sample_weight", "case_weights"),
    ],
)  # fmt: skip
def test_a_near_miss_gives_the_spelling(role, meant):
    with pytest.raises(FstepsError, match=f"role='{meant}'"):
        recipe().update_role("x", role=role)


@pytest.mark.parametrize("role", ["id", "batch", "subgroup", "outcome2", "height", "ID variable"])
def test_other_roles_set_a_column_aside(role):
    assert "x0" not in recipe("y ~ .", DATA).update_role("x0", role=role).prep().required_columns


def test_reserved_columns_are_optional_and_passed_over():
    prepped = study(DATA).step_log(all_numeric() - "y", offset=9).step_dummy(all_nominal()).prep()
    assert_frame_equal(prepped.bake()[["patient", "w"]], DATA[["patient", "w"]])
    assert list(prepped.bake(DATA[["x0", "x1", "x2"]])) == ["x0", "x1", "x2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": DATA["w"] - 1}, "'w'.*1 row has a negative"),
        ({"w": DATA["w"].mask(DATA.index < 2)}, "'w'.*2 rows have a missing"),
        ({"w": np.inf}, "'w'.*infinite"),
        ({"w": 0}, "'w'.*all 0"),
        ({"w": "heavy"}, "'w'.*numbers"),
        ({"patient": DATA["patient"].mask(DATA.index == 3)}, "'patient' is missing in 1 row"),
        ({"patient": "p"}, "one group"),
    ],
)
def test_bad_groups_and_weights_are_named(change, message):
    with pytest.raises(FstepsError, match=message):
        study(DATA.assign(**change)).step_select_relief(top_p=1).prep()


@pytest.mark.parametrize("role", ["group", "case_weights"])
def test_a_reserved_role_has_one_column_that_training_needs(role):
    with pytest.raises(FstepsError, match=f"one column.*'{role}'.*'x0'"):
        study(DATA).update_role("x0", role=role).prep()
    name = {"group": "patient", "case_weights": "w"}[role]
    with pytest.raises(FstepsError, match=f"lacks '{name}'"):
        study(DATA).prep(DATA.drop(columns=name))


def test_a_series_of_groups_is_aligned_or_refused():
    expected, backwards = np.arange(12) % 6, DATA[::-1]
    assert passed_sampling(DATA, backwards["patient"]).groups.tolist() == expected.tolist()
    assert passed_sampling(backwards, backwards["patient"]).groups.tolist() == [*expected[::-1]]
    with pytest.raises(FstepsError, match="index of groups"):
        passed_sampling(backwards, DATA["patient"])


def test_a_step_of_ones_own_takes_weights_or_refuses_them():
    class Plain(NumericStep, name="plain_center"):
        def learn(self, x):
            return {"mean": x.mean(axis=0)}

        def transform(self, x, learned):
            return x - learned["mean"]

    class Weighted(Plain, name="weighted_center"):
        def learn(self, x, weights):
            return {"mean": np.average(x, 0, weights)}

    with pytest.raises(FstepsError, match="plain_center cannot use case weights"):
        study(DATA).add(Plain(columns="x0")).prep()
    baked = study(DATA).add(Weighted(columns="x0")).prep().bake()
    assert np.average(baked["x0"], weights=DATA["w"]) == pytest.approx(0)


def test_a_weightless_row_is_baked_as_a_new_one():
    data = DATA.assign(x0=DATA["w"])
    with pytest.warns(match="'x0' have no result"):
        assert (
            study(data).step_log("x0").prep().bake()["x0"].isna().tolist() == [True] + [False] * 11
        )
    with pytest.raises(FstepsError, match="'x0' have no result"):
        study(data).step_log("x0", offset=-1).prep()


def test_a_step_may_give_the_training_rows_their_own_values():
    class Marked(PartsStep, name="marked", case_weights="needless"):
        def plan(self, table, columns, context):
            return [Part(columns, ["mark"])]

        def compute(self, table, part):
            return [np.zeros(len(table))]

        def training_output(self, fitted, table, context):
            return fitted.bake(table).with_columns({"mark": np.ones(len(table))})

    prepped = recipe("y ~ .", DATA).add(Marked(columns="x0")).step_log("mark", offset=1).prep()
    assert set(prepped.revise("log", base=2).bake()["mark"]) == {1}
    assert set(prepped.bake(DATA)["mark"]) == {0}


SURVIVAL = pd.DataFrame({"x": [1.0, 2, 3], "days left": [5, 0, 2], "died": [1, 0, 1]})


@pytest.mark.parametrize("formula", ["Surv(days left, died) ~ .", " Surv( `days left`,died )~x"])
@pytest.mark.parametrize("died", [[1, 0, 1], [2, 1, 2], [True, False, None], [1.0, 0, np.nan]])
def test_survival_is_read_in_any_of_its_codings(formula, died):
    class Watch(SelectionStep, name="select_watch"):
        takes = Capabilities(tasks=("survival",))

        def score(self, data):
            seen.append(data.as_pandas()[1])
            return [1]

    seen = []
    rec = recipe(formula, SURVIVAL.assign(died=died)).step_rename(t="days left")
    assert "Task: survival" in str(rec)
    assert rec.summary()["role"].tolist() == ["predictor", "outcome", "outcome"]
    rec.add(Watch(top_p=1)).prep()
    assert seen[0][:2].to_dict("list") == {"t": [5, 0], "died": [True, False]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"died": [0, 1, 2]}, "'died' holds 0, 1, 2"),
        ({"died": ["dead", "alive", "dead"]}, "'died' holds 'alive', 'dead'"),
        ({"died": 0}, "'died' has no events"),
        ({"days left": [5, -1, 2]}, "'days left' has the negative value -1"),
        ({"days left": list("502")}, "'days left' is nominal"),
        ({"days left": pd.Timestamp(0)}, "'days left' is datetime"),
    ],
)
def test_bad_survival_is_named(change, message):
    with pytest.raises(FstepsError, match=message):
        recipe("Surv(days left, died) ~ .", SURVIVAL.assign(**change)).prep()


@pytest.mark.parametrize("left", ["Surv(x)", "Surv(x, x)", "Surv(x, days left, died)"])
def test_survival_takes_a_time_and_an_event(left):
    with pytest.raises(FstepsError, match=r"Surv\(time, event\)"):
        recipe(f"{left} ~ .", SURVIVAL)


@pytest.mark.parametrize("values", [np.arange(300) / 7, np.arange(300) % 30 + 0.5])
def test_an_outcome_of_numbers_as_text_is_named(values):
    data = planted(300).assign(y=values.astype(str))
    with pytest.raises(FstepsError, match="'y'.*pd.to_numeric"):
        study(data).step_select_aov(top_p=1).prep()


@pytest.mark.parametrize(
    "change",
    [
        lambda rec: rec.step_mutate(w="1 / (w + 1)"),
        lambda rec: rec.step_winsorize("w"),
        lambda rec: rec.step_mutate(patient="patient == 'a'"),
    ],
)
def test_a_step_aimed_at_the_groups_or_weights_is_refused(change):
    rec = recipe("y ~ .", DATA).update_role("w", role="case_weights")
    with pytest.raises(FstepsError, match="read before any step"):
        change(rec.update_role("patient", role="group")).prep()
