import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from fsteps import FstepsError, recipe
from fsteps.scoring.counting import mrmr
from tests.support import noise, planted


def test_pure_noise_scores_chance():
    data = noise(100, 3000).assign(y=np.arange(100) % 2)
    rec = recipe("y ~ .", data).step_select_aov(top_p=20)
    summary = rec.evaluate(LogisticRegression()).summary.iloc[0]
    dishonest = cross_val_score(
        LogisticRegression(), rec.prep().bake().drop(columns="y"), data["y"]
    ).mean()
    assert dishonest > 0.8
    assert summary["baseline"] == 0.5
    assert abs(summary["score"] - 0.5) < 0.13
    assert summary["stability"] < 0.5


def test_matches_cross_val_score_on_the_original_scale():
    data = planted(classes=0).assign(y=lambda d: np.exp(d.y))
    rec, options = (
        recipe("y ~ .", data).step_log("y").step_select_corr(top_p=1),
        {"cv": KFold(4), "scoring": "neg_mean_absolute_error"},
    )
    found = rec.evaluate(LinearRegression(), grid={"select_corr__top_p": [1, 2, 5]}, **options)
    for size, row in found.summary.set_index("select_corr__top_p").iterrows():
        model = rec.update("select_corr", top_p=size).to_sklearn(LinearRegression())
        expected = cross_val_score(model, data.drop(columns="y"), data["y"], **options)
        assert_allclose(
            row[["score", "std_error", "n_selected"]],
            [expected.mean(), expected.std(ddof=1) / 2, size],
        )
    assert found.summary["stability"][1] == 1
    assert found.frequency.query("select_corr__top_p == 2")[
        ["variable", "frequency"]
    ].values.tolist() == [["x0", 1], ["x1", 1]]
    assert len(found.folds) == 12
    assert found.plot().get_xlabel() == "columns selected"
    plt.close("all")


def test_scores_once_per_fold_when_only_the_keep_rule_varies(monkeypatch):
    calls, search = [], mrmr.by_information
    monkeypatch.setattr(mrmr, "by_information", lambda *args: calls.append(1) or search(*args))
    grid = {"select_mrmr__top_p": [1, 4, 2], "model__fit_intercept": [True, False]}
    rec = recipe("y ~ .", planted()).step_select_mrmr(top_p=1)
    parallel = rec.evaluate(LogisticRegression(), cv=3, grid=grid)
    assert len(calls) == 3
    assert_frame_equal(
        parallel.folds, rec.evaluate(LogisticRegression(), cv=3, grid=grid, n_jobs=1).folds
    )


def test_groups_stay_together():
    patients = noise(40, 5).assign(y=np.arange(40) % 2, patient=np.arange(40))
    rec = recipe("y ~ . - patient", patients.loc[np.repeat(np.arange(40), 5)])
    model = KNeighborsClassifier(1)
    assert rec.evaluate(model).summary["score"][0] > 0.95
    assert rec.evaluate(model, groups="patient").summary["score"][0] < 0.7
    with pytest.raises(FstepsError, match="both sides"):
        rec.evaluate(model, groups="patient", cv=[(np.arange(3), np.arange(3, 200))])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"top_p": [1]}}, "no parameter 'top_p'"),
        ({"grid": {"select_aov__top": [1]}}, "Did you mean 'top_p'"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"cv": 1}, "cv must be"),
        ({"groups": [1, 2]}, "value for each"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(FstepsError, match=message):
        recipe("y ~ .", planted()).step_select_aov(top_p=1).evaluate(
            LogisticRegression(), **options
        )


def test_every_fold_has_the_task_of_the_whole():
    data = noise(60, 3).assign(y=np.r_[2 * np.arange(21), np.zeros(39)])
    rec = recipe("y ~ .", data).step_select_corr(top_p=1)
    assert len(rec.evaluate(LinearRegression(), cv=3).folds) == 3
    with pytest.raises(FstepsError, match="neg_mean_squared_error"):
        rec.evaluate(LinearRegression(), cv=60)
