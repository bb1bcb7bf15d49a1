"""Screen 2: choose the methods, and let them vote."""

from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app import methods
from fsteps.app.controls import (
    Controls,
    Shown,
    button,
    checkbox,
    key,
    number,
    only_if,
    select,
    sends,
    shows,
    switch,
)
from fsteps.app.methods import METHODS
from fsteps.app.state import State
from fsteps.app.study import Study
from fsteps.app.widgets import card, hint, inline, notice, progress_bar, table, tags, two_columns
from fsteps.app.wording import ADJUST, FILL, PER_DECOYS, RATE, REAL, names


def _member_box(name: str) -> Any:
    label = f"{METHODS[name].name}: {METHODS[name].purpose}"
    box = checkbox(label, sends("tick_member", name) | shows("member", name))
    return tags.div(box, only_if(f"offered.{name}", True))


def _how_many() -> Any:
    fixed = tags.div(
        number("voting.size", "Features to select", min=1),
        number("voting.resamples", "Subsets of the rows", min=1),
        class_="fields",
    )
    real = tags.div(
        number("voting.false_percent", f"{RATE}, in %", min=1, max=50),
        number("voting.decoy_resamples", PER_DECOYS, min=1),
        class_="fields",
    )
    return [
        select("voting.keep", "How many features", {"number": "A fixed number", "real": REAL}),
        tags.div(
            fixed,
            hint("That many are selected even if none is related to the outcome."),
            only_if("voting.keep", "number"),
        ),
        tags.div(
            real,
            hint(
                "Features must beat shuffled copies of themselves, the decoys. At 10%, about one "
                "in ten of those selected, or fewer, is there by chance."
            ),
            only_if("voting.keep", "real"),
        ),
    ]


def panel() -> Any:
    choosing = card(
        "Who votes",
        hint(
            "Each method picks its best features on many random subsets of the rows. Every pick is a vote."
        ),
        tags.div(list(map(_member_box, METHODS)), ui.output_ui("method_notes"), class_="mb-2"),
        _how_many(),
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
        before = state.chosen("voting").members
        others = set(state.members() if before is None else before) - {name}
        ticked = others | {name} if is_on else others
        state.change("voting", members=[each for each in METHODS if each in ticked])

    @controls.source
    def ticked_members() -> Shown:
        offered, members = state.methods(), state.members()
        for name in METHODS:
            yield key("member", name), name in members
            yield key("offered", name), name in offered

    @render.ui
    def method_notes() -> Any:
        return (study := state.study()) and _method_notes(study)

    @render.ui
    def vote_status() -> Any:
        if (election := state.election()) and state.voter.result() is None:
            reactive.invalidate_later(0.25)
            return progress_bar(election.progress)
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
            ["Feature", *(METHODS[name].name for name in state.members()), "Total"],
            ([name, *column, column.sum()] for name, column in counts.items()),
        )


def _method_notes(study: Study) -> list[Any]:
    notes, members = [], methods.members(study)
    if unfit := [METHODS[name].name for name in methods.cannot_adjust(study)]:
        notes.append(
            hint(
                f"Not offered: {names(unfit)}. They cannot use “{ADJUST}” where features are "
                "categories, or have few different values."
            )
        )
    if members and (unseen := methods.unseen(members, study)):
        text = f"No ticked method votes on categories, such as {names(unseen, 3)}."
        notes.append(notice(text, "warning"))
    return notes
