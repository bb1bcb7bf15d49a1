"""Imputation by bagged trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import BaggingClassifier, BaggingRegressor

from fsteps import recipe
from tests.support import noise

rng = np.random.default_rng


def imputed(training, new, **options):
    rec = recipe("~ .", training)
    rec = rec.update_role("w", role="case_weights") if "w" in training else rec
    return rec.step_impute_bag("t", **options).prep().bake(new.assign(t=None))["t"].to_numpy()


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_agrees_with_scikit_learns_bagging(gaps):
    x = noise(1000, 4)
    t = 1000 + 10 * (x["x0"].abs() + x["x1"] * (x["x2"] > 0))
    kind = pd.qcut(t, 3, labels=["low", "middle", "high"]).astype(str)
    x = x.mask(rng(1).random(x.shape) < gaps)
    old, new = x[:700], x[700:]
    peer = BaggingRegressor(n_estimators=25, random_state=0).fit(old, t[:700]).predict(new)
    assert np.std(imputed(old.assign(t=t), new) - peer) < 0.2 * t.std()
    peer = BaggingClassifier(n_estimators=25, random_state=0).fit(old, kind[:700]).predict(new)
    assert np.mean(imputed(old.assign(t=kind), new) == peer) > 0.88


@pytest.mark.parametrize("n_levels", [2, 5, 40])
def test_levels_predict_whatever_their_names(n_levels):
    level, means = np.arange(1200) % n_levels, rng(0).permutation(n_levels) * 1.0
    data = pd.DataFrame({"kind": level.astype(str), "t": means[level]})
    assert_allclose(imputed(data, data[:n_levels]), means, atol=0.03 * n_levels)
    unseen, missing = imputed(data, pd.DataFrame({"kind": ["new", None]}))
    assert unseen == missing
    assert 0 <= missing <= n_levels - 1


def test_a_gap_in_a_helper_is_information():
    data = noise(200, 1).assign(t=np.arange(200) % 2 * 7.0)
    data["x0"] = data["x0"].mask(data["t"] > 0)
    assert_allclose(imputed(data, pd.DataFrame({"x0": [np.nan, -99, 99]})), [7, 0, 0], atol=1e-9)


def test_a_wild_target_spoils_only_its_neighbours():
    data = pd.DataFrame({"x": np.arange(300.0), "t": [*range(299), 1e12]})
    assert_allclose(imputed(data, data[10:280]), np.arange(10, 280), atol=2)


def test_weights_set_the_mean_and_the_vote():
    data = pd.DataFrame(
        {"x": 1.0, "t": np.resize([0, 0, 10.0], 900), "w": np.resize([1, 1, 8], 900)}
    )
    assert_allclose(imputed(data, data[:1]), 8, atol=0.1)
    assert imputed(data.assign(t=np.where(data["t"], "rare", "common")), data[:1]) == ["rare"]
