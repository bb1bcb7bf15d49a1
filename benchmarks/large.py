"""Tables that would be many times larger as floats: genotypes, and sparse counts."""

import importlib.util

import numpy as np
import pandas as pd
from scipy import sparse

import fsteps as fs
from benchmarks.measure import duration, heading, peak_memory, row, timed
from fsteps.frames.matrices import frame_of_matrix


def genotypes(n_rows, n_columns):
    random = np.random.default_rng(0)
    x = random.integers(0, 3, (n_rows, n_columns), np.int8)
    data = pd.DataFrame(x, columns=[f"snp{j}" for j in range(n_columns)])
    return data.assign(y=np.where(x[:, :3].sum(axis=1) + random.normal(size=n_rows) > 3, "a", "b"))


def counts(n_rows, n_columns, n_classes=10):
    """About 3% are above 0, unevenly by gene. A tenth of the genes are raised in one class."""
    random = np.random.default_rng(0)
    y, shares = random.integers(n_classes, size=n_rows), random.lognormal(size=n_columns)
    rows = []
    for gene, share in enumerate(np.minimum(0.03 * shares / shares.mean(), 0.9)):
        raised = np.where(y == gene // 10 % n_classes, 2, 0.9) if gene % 10 == 0 else 1
        rows.append(np.flatnonzero(random.random(n_rows) < share * raised).astype(np.int32))
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    values = random.geometric(0.5, starts[-1]).astype(np.float32)
    x = sparse.csc_array((values, np.concatenate(rows), starts), (n_rows, n_columns))
    return x.tocsr(), [f"gene{j}" for j in range(n_columns)], pd.Categorical(y.astype(str))


def count_frame(n_rows, n_columns):
    x, genes, y = counts(n_rows, n_columns)
    return pd.concat([frame_of_matrix(x, genes), pd.DataFrame({"y": y})], axis=1)


def memory_jobs(snps, genes):
    """Each job's name, data and steps."""
    return [
        ("aov", snps, [fs.step_select_aov(top_p=20)]),
        ("mRMR", snps, [fs.step_select_mrmr(top_p=20)]),
        ("scale", genes, [fs.step_scale(fs.all_predictors())]),
        ("aov", genes, [fs.step_select_aov(top_p=20)]),
        ("roc", genes, [fs.step_select_roc(top_p=20)]),
        (
            "scale, then roc",
            genes,
            [fs.step_scale(fs.all_predictors()), fs.step_select_roc(top_p=20)],
        ),
    ]


def prepping(data, steps):
    def work():
        rec = fs.recipe("y ~ .", data)
        for step in steps:
            rec = rec.add(step)
        return rec.prep()

    return work


def memory():
    heading("Peak memory of prep", "Work", "Data", "Time", "Peak / input", "Target")
    for name, data, steps in memory_jobs(genotypes(4_000, 25_000), count_frame(30_000, 5_000)):
        seconds, _ = timed(work := prepping(data, steps))
        share = peak_memory(work) / data.memory_usage().sum()
        shape = f"{len(data):,} x {data.shape[1] - 1:,} {data.dtypes.iloc[0]}"
        row(name, shape, duration(seconds), f"{share:.2f}", "3" + ", **missed**" * int(share > 3))


def markers():
    if not importlib.util.find_spec("scanpy"):
        print("\nscanpy is not installed, so markers are not compared.")
        return
    import scanpy

    heading(
        "Markers of 10 classes in 50,000 x 20,000 sparse counts, beside scanpy's Wilcoxon",
        *("fsteps", "Peer", "Ratio", "Target", "Largest difference in z"),
    )
    x, genes, y = counts(50_000, 20_000)
    cells = scanpy.AnnData(sparse.csr_matrix(x.log1p()), var=pd.DataFrame(index=genes))
    cells.obs["y"] = y
    seconds, prepped = timed(prepping(cells, [fs.step_select_roc(per_class=True, top_p=20)]))
    peer_seconds, _ = timed(
        lambda: scanpy.tl.rank_genes_groups(cells, "y", method="wilcoxon", tie_correct=True)
    )
    theirs = scanpy.get.rank_genes_groups_df(cells, None)
    both = prepped.tidy(1).merge(theirs, left_on=["class", "variable"], right_on=["group", "names"])
    gap, ratio = (both["statistic"] - both["scores"]).abs().max(), peer_seconds / seconds
    verdict = "3x" + ", **missed**" * (ratio < 3)
    found = f"{gap:.1g} in {len(both):,} genes"
    row(duration(seconds), duration(peer_seconds), f"{ratio:.1f}x", verdict, found)
