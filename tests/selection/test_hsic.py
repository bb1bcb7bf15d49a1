"""HSIC lasso, against its plain form."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize, stats

from tests.support import noise, planted, scores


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


def test_the_class_kernel_divides_by_the_class_size():
    data, y = noise(30, 3), np.repeat([0, 1, 2], [20, 7, 3])
    data["x1"] += y
    centring, z = np.eye(30) - 1 / 30, stats.zscore(data["x1"].to_numpy(), ddof=1)
    kernels = np.exp(-((z[:, None] - z) ** 2) / 2), (y[:, None] == y) / np.bincount(y)[y]
    a, b = ((centring @ kernel @ centring).ravel() for kernel in kernels)
    found = scores("hsic_lasso", data.assign(y=y), "relevance", block_size=30)["x1"]
    assert_allclose(found, a @ b / np.linalg.norm(a) / np.linalg.norm(b), rtol=1e-5)


def test_a_copy_takes_nothing_from_the_other_columns():
    data = planted(classes=0)
    with_copy = scores("hsic_lasso", data.assign(x9=data["x0"]))
    assert_allclose(with_copy, [*scores("hsic_lasso", data), 0], atol=1e-5)
