"""The card under Data where the user says what the columns are."""

from typing import Any

from shiny import Session, render, ui

from fsteps.app.controls import Controls, checkbox, link, only_if, select, sends, shows
from fsteps.app.describing import outcome_summary, rows_summary
from fsteps.app.picker import picker, serve_picker
from fsteps.app.state import State
from fsteps.app.study import Study
from fsteps.app.widgets import card, notice, shown, tags
from fsteps.app.wording import ADJUST, EVENT, PATIENT, TIME
from fsteps.runtime.errors import FstepsError

_TASKS = {
    "auto": "From the outcome",
    "classification": "Classification",
    "regression": "Regression",
    "survival": "Survival: time to an event",
}


def panel() -> Any:
    outcome = [
        tags.span("Outcome to predict", only_if("voting.task", *list(_TASKS)[:-1])),
        tags.span(TIME, only_if("voting.task", "survival")),
    ]
    return card(
        "Say what the columns are",
        tags.div(
            select("voting.task", "Task", _TASKS),
            picker("outcome", outcome),
            tags.div(
                picker("event", EVENT),
                ui.output_ui("event_values"),
                only_if("voting.task", "survival"),
            ),
            class_="fields thirds",
        ),
        tags.div(
            picker("patient", PATIENT, "If patients have several rows"),
            tags.div(picker("given", ADJUST, "Such as age or site"), ui.output_ui("codes")),
            picker("ids", "Ids and others to set aside"),
            class_="fields thirds",
        ),
        ui.output_ui("task_note"),
    )


def server(session: Session, state: State, controls: Controls) -> None:
    @render.ui
    def task_note() -> Any:
        if isinstance(study := state.reviewed(), FstepsError):
            return notice(study, "warning")
        return study and [_describe(study), _suggest_patient(study)]

    for serve in (_serve_outcome, _serve_event, _serve_patient, _serve_given, _serve_ids):
        serve(session, state, controls)


def _describe(study: Study) -> Any:
    summary = " ".join([outcome_summary(study), *rows_summary(study)])
    if study.task == "classification":
        classes = study.rows[study.voting.outcome].drop_duplicates().astype(str)
        if classes.str.casefold().str.rstrip(".").duplicated().any():
            return notice(
                f"{summary} Some classes differ only in letter case or a full stop. If they are one "
                "class, mend the file.",
                "warning",
            )
    return notice(summary, "info")


def _suggest_patient(study: Study) -> Any:
    if study.voting.patient is not None or not (ids := study.columns.repeating_ids(study.voting)):
        return None
    return notice(
        f"{ids[0]!r} repeats its values. If such rows are one patient's, results will look better "
        "than they are.",
        "warning",
        link(f"Make it the {PATIENT.lower()}", "pick_patient", ids[0]),
    )


def _others(state: State, *taken: str | None) -> list[str]:
    columns = state.columns()
    return [name for name in columns.names if name not in taken] if columns else []


def _some(name: str | None) -> list[str]:
    return [] if name is None else [name]


def _without(state: State, field: str, *names: str) -> list[str]:
    return [name for name in getattr(state.chosen("voting"), field) if name not in names]


def _release(state: State, **fields: Any) -> None:
    """A guessed outcome must not move to the column that comes back."""
    state.change("voting", outcome=state.voting().outcome, **fields)


def set_aside(state: State, columns: list[str]) -> None:
    state.change(
        "voting",
        ids=[*state.chosen("voting").ids, *columns],
        not_ids=_without(state, "not_ids", *columns),
        given=_without(state, "given", *columns),
    )


def _serve_outcome(session: Session, state: State, controls: Controls) -> None:
    serve_picker(
        "outcome",
        session,
        controls,
        offered=lambda: _others(state),
        chosen=lambda: _some(state.voting().outcome),
        choose=lambda name: state.change("voting", outcome=name, guess_ids=True),
    )


def _serve_event(session: Session, state: State, controls: Controls) -> None:
    def levels() -> list[Any]:
        return columns.event_levels(state.voting().event) if (columns := state.columns()) else []

    def choose(name: str) -> None:
        time = state.chosen("voting").outcome
        state.change(
            "voting", outcome=None if time == name else time, event=name, event_values=None
        )

    @controls.action
    def tick_event(level: Any, is_on: bool) -> None:
        others = [other for other in state.voting().event_values or () if other != level]
        state.change("voting", event_values=others + [level] * is_on)

    @render.ui
    def event_values() -> Any:
        ticked = state.voting().event_values or ()
        boxes = [
            checkbox(
                shown(level),
                sends("tick_event", level) | shows("event", level) | {"checked": level in ticked},
            )
            for level in levels()
        ]
        return tags.div("It happened if", boxes, class_="ticks") if boxes else None

    serve_picker(
        "event",
        session,
        controls,
        offered=lambda: _others(state),
        chosen=lambda: _some(state.voting().event),
        choose=choose,
    )


def _serve_patient(session: Session, state: State, controls: Controls) -> None:
    def take_back(name: str) -> None:
        _release(state, patient=None)
        if (columns := state.columns()) and name in columns.patients:
            set_aside(state, [name])

    serve_picker(
        "patient",
        session,
        controls,
        offered=lambda: _others(state, state.chosen("voting").outcome, state.voting().event),
        chosen=lambda: _some(state.voting().patient),
        choose=lambda name: state.change("voting", patient=name),
        take_back=take_back,
    )


def _serve_given(session: Session, state: State, controls: Controls) -> None:
    def offered() -> list[str]:
        voting, outcome = state.voting(), state.chosen("voting").outcome
        return _others(state, outcome, voting.event, voting.patient, *voting.given)

    @controls.action
    def tick_code(name: str, is_on: bool) -> None:
        state.change("voting", codes=_without(state, "codes", name) + [name] * is_on)

    def choose(name: str) -> None:
        state.change("voting", given=[*_without(state, "given", name), name])
        tick_code(name, bool((columns := state.columns()) and columns.is_named_like_a_code(name)))

    @render.ui
    def codes() -> Any:
        voting, columns = state.voting(), state.columns()
        boxes = [
            checkbox(
                name,
                sends("tick_code", name) | shows("code", name) | {"checked": name in voting.codes},
            )
            for name in voting.given
            if columns and columns.may_be_code(name)
        ]
        return tags.div("Codes, not amounts:", boxes, class_="ticks") if boxes else None

    serve_picker(
        "given",
        session,
        controls,
        offered=offered,
        chosen=lambda: state.voting().given,
        choose=choose,
        take_back=lambda name: _release(state, given=_without(state, "given", name)),
    )


def _serve_ids(session: Session, state: State, controls: Controls) -> None:
    def take_back(name: str) -> None:
        if name not in _others(state) and state.columns():
            raise FstepsError("With features in rows, the samples' names are always an id.")
        not_ids = [*state.chosen("voting").not_ids, name]
        _release(state, ids=_without(state, "ids", name), not_ids=not_ids)

    serve_picker(
        "ids",
        session,
        controls,
        offered=lambda: columns.features(state.voting()) if (columns := state.columns()) else [],
        chosen=lambda: state.voting().ids,
        choose=lambda name: set_aside(state, [name]),
        take_back=take_back,
    )
