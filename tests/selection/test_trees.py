"""Trees, forests and Boruta."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fsteps import FstepsError, FstepsWarning, recipe
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.tree_kernels import COLUMN, CUT, GAPS_GO_LEFT, LEFT
from fsteps.numerics.trees import Grower, binned
from tests.support import noise, planted, scores, select

rng = np.random.default_rng
PATIENT = np.repeat(np.arange(30), 6)
FOREST, BORUTA = ("forests", {"trees": 60}), ("boruta", {"trees": 40, "max_runs": 12})
STEPS = [("tree", {}), FOREST, BORUTA]
IMPORTANCES = [("forests", {"trees": 60, "importance": kind}) for kind in ("impurity", "frequency")]
every_step = pytest.mark.parametrize(("method", "options"), STEPS, ids=str)
every_importance = pytest.mark.parametrize(("method", "options"), STEPS + IMPORTANCES, ids=str)


def with_gaps(data):
    return data.mask((rng(3).random(data.shape) < 0.2) & (data.columns != "y"))


def with_roles(data, method, **options):
    rec = recipe("y ~ .", data)
    for name, role in (("patient", "group"), ("w", "case_weights")):
        rec = rec.update_role(name, role=role) if name in data else rec
    return getattr(rec, f"step_select_{method}")(**options).prep().step(1)


def visits(seed):
    """Six similar rows for each patient, whose class has nothing to do with them."""
    data = noise(30, 100, seed).iloc[PATIENT].reset_index(drop=True)
    return (data + 0.3 * noise(180, 100, seed + 50)).assign(patient=PATIENT, y=PATIENT % 2)


def guess(trees, node, codes):
    while (fields := trees.nodes[node])[COLUMN] >= 0:
        code = codes[fields[COLUMN]]
        node = fields[LEFT] + (code > fields[CUT] if code else not fields[GAPS_GO_LEFT])
    return trees.guesses[node]


@pytest.mark.parametrize("classes", [0, 3])
def test_permutation_importance_matches_shuffling_every_column(classes):
    data = with_gaps(planted(150, 4, classes).assign(x3=np.arange(150) % 12))
    y, n_levels = data.pop("y").to_numpy(float), np.array([0, 0, 0, 12])
    sampling = Sampling.of(150, groups=np.arange(150) // 3, weights=rng(0).uniform(1, 4, 150))
    grower = Grower(binned(data.to_numpy(), n_levels), n_levels, y, classes, sampling, mtry=2)
    trees = grower.bagged(slice(0, 4), rng(1))
    donors = np.array([sampling.shuffle(rng(seed)) for seed in range(4)])
    losses = np.zeros((4, 5))
    for tree, j in np.ndindex(4, 5):  # The last shuffles nothing.
        rows, codes = np.flatnonzero(trees.drawn[tree] == 0), trees.codes[tree].copy()
        codes[j : j + 1] = codes[j : j + 1, donors[tree]]
        errors = [guess(trees, trees.roots[tree], codes[:, row]) - y[row] for row in rows]
        errors = np.minimum(np.square(errors), 1 if classes else np.inf)
        losses[tree, j] = np.average(errors, weights=sampling.weights[rows])
    loss, rises = grower.out_of_bag(trees, donors)
    assert_allclose(loss, losses[:, 4].sum())
    assert_allclose(rises, losses[:, :4] - losses[:, 4:], atol=1e-12)
    assert np.ptp(trees.drawn.reshape(4, 50, 3), axis=2).max() == 0


def test_permutation_importance_is_in_the_outcomes_units():
    data = noise(1000, 2).assign(y=lambda d: 10 * d.x0)
    # Shuffling the only cause leaves the squared difference of two outcomes.
    found = scores("forests", data, trees=30, mtry=2)
    assert_allclose(found, [2 * data["y"].var(), 0], rtol=0.05, atol=0.1)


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


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("cost", [0, 0.015])
def test_a_weighted_and_pruned_tree_matches_scikit_learn(classes, gaps, cost):
    data, w = planted(600, 5, classes), rng(0).uniform(1, 5, 600)
    data = with_gaps(data) if gaps else data
    x, y = data.drop(columns="y"), data["y"]
    peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        max_depth=5, min_samples_split=60, ccp_alpha=cost, random_state=0
    ).fit(x, y if classes else y / np.sqrt(np.cov(y, aweights=w)), w)
    options = {"tree_depth": 5, "min_n": 60, "cost_complexity": cost, "drop": False}
    found = with_roles(data.assign(w=w), "tree", **options).scores.sort_values("variable")
    assert_allclose(found["score"], peer.feature_importances_, atol=1e-9)


@every_importance
@pytest.mark.parametrize("classes", [False, True])
def test_untidy_columns_do_not_displace_a_signal(method, options, classes):
    data = noise(150, 5).assign(y=lambda d: d.x0 + 0.7 * rng(9).normal(size=150))
    ends = data["y"].argsort().to_numpy()[[0, 1, -2, -1]]
    data.loc[ends, "empty"] = [1, 2, 3, 4]
    data["flag"] = data.index.isin(ends[2:]) * 1.0
    data["zip"] = rng(1).integers(0, 70, 150).astype(str)
    data.loc[3, "x0"], data.loc[4, "y"] = 1e9, 1e9
    data["y"] = data["y"] > 0 if classes else data["y"]
    assert select(method, data, top_p=1, **options).selected == ["x0"]


@every_importance
@pytest.mark.parametrize("classes", [2, 4])
def test_forty_levels_that_give_the_class_win(method, options, classes):
    for seed in range(3):
        random = rng(seed)
        level = random.integers(0, 40, 300)
        y = (random.permutation(40)[level] + (random.random(300) < 0.1)) % classes
        data = noise(300, 15, seed).assign(zip=level.astype(str), y=y)
        assert select(method, data, top_p=1, **options).selected == ["zip"]


def test_too_many_levels_are_refused():
    level = np.arange(140_000) // 2
    with pytest.raises(FstepsError, match="70,000 levels.*step_other"):
        select("tree", pd.DataFrame({"x": pd.Categorical(level), "y": level % 2}), top_p=1)


@every_step
def test_weights_decide_which_rows_count(method, options):
    data, first = noise(200, 4), np.arange(200) < 100
    data["y"] = np.where(first, data["x0"], data["x1"]) > 0
    for heavy, best in ((first, "x0"), (~first, "x1")):
        assert with_roles(data.assign(w=1 + 30 * heavy), method, top_p=1, **options).selected == [
            best
        ]


@every_step
@pytest.mark.parametrize("classes", [0, 3])
def test_weights_are_relative_and_zero_leaves_a_row_out(method, options, classes):
    data = planted(150, 4, classes).assign(w=rng(0).integers(0, 4, 150))
    data = data.assign(few=np.resize(list("abcd"), 150), many=np.resize(list("abcdefghijk"), 150))
    expected = with_roles(data, method, top_p=2, **options).scores
    for same in (data.assign(w=0.37 * data["w"]), data[data["w"] > 0]):
        assert_frame_equal(with_roles(same, method, top_p=2, **options).scores, expected)


def test_groups_are_left_out_of_the_bag_whole():
    data = visits(0)
    grouped = with_roles(data, "forests", drop=False, trees=100).scores["score"].sum()
    with pytest.raises(FstepsError, match="one group"):
        with_roles(data.assign(patient=1), "forests", top_p=1)
    assert abs(grouped) < 0.15 < scores("forests", data.drop(columns="patient"), trees=100).sum()


@pytest.mark.parametrize(("method", "options"), [FOREST, BORUTA], ids=str)
def test_a_column_that_is_alike_in_every_group_can_matter(method, options):
    data = noise(180, 5).assign(patient=PATIENT, z=np.arange(180) % 6, y=np.arange(180) % 6 > 2)
    best = with_roles(data, method, top_p=1, **options).scores.iloc[0]
    assert best["variable"] == "z"
    assert best["score"] > 0.3


@pytest.mark.parametrize("seed", range(4))
def test_boruta_finds_nothing_in_repeated_visits(seed):
    with pytest.warns(FstepsWarning, match="no column worth keeping"):
        assert with_roles(visits(seed), "boruta", trees=50, max_runs=25).selected == []


def test_boruta_finds_nothing_after_upsampling():
    rec = recipe("y ~ .", noise(300, 40).assign(y=np.arange(300) < 30)).step_upsample()
    table = rec.step_select_boruta(trees=50, max_runs=20, drop=False).prep().tidy(2)
    assert set(table["decision"]) == {"rejected"}


def test_boruta_confirms_a_pure_interaction():
    data = noise(300, 10).assign(y=lambda d: d.x00 * d.x01 > 0)
    assert scores("boruta", data, "decision", max_runs=20)[:2].tolist() == ["confirmed"] * 2


def test_boruta_breaks_ties_by_importance():
    data = noise(400, 4).assign(y=lambda d: d.x0 + 1.5 * d.x1 + 2.5 * d.x2)
    table = select("boruta", data, top_p=2, max_runs=12).scores
    assert table["score"][:3].tolist() == [1, 1, 1]
    assert table["variable"][:3].tolist() == ["x2", "x1", "x0"]


@every_step
@pytest.mark.parametrize("classes", [False, True])
def test_given_removes_a_confounded_column(method, options, classes):
    site, data = np.arange(300) % 2, noise(300, 5)
    y = 3 * site + data["x1"] + 0.5 * rng(9).normal(size=300)
    data = data.assign(x0=data["x0"] + 6 * site, y=y > 1.5 if classes else y)
    assert select(method, data, top_p=1, **options).selected == ["x0"]
    data["site"], data.loc[0, "x0"] = site.astype(str), 1e9
    assert select(method, data, top_p=1, given="site", **options).selected == ["x1"]
    with pytest.raises(FstepsError, match="with given, it cannot score 'snp'"):
        select(method, data.assign(snp=np.arange(300) % 3), top_p=1, given="site", **options)


@every_step
def test_survival_is_refused(method, options):
    rec = recipe("Surv(t, e) ~ .", noise(40, 2).assign(t=np.arange(1, 41), e=np.arange(40) % 2))
    with pytest.raises(FstepsError, match="cannot take a survival outcome"):
        getattr(rec, f"step_select_{method}")(top_p=1, **options).prep()
