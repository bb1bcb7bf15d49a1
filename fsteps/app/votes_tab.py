"""Screen 2: choose the methods, and let them vote."""

from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app.analysis import METHODS
from fsteps.app.checks import FILL
from fsteps.app.controls import Controls, Shown, button, checkbox, key, number, sends, shows, switch
from fsteps.app.state import State
from fsteps.app.widgets import card, hint, inline, notice, table, tags, two_columns


def _member_box(name: str) -> Any:
    label = f"{METHODS[name].name}: {METHODS[name].purpose}"
    box = checkbox(label, sends("tick_member", name) | shows("member", name))
    return tags.div(box, id=f"member_{name}")


def panel() -> Any:
    choosing = card(
        "Who votes",
        hint(
            "Each method picks its best features on many random subsets of the rows. Every pick is a vote."
        ),
        tags.div(list(map(_member_box, METHODS)), ui.output_ui("unsuitable"), id="members"),
        tags.div(
            number("voting.size", "Features to select", min=1),
            number("voting.resamples", "Subsets of the rows", min=1),
            class_="fields mt-3",
        ),
        switch("voting.fill_missing", FILL),
        inline(
            button("Run", "run", style="btn-primary", id="run"), button("Stop", "stop", id="stop")
        ),
    )
    return two_columns(
        choosing, card("Votes", ui.output_ui("vote_status"), ui.output_ui("vote_counts")), 5
    )


def server(session: Session, state: State, controls: Controls) -> None:
    controls.action(state.run)
    controls.action(state.stop)

    @controls.action
    def tick_member(name: str, is_on: bool) -> None:
        others = set(state.chosen("voting").members) - {name}
        ticked = others | {name} if is_on else others
        state.change("voting", members=[each for each in METHODS if each in ticked])

    @controls.source
    def ticked_members() -> Shown:
        return ((key("member", name), name in state.voting().members) for name in METHODS)

    @render.ui
    def unsuitable() -> Any:
        """Hides boxes rather than redrawing them, which would lose a click."""
        hidden = [name for name in METHODS if name not in state.methods()]
        return tags.style([f"#member_{name} {{ display: none; }}" for name in hidden])

    @render.ui
    def vote_status() -> Any:
        if (election := state.election()) and state.voter.result() is None:
            reactive.invalidate_later(0.25)
            bar = tags.div(
                class_="progress-bar", style=f"width: {max(election.progress, 0.02):.0%}"
            )
            return tags.div(bar, class_="progress", role="progressbar")
        if not (votes := state.votes()):
            return hint("Run to see the votes.")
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
        return table(
            ["Feature", *(METHODS[name].name for name in state.voting().members), "Total"],
            ([name, *column, column.sum()] for name, column in counts.items()),
        )
