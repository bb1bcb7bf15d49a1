"""Folds, subsets, bootstraps and shuffles."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import StratifiedGroupKFold

from fsteps.numerics.sampling import SYNTHETIC, Sampling, joined_groups

rng = np.random.default_rng
ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=4, max_size=40)


def grouped(rows):
    strata, groups = np.array(rows).T
    return Sampling.of(len(rows), strata, groups)


@given(ROWS, st.integers(2, 4), st.integers(0, 99))
def test_no_draw_parts_a_group(rows, count, seed):
    sampling = grouped(rows)
    assume(sampling.n_units >= count)
    groups, folds = sampling.groups, sampling.folds(count, seed)
    assert len(folds) == count
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(rows)))
    for taken in (*(test for _, test in folds), sampling.subset(0.5, rng(seed))):
        assert_array_equal(np.flatnonzero(np.isin(groups, groups[taken])), taken)
    for by_row in (sampling.bootstrap(rng(seed)), groups[sampling.shuffle(rng(seed))]):
        assert len(set(zip(groups, by_row, strict=True))) == sampling.n_units
    assert_array_equal(groups[sampling.shuffle_within_groups(rng(seed))], groups)
    assert len(set(groups[sampling.dealt(rng(seed))[: sampling.n_units]])) == sampling.n_units


@given(ROWS, st.integers(0, 99))
def test_bootstraps_count_each_units_draws(rows, seed):
    sampling = grouped(rows)
    draws = rng(seed).integers(sampling.n_units, size=(3, sampling.n_units))
    expected = (draws[:, :, None] == sampling.groups).sum(axis=1)
    assert_array_equal(sampling.bootstraps(3, rng(seed)), expected)


def test_a_group_takes_anothers_rows_cycled_or_cut():
    sampling = Sampling.of(7, groups=np.array([0, 1, 0, 1, 1, 1, 1]))
    found = {tuple(sampling.shuffle(rng(seed))) for seed in range(9)}
    assert found == {(0, 1, 2, 3, 4, 5, 6), (1, 0, 3, 2, 0, 2, 0)}


def test_a_shuffle_keeps_to_its_strata():
    within = np.arange(30) % 3
    donors = Sampling(30).shuffle(rng(0), within)
    assert_array_equal(within[donors], within)
    assert sorted(donors) == list(range(30)) != list(donors)


def test_group_folds_spread_a_rare_class_as_well_as_scikit_learns():
    def unevenness(splits, y):
        return np.std([y[test].sum() / y.sum() for _, test in splits])

    ours, theirs = [], []
    for seed in range(12):
        groups = np.repeat(np.arange(25), rng(seed).integers(2, 30, 25))
        y = 1 * (rng(seed).random(len(groups)) < 0.3) * (groups % 3 == 0)
        ours.append(unevenness(Sampling.of(len(y), y, groups).folds(5, seed), y))
        theirs.append(unevenness(StratifiedGroupKFold(5).split(y, y, groups), y))
    assert np.mean(ours) <= 1.05 * np.mean(theirs)


def test_copies_and_weightless_rows_are_not_learned_from():
    sampling = Sampling.of(4, weights=np.array([1.0, 0, 1, 1])).rows(np.array([2, 0, 1, 2, 2, 3]))
    assert sampling.learning_rows(copies=True).tolist() == [0, 1, 3, 4, 5]
    assert sampling.learning_rows(copies=False).tolist() == [0, 1, 5]
    assert sampling.rows(np.array([3, 4, 5])).learning_rows(copies=False).tolist() == [0, 2]
    made = Sampling(3, origins=np.array([SYNTHETIC, 0, SYNTHETIC]))
    assert made.learning_rows(copies=False).tolist() == [1]


def test_effective_size():
    weights, groups = np.array([1.0, 1, 2, 4]), np.array([0, 0, 1, 2])
    assert Sampling.of(4, weights=weights).effective_size == pytest.approx(64 / 22)
    assert Sampling.of(4, None, groups, weights).effective_size == pytest.approx(64 / 24)


def test_joined_groups_part_neither():
    joined = joined_groups(np.array([0, 0, 1, 2, 3]), np.array([0, 1, 1, 2, 2]))
    assert joined.tolist() == [0, 0, 0, 1, 1]
