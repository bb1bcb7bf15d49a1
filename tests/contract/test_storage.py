"""Every step gives the same values, however its numbers are stored."""

import warnings
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from fsteps import FstepsError
from tests.contract.examples import BUILT_IN, SELECTIONS, every, example_data, example_recipe

# With these at 0, a small table takes the paths of a large one.
_LIMITS = [
    "fsteps.steps.bases.numeric._DEFERRED_CELLS",
    "fsteps.steps.encode.CACHED_CELLS",
    "fsteps.steps.encode._FEW_LEVELS",
    "fsteps.steps.text.CACHED_CELLS",
    "fsteps.scoring.linear.path._KEPT_CELLS",
]


def _counts(name, seed, zeros, n_rows):
    data, random = example_data(name, seed=seed, n_rows=n_rows), np.random.default_rng(seed)
    for column in ("a", "b", "gappy"):
        kept = random.random(n_rows) >= zeros
        data[column] = (np.ceil(data[column] * 3).clip(1, 127) * kept).astype(float)
    return data


def _sparse(data):
    floats, whole = pd.SparseDtype(float, 0), pd.SparseDtype(np.int16, 0)
    return data.astype({"a": floats, "b": whole, "share": floats, "gappy": floats})


def _compact(data):
    return data.astype({"a": np.int8, "b": np.uint8, "gappy": "Int8"})


def _results(name, training, new):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            prepped = example_recipe(name, training).prep()
        except FstepsError as error:
            return [], [str(error)]
        frames = [prepped.bake(), prepped.bake(new), prepped.bake(new, sparse=True)]
    frames += [prepped.tidy(1)] if name in SELECTIONS else []
    return list(map(_as_floats, frames)), [str(warning.message) for warning in said]


def _as_floats(frame):
    numbers = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf"]
    return frame.assign(**{name: frame[name].to_numpy(float, na_value=np.nan) for name in numbers})


@every(BUILT_IN)
@settings(max_examples=2, deadline=None, derandomize=True, phases=[Phase.generate], database=None)
@given(seed=st.integers(0, 1000), zeros=st.sampled_from([0.6, 0.85]))
def test_sparse_compact_and_dense_columns_give_the_same(name, seed, zeros):
    # Some steps refuse zeros, which they must do alike too.
    assert _check(name, seed, zeros) or _check(name, seed, 0)


def _check(name, seed, zeros):
    """Whether the step gave results, and not a refusal."""
    training, new = _counts(name, seed, zeros, 60), _counts(name, seed + 1, zeros, 12)
    expected, messages = _results(name, training, new)
    with ExitStack() as stack:
        for limit in _LIMITS:
            stack.enter_context(patch(limit, 0))
        for stored in (_sparse, _compact):
            found, said = _results(name, stored(training), stored(new))
            assert said == messages
            for ours, theirs in zip(found, expected, strict=True):
                assert_frame_equal(ours, theirs, rtol=1e-5 if "lasso" in name else 1e-9)
    return bool(expected)
