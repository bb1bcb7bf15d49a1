"""Fitting a blueprint's steps where a Dask frame's rows are."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial, reduce
from itertools import chain
from operator import itemgetter
from typing import Any, cast

import numpy as np
import pandas as pd

from fsteps.cluster import tasks
from fsteps.cluster.candidates import lazy_candidates
from fsteps.cluster.partitions import Partitions, joined
from fsteps.cluster.table import LazyTable
from fsteps.core.blueprint import Blueprint
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted
from fsteps.core.names import ByName, Names
from fsteps.core.pandas_io import new_table, training_table, unusual_dtypes
from fsteps.core.roles import CASE_WEIGHTS, GROUP, OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.core.training import Trained, TrainingRows, checked_rows, fit_remaining
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array, Ints, spans
from fsteps.runtime.errors import FstepsError, listing
from fsteps.runtime.workers import ONE_THREAD, Workers
from fsteps.selection.base import SelectionStep


def train_on_dask(
    blueprint: Blueprint, frame: Any, workers: Workers, sample: int | None
) -> tuple[Trained, TrainingRows]:
    _check_steps(blueprint.placed_steps(), sample)
    schema, reading = blueprint.read(frame._meta)[1], replace(workers, label="reading")
    anchors = [name for role in (OUTCOME, GROUP, CASE_WEIGHTS) for name in schema.with_role(role)]
    partitions = Partitions.of(frame[schema.names.labels], anchors, reading)
    raw, n_incomplete = _survey(partitions, schema.names, reading)
    schema = Schema(raw.kinds, schema.roles)
    rows = Sampling(partitions.n_rows)
    table = LazyTable(raw.store, raw.kinds, raw.index, rows, partitions=partitions, raw=raw)
    table = replace(table, sampling=checked_rows(blueprint, table.collected(anchors), schema))
    start = Trained(blueprint, schema, {}, len(table), n_incomplete, schema)
    return fit_remaining(start, LazyRows({0: (table, schema)}, table, workers, sample))


def _check_steps(steps: Sequence[Step], sample: int | None) -> None:
    whole = [step for step in steps if step.sight() == "table" or not step.bakes_training_rows]
    if never := [step for step in whole if not step.takes_sample]:
        raise FstepsError(
            f"{_named(never)} would need every training row in memory, even with sample=. Prep on "
            "a part of the Dask frame, such as data.sample(frac=0.01).compute()."
        )
    if whole and not sample:
        raise FstepsError(
            f"{_named(whole)} would need the whole Dask frame in one place. Pass sample=, as in "
            "prep(sample=100_000), to have such steps learn from that many rows."
        )


def _named(steps: Sequence[Step]) -> str:
    return f"Step{'s' * (len(steps) > 1)} {listing((step.id for step in steps), None)}"


def _survey(partitions: Partitions, names: Names, workers: Workers) -> tuple[Table, int]:
    """The raw table without rows, typed by all its values, and how many rows are incomplete."""

    def of_batch(batch: list[Name], pieces: list[pd.DataFrame]) -> tuple[Any, Array, Array]:
        table = replace(training_table(joined(pieces), Names(batch)), workers=ONE_THREAD)
        dtypes = {
            name: dtype for name, dtype in unusual_dtypes(table).items() if dtype != np.float64
        }
        return dtypes, table.kinds.array, np.packbits(table.incomplete())

    read = partitions.reader()
    batches = [names.labels[span] for span in tasks.batches(partitions.n_rows, len(names))]
    dtypes, kinds, incomplete = {}, [], np.zeros(-(-partitions.n_rows // 8), np.uint8)
    for its_dtypes, its_kinds, gaps in tasks.run(
        of_batch, batches, lambda batch: read(batch, itemgetter(batch)), workers
    ):
        dtypes.update(its_dtypes)
        kinds.append(its_kinds)
        incomplete |= gaps
    head = pd.DataFrame({name: pd.Series(dtype=dtypes.get(name, float)) for name in names.labels})
    raw = new_table(head, ByName(names, np.concatenate(kinds)), {})
    return raw, int(np.bitwise_count(incomplete).sum())


class LazyRows(TrainingRows):
    """Training rows in a Dask frame. Each step gets as much of them as it declares that it `sees`."""

    def prep(self, step: Step, table: Table, columns: list[Name], context: Context) -> Fitted:
        assert isinstance(table, LazyTable)
        _check_steps([step], self.sample)
        if step.sight() == "names":
            return step.prep(table.head, columns, context)
        if step.sight() == "table":
            return step.prep(table.collected(step.learns_from(columns, context)), columns, context)
        if isinstance(step, SelectionStep):
            return step.prep_on(lazy_candidates(step, table, columns, context), context)
        batches = _batches(step, len(table), columns)
        needs = batches if step.changes_rows else [step.learns_from(b, context) for b in batches]
        return _merged([*table.each_batch(needs, partial(_prep_batch, step, batches, context))])

    def output(self, fitted: Fitted, table: Table, context: Context) -> Table:
        assert isinstance(table, LazyTable)
        step = cast(Step, fitted.step)
        if step.changes_rows:
            return table.rows(_rows_left(fitted, table)) if fitted.columns else table
        if fitted.writes and step.sight() in ("names", "table"):
            # It has not met every row yet. To one that saw a sample, the others are new rows.
            rows, strict = table.sampling.learning_rows(copies=True), step.sight() == "names"
            (table if rows is None else table.rows(rows)).each_partition(
                list(dict.fromkeys(fitted.reads)),
                lambda part: fitted.bake(replace(part, training=strict)),
            )
        return table.after(fitted)

    def frame(self, names: Sequence[Name], finish: Any) -> Any:
        return cast(LazyTable, self.finished).frame(names, finish)


def _batches(step: Step, n_rows: int, columns: list[Name]) -> list[list[Name]]:
    if step.sight() == "its_columns" or not columns:
        return [columns]
    return [columns[span] for span in tasks.batches(n_rows, len(columns))]


def _prep_batch(
    step: Step, batches: list[list[Name]], context: Context, number: int, table: Table
) -> Fitted:
    fitted = step.prep(table, batches[number], context)
    if fitted.writes:  # Values without a result are an error now, as they are in memory.
        parts = spans(len(table), tasks.BATCH_CELLS // len(fitted.writes))
        for part in parts:
            fitted.bake(table.rows(np.arange(part.start, part.stop)) if parts[1:] else table)
    return fitted


def _merged(fits: list[Any]) -> Any:
    """One fit from those of several batches: their lists run on, and so do their arrays' last axes."""
    first = fits[0]
    if len(fits) == 1:
        return first
    if isinstance(first, Fitted):
        names = [field.name for field in fields(first)]
        return replace(first, **{n: _merged([getattr(fit, n) for fit in fits]) for n in names})
    if isinstance(first, dict):
        return {key: _merged([fit[key] for fit in fits]) for key in first}
    if isinstance(first, np.ndarray):
        return np.concatenate(fits, axis=-1)
    return list(chain.from_iterable(fits)) if isinstance(first, list) else first


def _rows_left(fitted: Fitted, table: LazyTable) -> Ints:
    """A row step that goes by each column alone keeps the rows that every batch keeps."""
    batches = _batches(cast(Step, fitted.step), len(table), fitted.columns)

    def of_batch(number: int, part: Table) -> Ints:
        return np.asarray(replace(fitted, columns=batches[number]).bake(part).index)

    return reduce(partial(np.intersect1d, assume_unique=True), table.each_batch(batches, of_batch))
