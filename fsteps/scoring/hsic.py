"""Block HSIC lasso: a non-negative lasso of the outcome's kernel matrices on the columns'."""

import numpy as np
from sklearn.linear_model import lars_path_gram

from fsteps.numerics.moments import nonzero, standardized
from fsteps.runtime.arrays import Bools, Floats, Ints, spans
from fsteps.runtime.workers import quiet_fitting
from fsteps.scoring.dataset import Dataset, Scores

# Only this many columns, the most dependent on the outcome, enter the lasso.
_SHORTLIST = 1000


def _kernels(values: Floats, nominal: Bools, blocks: Ints) -> Floats:
    """For each row of `values`, its centred kernel matrix of unit norm on each block, flattened."""
    inside = values[:, blocks].astype(np.float32)
    kernel = inside[..., :, None] - inside[..., None, :]
    kernel *= kernel
    kernel *= np.where(nominal, -1e6, -0.5).astype(np.float32)[:, None, None, None]
    np.exp(kernel, out=kernel)
    means = kernel @ np.full(blocks.shape[1], 1 / blocks.shape[1], dtype=np.float32)
    means -= means.mean(axis=-1, keepdims=True) / 2
    kernel -= means[..., :, None]
    kernel -= means[..., None, :]
    flat = kernel.reshape(len(values), len(blocks), -1)
    norms = np.sqrt(np.vecdot(flat, flat))
    flat /= np.where(norms > 1e-4, norms, np.inf)[..., None]
    return np.asarray(flat.reshape(len(values), -1))


def hsic_lasso(data: Dataset, block_size: int, repeats: int, penalty: float, seed: int) -> Scores:
    random, size = np.random.default_rng(seed), min(block_size, data.n_rows)
    usable = data.n_rows // size * size
    blocks = np.concatenate(
        [random.permutation(data.n_rows)[:usable] for _ in range(repeats)]
    ).reshape(-1, size)
    x = data.standardized().T
    y = data.y[None].astype(float) if data.n_classes else standardized(data.y[:, None]).T
    outcome = _kernels(y, np.array([bool(data.n_classes)]), blocks)[0]

    def dependence(span: slice) -> Floats:
        return np.vecdot(_kernels(x[span], data.nominal[span], blocks), outcome).astype(float)

    column_groups = spans(data.n_columns, 2**18 // outcome.size)
    relevance = np.concatenate(list(data.workers.map(dependence, column_groups))) / len(blocks)
    chosen = np.sort(np.argsort(-relevance, kind="stable")[:_SHORTLIST])
    shortlist = x[chosen]

    def overlap(span: slice) -> Floats:
        kernels = _kernels(shortlist, data.nominal[chosen], blocks[span]).astype(float)
        return kernels @ kernels.T

    block_groups = spans(len(blocks), 2**21 // (len(chosen) * size**2))
    gram = sum(data.workers.map(overlap, block_groups)) / len(blocks)
    top = float(nonzero(relevance.max()))
    with quiet_fitting():
        weights = lars_path_gram(
            relevance[chosen] / top, gram, n_samples=1, method="lasso", positive=True,
            alpha_min=penalty, max_iter=4 * len(chosen), return_path=False,
        )[2]  # fmt: skip
    scores = np.zeros(data.n_columns)
    scores[chosen] = np.maximum(weights, 0) * top
    return Scores(scores, {"relevance": relevance})
