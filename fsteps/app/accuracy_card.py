"""The card under Result that estimates the accuracy, on request."""

from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app import findings
from fsteps.app.accuracy import FOLDS, Accuracy
from fsteps.app.controls import Controls, Shown, button, key, only_if
from fsteps.app.state import State
from fsteps.app.widgets import hint, notice, progress_bar, tags


def panel() -> Any:
    start = button("Estimate accuracy", "estimate", style="btn-primary", id="estimate")
    stop = button("Stop", "stop_estimating", id="stop_estimating")
    about = hint(
        f"Selects again {FOLDS} times, each without a part of the data, and tests a simple model "
        "on that part. It takes a few times as long as the run."
    )
    line = tags.div(
        tags.div(tags.b("How well does it predict?"), about, class_="me-auto"),
        tags.div(start, only_if("accuracy.stage", "wanted")),
        tags.div(stop, only_if("accuracy.stage", "running")),
        class_="inline align-items-center",
    )
    body = tags.div(line, ui.output_ui("accuracy_status"), ui.output_ui("accuracy"))
    return tags.div(tags.div(body, class_="card-body py-2"), class_="card")


def server(session: Session, state: State, controls: Controls) -> None:
    controls.action(state.estimate)
    controls.action(state.stop_estimating)

    def is_running() -> bool:
        trial = state.trial()
        return bool(trial and not trial.stopping.is_set() and state.estimator.result() is None)

    @controls.source
    def stage() -> Shown:
        stage = "done" if state.accuracy() else "running" if is_running() else "wanted"
        yield key("accuracy", "stage"), stage

    @render.ui
    def accuracy_status() -> Any:
        if state.accuracy_is_out_of_date():
            return notice("The accuracy is out of date: the choices have changed since.", "warning")
        if (trial := state.trial()) is None:
            return None
        if is_running():
            reactive.invalidate_later(0.25)
            return [
                hint(f"{trial.progress * FOLDS:.0f} of {FOLDS} done."),
                progress_bar(trial.progress),
            ]
        if isinstance(found := state.estimator.result(), Accuracy):
            return None
        return (
            notice("The estimate was stopped.", "warning")
            if trial.stopping.is_set()
            else notice(found)
        )

    @render.ui
    def accuracy() -> Any:
        return (found := state.accuracy()) and findings.estimate(found)
