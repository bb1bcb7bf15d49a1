"""Every step heeds case weights or refuses them, keeps groups whole, and takes no copy as evidence."""

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from fsteps import FstepsError
from fsteps.numerics.sampling import Sampling
from tests.contract.examples import BUILT_IN, SELECTIONS, every, example_data, example_step
from tests.support import study

WEIGHTS = np.random.default_rng(0).integers(1, 5, 80)


def assert_alike(name, first, second, **tolerance):
    new = example_data(name, n_rows=12, seed=1)
    assert_frame_equal(first.tidy(name), second.tidy(name), **tolerance)
    assert_frame_equal(first.bake(new), second.bake(new), **tolerance)


def prepped(name, data):
    return study(data).add(example_step(name)).prep()


def weighted(name, weights):
    return prepped(name, example_data(name).assign(w=weights))


@every(BUILT_IN)
def test_weights_do_what_the_step_declares(name):
    use = BUILT_IN[name].case_weights
    try:
        found = weighted(name, WEIGHTS)
    except FstepsError as error:
        assert use == "refused" or hasattr(example_step(name), "estimator")
        assert name in str(error) and "weights" in str(error)
        return
    assert use != "refused"
    assert_alike(name, weighted(name, WEIGHTS * 1e-3), found, rtol=1e-6, atol=1e-7)
    if use == "needless":
        assert_alike(name, weighted(name, 1), found, check_exact=True)


@every(BUILT_IN)
def test_equal_weights_change_nothing(name):
    assert_alike(name, weighted(name, 0.3), prepped(name, example_data(name)), check_exact=True)


@every(BUILT_IN)
def test_a_weight_of_0_leaves_the_row_out_of_learning(name):
    data = example_data(name)
    counts = data.index % 5 > 0
    refuses = BUILT_IN[name].case_weights == "refused" or hasattr(example_step(name), "estimator")
    data = data.assign(w=counts * (1 if refuses else WEIGHTS), a=data["a"].where(counts, 40))
    found = prepped(name, data)
    assert_alike(name, found, prepped(name, data[counts]), rtol=1e-6, atol=1e-7)
    assert BUILT_IN[name].changes_rows or len(found.bake()) == len(data)


@every(["center", "impute_mean", "impute_mode", "other", "filter_missing", "pca", "select_corr"])
def test_whole_weights_give_the_means_shares_and_correlations_of_repeated_rows(name):
    data, new = example_data(name), example_data(name, seed=1)
    found, expected = weighted(name, WEIGHTS), prepped(name, data.loc[data.index.repeat(WEIGHTS)])
    assert_frame_equal(found.bake(new), expected.bake(new))
    if name in SELECTIONS:
        pd.testing.assert_series_equal(found.tidy(1)["score"], expected.tidy(1)["score"])


@every(BUILT_IN)
def test_no_split_parts_a_group(name, monkeypatch):
    draws = []

    def watched(method):
        def draw(self, *arguments, **named):
            draws.append(self)
            return method(self, *arguments, **named)

        return draw

    for method in ("folds", "subset", "bootstrap", "shuffle", "dealt", "shuffle_within_groups"):
        monkeypatch.setattr(Sampling, method, watched(getattr(Sampling, method)))
    prepped(name, example_data(name).assign(patient=np.arange(80) % 40))
    assert all(each.groups is not None and each.n_units < each.n_rows for each in draws)
    if name in ("select_forests", "select_boruta", "select_forward", "select_ubayfs", "lencode"):
        assert draws


@every(SELECTIONS)
def test_copies_are_no_evidence(name):
    rec = study(example_data(name))
    copied = rec.step_upsample("grade", ratio=2).add(example_step(name)).prep()
    assert_alike(name, copied, rec.add(example_step(name)).prep(), check_exact=True)
