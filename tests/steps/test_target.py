import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.preprocessing import TargetEncoder

from fsteps import FstepsError, all_nominal, recipe
from fsteps.numerics.sampling import Sampling
from tests.support import study


def towns(n_rows=300, n_levels=25, classes=0, seed=0):
    """The outcome has nothing to do with the town."""
    random = np.random.default_rng(seed)
    town = np.char.add("t", random.integers(n_levels, size=n_rows).astype(str))
    y = random.choice(list("abc")[:classes], n_rows) if classes else random.normal(size=n_rows)
    return pd.DataFrame({"town": town, "y": y})


def encoded(data, **options):
    return study(data).step_lencode("town", **options).prep()


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("smooth", ["auto", 0, 7.5])
def test_new_rows_get_scikit_learns_values(classes, smooth):
    data = towns(classes=classes)
    data["town"] = data["town"].mask(data.index < 9)
    new = pd.concat([data[["town"]], pd.DataFrame({"town": ["unseen"]})])
    peer = TargetEncoder(smooth=smooth).fit(data[["town"]], data["y"])
    baked = encoded(data, smooth=smooth).bake(new)
    assert list(baked) == list(peer.get_feature_names_out())
    assert_allclose(baked, peer.transform(new), atol=1e-12)


@pytest.mark.parametrize("smooth", ["auto", 3])
def test_training_rows_get_the_effects_in_the_other_folds(smooth):
    data, expected = towns(n_levels=120), np.empty(300)
    for train, test in Sampling(300).folds(4, 0):
        peer = TargetEncoder(smooth=smooth).fit(data[["town"]].iloc[train], data["y"][train])
        expected[test] = peer.transform(data[["town"]].iloc[test])[:, 0] - peer.target_mean_
    found = encoded(data, smooth=smooth, cv=4).bake()["town"]
    assert_allclose(found, expected + data["y"].mean(), atol=1e-12)


def test_whole_weights_give_the_means_of_repeated_rows():
    data = towns().assign(w=np.resize([1, 4, 2], 300))
    expected = data.loc[data.index.repeat(data["w"])].groupby("town")["y"].mean()
    assert_allclose(encoded(data, smooth=0).bake(data)["town"], expected[data["town"]])


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("visits", [1, 4])
def test_700_random_levels_do_not_give_the_outcome_away(classes, visits):
    data = towns(3000, 700, classes)
    if visits > 1:
        data = data.loc[data.index.repeat(visits)].rename_axis("patient").reset_index()
    prepped, y = encoded(data), (data["y"] == "b") if classes else data["y"]
    assert abs(prepped.bake()["town"].corr(y)) < 0.05
    assert prepped.bake(data)["town"].corr(y) > 0.4


def test_levels_that_no_other_fold_has_get_one_value():
    data = towns(n_levels=12).assign(patient=lambda d: d["town"])
    data["y"] += data["town"].str[1:].astype(int)
    assert_allclose(encoded(data).bake()["town"], data["y"].mean())


def test_copies_and_rows_without_an_outcome_are_no_evidence():
    data = towns(classes=2).assign(y=lambda d: d["y"].mask(d.index < 150, "a").mask(d.index < 9))
    plain = encoded(data)
    copied = recipe("y ~ .", data).step_upsample().step_lencode("town").prep()
    assert len(copied.bake()) > 400
    assert_frame_equal(copied.bake(), plain.bake().loc[copied.bake().index])
    assert_frame_equal(plain.bake()[9:], encoded(data[9:]).bake())
    assert_frame_equal(plain.bake()[:9], plain.bake(data[:9]))


def test_synthetic_rows_do_not_give_their_class_away():
    data = towns(3000, 700).assign(x=lambda d: d["y"], y=np.arange(3000) < 450)
    prepped = recipe("y ~ .", data).step_smote().step_lencode("town").prep()
    baked = prepped.bake()
    assert_frame_equal(baked[:3000], encoded(data).bake())
    assert baked["town"].corr(baked["y"]) < 0.2
    assert prepped.bake(data)["town"].corr(data["y"]) > 0.4


def test_survival_is_encoded_by_martingale_residuals():
    random = np.random.default_rng(1)
    data = towns().drop(columns="y").assign(t=random.random(300), e=random.random(300) < 0.7)
    ordered = data.sort_values("t")
    residuals = ordered["e"] - (ordered["e"] / np.arange(300, 0, -1)).cumsum()
    prepped = recipe("Surv(t, e) ~ .", data).step_lencode("town", smooth=0).prep()
    expected = residuals.groupby(data["town"]).mean()[data["town"]]
    assert_allclose(prepped.bake(data[["town"]])["town"], expected, atol=1e-12)


def test_the_outcome_is_needed_and_is_not_encoded():
    with pytest.raises(FstepsError, match="cannot encode the outcome 'y'"):
        recipe("y ~ .", towns(classes=2)).step_lencode(all_nominal()).prep()
    with pytest.raises(FstepsError, match="needs an outcome"):
        recipe("~ .", towns()).step_lencode("town").prep()
