"""What stands in the way of a run, in the screen's words."""

from collections.abc import Iterable

import numpy as np

from fsteps.app import methods
from fsteps.app.methods import METHODS
from fsteps.app.roles import MOST_LEVELS, Columns, kind_of
from fsteps.app.settings import Voting
from fsteps.app.study import Study
from fsteps.app.wording import ADJUST, FILL, IN_ROWS, PATIENT, names
from fsteps.runtime.errors import FstepsError, counted


def check_doubts(columns: Columns, voting: Voting) -> None:
    if doubts := columns.doubts(voting):
        if columns.may_have_features_in_rows:
            raise FstepsError(f"This looks like a gene table. Switch on “{IN_ROWS}”, under Data.")
        raise FstepsError(f"{doubts[0].text} Settle that first, under Data.")


def check_run(study: Study) -> None:
    for check in (_check_patient, _check_features, _check_given, _check_members):
        check(study)


def _check_patient(study: Study) -> None:
    if (patient := study.voting.patient) is None:
        return
    if lacking := int(study.frame[patient].isna().sum()):
        raise FstepsError(
            f"The “{PATIENT}” {patient!r} is empty in {counted(lacking, 'row')}. Fill it in the "
            "file, or take that column back, under Data."
        )
    if study.count_units() < 2:
        raise FstepsError(
            f"By {patient!r}, all rows are one patient's. Change the “{PATIENT}”, under Data."
        )


def _ids_among(study: Study, columns: Iterable[str]) -> list[str]:
    return [
        name
        for name in columns
        if name in study.columns.distinct
        and (kind_of(study.rows[name]) == "date" or study.rows[name].nunique() > MOST_LEVELS)
    ]


def _check_features(study: Study) -> None:
    frame = study.features
    if frame.columns.empty:
        raise FstepsError("No column is left to be a feature. Take some back, under Data.")
    if ids := _ids_among(study, frame):
        raise FstepsError(f"Set aside {names(ids)}, under Data: ids and dates cannot be features.")
    if not any(column.nunique() > 1 for _, column in frame.items()):
        raise FstepsError("No feature has more than one value, so there is nothing to select.")
    numbers = study.rows[[*frame, *study.voting.given]].select_dtypes("number")
    if (infinite := np.isinf(numbers.to_numpy(float, na_value=np.nan)).any(axis=0)).any():
        raise FstepsError(
            f"There are infinite values in {names(list(numbers.columns[infinite]))}. Under Data, add "
            "inf and -inf to the missing marks, or set those columns aside."
        )


def _check_given(study: Study) -> None:
    given = study.rows[list(study.voting.given)]
    remedy = f"out of “{ADJUST}”, under Data."
    if ids := _ids_among(study, given):
        raise FstepsError(f"Ids and dates cannot be adjusted for. Take {names(ids)} {remedy}")
    if flat := [name for name, column in given.items() if column.nunique() < 2]:
        raise FstepsError(
            f"A column that never varies explains nothing. Take {names(flat)} {remedy}"
        )
    gappy = [name for name, column in given.items() if column.hasnans]
    if gappy and not study.voting.fill_missing:
        raise FstepsError(
            f"There are missing values in {names(gappy)}. Switch on “{FILL}”, or take that {remedy}"
        )


def _check_members(study: Study) -> None:
    if not (members := methods.members(study)):
        raise FstepsError("Tick at least one method.")
    for name in members:
        title = METHODS[name].name
        if methods.is_blind(name, study):
            raise FstepsError(f"{title} needs numeric features, and there are none. Untick it.")
        if (incomplete := methods.gaps_refused(name, study)) and not study.voting.fill_missing:
            raise FstepsError(
                f"{title} cannot use the missing values in {names(incomplete)}. "
                f"Switch on “{FILL}”, or untick it."
            )
