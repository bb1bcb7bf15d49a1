"""Stepwise LDA, against refitting."""

import numpy as np
import pytest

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
