"""Forward selection, against scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from fsteps import FstepsError, recipe
from tests.support import noise, planted, select


def test_forward_matches_scikit_learn():
    data, model, cv = planted(100, 6), KNeighborsClassifier(), KFold(3)
    peer = SequentialFeatureSelector(model, n_features_to_select=3, cv=cv, scoring="roc_auc").fit(
        data.iloc[:, :-1], data["y"]
    )
    assert sorted(
        select("forward", data, model, top_p=3, cv=cv, scoring="roc_auc").selected
    ) == list(peer.get_feature_names_out())


def test_forward_without_folds_scores_the_training_rows():
    data, model = planted(), LinearDiscriminantAnalysis()
    table = select("forward", data, model, top_p=2, cv=None).scores
    x = data[table["variable"][:2]]
    assert (
        table["performance"][1]
        == model.fit(x, data["y"]).score(x, data["y"])
        == pytest.approx(0.5 + table["score"][:2].sum())
    )


def test_a_users_model_brings_neither_rows_nor_chance():
    data = planted()
    model, cv = KNeighborsClassifier().fit(data[["x0"]], data["y"]), KFold(3, shuffle=True)
    first, again = (select("forward", data, model, top_p=1, cv=cv) for _ in range(2))
    assert first.scores.equals(again.scores)
    assert data["x0"][0].tobytes() not in pickle.dumps(first)


@pytest.mark.parametrize(("labels", "positive"), [((1, 2), 1), (("no", "yes"), "yes")])
def test_forward_scores_the_users_labels(labels, positive):
    data, model = planted(100, 2), LinearDiscriminantAnalysis()
    data["y"] = np.array(labels)[(data["x0"] + data["x1"] > 1).astype(int)]
    best = select("forward", data, model, top_p=1, cv=KFold(2), scoring="recall").scores.iloc[0]
    recall = make_scorer(recall_score, pos_label=positive)
    expected = cross_val_score(model, data[[best.variable]], data["y"], cv=KFold(2), scoring=recall)
    assert best.performance == pytest.approx(expected.mean())


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_forward_keeps_groups_together(cv):
    patient = np.repeat(np.arange(30), 6)
    data = noise(30, 1).iloc[patient].assign(patient=patient, y=patient % 2)
    data["marker"] = 2 * data["y"] + noise(180, 1, 2)["x0"].to_numpy()
    rec = recipe("y ~ .", data).step_select_forward(KNeighborsClassifier(3), top_p=1, cv=cv)
    assert rec.update_role("patient", role="group").prep().step(1).selected == ["marker"]
    with pytest.raises(FstepsError, match="both sides"):
        rec.update_role("patient", role="group").update(1, cv=KFold(4)).prep()


def test_forward_starts_with_the_given_columns_and_uses_weights():
    data = planted(90, 3, classes=0).assign(w=np.arange(90) % 3 + 1, site=np.arange(90) % 2)
    data = data.assign(y=data["y"] + 3 * data["site"], twin=data["site"].astype(str))
    rec = recipe("y ~ .", data).update_role("w", role="case_weights")
    model = LinearRegression()
    rec = rec.step_select_forward(model, given=["x0", "site", "twin"], top_p=1, cv=None)
    before, after = (
        model.fit(data[names], data["y"], data["w"]).score(data[names], data["y"], data["w"])
        for names in (["x0", "site"], ["x0", "site", "x1"])
    )
    assert_allclose(
        rec.prep().tidy(1).loc[0, ["score", "performance"]].tolist(), [after - before, after]
    )
