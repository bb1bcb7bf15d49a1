"""The promises that hold for every registered step."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import fsteps
from fsteps import FstepsError, all_predictors
from tests.contract.examples import BUILT_IN, every, example_data, example_recipe, example_step
from tests.support import study

pytestmark = every(BUILT_IN)
OUTCOMES = ["y", "event"]


@pytest.fixture
def prepped(name):
    return example_recipe(name).prep()


@pytest.fixture
def new(name):
    return example_data(name, n_rows=12, seed=1)


def test_reports_before_and_after_prep(name, prepped):
    rec = example_recipe(name)
    for stage, trained in ((rec, False), (prepped, True)):
        assert stage.tidy().values.tolist() == [
            [1, "step", name, trained, rec.tidy().skip[0], name]
        ]
        assert_frame_equal(stage.tidy(1), stage.tidy(name))
        assert (stage.tidy(1)["id"] == name).all()
        assert BUILT_IN[name].title in str(stage)
    assert len(rec.tidy(1))
    assert prepped.summary()["variable"].tolist() == list(prepped.bake())


def test_baking_the_training_frame_gives_the_training_result(name, prepped):
    data = example_data(name)
    expected = data if example_step(name).skip else prepped.bake()
    cross_fitted = prepped.step(1).writes if name == "lencode" else []
    assert_frame_equal(
        prepped.bake(data).drop(columns=cross_fitted), expected.drop(columns=cross_fitted)
    )


def test_rows_bake_alike_alone_and_together(prepped, new):
    whole = prepped.bake(new)
    for rows in ([], [0], [5], [3, 1]):
        assert_frame_equal(prepped.bake(new.iloc[rows]), whole.iloc[rows], check_exact=True)


def test_new_data_needs_only_required_columns(prepped, new):
    expected = prepped.bake(new).drop(columns=OUTCOMES, errors="ignore")
    assert_frame_equal(prepped.bake(new[prepped.required_columns]), expected)
    assert_frame_equal(
        prepped.bake(new.drop(columns=OUTCOMES, errors="ignore").iloc[:, ::-1].assign(extra="x")),
        expected,
    )


def test_every_missing_column_is_listed(prepped, new):
    lacking = prepped.required_columns[:3]
    with pytest.raises(FstepsError) as error:
        prepped.bake(new.drop(columns=lacking))
    assert all(repr(column) in str(error.value) for column in lacking)


@pytest.mark.parametrize(
    "index",
    [
        lambda n: np.arange(n)[::-1],
        lambda n: np.zeros(n, int),
        lambda n: [f"r{i}" for i in range(n)],
        lambda n: pd.MultiIndex.from_arrays([np.arange(n) % 3, np.arange(n) % 2]),
    ],
    ids=["reversed", "duplicated", "text", "multi"],
)
def test_any_index_is_kept_and_never_aligned(name, prepped, new, index):
    data = example_data(name)
    relabelled = example_recipe(name, data.set_axis(index(len(data)))).prep()
    assert_frame_equal(
        relabelled.bake(new.set_axis(index(12))), prepped.bake(new).set_axis(index(12))
    )
    kept = data.set_axis(index(len(data))).index[prepped.bake().index]
    assert_frame_equal(relabelled.bake(), prepped.bake().set_axis(kept))


def test_frames_are_neither_changed_nor_watched(name, new):
    data = example_data(name)
    rec = example_recipe(name, data)
    prepped, before = rec.prep(), new.copy()
    training, baked = prepped.bake(), prepped.bake(new)
    expected = training.copy()
    assert_frame_equal(data, example_data(name))
    data.loc[:, ["a", "share"]] = 0.5
    for frame in (training, baked):
        frame.iloc[0] = frame.iloc[1]
    assert_frame_equal(new, before)
    assert_frame_equal(prepped.bake(), expected)
    assert_frame_equal(rec.prep(n_jobs=1).bake(), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.astype(object).astype({"grade": "category"}),
        lambda data: data.convert_dtypes(),
        lambda data: data.convert_dtypes(dtype_backend="pyarrow"),
        lambda data: data.astype({"b": float, "kind": "category"}),
    ],
    ids=["object", "nullable", "arrow", "float"],
)
def test_storage_types_make_no_difference(name, prepped, new, convert):
    def values(frame):
        return frame.astype(object).where(frame.notna(), np.nan).infer_objects()

    other = example_recipe(name, convert(example_data(name))).prep()
    for baked in (other.bake(new), prepped.bake(convert(new))):
        assert_frame_equal(values(baked), values(prepped.bake(new)), check_dtype=False)
    assert_frame_equal(other.tidy(1), prepped.tidy(1))


@pytest.mark.parametrize(
    "grades", [float, pd.CategoricalDtype([3, 1, 2])], ids=["floats", "reordered"]
)
def test_levels_are_matched_by_value(prepped, new, grades):
    recoded = new.assign(grade=new["grade"].astype(int).astype(grades))
    assert_frame_equal(prepped.bake(recoded), prepped.bake(new))


def test_wholly_missing_columns_take_their_trained_type(prepped, new):
    typed = new.assign(share=np.nan, kind=new["kind"].mask(new.index >= 0))
    assert_frame_equal(prepped.bake(new.assign(share=None, kind=np.nan)), prepped.bake(typed))


def test_text_in_a_numeric_column_is_named(prepped, new):
    column = next(name for name in ("a", "b", "gappy") if name in prepped.required_columns)
    with pytest.raises(FstepsError, match=f"'{column}'.*'n/a'"):
        prepped.bake(new.assign(**{column: ["1.5"] * 11 + ["n/a"]}))


def test_pickles_without_its_rows(name, prepped, new):
    data = pickle.dumps(prepped)
    copy = pickle.loads(data)
    assert_frame_equal(copy.bake(new), prepped.bake(new))
    a_training_value = example_data(name)["gappy"].dropna().iloc[2]
    assert (a_training_value.tobytes() in data) == (name == "impute_knn")
    for use in (copy.bake, lambda: copy.revise(1, skip=False)):
        with pytest.raises(FstepsError, match="training rows"):
            use()


def test_saves_and_loads_exactly(name, prepped, new, tmp_path):
    if name in ("mutate", "transformer"):
        with pytest.raises(FstepsError, match=f"'{name}' needs your function"):
            prepped.save(tmp_path / "file")
        assert not list(tmp_path.iterdir())
        return
    prepped.save(tmp_path / "file")
    loaded = fsteps.load(tmp_path / "file")
    assert_frame_equal(loaded.bake(new), prepped.bake(new), check_exact=True)
    assert_frame_equal(loaded.tidy(1), prepped.tidy(1), check_exact=True)
    assert str(loaded) == str(prepped)


def test_works_as_a_scikit_learn_step(name, prepped, new):
    if BUILT_IN[name].changes_rows:
        with pytest.raises(FstepsError, match=f"'{name}' changes the rows"):
            example_recipe(name).to_sklearn()
        return
    data = example_data(name)
    transformer = (
        example_recipe(name)
        .to_sklearn()
        .fit(data.drop(columns=OUTCOMES, errors="ignore"), data.filter(OUTCOMES))
    )
    found, expected = transformer.transform(new), prepped.bake(new, all_predictors())
    text = {name: column.dtype for name, column in expected.items() if column.dtype.kind == "O"}
    assert_frame_equal(found.astype(text), expected)  # A model gets text as categories.


def test_a_misspelt_column_is_an_error(name):
    step = example_step(name)
    if step.takes_columns == "none":
        step = step.updated(
            **({"mapping": {"shar": "x"}} if name == "rename" else {"inputs": "shar"})
        )
    else:
        step = step.updated(columns="shar")
    with pytest.raises(FstepsError, match=f"{name}.*'shar'.*Did you mean 'share'"):
        study(example_data(name)).add(step).prep()


def test_a_selector_that_matches_nothing_does_nothing(name):
    step, data = example_step(name), example_data(name)
    if step.takes_columns == "none":
        pytest.skip("The step takes no columns.")
    prepped = study(data).add(step.updated(columns=fsteps.starts_with("z"))).prep()
    assert_frame_equal(prepped.bake(), data)
    assert prepped.tidy(1).empty


def test_infinite_values_are_named(name):
    step, data = example_step(name), example_data(name)
    numeric = [column for column in ("a", "b", "share") if column in step.columns]
    if not numeric or name in ("rm", "filter_missing"):
        pytest.skip("The step does no arithmetic.")
    data[numeric[0]] = data[numeric[0]].astype(float).mask(data.index == 3, np.inf)
    with pytest.raises(FstepsError, match=f"{name}.*infinite values in '{numeric[0]}'"):
        example_recipe(name, data).prep()


@pytest.mark.parametrize(
    "labels", [[0, 1, 2], ["a ~ b", "é.1 x", "=<script>"]], ids=["numbers", "odd"]
)
def test_labels_come_back_as_they_were(name, prepped, labels):
    step = example_step(name)
    if step.takes_columns == "none" or name in (
        "ratio",
        "impute_bag",
        "impute_knn",
        "impute_linear",
    ):
        pytest.skip("The example's arguments name columns.")
    renaming = dict(zip(["a", "b", "share"], labels, strict=True))
    step = step.updated(columns=[renaming.get(column, column) for column in step.columns])
    other = study(example_data(name).rename(columns=renaming)).add(step).prep()
    assert other.bake().shape == prepped.bake().shape
    assert sum(label in other.bake() for label in labels) == sum(
        c in prepped.bake() for c in renaming
    )
    assert "<script>" not in other._repr_html_()


@pytest.mark.parametrize(
    "degenerate",
    [
        lambda data: data.head(1),
        lambda data: data.head(2),
        lambda data: data.head(3),
        lambda data: data.assign(a=0.1, b=3, share=0.5, kind="u"),
        lambda data: data.assign(a=np.nan, share=np.nan, kind=None, when=pd.NaT),
        lambda data: data.assign(
            a=data["a"].where(data.index == 0), b=data["b"].where(data.index < 2)
        ),
        lambda data: data.assign(b=data["a"], share=data["a"] / 100),
    ],
    ids=["one-row", "two-rows", "three-rows", "constant", "missing", "sparse", "copies"],
)
@pytest.mark.filterwarnings("ignore::fsteps.FstepsWarning")
def test_degenerate_data_works_or_gets_our_own_error(name, new, degenerate):
    try:
        prepped = example_recipe(name, degenerate(example_data(name))).prep()
    except FstepsError as error:
        users_model = hasattr(example_step(name), "estimator")
        assert error.__cause__ is None or users_model
    else:
        assert len(prepped.bake(new)) == len(new)


def test_dicts_bake_as_rows(prepped, new):
    expected = prepped.bake(new)
    assert_frame_equal(prepped.bake(new.to_dict("records")), expected, check_exact=True)
    assert_frame_equal(prepped.bake(new.iloc[0].to_dict()), expected[:1], check_exact=True)
