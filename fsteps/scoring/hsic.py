"""Block HSIC lasso: a non-negative lasso of the outcome's kernel matrices on the columns'."""

import numpy as np

from fsteps.numerics.moments import nonzero, standardized
from fsteps.runtime.arrays import Bools, Floats, Ints, spans
from fsteps.runtime.jit import kernel
from fsteps.scoring.dataset import Dataset, Scores

# Only this many columns, the most dependent on the outcome, enter the lasso.
_SHORTLIST = 1000


def _kernels(values: Floats, nominal: Bools, blocks: Ints) -> Floats:
    """For each row of `values`, its centred kernel matrix of unit norm on each block, flattened."""
    inside = values[:, blocks].astype(np.float32)
    matrices = inside[..., :, None] - inside[..., None, :]
    matrices *= matrices
    matrices *= np.where(nominal, -1e6, -0.5).astype(np.float32)[:, None, None, None]
    _centre(np.exp(matrices, out=matrices))
    if nominal.any():
        # That a row has its own level is all that many levels say, and chance alone rewards it.
        size = blocks.shape[1]
        own = np.trace(matrices[nominal], axis1=-2, axis2=-1)[..., None, None] / (size - 1)
        matrices[nominal] -= own * (np.eye(size, dtype=np.float32) - 1 / size)
    return _normalized(matrices)


def _class_kernel(classes: Ints, blocks: Ints) -> Floats:
    same = classes[blocks][..., :, None] == classes[blocks][..., None, :]
    matrices = (same / same.sum(axis=-1, keepdims=True)).astype(np.float32)[None]
    _centre(matrices)
    return _normalized(matrices)


def _centre(matrices: Floats) -> None:
    means = matrices @ np.full(matrices.shape[-1], 1 / matrices.shape[-1], dtype=np.float32)
    means -= means.mean(axis=-1, keepdims=True) / 2
    matrices -= means[..., :, None]
    matrices -= means[..., None, :]


def _normalized(matrices: Floats) -> Floats:
    flat = matrices.reshape(*matrices.shape[:2], -1)
    norms = np.sqrt(np.vecdot(flat, flat))
    flat /= np.where(norms > 1e-4, norms, np.inf)[..., None]
    return np.asarray(flat.reshape(len(flat), -1))


def _blocks(data: Dataset, block_size: int, repeats: int, seed: int) -> Ints:
    """Rows dealt into blocks, none of which has two of one group."""
    random, n_units = np.random.default_rng(seed), data.sampling.n_units
    size, rounds = min(block_size, n_units), repeats * -(-data.n_rows // n_units)
    dealt = [data.sampling.dealt(random)[: n_units // size * size] for _ in range(rounds)]
    return np.concatenate(dealt).reshape(-1, size)


def hsic_lasso(data: Dataset, block_size: int, repeats: int, penalty: float, seed: int) -> Scores:
    blocks, x = _blocks(data, block_size, repeats, seed), data.standardized().T
    if data.n_classes:
        outcome = _class_kernel(data.y, blocks)[0]
    else:
        outcome = _kernels(standardized(data.y[:, None]).T, np.array([False]), blocks)[0]

    def dependence(span: slice) -> Floats:
        return np.vecdot(_kernels(x[span], data.nominal[span], blocks), outcome).astype(float)

    column_groups = spans(data.n_columns, 2**18 // outcome.size)
    relevance = np.concatenate(list(data.workers.map(dependence, column_groups))) / len(blocks)
    chosen = np.sort(np.argsort(-relevance, kind="stable")[:_SHORTLIST])
    shortlist = x[chosen]

    def overlap(span: slice) -> Floats:
        kernels = _kernels(shortlist, data.nominal[chosen], blocks[span]).astype(float)
        return kernels @ kernels.T

    block_groups = spans(len(blocks), 2**21 // (len(chosen) * blocks.shape[1] ** 2))
    gram = np.asarray(sum(data.workers.map(overlap, block_groups))) / len(blocks)
    # A block in which a column does not vary has no kernel, and must not make that column cheap.
    np.fill_diagonal(gram, 1)
    top, scores = float(nonzero(relevance.max())), np.zeros(data.n_columns)
    scores[chosen] = top * _nonnegative_lasso(gram, relevance[chosen] / top - penalty)
    return Scores(scores, {"relevance": relevance})


@kernel
def _nonnegative_lasso(gram: Floats, slopes: Floats) -> Floats:
    """Coordinate descent, steepest first. `gram` has a unit diagonal, and `slopes` is used up."""
    weights = np.zeros(len(slopes))
    for _ in range(1000 * len(slopes) + 10_000):
        best, change = 0, 0.0
        for j in range(len(slopes)):
            move = max(slopes[j], -weights[j])
            if abs(move) > abs(change) * (1 + 1e-9):
                best, change = j, move
        if abs(change) < 1e-9:
            break
        weights[best] += change
        for j in range(len(slopes)):
            slopes[j] -= change * gram[best, j]
    return weights
