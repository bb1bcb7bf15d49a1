"""The penalty at which each column enters the lasso's path, and the choice of a penalty."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fsteps.numerics.outcomes import Classes, Survival
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import warn
from fsteps.runtime.workers import one_blas_thread
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.linear.losses import in_standard_units, loss_for
from fsteps.scoring.linear.path import Design, Path, measure_pulls, step

# The penalties that are fitted, as shares of the one at which the first column enters.
_GRID = np.geomspace(1, 1e-4, 89)
_NOTHING_LEFT = 1e-8
_PRECISION, _ROUGH_PRECISION, _FOLD_PRECISION = 1e-5, 3e-4, 1e-2
_SHORT_STEPS = 4
_FOLDS = 5
# The folds go on for this many steps past their least error: to a fifth of that penalty.
_PATIENCE = 15
# Classes are as good as separated once so little of the loss is left; in a fold, sooner.
_SEPARATED, _FOLD_SEPARATED = 1e-3, 1e-2


@one_blas_thread()
def lasso(data: Dataset, size: int, cutoff: float | None, seed: int | None) -> Scores:
    """Follow the path until `size` columns have entered, and the penalty is below any `cutoff`.

    Those that have not entered score 0, and rank by how near they are. With a `seed`,
    cross-validation decides which to keep, and the path goes at least as far as the folds do.
    """
    outcome, unit = in_standard_units(data)
    design = Design(replace(data, outcome=outcome))
    loss = loss_for(outcome, design.weights)
    path = Path(design, loss, _PRECISION if loss.n_outputs == 1 else _ROUGH_PRECISION)
    measure_pulls([path])
    path.admit(path.pulls.max())
    top = path.working_pulls.max()
    entries, kept = np.zeros(data.n_columns), path.in_use
    if top < _NOTHING_LEFT:
        return Scores(entries, decided=None if seed is None else entries > 0)
    penalties = top * _GRID
    chosen, last = (0, 0) if seed is None else _cross_validate(design, penalties, seed)
    for number in data.workers.track(_follow(path, penalties, entries), len(penalties) - 1):
        if number <= chosen:
            kept = path.in_use
        entered = np.count_nonzero(entries[design.originals])
        is_past_cutoff = cutoff is None or penalties[number] * unit < cutoff
        if number >= last and entered >= size and is_past_cutoff:
            break
        if number >= chosen and entered == data.n_columns:
            break
    if not path.converged:
        warn("The lasso's path ended early, where it did not converge. Later columns score 0.")
    return Scores(
        unit * entries[design.originals],
        key=np.where(entries > 0, entries, path.pulls)[design.originals] / top,
        decided=None if seed is None else np.isin(design.originals, kept),
    )


def _follow(path: Path, penalties: Floats, entries: Floats) -> Iterator[int]:
    """Fill in `entries`, and yield the number of each of the later penalties as it is reached."""
    # With several outputs the Gram matrix is only a bound, so entries are found in shorter steps.
    count = 1 if path.loss.n_outputs == 1 else _SHORT_STEPS
    for number, (start, end) in enumerate(pairwise(penalties), 1):
        for high, low in pairwise(start * (end / start) ** (np.arange(count + 1) / count)):
            step([path], high, low)
            path.record_entries(entries, high, low)
        yield number
        if _has_ended(path, _SEPARATED):
            return


def _has_ended(path: Path, separated: float) -> bool:
    if isinstance(path.design.data.outcome, Classes) and path.unexplained < separated:
        return True
    return not path.converged or path.loss.is_saturated(path.now.predictions)


def _cross_validate(design: Design, penalties: Floats, seed: int) -> tuple[int, int]:
    """The first penalty whose error is within a standard error of the least, and the last tried."""
    outcome, folds, held_out = design.data.outcome, [], []
    for training, test in design.data.sampling.folds(_FOLDS, seed):
        if not isinstance(outcome, Survival) or outcome.event[training].any():
            weights = design.weights.copy()
            weights[test] = 0
            folds.append(Path(design, loss_for(outcome, weights), _FOLD_PRECISION))
            held_out.append(design.weights[test].sum())
    measure_pulls(folds)
    shares, means, limits = held_out / np.sum(held_out), [], []
    for number in design.data.workers.track(range(len(penalties)), len(penalties)):
        if number:  # The first penalty stands for no column at all, in every fold.
            step(folds, penalties[number - 1], penalties[number])
        losses = [fold.loss.held_out(fold.now.predictions, design.weights) for fold in folds]
        errors = np.divide(losses, held_out)
        means.append(mean := shares @ errors)
        limits.append(mean + np.sqrt(shares @ (errors - mean) ** 2 / max(len(folds) - 1, 1)))
        best = int(np.argmin(means))
        if number >= best + _PATIENCE and mean > limits[best]:
            break
        if all(_has_ended(fold, _FOLD_SEPARATED) for fold in folds) or any(
            _has_ended(fold, 0) for fold in folds
        ):
            break
    if not all(fold.converged for fold in folds):
        warn("The lasso did not converge in a fold, so smaller penalties were not tried.")
    return int(np.argmax(np.array(means) <= limits[best])), number
