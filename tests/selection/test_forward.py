"""Forward selection, against scikit-learn."""

import pickle

import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from tests.support import planted, select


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
