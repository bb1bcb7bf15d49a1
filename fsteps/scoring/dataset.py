"""What a scoring method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from fsteps.numerics.blocks import Dense, Store, Where
from fsteps.numerics.cox import RiskSets, fit_cox
from fsteps.numerics.moments import extremes, standardized, varies
from fsteps.numerics.outcomes import Classes, Numbers, Outcome, Survival
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.sparse import Pack, has_sparse, in_packs, over_packs
from fsteps.runtime.arrays import Array, Bools, Floats, Ints, Weights, check_size, read_only
from fsteps.runtime.workers import Workers, cached_unlocked
from fsteps.scoring.clipping import TUKEY, Band, clipped, own_limits
from fsteps.scoring.given import Given

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Candidate columns and an outcome. A method must not change them.

    Read the columns a few at a time, with `block` or `by_column`, unless the method needs `x`.

    Attributes:
        store: The candidates, none constant. Nominal ones hold codes.
        n_levels: How many codes each nominal column has; 0 for a numeric one.
        outcome: Classes, numbers, survival or none.
        sampling: The rows' groups and weights, stratified by the outcome. No row is a copy or has a
            weight of 0.
        given: The columns to adjust for, if any.
        workers: The threads that the method may use.
        limits: Two rows, between which each column is clipped as it is read.
        band: Where it is clipped before that, if there are given columns.
        unbinned: If the columns are bins that were cut beforehand, the columns and rows that they came from.
    """

    store: Store
    n_levels: Ints
    outcome: Outcome
    sampling: Sampling
    given: Given | None = None
    workers: Workers
    limits: Floats | None = None
    band: Band | None = None
    unbinned: "Dataset | None" = None

    @property
    def n_rows(self) -> int:
        return self.store.n_rows

    @property
    def n_columns(self) -> int:
        return len(self.store)

    def check_size(self, cell_bytes: int = 8) -> None:
        """Refuse a copy of all the columns that would pass the limit."""
        check_size(
            self.n_rows, self.n_columns, "Narrow the columns first, with a test.", cell_bytes
        )

    @cached_unlocked
    def x(self) -> Floats:
        """All the columns as one float64 matrix. Missing is NaN."""
        self.check_size()
        x = np.empty((self.n_rows, self.n_columns), order="F")
        self.each_block(lambda span: self.block(span, x[:, span]))
        return x

    @property
    def y(self) -> Array:
        """Class codes from 0, or numbers; all 0 if the method needs no outcome."""
        match self.outcome:
            case Classes(codes=values) | Numbers(values=values):
                return values
            case Survival():
                raise TypeError("a survival outcome has a time and an event, and so no y.")
        return np.zeros(self.n_rows)

    @property
    def n_classes(self) -> int:
        """0 unless the outcome is classes."""
        return len(self.outcome.labels) if isinstance(self.outcome, Classes) else 0

    @property
    def weights(self) -> Weights:
        return self.sampling.weights

    @cached_unlocked
    def nominal(self) -> Bools:
        return self.n_levels > 0

    @cached_unlocked
    def _survey(self) -> Floats:
        def of_block(x: Floats) -> Floats:
            low = x.min(axis=0)
            gaps = np.isnan(low)
            return np.array([*(extremes(x) if gaps.any() else (low, x.max(axis=0))), gaps])

        if not self.n_columns:
            return np.empty((3, 0))
        return self.by_storage(
            lambda where: of_block(self.view(where)), lambda pack: of_block(self.packed(pack)[0])
        )

    @cached_unlocked
    def incomplete(self) -> Bools:
        return np.zeros(self.n_columns, bool) if self.store.is_finite() else self._survey[2] > 0

    @cached_unlocked
    def varying(self) -> Bools:
        """Whether each column has values that more than rounding parts."""
        store, varying = self.store, np.empty(self.n_columns, dtype=bool)
        if self._known_survey is not None or self.limits is not None or not store.is_finite():
            return varies(*self.bounds)
        for block, slots, places in store.by_block():
            if not isinstance(block, Dense):
                return varies(*self.bounds)
            varying[places] = block.varying(slots)
        return varying

    @property
    def _known_survey(self) -> Floats | None:
        return self.__dict__.get("_survey")

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self._survey[0], self._survey[1]

    def block(self, where: Where, out: Floats | None = None) -> Floats:
        """A float64 copy of some columns, each contiguous. Missing is NaN."""
        x = self.store.floats(where, out)
        if self.band:
            self.band.clip(x, where)
        if self.limits is not None:  # These two take less time than `clip`.
            low, high = self.limits[:, where]
            np.minimum(np.maximum(x, low, out=x), high, out=x)
        return x

    def view(self, where: Where) -> Floats:
        """As `block`, but read-only, and with no copy where none is needed."""
        return (
            self.store.view(where)
            if self.limits is None and not self.band
            else read_only(self.block(where))
        )

    def packed(self, pack: Pack) -> tuple[Floats, Floats]:
        """The pack's `floats`, and what a row that it does not store holds in each column."""
        x, zeros = pack.floats(), np.zeros(len(pack.places))
        if self.limits is None:
            return x, zeros
        low, high = self.limits[:, pack.places]
        return x.clip(low, high, out=x), zeros.clip(low, high)

    def unit_scaled(self, span: slice | Ints) -> Floats:
        """A copy of some columns, the numeric ones scaled to run from 0 to 1."""
        low, high = (bound[span] for bound in self.bounds)
        nominal, scaled = self.nominal[span], self.block(span)
        scaled -= np.where(nominal, 0, low)
        scaled /= np.where(nominal, 1, high - low)
        return scaled

    def transformed(self, function: Callable[[Floats], Floats], dtype: type = np.float64) -> Floats:
        """New columns of the same shape, from a function of a block of them."""
        self.check_size()
        result: Floats = np.empty((self.n_rows, self.n_columns), dtype, order="F")

        def fill(span: slice) -> None:
            result[:, span] = function(self.block(span))

        self.each_block(fill)
        return result

    def standardized(self) -> Floats:
        """A copy of the columns with mean 0 and standard deviation 1, under the weights."""
        return self.transformed(lambda x: standardized(x, self.weights))

    def each_block(self, function: Callable[[slice], Result]) -> list[Result]:
        return self.workers.over_columns(function, self.n_rows, self.n_columns)

    def gather(
        self, function: Callable[[slice], Result], receive: Callable[[slice, Result], None]
    ) -> None:
        """Like `each_block`, for large results: `receive` gets each as it comes, in this process."""
        self.each_block(lambda span: receive(span, function(span)))

    def by_column(self, function: Callable[[Floats], Array]) -> Array:
        """Apply a function of a block of columns to them all. Its last axis is the columns'."""
        return np.concatenate(self.each_block(lambda span: function(self.block(span))), axis=-1)

    def by_part(self, function: Callable[[Self], Floats]) -> Floats:
        """A row for each column, from a function that judges each alone, of as many as are in one place."""
        return function(self)

    def by_storage(
        self, of_block: Callable[[slice | Ints], Array], of_pack: Callable[[Pack], Array]
    ) -> Array:
        """Like `by_column`, from a function of some positions and its equal for sparse columns."""
        if not has_sparse(self.store):
            return np.concatenate(self.each_block(of_block), axis=-1)
        packs, dense = self._packs
        results = over_packs(self.workers, of_pack, packs)
        results += self.workers.over_columns(
            lambda span: of_block(dense[span]), self.n_rows, len(dense)
        )
        order = np.concatenate([*(pack.places for pack in packs), dense])
        return np.concatenate(results, axis=-1).take(np.argsort(order), axis=-1)

    @cached_unlocked
    def _packs(self) -> tuple[list[Pack], Ints]:
        packs, dense = in_packs(self.store)
        if self.band is None:
            return packs, dense
        # Within a band that is not level, a column's zeros need not stay alike.
        is_level = self.band.is_level
        others = [pack.places for pack in packs if not is_level[pack.places].all()]
        packs = [pack for pack in packs if is_level[pack.places].all()]
        return packs, np.sort(np.concatenate([dense, *others]))

    def rows(self, positions: Ints, **changes: Any) -> Self:
        outcome = self.outcome.rows(positions)
        sampling = self.sampling.rows(positions).stratified(outcome.strata)
        given = self.given and self.given.rows(positions, sampling.weights)
        store, band = self.store.rows(positions), self.band and self.band.rows(positions)
        return replace(
            self, store=store, outcome=outcome, sampling=sampling, given=given, band=band, **changes
        )

    def columns(self, positions: Ints) -> Self:
        """Some of the columns; `positions` rise."""
        if len(positions) == self.n_columns:
            return self
        return self._surveyed(
            None if self._known_survey is None else self._survey[:, positions],
            store=self.store.columns(positions),
            n_levels=self.n_levels[positions],
            limits=None if self.limits is None else self.limits[:, positions],
            band=self.band and self.band.columns(positions),
            unbinned=self.unbinned and self.unbinned.columns(positions),
        )

    def clipped(self, reach: float = TUKEY) -> Self:
        """With the wild values of numeric columns, and of a numeric outcome, pulled in to `fences`.

        With given columns, a value is wild if it is far from its fit on them.
        """
        given, outcome, band = self.given, self.outcome, None

        def about_fit(span: slice) -> Floats:
            assert given is not None
            band = Band.around(x := self.block(span), given, reach, self.nominal[span])
            return np.vstack([*extremes(band.clip(x)), band.shape])

        if given:
            limits, shape = np.split(np.hstack(self.each_block(about_fit)), [2])
            band = Band(given.design, shape)
        else:
            is_complete = not self.incomplete.any()
            limits = np.hstack(
                self.each_block(lambda span: own_limits(self.view(span), reach, is_complete))
            )
            if self.nominal.any():
                limits = np.where(self.nominal, self._survey[:2], limits)
        if isinstance(outcome, Numbers):
            outcome = Numbers(clipped(outcome.values[:, None], given, reach)[:, 0])
        survey = np.vstack([limits, self.incomplete])
        return self._surveyed(survey, limits=limits, band=band, outcome=outcome)

    def completed(self) -> tuple[Self, Ints]:
        """As numbers without gaps, and the column that each new one comes from.

        A nominal column becomes an indicator of each level. A gap takes its column's mean, or its
        fit on the given columns.
        """
        is_untidy = self.nominal | self.incomplete
        if not is_untidy.any():
            return self, np.arange(self.n_columns)
        n_new = int(np.maximum(self.n_levels, 1)[is_untidy].sum())
        check_size(self.n_rows, n_new, "Narrow the columns first, or pool levels with step_other.")
        given = self.given or Given(np.empty((self.n_rows, 0)), np.empty(0, int), self.weights)
        gappy = np.flatnonzero(self.incomplete & ~self.nominal)
        x = self.block(gappy)
        pieces = [np.where(np.isnan(x), given.design @ given.slopes(x), x).T]
        widths, (low, high) = np.ones(self.n_columns, dtype=int), self.bounds
        for j in np.flatnonzero(self.nominal).tolist():
            found = np.unique(codes := self.block([j])[:, 0])
            levels = found[:1] if len(found) == 2 else found[~np.isnan(found)]
            # Its own extremes stand for 0 and 1, so that clipping leaves them alone.
            pieces.append(np.where(codes == levels[:, None], high[j], low[j]))
            widths[j] = len(levels)
        owners = np.repeat(np.arange(self.n_columns), widths)
        places = np.r_[np.searchsorted(owners, gappy), np.flatnonzero(self.nominal[owners])]
        wide = self.columns(owners)
        store = wide.store.with_block(Dense(np.vstack(pieces)), places)
        return replace(wide, store=store, n_levels=np.zeros(len(owners), dtype=int)), owners

    def martingale_residuals(self) -> Floats:
        """For survival: each row's event, less what the Cox model of the given columns expects."""
        assert isinstance(self.outcome, Survival)
        basis = self.given.basis if self.given else np.empty((self.n_rows, 0))
        return fit_cox(RiskSets(self.outcome, self.weights), basis).residuals

    def adjusted(self) -> Self:
        """What `given` leaves unexplained of the numeric columns and of a numeric outcome.

        Survival becomes numbers: the martingale residuals of the Cox model of `given`.
        """
        given, outcome = self.given, self.outcome
        if isinstance(outcome, Survival):
            outcome = Numbers(self.martingale_residuals())
        if given is None:
            return self._surveyed(self._known_survey, outcome=outcome)
        if isinstance(outcome, Numbers):
            outcome = Numbers(given.residuals(outcome.values[:, None])[:, 0])
        x = self.transformed(given.residuals)
        x[:, self.nominal] = self.block(np.flatnonzero(self.nominal))
        store = Store.of_matrix(x)
        return replace(self, store=store, outcome=outcome, given=None, limits=None, band=None)

    def _surveyed(self, survey: Floats | None, **changes: Any) -> Self:
        """A changed copy, with its extremes and gaps if they are already known."""
        changed = replace(self, **changes)
        if survey is not None:
            changed.__dict__["_survey"] = survey
        return changed


@dataclass(frozen=True, eq=False)
class Scores:
    """A method's verdict on each column.

    Attributes:
        values: The scores; NaN where there is none.
        extras: Further columns for the score table.
        why_missing: The note beside a missing score.
        key: What to rank by instead, where the scores themselves underflow.
        eligible: The columns that may be kept, if not all.
        decided: The columns that the method keeps when there is no keep rule.
    """

    values: Floats
    extras: dict[str, Array] = field(default_factory=dict)
    why_missing: str = "too few observed rows"
    key: Floats | None = None
    eligible: Bools | None = None
    decided: Bools | None = None
