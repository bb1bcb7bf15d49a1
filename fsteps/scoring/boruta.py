"""Boruta: columns against shuffled copies of them, forest after forest."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from fsteps.numerics.blocks import Store
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.forest import Forest


def boruta(data: Dataset, forest: Forest, max_runs: int, p_value: float, seed: int) -> Scores:
    """Test, round after round, whether each column beats shuffled copies of the columns."""
    random = np.random.default_rng(seed)
    hits, rounds = np.zeros((2, data.n_columns), dtype=int)
    decision = np.full(data.n_columns, "tentative")
    for run in data.workers.track(range(1, max_runs + 1), max_runs):
        alive = np.flatnonzero(decision != "rejected")
        # With few shadows, noise beats them all too easily.
        shadowed = np.resize(alive, max(len(alive), 5))
        columns = data.x.T[np.concatenate([alive, shadowed])]
        random.permuted(columns[len(alive) :], axis=1, out=columns[len(alive) :])
        both = replace(
            data,
            store=Store.of_matrix(columns.T),
            n_levels=np.zeros(len(columns), dtype=int),
            workers=data.workers.quiet(),
        )
        importance = forest.importances(both, int(random.integers(2**31)), permute=True)[
            "permutation"
        ]
        hits[alive] += importance[: len(alive)] > importance[len(alive) :].max()
        rounds[alive] += 1
        undecided, level = decision == "tentative", p_value / data.n_columns
        decision[undecided & (bdtr(run - hits, run, 0.5) < level)] = "confirmed"
        decision[undecided & (bdtr(hits, run, 0.5) < level)] = "rejected"
        if "tentative" not in decision:
            break
    return Scores(hits / rounds, {"decision": decision}, decided=decision != "rejected")
