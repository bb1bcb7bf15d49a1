"""Trees, forests and Boruta."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import planted, scores, select


def with_gaps(data):
    return data.mask((np.random.default_rng(3).random(data.shape) < 0.2) & (data.columns != "y"))


@pytest.mark.parametrize("classes", [0, 3])
def test_permutation_importance_matches_shuffling_every_column(classes):
    data = with_gaps(planted(150, 4, classes))
    x, y = data.iloc[:, :-1].rank().to_numpy(np.float32), data["y"].to_numpy()
    y = y if classes else (y - y.mean()) / y.std(ddof=1)
    losses = np.zeros(4)
    for number in range(5):  # The same draws as the forest makes.
        random = np.random.default_rng([0, number])
        drawn = np.bincount(random.integers(150, size=150), minlength=150)
        tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
            max_features=2, min_samples_split=20, random_state=int(random.integers(2**31))
        )
        tree.fit(x, y, drawn)
        rows = np.flatnonzero(drawn == 0)
        donors = random.permutation(rows)
        for j in range(4):
            shuffled = x[rows]
            shuffled[:, j] = x[donors, j]
            errors = [(tree.predict(values) - y[rows]) ** 2 for values in (shuffled, x[rows])]
            errors = np.minimum(errors, 1 if classes else np.inf).mean(axis=1)
            losses[j] += (errors[0] - errors[1]) / 5
    assert_allclose(
        scores("forests", data, trees=5, min_n=20),
        losses * (1 if classes else data["y"].var()),
        atol=1e-9,
    )


def test_impurity_and_frequency_are_near_scikit_learns():
    data = planted(200)
    peer = RandomForestClassifier(300, random_state=0).fit(data.iloc[:, :-1], data["y"])
    splits = sum(np.bincount(tree.tree_.feature + 2, minlength=10)[2:] for tree in peer)
    assert_allclose(
        scores("forests", data, importance="impurity", trees=300),
        peer.feature_importances_,
        atol=0.025,
    )
    assert_allclose(scores("forests", data, importance="frequency", trees=300), splits, rtol=0.15)


def test_trees_see_small_differences_beside_a_huge_value():
    data = planted()
    data.loc[0, "x0"] = 1e15
    assert select("tree", data, top_p=1).selected == ["x0"]


def test_boruta_confirms_signal_and_rejects_noise():
    decisions = scores("boruta", planted(200), "decision", trees=40, max_runs=30)
    assert decisions[:2].tolist() == ["confirmed"] * 2
    assert (decisions[2:] == "rejected").sum() >= 5


def test_a_tree_matches_scikit_learn():
    classes = planted()
    x = classes.drop(columns="y")
    assert_allclose(
        scores("tree", classes, tree_depth=2),
        DecisionTreeClassifier(max_depth=2, random_state=0)
        .fit(x, classes["y"])
        .feature_importances_,
    )
