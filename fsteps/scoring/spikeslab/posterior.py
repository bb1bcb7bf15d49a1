"""Each column's posterior probability of being in an additive model.

Chains run among a pool of promising columns, which grows until no other promises much. Those outside
get their probabilities from samples of the chains' residuals.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from fsteps.numerics.sampling import Sampling
from fsteps.numerics.ties import is_heavily_tied
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.runtime.workers import one_blas_thread
from fsteps.scoring.dataset import Dataset
from fsteps.scoring.given import Given
from fsteps.scoring.spikeslab import handicaps
from fsteps.scoring.spikeslab.additive import Rows, Terms, likeness, responses, terms_of
from fsteps.scoring.spikeslab.gibbs import N_CHAINS, Chains, log_priors

NEAR_COPY = 0.95
_FIRST_POOL, _MOST_TERMS, _MOST_GROWTHS = 200, 6000, 8
_WORTH_A_PLACE, _WORTH_ANOTHER_LOOK = 0.002, 0.05
_WARM_UP, _SWEEPS, _MOST_DOUBLINGS = 25, 150, 3
_AGREEMENT = 0.1
_MOST_REVISIONS, _SAME_INFLATION = 4, 0.03
_LEAST_INFORMATION, _LEAST_PRECISION = 2, 0.01


@dataclass(frozen=True, eq=False)
class Posterior:
    """By column, with NaN for one that has no terms.

    Attributes:
        curved: The probability that it is curved, if it is in.
        slope: Its straight term's mean coefficient if it is in, per standard deviation.
        stand_ins: The near copies whose probability a column has taken over.
        doubt: The largest standard error of a probability, from the chains' disagreement.
    """

    probability: Floats
    curved: Floats
    slope: Floats
    strength: Floats
    stand_ins: dict[int, list[int]] = field(default_factory=dict)
    doubt: float = 0

    @property
    def is_settled(self) -> bool:
        return self.doubt <= _AGREEMENT


def spike_and_slab(data: Dataset, curves: bool, seed: int) -> Posterior:
    y = responses(data)
    errors = data.given.residuals(y) if data.given else y
    alike = max(likeness(data, errors), likeness(data, y) if data.n_classes else 0)
    with one_blas_thread():
        first = _fit(data, y, Rows(data, alike), curves, seed)
        order = np.argsort(-first.strength, kind="stable")
        found = order[first.probability[order] > 0.5]
        if not found.size or alike == 1:
            return first
        if data.sampling.n_units < data.n_rows:
            if (more := _likeness_beyond(data, y, found, curves)) > alike + 0.05:
                return _fit(data, y, Rows(data, min(more, 0.98)), curves, seed)
        elif data.n_classes == 2:
            return _on_log_odds(
                data, first, _design(data.columns(np.sort(found)), curves), curves, seed
            )
    return first


def _likeness_beyond(data: Dataset, y: Floats, found: Ints, curves: bool) -> float:
    """Strong columns can hide how alike a group's errors are, and false ones then explain that away."""
    most = 0.0
    for count in np.unique(np.geomspace(1, len(found), 8).round().astype(int)):
        design = _design(data.columns(np.sort(found[:count])), curves)
        model = Given(design, np.zeros(design.shape[1], dtype=int), data.weights)
        most = max(most, likeness(data, model.residuals(y)))
    return most


def _design(data: Dataset, curves: bool) -> Floats:
    """The terms of all its columns and the given ones, each with a variance of about 1."""
    plain = replace(data, given=None, sampling=Sampling(data.n_rows))
    terms = terms_of(plain, Rows(plain, 0), curves).vectors.T
    given = [data.given.basis] if data.given else []
    return np.asarray(np.hstack([terms, *given], dtype=float) * np.sqrt(data.n_rows))


def _on_log_odds(
    data: Dataset, first: Posterior, design: Floats, curves: bool, seed: int
) -> Posterior:
    """Judge the promising columns again, in the logistic model near its fit to the sure ones.

    A probability flattens near 0 and 1, and with many rows, further columns get in to mimic that.
    """
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="newton-cholesky").fit(design, data.y, data.weights)
    log_odds = model.decision_function(design)
    chances = expit(log_odds)
    precisions = chances * (1 - chances)
    if (
        precisions.sum() < _LEAST_INFORMATION * design.shape[1]
    ):  # The classes are all but separated.
        return first
    precisions = np.maximum(precisions, _LEAST_PRECISION)
    working = (log_odds + (data.y - chances) / precisions)[:, None]
    is_promising = first.probability > _WORTH_A_PLACE
    is_promising[[j for others in first.stand_ins.values() for j in others]] = True
    columns = np.flatnonzero(is_promising)
    second = _fit(
        data.columns(columns), working, Rows(data, 0, precisions), curves, seed, data.n_columns
    )
    figures = np.array([first.probability, first.curved, first.strength])
    figures[:, columns] = second.probability, second.curved, second.strength
    stand_ins = {int(columns[j]): columns[js].tolist() for j, js in second.stand_ins.items()}
    return Posterior(figures[0], figures[1], first.slope, figures[2], stand_ins, second.doubt)


def _fit(
    data: Dataset, y: Floats, rows: Rows, curves: bool, seed: int, among: int = 0
) -> Posterior:
    """`among` is the number of columns that these were taken from, if they are not all."""
    terms, figures = terms_of(data, rows, curves), np.full((4, data.n_columns), np.nan)
    scale = np.abs(y - y[0]).max() or 1
    axes, lengths, directions = np.linalg.svd(rows((y - y[0]) / scale), full_matrices=False)
    varies = lengths > 1e-9 * np.sqrt(len(y))
    if not varies.any() or not len(terms.owners):
        return Posterior(*figures)
    # Errors with known precisions have a variance of 1. Less would only mean that few rows are in doubt.
    least_error = 0 if rows.precisions is None else np.sqrt(rows.weights.sum()) / lengths[0] / scale
    standard = directions[varies] * np.sqrt(rows.count)
    chains = Chains(standard, rows.count, among or len(terms.columns), seed, least_error)
    is_smooth = np.zeros(data.n_columns, dtype=bool)
    if data.outcome.task == "regression" and not is_heavily_tied(y.copy())[0]:
        is_smooth = ~data.nominal & ~data.by_column(is_heavily_tied)
    terms = _warm_up(chains, terms, rows, is_smooth)
    for doubling in data.workers.track(range(_MOST_DOUBLINGS + 1), _MOST_DOUBLINGS + 1):
        chains.run(_SWEEPS * 2 ** max(doubling - 1, 0), n_samples=4)
        by_chain, stand_ins = _judged_together(chains)
        if (doubt := by_chain.std(axis=0, ddof=1).max() / np.sqrt(N_CHAINS)) <= _AGREEMENT / 2:
            break
    pool = chains.pool
    assert pool
    figures[:, terms.columns] = _outside(chains, terms)
    figures[:, pool.columns] = (
        by_chain.mean(axis=0),
        *_inside(chains, pool, figures[2, pool.columns]),
    )
    unit = axes[0, 0] * lengths[0] * scale / np.sqrt(rows.count) if y.shape[1] == 1 else np.nan
    figures[2, terms.columns] *= unit / terms.lengths[terms.starts[:-1]]
    named = {int(pool.columns[j]): pool.columns[js].tolist() for j, js in stand_ins.items()}
    return replace(Posterior(*figures), stand_ins=named, doubt=doubt)


def _log_factors(terms: Terms, errors: Floats, slab: Floats) -> tuple[Floats, Floats, Floats]:
    """For each set of residuals: every column's log Bayes factor, its chance of a curve, and its slope."""
    n_sets, width, n_rows = errors.shape
    products = (errors.reshape(-1, n_rows).astype(np.float32) @ terms.vectors.T).reshape(
        n_sets, width, -1
    )
    variance = (slab[:, None] * terms.scales).astype(np.float32)
    shrinkage, starts = variance / (1 + variance), terms.starts[:-1]
    evidence = (shrinkage * (products**2).sum(axis=1) - width * np.log1p(variance)) / 2
    priors = log_priors(terms).astype(np.float32)
    curved = priors[1] + np.add.reduceat(evidence, starts, axis=1)
    total = np.logaddexp(
        priors[0] + np.add.reduceat(evidence * ~terms.is_curve, starts, axis=1), curved
    )
    chance = np.exp(curved - total)
    return total, chance, (shrinkage * products[:, 0])[:, starts]


def _outside(chains: Chains, terms: Terms) -> Floats:
    """Four rows of figures, as in `Posterior`, that hold for the columns outside the pool."""
    sums = np.zeros((4, len(terms.columns)))
    for errors, slab, log_odds in chains.samples:
        factors, curved, slopes = _log_factors(terms, errors, slab)
        chances = expit(factors + log_odds[:, None])
        sums[:3] += (
            chances.sum(axis=0),
            curved.sum(axis=0),
            (slopes / chains.whitening[:, 0, :1]).sum(axis=0),
        )
    return sums / (N_CHAINS * len(chains.samples))


def _inside(chains: Chains, pool: Terms, unseen_slopes: Floats) -> tuple[Floats, Floats, Floats]:
    total, curved = chains.chances.sum(axis=0).T
    times_in, starts = np.sum(chains.draws, axis=(0, 1)), pool.starts[:-1]
    means = chains.coefficient_sums / np.maximum(times_in, 1).repeat(np.diff(pool.starts))
    slopes = np.where(times_in > 0, means[0, starts], unseen_slopes)
    return (
        curved / np.maximum(total, 1e-300),
        slopes,
        np.add.reduceat((means**2).sum(axis=0), starts),
    )


def _warm_up(chains: Chains, terms: Terms, rows: Rows, is_smooth: Bools) -> Terms:
    """The terms with their handicaps. Strong columns hide what the errors are like until they are in."""
    for_rare = handicaps.for_rare_values(terms, chains, is_smooth)
    inflation = handicaps.inflation_of(terms, rows, chains.y)
    for _ in range(_MOST_REVISIONS):
        for_inflation = handicaps.for_inflation(terms, chains, inflation)
        terms = replace(terms, handicaps=for_rare + for_inflation)
        _find_pool(chains, terms)
        errors = chains.y - chains.coefficient_sums / len(chains.draws) / N_CHAINS @ chains.vectors
        before, inflation = inflation, handicaps.inflation_of(terms, rows, errors)
        if np.abs(inflation / before - 1).mean() < _SAME_INFLATION:
            break
    chains.forget()
    return terms


def _find_pool(chains: Chains, terms: Terms) -> None:
    """Warm the chains up, and take in the columns that could join their models or replace a member."""
    sizes = np.diff(terms.starts)
    marginal = _log_factors(terms, chains.y[None], chains.slab[:1])[0][0]
    newcomers = np.argsort(-marginal, kind="stable")[:_FIRST_POOL]
    inside = np.isin(terms.columns, chains.pool.columns if chains.pool else [])
    for growth in range(_MOST_GROWTHS + 1):
        room = np.cumsum(sizes[newcomers]) <= max(
            _MOST_TERMS - sizes[inside].sum(), sizes[newcomers[0]]
        )
        inside[newcomers[room]] = True
        chains.use(terms.of(terms.columns[inside]))
        chains.run(_WARM_UP, n_samples=2)
        if inside.all() or growth == _MOST_GROWTHS or sizes[inside].sum() >= _MOST_TERMS:
            break
        promise = np.where(
            inside, 0, np.maximum(_outside(chains, terms)[0], _as_replacements(chains, terms))
        )
        newcomers = np.argsort(-promise, kind="stable")[
            : min((promise > _WORTH_A_PLACE).sum(), _FIRST_POOL // 2)
        ]
        if promise.max() < (_WORTH_ANOTHER_LOOK if growth else _WORTH_A_PLACE * 2):
            break
    chains.forget()
    chains.run(_WARM_UP, n_samples=0)


def _as_replacements(chains: Chains, terms: Terms) -> Floats:
    """Each column's best chance of taking the place of one that a chain has in its model."""
    pool, best = chains.pool, np.zeros(len(terms.columns))
    assert pool
    errors, slab, _ = chains.samples[-1]
    members = np.flatnonzero(chains.states.any(axis=0))
    for batch in np.array_split(members, -(-len(members) // 16)) if members.size else ():
        holders = (chains.states[:, batch] > 0).argmax(axis=0)
        own = pool.owners == pool.columns[batch, None]
        coefficients = chains.whitening[holders] @ chains.coefficients[holders] * own[:, None]
        factors = _log_factors(
            terms, errors[holders] + coefficients @ chains.vectors, slab[holders]
        )[0]
        odds = np.exp(factors - factors.max(axis=1, keepdims=True))
        best = np.maximum(best, (odds / odds.sum(axis=1, keepdims=True)).max(axis=0))
    return best


def _judged_together(chains: Chains) -> tuple[Floats, dict[int, Ints]]:
    """Each chain's probabilities, in which the best of some near copies has that of any being in.

    The others keep only the chance of being needed beside it.
    """
    draws = np.array(chains.draws)
    by_chain = chains.chances[..., 0] / len(draws)
    overall, stand_ins = by_chain.mean(axis=0), {}
    free = np.ones(len(overall), dtype=bool)
    for best in np.argsort(-overall, kind="stable")[: (overall > 0.01).sum()].tolist():
        if not free[best]:
            continue
        free[best] = False
        copies = np.flatnonzero(_near_copies(chains, best) & free)
        copies = copies[(draws[..., copies] & draws[..., [best]]).mean(axis=(0, 1)) < 0.5]
        if copies.size:
            copies = stand_ins[best] = copies[np.argsort(-overall[copies], kind="stable")]
            together = draws[..., [best, *copies]]
            by_chain[:, best] = np.maximum(by_chain[:, best], together.any(axis=2).mean(axis=0))
            shares = draws[..., copies] * (
                1 - 1 / np.maximum(together.sum(axis=2, keepdims=True), 1)
            )
            by_chain[:, copies], free[copies] = shares.mean(axis=0), False
    return by_chain, stand_ins


def _near_copies(chains: Chains, column: int) -> Bools:
    """By the straight terms' mean squared canonical correlation, which for numbers is r squared."""
    assert chains.pool
    first, curve, _ = chains.layout.T
    squares = (chains.gram[first[column] : curve[column]] ** 2).sum(axis=0) * ~chains.pool.is_curve
    widths = np.maximum(curve - first, curve[column] - first[column])
    return np.asarray(np.add.reduceat(squares, first) / widths >= NEAR_COPY**2)
