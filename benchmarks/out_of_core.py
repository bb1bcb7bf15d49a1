"""Prepping and baking a Parquet data set several times the size of the workers' memory."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import fsteps as fs
from benchmarks.measure import duration, heading, row
from benchmarks.shapes import shape

_WORKER_BYTES, _WORKERS, _PARTS = 600_000_000, 2, 150


@contextmanager
def _on_cluster(parts):
    """The parts as a Dask frame of Parquet files; and its rows, its size and the workers' memory."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    with tempfile.TemporaryDirectory() as folder:
        n_rows = 0
        for number, part in enumerate(parts):
            n_rows += len(part)
            part.to_parquet(
                Path(folder, f"{number}.parquet"), compression=None, use_dictionary=False
            )
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        sizes = f"{n_rows:,}", f"{size / 1e9:.1f} GB", f"{_WORKERS} x {_WORKER_BYTES / 1e9} GB"
        options = {
            "threads_per_worker": 1,
            "memory_limit": _WORKER_BYTES,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with LocalCluster(n_workers=_WORKERS, **options) as cluster, Client(cluster):
            yield dd.read_parquet(folder), sizes


def dask():
    baking()
    prepping()


def baking():
    heading(
        "Baking Parquet on a Dask cluster",
        "Rows",
        "Data set",
        "Workers' memory",
        "Columns kept",
        "Time",
    )
    part = shape("20000x200")
    with _on_cluster([part] * _PARTS) as (frame, sizes):
        for kept in (200, 20):
            prepped = (
                fs.recipe("y ~ .", part)
                .step_normalize(fs.all_predictors())
                .step_select_aov(top_p=kept)
                .prep()
            )
            started = time.perf_counter()
            means = prepped.bake(frame, fs.all_predictors()).mean().compute()
            assert len(means) == kept and np.allclose(means, 0)
            row(*sizes, kept, duration(time.perf_counter() - started))


def _untidy_part(seed, n_rows=200_000, n_columns=750):
    """The outcome depends on the first nine numbers and on one site."""
    random = np.random.default_rng(seed)
    x, site = random.random((n_columns, n_rows)), random.choice(list("abc"), n_rows)
    y = x[:9].sum(axis=0) + (site == "c") + random.normal(size=n_rows) > 5
    x[random.integers(50, size=x.shape, dtype=np.uint8) == 0] = np.nan
    frame = pd.DataFrame(x.T, columns=[f"x{j:04}" for j in range(n_columns)], copy=False)
    return frame.assign(site=site, y=y)


def prepping():
    heading("Prepping Parquet on a Dask cluster", "Rows", "Data set", "Workers' memory", "Time")
    with _on_cluster(map(_untidy_part, range(3))) as (frame, sizes):
        started = time.perf_counter()
        prepped = (
            fs.recipe("y ~ .", frame)
            .step_impute_mean(fs.all_numeric_predictors())
            .step_dummy("site")
            .step_normalize(fs.all_predictors())
            .step_select_aov(top_p=11)
            .prep()
        )
        assert set(prepped.required_columns) == {"site", *frame.columns[:9]}
        row(*sizes, duration(time.perf_counter() - started))
