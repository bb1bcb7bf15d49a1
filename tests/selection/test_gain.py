"""Information gain and FCBF."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score as information

from tests.support import noise, planted, scores, select


def published_cuts(x, y):
    def spread(classes):
        return entropy(np.bincount(classes))

    def split(cut):
        return np.mean(x < cut) * spread(y[x < cut]) + np.mean(x >= cut) * spread(y[x >= cut])

    cut = min(np.unique(x)[1:], key=split, default=None)
    if cut is None:
        return []
    parts = x < cut, x >= cut
    cost = np.log(len(x) - 1) + np.log(3 ** len(set(y)) - 2) - len(set(y)) * spread(y)
    cost += sum(len(set(y[part])) * spread(y[part]) for part in parts)
    if spread(y) - split(cut) <= cost / len(x):
        return []
    return [cut, *(found for part in parts for found in published_cuts(x[part], y[part]))]


def test_cuts_are_fayyad_and_iranis():
    data = planted(250, 3, 4).round(1)
    x, y = data.drop(columns="y").to_numpy().T, data["y"].to_numpy()
    cut = [np.digitize(column, sorted(published_cuts(column, y))) for column in x]
    assert max(cut[0]) > 1
    expected = [information(bins, y) for bins in cut]
    assert_allclose(scores("infgain", data, robust=False), expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["infogain", "gainratio", "symuncert"])
def test_a_gain_shrinks_by_the_share_of_rows_observed(kind):
    data = planted(400, 2, 3)
    seen = (data.index % 4 > 0) | (data["y"] == 0)
    data["word"] = np.where(data["x0"] > 0, "hi", "lo")
    whole = scores("infgain", data[seen], type=kind, robust=False)
    partial = scores("infgain", data.where(seen).assign(y=data["y"]), type=kind, robust=False)
    assert_allclose(partial, seen.mean() * whole)


def test_shared_gaps_make_no_column_redundant():
    data = planted(800, 2)
    data.loc[::2, ["x0", "x1"]] = np.nan
    assert select("fcbf", data).selected == ["x0", "x1"]


def test_fcbf_keeps_no_nominal_noise():
    data = noise(200, 60).round().astype(str).assign(y=np.arange(200) % 2)
    assert select("fcbf", data, drop=False).selected == []


def test_fcbf_never_keeps_a_redundant_column():
    data = planted(500)
    fitted = select("fcbf", data.assign(echo=data["x0"] + 0.3 * data["x7"]), top_p=3)
    assert fitted.scores["variable"][1] == "echo"
    assert fitted.selected == ["x0", "x1"]
