"""The penalty at which each column enters the lasso's path, and the choice of a penalty."""

from dataclasses import replace

import numpy as np

from fsteps.numerics.moments import centre, nonzero
from fsteps.numerics.outcomes import Numbers, Survival
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.errors import warn
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.lasso_path import Design, Path, measure_pulls, step
from fsteps.scoring.losses import loss_for

# The penalties that are fitted, as shares of the one at which the first column enters.
_GRID = np.geomspace(1, 1e-4, 89)
_FOLDS = 5
_PRECISION, _FOLD_PRECISION = 1e-5, 3e-3
# With several outputs the Gram matrix is only a bound, so entries are found in shorter steps.
_SHORT_STEPS = 3
# The folds go on for this many steps past their least error: to a tenth of that penalty.
_PATIENCE = 22
_NOTHING_LEFT = 1e-8


def lasso(data: Dataset, size: int, cutoff: float | None, seed: int | None) -> Scores:
    """Follow the path until `size` columns have entered, and the penalty is below any `cutoff`.

    Those that have not entered score 0, and rank by how near they are. With a `seed`,
    cross-validation decides which to keep.
    """
    unit = 1.0
    if isinstance(data.outcome, Numbers):
        centred, _, sd = centre(data.y[:, None], data.weights)
        unit = float(nonzero(sd)[0])
        data = replace(data, outcome=Numbers(centred[:, 0] / unit))
    design = Design(data)
    path = Path(design, loss_for(data.outcome, design.weights), _PRECISION)
    measure_pulls([path])
    path.admit(path.pulls.max())
    measure_pulls([path])
    top = path.pulls[path.working].max()
    validation = None if seed is None else _Validation(design, seed)
    entries, in_use = np.zeros(data.n_columns), []
    penalties = top * _GRID if top > _NOTHING_LEFT else _GRID[:0]
    for number in data.workers.track(range(len(penalties)), len(penalties)):
        high, low = penalties[max(number - 1, 0)], penalties[number]
        folds = validation.folds if validation else []
        count = _SHORT_STEPS if path.loss.n_outputs > 1 and number else 1
        stops = high * (low / high) ** (np.arange(count + 1) / count)
        for part in range(count):
            if folds and count > 1 and not part:
                step(folds, high, low)
            step([path, *(folds if count == 1 else [])], stops[part], stops[part + 1])
            if number:
                path.record_entries(entries, stops[part], stops[part + 1])
        if not path.converged:
            warn(
                f"The lasso did not converge at a penalty of {low * unit:.3g}, and its path ends "
                "there. Columns that would enter later score 0."
            )
        in_use.append(path.in_use if number else path.in_use[:0])
        if validation and folds:
            validation.record()
        entered = np.count_nonzero(entries[design.originals])
        is_enough = entered >= size and (cutoff is None or low * unit < cutoff)
        is_done = (is_enough and entered) or entered == data.n_columns
        is_spent = not path.converged or path.loss.is_saturated(path.now.predictions)
        if is_spent or (is_done and not (validation and validation.folds)):
            break
    decided = None
    if validation:
        decided = np.isin(design.originals, in_use[validation.choice()] if in_use else [])
    key = np.where(entries > 0, entries, path.pulls) / max(top, _NOTHING_LEFT)
    return Scores(unit * entries[design.originals], key=key[design.originals], decided=decided)


class _Validation:
    """A path for each fold, until their error on the held-out rows is well past its least."""

    def __init__(self, design: Design, seed: int) -> None:
        outcome, self.weights = design.data.outcome, design.weights
        self.folds: list[Path] = []
        shares = []
        for training, test in design.data.sampling.folds(_FOLDS, seed):
            if isinstance(outcome, Survival) and not outcome.event[training].any():
                continue
            weights = self.weights.copy()
            weights[test] = 0
            self.folds.append(Path(design, loss_for(outcome, weights), _FOLD_PRECISION))
            shares.append(self.weights[test].sum())
        measure_pulls(self.folds)
        self.shares = np.array(shares)
        self.means: list[float] = []
        self.standard_errors: list[float] = []

    def record(self) -> None:
        losses = [fold.loss.held_out(fold.now.predictions, self.weights) for fold in self.folds]
        errors, shares = losses / self.shares, self.shares / self.shares.sum()
        self.means.append(mean := shares @ errors)
        self.standard_errors.append(
            np.sqrt(shares @ (errors - mean) ** 2 / max(len(errors) - 1, 1))
        )
        is_past = len(self.means) - np.argmin(self.means) > _PATIENCE and mean > self._limit()
        if is_past or any(
            not fold.converged or fold.loss.is_saturated(fold.now.predictions)
            for fold in self.folds
        ):
            self.folds = []

    def _limit(self) -> float:
        best = int(np.argmin(self.means))
        return self.means[best] + self.standard_errors[best]

    def choice(self) -> int:
        """The first step whose error is within a standard error of the least."""
        return int(np.argmax(np.array(self.means) <= self._limit()))
