"""The line above every screen, which says where the selection stands."""

from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app.controls import Controls, link
from fsteps.app.describing import against_the_rate, rate_of
from fsteps.app.runs import Run
from fsteps.app.state import State
from fsteps.app.widgets import notice, tags
from fsteps.app.wording import names
from fsteps.runtime.errors import FstepsError, counted


def panel() -> Any:
    return [
        tags.div(ui.output_ui("status"), class_="status"),
        tags.div(id="refusal", class_="alert alert-danger shadow py-2", role="alert", hidden=True),
    ]


def server(session: Session, state: State, controls: Controls) -> None:
    @controls.action
    def forget_strays() -> None:
        state.store("knowledge", state.knowledge())

    @render.ui
    def status() -> Any:
        return [_progress(state), _strays(state)]


def _progress(state: State) -> Any:
    election, votes = state.election(), state.voter.result()
    if state.is_out_of_date():
        return notice(
            "The result is out of date: the choices under Data or Votes have changed.",
            "warning",
            link("Run again", "run"),
        )
    if election is None:
        return notice("No result yet. Open a table under Data, then run under Votes.", "light")
    if votes is None:
        reactive.invalidate_later(0.25)
        return notice(f"Voting: {election.progress:.0%} done.", "light")
    if isinstance(votes, FstepsError):
        stopped = "The run was stopped, and any earlier result is out of date."
        if election.stopping.is_set():
            return notice(stopped, "warning", link("Run again", "run"))
        return notice(votes)
    if not isinstance(run := state.solver.result(), Run):
        return notice(run) if run else notice("Solving.", "light")
    text = f"Selected now: {names(run.fitted.selected, 5) or 'nothing'}."
    is_fixed = state.voting().keep == "number"
    cautions = [_why_fewer(run, state) if is_fixed else _about_the_rate(run, state)]
    if broken := run.fitted.solution.metrics()["violated"]:
        cautions.append(f"It breaks {counted(broken, 'soft constraint')}; see Result.")
    return notice(" ".join([text, *cautions]), "warning" if any(cautions) else "info")


def _why_fewer(run: Run, state: State) -> str:
    size, n_selected = state.voting().size, len(run.fitted.selected)
    if n_selected >= size:
        return ""
    reason = (
        f"the table has only {counted(n_selected, 'feature')} whose values vary"
        if n_selected == len(state.features())
        else "the constraints under Knowledge leave room for no more"
    )
    return f"That is {n_selected:,} of the {size:,} asked for, because {reason}."


def _about_the_rate(run: Run, state: State) -> str:
    study = state.required_study()
    none = f"No feature passes the {rate_of(study)}; Result says what that means."
    sentences = [] if run.fitted.solution.passes.any() else [none]
    return " ".join(sentences + against_the_rate(study, run))


def _strays(state: State) -> Any:
    if not state.columns() or not (strays := state.chosen("knowledge").strays(state.features())):
        return None
    return notice(
        f"Your weights, blocks and constraints are used without {names(strays, 4)}: this table has "
        "no such features to select.",
        "warning",
        link("Forget them", "forget_strays"),
    )
