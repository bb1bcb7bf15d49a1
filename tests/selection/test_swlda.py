"""Stepwise LDA, against refitting."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from fsteps import recipe
from tests.support import noise, planted, select


def test_swlda_matches_refitting():
    data = planted(60, 15, classes=3)
    y = data["y"].to_numpy()

    def fit(names):
        x = data[names].to_numpy()
        means = data[names].groupby(y).mean().to_numpy()
        within = (x - means[y]).T @ (x - means[y])
        apart = x[:, None] - means
        distances = np.einsum(
            "ikp,pq,ikq->ik", apart, np.linalg.inv(within / 57), apart
        ) - 2 * np.log(np.bincount(y))
        wilks = np.linalg.det(within) / np.linalg.det(np.atleast_2d(np.cov(x.T)) * 59)
        return np.mean(distances.argmin(axis=1) == y), -wilks

    fitted, picks = select("swlda", data, top_p=8), []
    for row in fitted.scores.head(8).itertuples():
        best = max(
            (name for name in data.columns[:-1] if name not in picks),
            key=lambda name: fit([*picks, name]),
        )
        picks.append(best)
        assert (row.variable, row.accuracy, -row.wilks) == (best, *map(pytest.approx, fit(picks)))
    assert fitted.scores["score"][:8].sum() == pytest.approx(fit(picks)[0] - 1 / 3)


def test_swlda_copes_with_separators_combinations_and_few_rows():
    data = planted(40, 3)
    fitted = select("swlda", data.assign(x8=data["x0"] + data["x1"], x9=data["y"] * 2.5), top_p=5)
    assert (fitted.selected[0], len(fitted.selected)) == ("x9", 4)
    assert fitted.scores["note"].iloc[-1] == "adds nothing to the picks"
    few_rows = select("swlda", noise(12, 200).assign(y=np.arange(12) % 3), top_p=50)
    assert 3 < len(few_rows.selected) <= 9
    assert np.isfinite(few_rows.scores["score"][: len(few_rows.selected)]).all()


def test_weights_and_given_columns_match_refitting():
    data, weights = planted(60, 8, classes=3), np.resize([0.25, 1, 1.75], 60)
    y = data["y"].to_numpy()
    sizes = np.bincount(y, weights)
    degrees = 60 - (np.bincount(y, weights**2) / sizes).sum()

    def fit(names):
        x = data[["x0", "x5", *names]].to_numpy()
        means = np.array([np.average(x[y == k], 0, weights[y == k]) for k in range(3)])
        within, apart = ((x - means[y]).T * weights) @ (x - means[y]), x[:, None] - means
        distances = np.einsum("ikp,pq,ikq->ik", apart, np.linalg.inv(within / degrees), apart)
        is_right = (distances - 2 * np.log(sizes)).argmin(axis=1) == y
        total = 60 * np.cov(x.T, aweights=weights, ddof=0)
        return round(is_right @ weights / 60, 12), -np.linalg.det(within) / np.linalg.det(total)

    rec = recipe("y ~ .", data.assign(w=weights)).update_role("w", role="case_weights")
    found, picks = rec.step_select_swlda(given=["x0", "x5"], top_p=4).prep().tidy(1), []
    for row in found.head(4).itertuples():
        left = set(found["variable"]) - set(picks)
        picks.append(max(left, key=lambda name: fit([*picks, name])))
        assert row.variable == picks[-1]
        assert (row.accuracy, -row.wilks) == pytest.approx(fit(picks))
    assert found["score"][:4].sum() == pytest.approx(fit(picks)[0] - fit([])[0])


def test_renaming_the_classes_changes_nothing_where_rows_tie():
    y = np.repeat([0, 1], 12)
    # The middle value lies halfway between the classes, and one class has it more often.
    tied = np.repeat([-1, 0, 1, -1, 0, 1], [6, 6, 0, 2, 2, 8])
    data = noise(24, 3).assign(tied=tied, y=y)
    expected = select("swlda", data, top_p=3).scores
    assert expected.set_index("variable")["accuracy"]["tied"] == pytest.approx(18 / 24)
    assert_frame_equal(select("swlda", data.assign(y=1 - y), top_p=3).scores, expected)
