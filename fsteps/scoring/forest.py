"""The one forest: scikit-learn's trees on bootstrap samples, and three importances from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fsteps.numerics.moments import nonzero, standardized
from fsteps.numerics.order import ranks
from fsteps.runtime.arrays import Array, Floats, Ints, spans
from fsteps.runtime.jit import kernel
from fsteps.runtime.workers import interruptibly, quiet_fitting
from fsteps.scoring.dataset import Dataset


def tree_inputs(data: Dataset) -> tuple[Floats, Array]:
    """Columns as ranks, which give the same splits and, unlike the values, survive trees' float32."""
    x = data.transformed(ranks, np.float32)
    return x, data.y if data.n_classes else standardized(data.y[:, None])[:, 0]


def _new_tree(data: Dataset, **settings: Any) -> Any:
    return (DecisionTreeClassifier if data.n_classes else DecisionTreeRegressor)(**settings)


def single_tree(data: Dataset, depth: int | None, min_n: int, cost: float, seed: int) -> Floats:
    tree = _new_tree(
        data, max_depth=depth, min_samples_split=max(min_n, 2), ccp_alpha=cost, random_state=seed
    )
    with quiet_fitting():
        return np.asarray(interruptibly(tree.fit, *tree_inputs(data)).feature_importances_)


@dataclass(frozen=True)
class Forest:
    trees: int
    mtry: int | None = None
    min_n: int | None = None

    def importances(self, data: Dataset, seed: int, permute: bool) -> dict[str, Array]:
        x, y = tree_inputs(data)
        n_rows, n_columns = x.shape
        has_gaps = bool(data.incomplete.any())
        settings = {
            "max_features": min(self.mtry or int(np.sqrt(n_columns)), n_columns),
            "min_samples_split": max(self.min_n or (2 if data.n_classes else 5), 2),
        }

        def grow(numbers: slice) -> Floats:
            totals = np.zeros((3, n_columns))
            for number in range(numbers.start, numbers.stop):
                random = np.random.default_rng([seed, number])
                drawn = np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows)
                model = _new_tree(data, random_state=int(random.integers(2**31)), **settings)
                # Only its input check tells a tree where values are missing.
                tree = model.fit(x, y, drawn.astype(float), check_input=has_gaps).tree_
                totals[1] += tree.compute_feature_importances()
                np.add.at(totals[2], tree.feature[tree.feature >= 0], 1)
                if permute and (left_out := np.flatnonzero(drawn == 0)).size:
                    guesses = (
                        tree.value[:, 0].argmax(axis=1) if data.n_classes else tree.value[:, 0, 0]
                    )
                    nodes = np.array(
                        [
                            tree.feature,
                            tree.children_right,
                            tree.children_left,
                            tree.missing_go_to_left,
                        ]
                    )
                    _add_losses(
                        x.T, x.T.view(np.int32), y.astype(float), left_out, random.permutation(left_out),
                        np.ascontiguousarray(nodes.T), np.array(tree.threshold), guesses.astype(float),
                        bool(data.n_classes), totals[0],
                    )  # fmt: skip
            return totals

        with quiet_fitting():
            batches = spans(self.trees, int(np.clip(20_000 // n_rows, 1, 10)))
            loss, impurity, splits = np.asarray(sum(data.workers.map(grow, batches)))
        return {
            "permutation": loss / self.trees * (1 if data.n_classes else data.y.var(ddof=1)),
            "impurity": impurity / nonzero(impurity.sum()),
            "frequency": splits,
        }


@kernel
def _child(x: Floats, bits: Ints, nodes: Ints, thresholds: Floats, node: int, row: int) -> int:
    column = nodes[node, 0]
    is_nan = (bits[column, row] & 0x7FFFFFFF) > 0x7F800000
    return int(nodes[node, 1 + (nodes[node, 3] if is_nan else x[column, row] <= thresholds[node])])


@kernel
def _add_losses(
    x: Floats,
    bits: Ints,
    y: Floats,
    rows: Ints,
    donors: Ints,
    nodes: Ints,
    thresholds: Floats,
    guesses: Floats,
    classes: bool,
    out: Floats,
) -> None:
    """Add the rise in one tree's mean loss on `rows` when each column comes from `donors` instead.

    Only a column on a row's own path can change its leaf, and only from where the donor's value
    first turns the other way. A node is its column, two children, and which one missing takes.
    """
    visited = np.full(len(x), -1)
    for place in range(len(rows)):
        row, donor, node = rows[place], donors[place], 0
        while nodes[node, 0] >= 0:
            node = _child(x, bits, nodes, thresholds, node, row)
        loss = guesses[node] != y[row] if classes else (guesses[node] - y[row]) ** 2
        node = 0
        while nodes[node, 0] >= 0:
            column, onward = nodes[node, 0], _child(x, bits, nodes, thresholds, node, row)
            detour = _child(x, bits, nodes, thresholds, node, donor)
            if detour != onward and visited[column] != row:
                visited[column] = row
                while nodes[detour, 0] >= 0:
                    detour = _child(
                        x,
                        bits,
                        nodes,
                        thresholds,
                        detour,
                        donor if nodes[detour, 0] == column else row,
                    )
                shuffled = guesses[detour] != y[row] if classes else (guesses[detour] - y[row]) ** 2
                out[column] += (shuffled - loss) / len(rows)
            node = onward
