import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import stats

from fsteps import recipe
from tests.support import study


def skewed(n_rows):
    values = np.random.default_rng(0).lognormal(size=(n_rows, 3))
    data = pd.DataFrame(values, columns=["y", "tied", "zeros"])
    return data.assign(
        tied=data["tied"].round().mask(data.index % 9 == 0), zeros=(data["zeros"] - 1).clip(0)
    )


def normal_scores(data):
    return stats.norm.ppf((data.rank() - 0.5) / data.count())


def test_normal_scores_are_exact_up_to_1000_values_and_close_beyond():
    for n_rows, tolerance in ((1000, 1e-12), (20_000, 0.01)):
        data = skewed(n_rows)
        prepped = recipe(data=data).step_ordernorm(list(data)).prep()
        assert_allclose(prepped.bake(), normal_scores(data), atol=tolerance)
        assert prepped.tidy(1)["terms"].value_counts().max() <= 1000


def test_whole_weights_give_the_scores_of_repeated_rows():
    data = skewed(90).assign(w=np.resize([1, 3, 2, 1], 90))
    repeated = data.loc[data.index.repeat(data["w"])]
    found = study(data).step_ordernorm("tied", "zeros").prep().bake(repeated)
    assert_allclose(found[["tied", "zeros"]], normal_scores(repeated[["tied", "zeros"]]))


def test_scores_keep_order_beyond_the_range_and_can_be_undone():
    prepped = recipe("y ~ .", data := skewed(200)).step_ordernorm("y").prep()
    y = np.array([-1e3, -1, 0, 1, 2, data["y"].max(), data["y"].max() + 1e-9, 100, 1e6])
    scores = prepped.bake(data[:9].assign(y=y))["y"]
    assert (np.diff(scores) > 0).all()
    assert scores[6] - scores[5] < 1e-6 and scores.max() < 20
    assert_allclose(prepped.invert(scores), y, atol=1e-9)


def test_winsorizing_clips_at_the_training_quantiles():
    train, new = skewed(300)[:200], skewed(300)[200:]
    expected = new.clip(train.quantile(0.05), train.quantile(0.95), axis=1)
    baked = recipe(data=train).step_winsorize(list(train), tail=0.05).prep().bake(new)
    assert_allclose(baked, expected)


def test_each_tail_is_extended_on_its_own_scale():
    data = pd.DataFrame({"y": [0] * 45 + [1, 2, 3, 4, 100], "x": 1})
    prepped = recipe("y ~ .", data).step_ordernorm("y").prep()
    assert -1 < prepped.invert([-0.5])[0] < 0
