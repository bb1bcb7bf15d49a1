"""HSIC lasso, against its plain form."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize, stats

from tests.support import noise, scores


def test_hsic_lasso_on_one_block_is_the_plain_method():
    data = noise(30, 5)
    data["y"] = data["x2"] ** 2 + np.sin(2 * data["x4"])
    centring = np.eye(30) - 1 / 30

    def kernel(column):
        z = stats.zscore(column.to_numpy(), ddof=1)
        centred = (centring @ np.exp(-((z[:, None] - z) ** 2) / 2) @ centring).ravel()
        return centred / np.linalg.norm(centred)

    design = np.transpose([kernel(data[name]) for name in data.columns[:5]])
    expected = optimize.nnls(design, kernel(data["y"]))[0]
    assert_allclose(scores("hsic_lasso", data, block_size=30, penalty=1e-6), expected, atol=1e-4)
