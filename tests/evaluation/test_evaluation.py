import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from fsteps import FstepsError, FstepsWarning, all_predictors, compare, recipe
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
            [expected.mean(), expected.std(ddof=1) * np.sqrt(1 / 4 + 1 / 3), size],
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


def test_folds_in_threads_give_the_same():
    rec = recipe("y ~ .", planted()).step_select_aov(top_p=2)
    found = (rec.evaluate(GaussianNB(), cv=3, n_jobs=n).predictions for n in (1, 2))
    assert_frame_equal(*found)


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
        ({"groups": np.arange(120) % 3}, "as many groups, but there are 3"),
        ({"cv": [([0, 1], [120])]}, "cv: IndexError"),
        ({"scoring": ["accuracy", "accuracy"]}, "two metrics of one name"),
        ({"scoring": []}, "scoring must be"),
        ({"scoring": "concordance"}, "needs a survival outcome"),
        ({"positive": "yes"}, "positive='yes' is no class of 'y', which has 0, 1"),
        ({"grid": {"model": [Ridge()]}}, "Ridge is not for classification"),
        ({"nested": True}, "needs grid="),
        ({"permutations": -1}, "permutations must be"),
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


def apart(data):
    return data.drop(columns="y"), data["y"]


def unrunnable(data):
    """A recipe that fails in any fold."""
    return recipe("y ~ .", data).step_select_function(lambda x, y: 1 / 0, top_p=1)


def test_metrics_that_cannot_be_had_are_refused_before_any_fold():
    with pytest.raises(FstepsError, match="'neg_log_loss' needs.*RidgeClassifier"):
        unrunnable(planted()).evaluate(RidgeClassifier(), scoring=["accuracy", "neg_log_loss"])
    with pytest.raises(FstepsError, match="'accuracy' cannot score regression"):
        unrunnable(planted()).evaluate(Ridge(), scoring="accuracy")
    with pytest.raises(FstepsError, match="'recall' is about one class.*positive="):
        unrunnable(planted(classes=3)).evaluate(GaussianNB(), scoring="recall")
    weighted = unrunnable(planted().assign(w=range(120))).update_role("w", role="case_weights")
    with pytest.raises(FstepsError, match="'neg_max_error' cannot use case weights"):
        weighted.evaluate(Ridge(), scoring="neg_max_error")
    with pytest.raises(FstepsError, match="KNeighborsClassifier cannot use case weights"):
        weighted.evaluate(KNeighborsClassifier())


@pytest.mark.parametrize("shift", [0, 1])
def test_scores_and_predictions_are_scikit_learns(shift):
    data = planted().assign(y=lambda d: d.y + shift).set_axis(np.arange(120)[::-1] * 3)
    names = ["roc_auc", "recall", "average_precision", "neg_log_loss", "neg_brier_score"]
    rec, model, cv = recipe("y ~ .", data).step_rm("x0"), LogisticRegression(), StratifiedKFold(3)
    found, whole = rec.evaluate(model, cv=cv, scoring=names), rec.to_sklearn(model)
    assert found.summary["metric"].tolist() == names
    for name, folds in found.folds.groupby("metric"):
        assert_allclose(folds["score"], cross_val_score(whole, *apart(data), cv=cv, scoring=name))
    rows = found.predictions.set_index("row").loc[data.index]
    assert (rows["truth"] == data["y"]).all()
    assert (rows["prediction"] == cross_val_predict(whole, *apart(data), cv=cv)).all()
    chances = cross_val_predict(whole, *apart(data), cv=cv, method="predict_proba")
    assert_allclose(rows[[f"probability_{shift}", f"probability_{shift + 1}"]], chances)


@pytest.mark.parametrize(
    ("levels", "positive", "meant"),
    [("ab", None, "b"), ("ba", None, "a"), ("ab", "a", "a"), ("cab", "b", "b")],
)
def test_the_positive_class(levels, positive, meant):
    data = planted(classes=len(levels))
    data["y"] = pd.Categorical.from_codes(data["y"], list(levels))
    found = recipe("y ~ . - x0", data).evaluate(
        GaussianNB(), cv=2, scoring=["precision", "average_precision", "roc_auc"], positive=positive
    )
    rows = found.predictions.query("fold == 1")
    truth, chances = rows["truth"] == meant, rows[f"probability_{meant}"]
    expected = [
        truth[rows["prediction"] == meant].mean(),
        metrics.average_precision_score(truth, chances),
        metrics.roc_auc_score(truth, chances),
    ]
    assert_allclose(found.folds.query("fold == 1")["score"], expected)


def test_splits_mean_what_they_do_to_scikit_learn():
    data, mask = planted(classes=0), np.arange(120) < 90
    drawn = np.random.default_rng(0).integers(0, 90, 90)
    splits = [(mask, ~mask), (drawn, np.arange(90, 120)), (np.arange(60), [-1, -2, -3, -3])]
    found = recipe("y ~ .", data).evaluate(Ridge(), cv=iter(splits))
    assert_allclose(found.folds["score"], cross_val_score(Ridge(), *apart(data), cv=splits))
    halves, gappy = np.arange(120) % 2, data.assign(y=data["y"].mask(data.index < 5))
    found = recipe("y ~ .", gappy).evaluate(Ridge(), cv=PredefinedSplit(halves))
    expected = cross_val_score(Ridge(), *apart(data[5:]), cv=PredefinedSplit(halves[5:]))
    assert_allclose(found.folds["score"], expected)


def test_a_bootstraps_repeated_rows_are_no_evidence_to_a_selection():
    sizes, drawn = [], np.repeat(np.arange(40), 3)
    rec = recipe("y ~ .", planted()).step_select_function(
        lambda x, y: sizes.append(len(x)) or x.var(), top_p=1
    )
    rec.evaluate(GaussianNB(), cv=[(drawn, np.arange(90, 120))])
    assert sizes == [40]


def test_models_in_a_grid_are_seeded_and_left_as_they_were():
    tree = DecisionTreeRegressor(max_features=1)
    rec, grid = recipe("y ~ .", planted(classes=0)), {"model": [tree], "model__max_depth": [3]}
    first, again = (rec.evaluate(Ridge(), cv=2, grid=grid).folds["score"] for _ in range(2))
    assert first.equals(again)
    assert (tree.max_depth, tree.random_state) == (None, None)


def test_stability_is_of_the_selection_alone():
    data = noise(60, 30).assign(y=np.arange(60) % 2)
    rec = recipe("y ~ .", data).step_select_aov(top_p=4)
    recipes = {
        "none": recipe("y ~ .", data),
        "aov": rec,
        "pca": rec.step_pca(all_predictors(), num_comp=2),
    }
    none, plain, projected = compare(recipes, GaussianNB(), cv=3).summary["stability"]
    assert np.isnan(none)
    assert plain == projected < 0.9


def test_weights_reach_the_model_and_the_metrics():
    data, weights = planted(classes=0), np.arange(120) % 4
    rec = recipe("y ~ .").update_role("w", role="case_weights")
    found = rec.evaluate(Ridge(30), data.assign(w=weights), cv=KFold(3))
    (x, y), w = apart(data[weights > 0]), weights[weights > 0] / 2
    expected = [
        Ridge(30).fit(x.iloc[a], y.iloc[a], w[a]).score(x.iloc[b], y.iloc[b], w[b])
        for a, b in KFold(3).split(x)
    ]
    assert_allclose(found.folds["score"], expected)
    assert_allclose(found.fit_best().predict(x), Ridge(30).fit(x, y, w).predict(x))


def test_groups_reach_the_steps_and_the_splitter():
    data, seen = planted().assign(patient=np.arange(120) // 4), []

    def score(x, y, groups):
        seen.append(np.bincount(groups).tolist())
        return x.var()

    rec = (
        recipe("y ~ .", data).update_role("patient", role="id").step_select_function(score, top_p=1)
    )
    rec.evaluate(GaussianNB(), groups=data["patient"][::-1], cv=GroupKFold(3)).fit_best()
    assert seen == [[4] * 20] * 3 + [[4] * 30]
    with pytest.warns(FstepsWarning, match="'patient' repeats its values"):
        rec.update(1, function=lambda x, y: x.var()).evaluate(GaussianNB(), cv=2)


@pytest.mark.parametrize("cv", [3, RepeatedStratifiedKFold(n_splits=2, n_repeats=3)])
def test_the_interval_covers_chance(cv):
    rec, covered = recipe("y ~ ."), 0
    for seed in range(7):
        data = noise(60, 3, seed).assign(y=np.arange(60) % 2)
        found = rec.evaluate(GaussianNB(), data, cv=cv, n_jobs=1)
        row, count = found.summary.iloc[0], len(found.folds)
        assert_allclose(
            row[["lower", "upper"]], stats.t.interval(0.95, count - 1, row.score, row.std_error)
        )
        covered += row.lower <= 0.5 <= row.upper
    assert covered >= 6


def test_folds_of_one_row_are_pooled():
    data = planted(20, 3, classes=0)
    found = recipe("y ~ .", data).evaluate(Ridge(), cv=LeaveOneOut())
    predicted = cross_val_predict(Ridge(), *apart(data), cv=LeaveOneOut())
    row = found.summary.iloc[0]
    assert_allclose(
        row[["score", "baseline"]], [metrics.r2_score(data["y"], predicted), 0], atol=1e-12
    )
    assert 0.5 < row.lower < row.score < row.upper < 1
    assert "pooled" in repr(found)


def test_folds_that_lack_a_class_are_pooled():
    data = planted(40).assign(y=lambda d: d["y"].mask(d.index < 1, 2))
    found = recipe("y ~ .", data).evaluate(LogisticRegression(), cv=3, scoring="accuracy")
    rows = found.predictions
    assert found.summary["score"][0] == (rows["truth"] == rows["prediction"]).mean()
    assert rows.query("truth == 2")["probability_2"].tolist() == [0]
    assert found.folds["score"].notna().all()


def test_the_best_and_the_simplest():
    data = planted(classes=0).assign(y=lambda d: d.y + 0.1 * d.x2)
    rec = recipe("y ~ .", data).step_select_corr(top_p=1)
    found = rec.evaluate(Ridge(), cv=3, grid={"select_corr__top_p": [1, 2, 8]})
    assert found.best_params == {"select_corr__top_p": 8}
    assert found.fit_best("one_se").get_feature_names_out().tolist() == ["x0", "x1"]
    best = pickle.loads(pickle.dumps(found)).fit_best()
    assert_allclose(best.predict(data), Ridge().fit(*apart(data)).predict(apart(data)[0]))


def test_a_nested_search_is_a_grid_search_in_each_fold():
    data, grid = planted(60, classes=0), {"model__alpha": [300, 0.1], "select_corr__top_p": [1, 2]}
    rec = recipe("y ~ .", data).step_select_corr(top_p=1)
    found = rec.evaluate(
        Ridge(), cv=KFold(2), grid=grid, nested=True, scoring=["r2", "neg_max_error"]
    )
    search = GridSearchCV(rec.to_sklearn(Ridge()), grid, cv=2)
    folds = found.folds.query("metric == 'r2'")
    assert_allclose(folds["score"], cross_val_score(search, *apart(data), cv=KFold(2)))
    assert folds[list(grid)].to_dict("records") == [found.best_params] * 2
    assert found.summary["metric"].tolist() == ["r2", "neg_max_error"]


def test_a_nested_search_never_sees_the_test_rows():
    seen, data = [], planted(60)
    rec = recipe("y ~ .", data).step_select_function(
        lambda x, y: seen.append({*x.index}) or x.var(), top_p=1
    )
    grid, split = {"select_function__top_p": [1, 2]}, (np.arange(40), np.arange(40, 60))
    rec.evaluate(GaussianNB(), cv=[split], grid=grid, nested=True)
    assert [len(rows) for rows in seen] == [32] * 5 + [40, 40]
    assert set().union(*seen) == set(range(40))


def test_permutations_are_judged_by_each_shuffles_best():
    def p_values(sizes):
        grid = {"select_aov__top_p": sizes}
        return rec.evaluate(GaussianNB(), cv=2, grid=grid, permutations=9, n_jobs=1).summary[
            "p_value"
        ]

    rec = recipe("y ~ .", planted(60)).step_select_aov(top_p=1)
    assert p_values([2]).tolist() == [0.1]
    rec = recipe("y ~ .", noise(60, 8, 1).assign(y=np.arange(60) % 2)).step_select_aov(top_p=1)
    assert p_values([2, 1, 8])[0] > p_values([2])[0] > 0.1


def test_shuffles_heed_groups():
    patient, seen = np.arange(60) // 3, []
    rec = recipe("y ~ .").step_select_function(lambda x, y: seen.append(y) or x.var(), top_p=1)
    for y in (patient % 2, patient + np.arange(60) % 3 / 4):
        rec.evaluate(Ridge(), noise(60, 2).assign(y=y), groups=patient, cv=2, permutations=1)
        shuffled = seen[-1].to_numpy().reshape(-1, 3)
        original = y[seen[-1].index].reshape(-1, 3)
        assert (shuffled != original).any()
        assert (np.ptp(shuffled, axis=1) == np.ptp(original, axis=1)).all()
    assert (np.sort(shuffled) == original).all()


def test_compare_is_evaluate_on_the_same_folds():
    data = planted()
    few, weak = recipe("y ~ .", data).step_select_aov(top_p=1), recipe("y ~ x1 + x2", data)
    grid = {"select_aov__top_p": [1, 2]}
    found = compare({"weak": weak, "few": few}, GaussianNB(), cv=3, grid=grid)
    alone = weak.evaluate(GaussianNB(), cv=3), few.evaluate(GaussianNB(), cv=3, grid=grid)
    assert found.summary["recipe"].tolist() == ["weak", "few", "few"]
    assert_allclose(found.folds["score"], np.concatenate([each.folds["score"] for each in alone]))
    assert found.best_params == {"recipe": "few", "select_aov__top_p": 2}
    assert found.predictions.columns[:4].tolist() == ["recipe", "select_aov__top_p", "row", "fold"]
    with pytest.raises(FstepsError, match="'few', 'other' differ in their rows"):
        compare({"few": few, "other": recipe("y ~ .", data[1:])}, GaussianNB())


def test_several_outcomes():
    data = planted(classes=0)
    found = recipe("y + x0 ~ .", data).evaluate(Ridge(), cv=KFold(3))
    x, y = data.drop(columns=["x0", "y"]), data[["x0", "y"]]
    assert_allclose(found.folds["score"], cross_val_score(Ridge(), x, y, cv=3))
    expected = cross_val_predict(Ridge(), x, y, cv=3)
    assert_allclose(found.predictions[["prediction_x0", "prediction_y"]], expected)
