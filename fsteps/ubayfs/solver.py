"""One call to the HiGHS solver. The copy inside SciPy prints debugging lines that nothing can stop."""

from typing import Any, NamedTuple

import numpy as np
from highspy import Highs, HighsLp, HighsModelStatus, HighsVarType, ObjSense

from fsteps.runtime.arrays import Floats

_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_max_nodes": 5000,
    "mip_feasibility_tolerance": 1e-8,
}


class Answer(NamedTuple):
    """The best values found, if any, and a proven bound: infinite if the solver failed."""

    values: Floats | None
    bound: float
    is_optimal: bool
    n_nodes: int


def maximize(objective: Floats, upper: Floats, n_whole: int, matrix: Any, limits: Floats) -> Answer:
    """For x from 0 to `upper` with `matrix @ x <= limits`. The first `n_whole` are whole numbers."""
    model, matrix = HighsLp(), matrix.tocsc()
    model.num_row_, model.num_col_ = matrix.shape
    model.sense_, model.col_cost_ = ObjSense.kMaximize, objective
    model.col_lower_, model.col_upper_ = np.zeros(len(upper)), upper
    model.row_lower_, model.row_upper_ = np.full(len(limits), -np.inf), limits
    entries = model.a_matrix_
    entries.start_, entries.index_, entries.value_ = matrix.indptr, matrix.indices, matrix.data
    n_continuous = len(upper) - n_whole
    model.integrality_ = [HighsVarType.kInteger] * n_whole + [
        HighsVarType.kContinuous
    ] * n_continuous
    solver = Highs()
    for option, value in _OPTIONS.items():
        solver.setOptionValue(option, value)
    solver.passModel(model)
    solver.run()
    status, info, solution = solver.getModelStatus(), solver.getInfo(), solver.getSolution()
    n_nodes = max(info.mip_node_count, 0)
    if status == HighsModelStatus.kInfeasible:
        return Answer(None, -np.inf, False, n_nodes)
    is_optimal = status == HighsModelStatus.kOptimal
    if not (solution.value_valid and (is_optimal or status == HighsModelStatus.kSolutionLimit)):
        return Answer(None, np.inf, False, n_nodes)
    return Answer(np.array(solution.col_value), info.mip_dual_bound, is_optimal, n_nodes)
