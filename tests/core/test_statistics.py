"""Weighted statistics, clipping and least squares, against NumPy and repeated rows."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from fsteps.numerics.moments import mean_and_sd
from fsteps.numerics.network import SHORT, values_of_short
from fsteps.numerics.order import fences, quantiles, ranks
from fsteps.numerics.regression import orthonormal_basis, residuals
from fsteps.runtime.arrays import read_only
from fsteps.scoring.clipping import FAR_OUT, TUKEY, limits_of, own_limits
from tests.support import clipped

SEEDS = st.integers(0, 999)


def sample(seed, n_rows=25):
    random = np.random.default_rng(seed)
    x = random.standard_t(2, (n_rows, 3)).round(1)
    x[random.permutation(n_rows)[:4], 0] = np.nan
    return x, random.integers(1, 6, n_rows)


@given(SEEDS)
def test_moments_and_ranks(seed):
    x, w = sample(seed)
    found = zip(x.T, *mean_and_sd(x, w / 7), ranks(x, 1.0 * w).T, strict=True)
    for column, mean, sd, rank in found:
        known = ~np.isnan(column)
        assert_allclose(mean, np.average(column[known], weights=w[known]), atol=1e-12)
        assert_allclose(sd**2, np.cov(column[known], aweights=w[known]))
        assert_allclose(rank[known].repeat(w[known]), rankdata(column[known].repeat(w[known])))


@given(SEEDS)
def test_weighted_quantiles(seed):
    (x, w), at = sample(seed), np.linspace(0, 1, 9)
    assert_allclose(
        quantiles(x, at, np.full(len(x), 0.3)), np.nanquantile(x, at, axis=0), atol=1e-12
    )
    found = quantiles(x, at, 1.0 * w)
    assert_allclose(quantiles(-x[::-1], at, w[::-1] / 3), -found[::-1], atol=1e-12)
    for column, its_quantiles in zip(x.T, found.T, strict=True):
        repeated, slack = column.repeat(w), 1.5 / 21
        assert (its_quantiles >= np.nanquantile(repeated, (at - slack).clip(0)) - 1e-12).all()
        assert (its_quantiles <= np.nanquantile(repeated, (at + slack).clip(0, 1)) + 1e-12).all()


@given(SEEDS, st.sampled_from([12, 50, 333]))
def test_fences(seed, n_rows):
    x = sample(seed, n_rows)[0]
    assert_allclose(x.clip(*fences(np.sort(x, axis=0))), clipped(pd.DataFrame(x)))


@given(SEEDS, st.sampled_from([2, 70, 200, 321, 5000]), st.sampled_from([TUKEY, FAR_OUT]))
def test_fences_without_sorting(seed, n_rows, reach):
    z = np.random.default_rng(seed).normal(size=(2**15 // n_rows // 5 + 1, n_rows))
    x = np.vstack(
        [z, z.round(), np.exp(6 * z), z.clip(1), 1.0 * (z > 2.8), np.digitize(z, [0, 2.3])]
    ).T
    assert_array_equal(own_limits(read_only(x), reach, True), limits_of(np.sort(x, axis=0), reach))


def test_the_network_sorts_columns_of_every_length():
    random = np.random.default_rng(0)
    for n_rows in range(1, SHORT + 1):
        columns = read_only(random.normal(size=(1 + n_rows % 19, n_rows)).round(1 + n_rows % 3))
        assert_array_equal(values_of_short(columns, np.arange(n_rows)), np.sort(columns).T)


def test_fences_leave_a_rare_flag_its_nearest_value():
    x = np.zeros((400, 2))
    x[-2:, 0], x[0, 1] = [1, 9999], -3
    assert fences(x).tolist() == [[0, -3], [1, 0]]


@given(SEEDS)
def test_residuals(seed):
    x, w = sample(seed)
    site, age = np.arange(25) % 3, np.arange(25.0) ** 2
    given = np.column_stack([site, age, 2 * age, np.ones(25)])
    found = residuals(x, orthonormal_basis(given, np.array([3, 0, 0, 0]), 1.0 * w), 1.0 * w)
    design = np.column_stack([site[:, None] == range(3), age])
    for column, left in zip(x.T, found.T, strict=True):
        rows = np.flatnonzero(~np.isnan(column).repeat(w))
        slopes = np.linalg.lstsq(design.repeat(w, 0)[rows], column.repeat(w)[rows])[0]
        assert_allclose(left, column - design @ slopes, atol=1e-9)
