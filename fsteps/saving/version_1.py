"""Format 1, which named classes and fields as fsteps 0.1.0 did, as format 2.

A step that has changed since needs a line in `_IMPLIED` or `_LEARNED`.
"""

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.step import STEPS
from fsteps.runtime.arrays import Array
from fsteps.saving import document
from fsteps.saving.document import Node, Readers
from fsteps.saving.values import MAKERS

Migration = Callable[[dict[str, Any]], tuple[str, dict[str, Any]]]

# No user's step or fitted class could take one of these names, so any other is a user's.
_STEP_NAMES = """
    as_nominal as_numeric boxcox bs center corr cut date discretize downsample dummy filter
    filter_missing harmonic ica impute_knn impute_linear impute_mean impute_median impute_mode
    indicate_na integer interact inverse lincomb log logit mutate naomit normalize novel ns nzv other
    pca percentile pls poly range ratio relevel rename rm scale spatialsign sqrt time unknown upsample
    yeojohnson zv select_aov select_boruta select_carscore select_cmim select_corr select_fcbf
    select_fisher select_forests select_forward select_function select_hsic_lasso select_infgain
    select_jmi select_laplacian select_lasso select_linear select_mrmr select_multisurf select_relief
    select_rfe select_roc select_swlda select_tree select_ubayfs select_vip select_xtab
"""
STEP_NAMES = frozenset(_STEP_NAMES.split())
FITTED_NAMES = {
    "FittedNumeric": "numeric",
    "FittedParts": "parts",
    "FittedRemoval": "removal",
    "FittedRename": "rename",
    "FittedRows": "rows",
    "FittedImputer": "imputer",
    "FittedSelection": "selection",
    "FittedUBayFS": "ubayfs",
}


def readers(arrays: list[Array]) -> Readers:
    present = document.readers(arrays)
    unchanged = "float", "tuple", "dict", "categories", "zoned", "intervals", "interval"
    return {tag: present[tag] for tag in unchanged} | {
        "array": arrays.__getitem__,
        "objects": lambda items: np.array(items, dtype=object),
        "dtype": lambda name: (
            MAKERS["text"](False, None) if name == "str" else MAKERS["dtype"](name)
        ),
        "zone": lambda name: MAKERS["zone"](name, False),
        "timestamp": lambda parts: MAKERS["timestamp"](str(pd.Timestamp(parts[0]).asm8), parts[1]),
        "date": datetime.date.fromisoformat,
    }


def migrated(node: Node) -> Node:
    if node.tag == "step":
        return _step(node.name, node.fields)
    if node.tag == "fitted":
        return _fitted(node.name, node.fields)
    if node.name in _RECORDS:
        return Node("record", node.name.lower(), _RECORDS[node.name](node.fields))
    return Node("record", "recipe" if node.name == "Trained" else node.name.lower(), node.fields)


def _step(name: str, arguments: dict[str, Any]) -> Node:
    if name not in STEP_NAMES:
        return Node("own_step", name, arguments)
    taken = STEPS[name].__dataclass_fields__
    implied = {key: value for key, value in _IMPLIED.items() if key in taken}
    return Node("step", name, implied | arguments)


def _fitted(name: str, state: dict[str, Any]) -> Node:
    if name not in FITTED_NAMES:
        return Node("own_fitted", name, state)
    step, layout = state["step"], FITTED_NAMES[name]
    if step.tag == "step" and step.name in _LEARNED:
        layout, learned = _LEARNED[step.name](state)
        state = {"step": step, "columns": state["columns"], **learned}
    elif layout == "ubayfs":
        default = _step("select_mrmr", {"id": "select_mrmr", "measure": "mi", "bins": 10})
        step = Node("step", step.name, step.fields | {"steps": step.fields["steps"] or (default,)})
        state = state | {"step": step, "decoy_counts": None}
    return Node("fitted", layout, state)


def _schema(fields: dict[str, Any]) -> dict[str, Any]:
    kinds, roles = fields["kinds"], fields["roles"]
    return {
        "names": list(kinds),
        "kinds": list(kinds.values()),
        "roles": [roles[name] for name in kinds],
        "reserved": (),  # "group" and "case_weights" were roles like any other.
        "history": fields["history"],
    }


def _solution(fields: dict[str, Any]) -> dict[str, Any]:
    problem, breaches = fields["problem"].fields, fields["breaches"].fields
    rows, coverage = problem["rows"].fields, []
    for owner, constraint in enumerate(fields["constraints"]):
        entries = rows["owner"][rows["row"]] == owner
        variables, values = rows["variable"][entries], rows["coefficient"][entries]
        if constraint.fields["kind"] != "linear_constraint":
            values = np.abs(values)
        coverage.append(dict(zip(variables.tolist(), values.tolist(), strict=True)))
    return {
        **{key: value for key, value in fields.items() if key != "problem"},
        **{key: problem[key] for key in ("block_of", "theta", "order")},
        "lambda": problem["lambda_"],
        "coverage": tuple(coverage),
        "passes": None,
        "breaches": np.array([breaches[key][:-1] for key in ("violation", "penalty", "broken")]),
    }


def _discretize(state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    learned = [part.fields["learned"] for part in state["parts"]]
    edges = np.full((state["step"].fields["num_breaks"] - 1, len(learned)), np.inf)
    for column, own in zip(edges.T, learned, strict=True):
        column[: len(own["edges"])] = own["edges"]
    has_gaps = np.array([own["bins"].fields["values"][0] == "bin_missing" for own in learned])
    return "numeric", {"learned": {"edges": edges, "has_gaps": has_gaps}}


def _with_statistics(**each_column: Any) -> Migration:
    def migrate(state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        added = {key: np.full(len(state["columns"]), value) for key, value in each_column.items()}
        return "numeric", {"learned": state["learned"] | added}

    return migrate


def _novel(state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    for part in state["parts"]:
        part.fields["learned"]["absent"] = []
    return "parts", state


def _impute_knn(state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    return "imputer", state | {"shared": state["shared"] | {"weights": None, "impartial": False}}


_RECORDS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
    "Blueprint": lambda fields: {key: value for key, value in fields.items() if key != "layout"},
    "Schema": _schema,
    "Solution": _solution,
}

# Later arguments whose default is not what version 1 did, for any step that has them.
_IMPLIED: dict[str, Any] = {"robust": False}

# By step: from its old state to its present layout, and its state besides `step` and `columns`.
_LEARNED: dict[str, Migration] = {
    "boxcox": _with_statistics(origin=0.0),
    "center": _with_statistics(constant=False),
    "cut": lambda state: ("numeric", {"learned": {}}),
    "discretize": _discretize,
    "impute_knn": _impute_knn,
    "indicate_na": lambda state: ("indicators", {}),
    "novel": _novel,
    "yeojohnson": _with_statistics(origin=0.0),
}
