"""Screen 2: choose the methods, and let them vote."""

from typing import Any

from shiny import Inputs, reactive, render, ui

from fsteps.app import analysis
from fsteps.app.analysis import METHODS, STEP
from fsteps.app.settings import Voting
from fsteps.app.state import State, attempt
from fsteps.app.widgets import hint, notice, table, tags
from fsteps.runtime.errors import FstepsError


def _choices(task: object) -> dict[str, str]:
    return {
        name: method.label for name, method in METHODS.items() if method.only_for in (None, task)
    }


def panel() -> Any:
    choosing = ui.card(
        ui.card_header("Who votes"),
        hint(
            "Each method picks its best features on many random subsets of the rows. Every pick is a vote."
        ),
        ui.input_checkbox_group(
            "members", None, _choices("classification"), selected=["mrmr", "relief"]
        ),
        ui.layout_columns(
            ui.input_numeric("size", "Features to select", 10, min=1),
            ui.input_numeric("resamples", "Subsets of the rows", 100, min=1),
            fill=False,
        ),
        ui.input_switch("fill_missing", "Fill missing values first, which LDA and the lasso need"),
        tags.div(
            ui.input_action_button("run", "Run", class_="btn-primary"),
            ui.input_action_button("stop", "Stop"),
            class_="inline",
        ),
    )
    counting = ui.card(
        ui.card_header("Votes"), ui.output_ui("vote_status"), ui.output_ui("vote_counts")
    )
    return ui.layout_columns(choosing, counting, col_widths=(5, 7))


def server(input: Inputs, state: State) -> None:
    refusal: reactive.Value[Any] = reactive.value(None)

    @reactive.effect
    def offer_methods() -> None:
        if input.outcome() in (frame := state.frame()):
            task = attempt(lambda: analysis.task_of(frame, input.outcome(), input.task()))
            if isinstance(task, str):
                with reactive.isolate():
                    ui.update_checkbox_group(
                        "members", choices=_choices(task), selected=list(input.members())
                    )

    @reactive.effect
    @reactive.event(input.run)
    def run() -> None:
        voting = attempt(state.voting)
        if state.table() is None or isinstance(state.table(), FstepsError):
            voting = FstepsError("Open a table first, under Data.")
        refusal.set(voting if isinstance(voting, FstepsError) else None)
        if not refusal() and state.voter.status() != "running":
            state.progress = 0
            state.stopping.clear()
            state.voter.invoke(state.frame(), voting)

    @reactive.effect
    @reactive.event(input.stop)
    def stop() -> None:
        state.stopping.set()

    @render.ui
    def vote_status() -> Any:
        if state.voter.status() == "running":
            reactive.invalidate_later(0.25)
            bar = tags.div(class_="progress-bar", style=f"width: {max(state.progress, 0.02):.0%}")
            return [
                hint(f"Voting: {state.progress:.0%} done."),
                tags.div(bar, class_="progress", role="progressbar"),
            ]
        if refusal():
            return notice(refusal())
        if state.voter.status() != "initial" and isinstance(
            error := state.voter.result(), FstepsError
        ):
            return (
                notice("The run was stopped.", "warning")
                if state.stopping.is_set()
                else notice(error)
            )
        if not (votes := state.votes()):
            return hint("No votes yet.")
        if votes.voting != attempt(state.voting):
            return notice(
                "The choices have changed since these votes. Run again to use them.", "warning"
            )
        return notice(
            f"{len(votes.fitted.votes):,} votes are in. Add what you know, or go to the result.",
            "success",
        )

    @render.ui
    def vote_counts() -> Any:
        if not (votes := state.votes()):
            return None
        best = votes.fitted.scores["variable"].head(15)
        counts = votes.fitted.votes[best].groupby("member", sort=False).sum()
        titles = [member.title for member in votes.prepped.step(STEP).step.members]
        return table(
            ["Feature", *titles, "Total"],
            ([name, *column, column.sum()] for name, column in counts.items()),
        )


def show(voting: Voting) -> None:
    ui.update_checkbox_group(
        "members",
        choices={name: each.label for name, each in METHODS.items()},
        selected=list(voting.members),
    )
    ui.update_numeric("size", value=voting.size)
    ui.update_numeric("resamples", value=voting.resamples)
    ui.update_switch("fill_missing", value=voting.fill_missing)
    ui.update_select("task", selected=voting.task)
