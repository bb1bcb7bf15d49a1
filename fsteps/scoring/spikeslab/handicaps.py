"""What to take off a term's log prior odds, where equal, independent, normal errors overstate its evidence."""

import numpy as np
from scipy.special import chdtri

from fsteps.numerics.moments import nonzero
from fsteps.runtime.arrays import Bools, Floats, column_spans
from fsteps.scoring.spikeslab.additive import Rows, Terms
from fsteps.scoring.spikeslab.gibbs import ABSENCES_PER_COLUMN, SLAB_PER_ROW, Chains

# Values more peaked than this rest on a few rows.
_USUAL_KURTOSIS = 6
_UNEQUAL_LEVEL = 0.01


def for_rare_values(terms: Terms, chains: Chains, is_smooth: Bools) -> Floats:
    """Where a rare value meets a rare outcome, normal errors see far more evidence than there is.

    A peaked column gives up the part that a variance from its own rows would not see. If it and
    the outcome are smooth, that variance is about what its other rows predict. A curve can single
    out the rows at a column's ends, so it does likewise if the outcome is peaked.
    """
    y, straight = chains.y, np.flatnonzero(~terms.is_curve)
    kurtosis = y.shape[1] * np.einsum("ij,ij,ij,ij->i", *[terms.vectors[straight]] * 4)
    is_peaked = np.isin(terms.owners, terms.owners[straight[kurtosis > _USUAL_KURTOSIS]])
    sizes = (y**2).sum(axis=0)
    if not is_smooth.any() and sizes.max() > _USUAL_KURTOSIS * (y**2).mean():
        is_peaked |= terms.is_curve
    peaked, squares = np.flatnonzero(is_peaked), np.zeros((2, len(terms.owners)))
    for span in column_spans(y.shape[1], len(peaked)):
        vectors, smooth = terms.vectors[peaked[span]], is_smooth[terms.owners[peaked[span]]]
        products, leverages = vectors @ y.T, vectors**2
        lengths = np.linalg.norm(products, axis=1)
        errors = products / nonzero(lengths)[:, None] @ y
        errors[smooth] -= lengths[smooth, None] * vectors[smooth]
        errors[smooth] /= np.maximum(1 - leverages[smooth], 1e-3)
        trusted = np.minimum((y**2).mean() / nonzero(np.vecdot(leverages, errors**2)), 1)
        squares[:, peaked[span]] = lengths**2, lengths**2 * trusted
    # What a column explains also shrinks the errors, so evidence outgrows the sum of squares.
    n_rows, starts = chains.n_rows + chains.prior_rows, terms.starts[:-1]
    explained = np.minimum(np.add.reduceat(squares, starts, axis=1), chains.n_rows)
    evidence = -n_rows / 2 * np.log1p(-explained / n_rows)
    rates = (evidence[0] - evidence[1]) / nonzero(explained[0] - explained[1])
    return np.asarray((squares[0] - squares[1]) * rates.clip(0.5).repeat(np.diff(terms.starts)))


def for_inflation(terms: Terms, chains: Chains, inflation: Floats) -> Floats:
    """A term whose product with the errors has d times the assumed variance needs d times the evidence.

    That is what pays for its coefficient, and for the odds against its column. Any one term may
    have to pay for those, so each form is charged for them at its most inflated term.
    """
    costs = len(chains.y) / 2 * np.log1p(SLAB_PER_ROW * chains.n_rows * terms.scales)
    odds, starts = np.log(ABSENCES_PER_COLUMN * chains.n_columns), terms.starts[:-1]
    straight, curved = np.maximum.reduceat([inflation * ~terms.is_curve, inflation], starts, axis=1)
    handicaps = (inflation - 1) * costs
    handicaps[starts] += (straight - 1) * odds
    handicaps[terms.starts[1:] - 1] += (curved - straight) * odds
    return np.asarray(handicaps)


def inflation_of(terms: Terms, rows: Rows, errors: Floats) -> Floats:
    """The variance of each term's product with such errors, over the assumed one; at least 1."""
    errors = errors / np.sqrt((errors**2).mean())
    inflation = (
        _by_groups(terms, rows, errors) if rows.has_repeats else _by_rows(terms, rows, errors)
    )
    return np.maximum(inflation, 1)


def _by_groups(terms: Terms, rows: Rows, errors: Floats) -> Floats:
    """From the groups' summed contributions about the fitted effect.

    One term's estimate is rough, so it is never taken below the mean of its kind.
    """
    sums, variances = rows.sampling.unit_sums, np.zeros(len(terms.owners))
    for span in column_spans(errors.shape[1], len(variances)):
        vectors = terms.vectors[span].T
        leverages = sums(vectors**2)
        for response in errors:
            parts = sums(vectors * response[:, None])
            parts = (parts - leverages * parts.sum(axis=0)) ** 2 / np.maximum(1 - leverages, 1e-3)
            variances[span] += parts.sum(axis=0) / len(errors)
    usual = np.bincount(terms.is_curve, variances) / np.bincount(terms.is_curve)
    return np.maximum(variances, usual[terms.is_curve.astype(int)])


def _by_rows(terms: Terms, rows: Rows, errors: Floats) -> Floats:
    """From each row's variance, as the given columns predict it.

    Rows can be noisy in all columns for a reason that is not given, so it is never taken below that
    of an average term. The variances count as equal unless Koenker's test tells them apart.
    """
    squares, straight = (errors**2).mean(axis=0), terms.vectors[~terms.is_curve]
    leverages = np.einsum("ij,ij->j", straight, straight) / len(straight)
    design = np.column_stack([rows.known, leverages])
    fitted = design @ np.linalg.lstsq(design, squares)[0]
    if len(squares) * fitted.var() <= chdtri(design.shape[1] - 1, _UNEQUAL_LEVEL) * squares.var():
        return np.ones(len(terms.owners))
    predicted = rows.known @ (squares @ rows.known)
    variances = np.einsum("ij,ij,j->i", terms.vectors, terms.vectors, predicted)
    return np.asarray(np.maximum(variances, leverages @ squares))
