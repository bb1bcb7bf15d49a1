"""The candidates' correlations, for `decorrelate` and the metrics."""

from collections.abc import Callable

import numpy as np

from fsteps.numerics.correlation import CorrelationMethod, Correlations
from fsteps.runtime.arrays import Bools, Floats, Ints, Weights, check_size


class CorrelationSource:
    """Columns whose correlations may be asked for. All are prepared only if all are needed."""

    def __init__(
        self, read: Callable[[Ints], Floats], positions: Ints, numeric: Bools, weights: Weights
    ) -> None:
        """Column j here is a copy from `read`, at `positions[j]`. Only `numeric` ones correlate."""
        self.read, self.positions, self.weights = read, positions, weights
        self.numeric = numeric[positions]
        self._whole: dict[str, Correlations] = {}

    def among(self, columns: Ints, method: CorrelationMethod) -> Correlations:
        if method in self._whole:
            return self._whole[method].of(columns)
        x = self.read(self.positions[columns])
        x[:, ~self.numeric[columns]] = 0
        return Correlations(x, method, weights=self.weights)

    def whole(self, method: CorrelationMethod) -> Correlations:
        if method not in self._whole:
            n_rows = len(self.read(self.positions[:1]))
            check_size(n_rows, len(self.positions), "Narrow the columns before decorrelate.")
            self._whole[method] = self.among(np.arange(len(self.positions)), method)
        return self._whole[method]
