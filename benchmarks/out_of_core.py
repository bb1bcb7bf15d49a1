"""Baking a Parquet data set several times the size of the workers' memory."""

import tempfile
import time
from pathlib import Path

import numpy as np

import fsteps as fs
from benchmarks.measure import duration, heading, row
from benchmarks.shapes import shape

_WORKER_BYTES, _WORKERS, _PARTS = 600_000_000, 2, 150


def dask():
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    heading(
        "Baking Parquet on a Dask cluster",
        "Rows",
        "Data set",
        "Workers' memory",
        "Columns kept",
        "Time",
    )
    part = shape("20000x200")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(_PARTS):
            part.to_parquet(
                Path(folder, f"{number}.parquet"), compression=None, use_dictionary=False
            )
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        options = {
            "threads_per_worker": 1,
            "memory_limit": _WORKER_BYTES,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with LocalCluster(n_workers=_WORKERS, **options) as cluster, Client(cluster):
            for kept in (200, 20):
                prepped = (
                    fs.recipe("y ~ .", part)
                    .step_normalize(fs.all_predictors())
                    .step_select_aov(top_p=kept)
                    .prep()
                )
                started = time.perf_counter()
                means = prepped.bake(dd.read_parquet(folder), fs.all_predictors()).mean().compute()
                assert len(means) == kept and np.allclose(means, 0)
                sizes = f"{size / 1e9:.1f} GB", f"{_WORKERS} x {_WORKER_BYTES / 1e9} GB"
                row(
                    f"{len(part) * _PARTS:,}", *sizes, kept, duration(time.perf_counter() - started)
                )
