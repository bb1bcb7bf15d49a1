"""An evaluation's four tables."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fsteps.core.columns import in_name_order
from fsteps.evaluation.estimates import Run
from fsteps.evaluation.folds import Study
from fsteps.numerics.stability import stability
from fsteps.runtime.arrays import Floats
from fsteps.runtime.workers import ONE_THREAD, Workers
from fsteps.scoring.answers import PREDICT, PROBABILITY


@dataclass(frozen=True, eq=False)
class Layout:
    runs: list[Run]
    is_nested: bool
    names_metrics: bool

    @property
    def _study(self) -> Study:
        return self.runs[0].study

    def _heading(self, run: Run) -> dict[str, Any]:
        candidate = self._study.candidates[run.folds[0].candidate]
        return candidate.named if self.is_nested else candidate.params

    @property
    def parameters(self) -> list[str]:
        """The columns that tell one run from another."""
        return list(dict.fromkeys(name for run in self.runs for name in self._heading(run)))

    def _metrics(self) -> list[dict[str, str]]:
        return [{"metric": each.name} if self.names_metrics else {} for each in self._study.metrics]

    def _frame(self, records: list[dict[str, Any]], first: list[str]) -> pd.DataFrame:
        frame = pd.DataFrame(records)
        return frame[[*first, *frame.columns.drop(first)]]

    def summary(self, p_values: Floats | None, workers: Workers) -> pd.DataFrame:
        records = []
        resampling = replace(workers, label="intervals") if self.runs[0].is_pooled else ONE_THREAD
        for number, run in enumerate(resampling.track(self.runs, len(self.runs))):
            figures = dict(zip(("std_error", "lower", "upper"), run.spread, strict=True))
            figures = {"score": run.scores, **figures, "baseline": run.baseline()}
            shared = {"stability": _stability(run), "n_selected": run.n_selected}
            for m, metric in enumerate(self._metrics()):
                own = {name: values[m] for name, values in figures.items()}
                test = {} if p_values is None else {"p_value": p_values[number, m]}
                records.append(self._heading(run) | metric | own | shared | test)
        return self._frame(records, self.parameters)

    def folds(self) -> pd.DataFrame:
        candidates = self._study.candidates
        records = [
            candidates[fold.candidate].params
            | metric
            | {"fold": number, "score": fold.scores[m], "baseline": fold.baseline[m]}
            | {"n_selected": len(fold.selected), "selected": fold.selected}
            for run in self.runs
            for m, metric in enumerate(self._metrics())
            for number, fold in enumerate(run.folds, 1)
        ]
        chosen = (candidates[fold.candidate].params for run in self.runs for fold in run.folds)
        return self._frame(records, list(dict.fromkeys(name for point in chosen for name in point)))

    def frequency(self) -> pd.DataFrame:
        records = [
            self._heading(run) | {"variable": name, "count": n, "frequency": n / len(run.folds)}
            for run in self.runs
            for name, n in selection_counts(run)
        ]
        return pd.DataFrame(records, columns=[*self.parameters, "variable", "count", "frequency"])

    def predictions(self) -> pd.DataFrame:
        headings = pd.DataFrame(
            list(map(self._heading, self.runs)), range(len(self.runs)), self.parameters
        )
        headings = headings.take(np.repeat(headings.index, len(self.runs[0].tested)))
        body = pd.concat(map(_predictions, self.runs), ignore_index=True)
        return pd.concat([headings.reset_index(drop=True), body], axis=1)


def selection_counts(run: Run) -> list[tuple[Any, int]]:
    """How many folds kept each column: the most first, and then in the order of the data."""
    chosen = Counter(name for fold in run.folds for name in fold.selected)
    counts = Counter(dict.fromkeys(filter(chosen.__contains__, run.offered), 0))
    counts.update(chosen)
    return counts.most_common()


def _stability(run: Run) -> float:
    names = in_name_order(set().union(*(fold.kept for fold in run.folds)))
    kept = np.zeros((len(run.folds), len(run.offered)), dtype=bool)
    kept[:, : len(names)] = [list(map(fold.kept.__contains__, names)) for fold in run.folds]
    return stability(kept)


def _predictions(run: Run) -> pd.DataFrame:
    rows, values, splits = run.study.rows, run.answers.values, run.study.splits
    truth, predicted = rows.truth[run.tested], values[PREDICT]
    columns = {
        "row": rows.frame.index.to_flat_index()[run.tested],
        "fold": np.repeat(np.arange(len(splits)) + 1, [len(test) for _, test in splits]),
    }
    if rows.task == "survival":
        columns |= {"truth": truth["time"], "event": truth["event"], "prediction": predicted}
    elif truth.ndim == 1:
        columns |= {"truth": truth, "prediction": predicted.ravel()}
    else:
        for j, name in enumerate(rows.outcomes):
            columns |= {f"truth_{name}": truth[:, j], f"prediction_{name}": predicted[:, j]}
    if rows.classes is not None and PROBABILITY in values:
        for level in rows.levels:
            columns[f"probability_{level}"] = values[PROBABILITY][:, rows.classes == level].ravel()
    return pd.DataFrame(columns)
