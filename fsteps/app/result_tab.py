"""Screen 4: the selected features, and the evidence for them."""

from typing import Any

from matplotlib.figure import Figure
from shiny import Inputs, reactive, render, ui

from fsteps.app.analysis import STEP
from fsteps.app.knowledge_tab import describe
from fsteps.app.state import Run, State, attempt, background_task
from fsteps.app.widgets import hint, names, notice, shown, table, tags
from fsteps.runtime.errors import FstepsError

_MOST_LISTED = 200
_METRICS = {
    "cardinality": ("Features", "selected"),
    "posterior": ("Evidence", "their share of all votes and weights"),
    "admissibility": ("Admissibility", "1 if no constraint is broken"),
    "stability": ("Stability", "1 if all votes agree"),
    "mean_correlation": ("Correlation", "mean, among the selected"),
    "utility": ("Utility", ""),
}


def panel() -> Any:
    return [
        ui.output_ui("result_status"),
        ui.output_ui("metrics"),
        ui.layout_columns(
            ui.card(
                ui.card_header("Weights, votes and links"), ui.output_plot("figure", height="660px")
            ),
            tags.div(
                ui.card(ui.card_header("Selected features"), ui.output_ui("selected")),
                ui.card(ui.card_header("Broken constraints"), ui.output_ui("broken")),
                ui.card(ui.card_header("Next-best sets"), ui.output_ui("alternatives")),
            ),
            col_widths=(7, 5),
        ),
    ]


def status(state: State) -> Any:
    outcome = state.outcome()
    if not isinstance(outcome, Run):
        return (
            notice(outcome)
            if outcome
            else notice("Solving." if state.votes() else "Run the votes first.", "light")
        )
    stale = outcome.voting != attempt(state.voting)
    messages = [
        *outcome.warnings,
        *["The choices under Data or Votes have changed since these votes."] * stale,
    ]
    return [notice(message, "warning") for message in messages]


def _next_best(run: Run) -> list[list[str]]:
    solution, rows = run.fitted.solution, []
    for other in solution.alternatives(3):
        gained = [name for name in other if name not in solution.selected]
        lost = [name for name in solution.selected if name not in other]
        rows.append([names(gained), names(lost), solution.evaluate(other)["utility"]])
    return rows


def server(input: Inputs, state: State) -> None:
    searcher = background_task(_next_best)

    @reactive.effect
    def search_on() -> None:
        if input.screen() == "result":
            searcher.invoke(state.result())

    @render.ui
    def result_status() -> Any:
        return status(state)

    @render.ui
    def metrics() -> Any:
        values = state.result().fitted.solution.metrics()
        proof = (
            "proven the best" if values["optimal"] else f"within {values['gap']:.2g} of the best"
        )
        boxes = [
            ui.card(
                tags.div(
                    tags.div(title),
                    tags.div(shown(round(values[name], 3)) or "none", class_="figure-value"),
                    hint(meaning or proof),
                )
            )
            for name, (title, meaning) in _METRICS.items()
        ]
        return ui.layout_columns(*boxes)

    @render.plot(alt="Bars of prior weight and votes for each feature, with constraints as links")
    def figure() -> Figure:
        canvas = Figure(layout="tight")
        state.result().prepped.plot(STEP, ax=canvas.subplots())
        return canvas

    @render.ui
    def selected() -> Any:
        rows = state.result().fitted.scores.query("selected")
        listed = (
            rows[["variable", "count", "weight", "score"]]
            .head(_MOST_LISTED)
            .itertuples(index=False)
        )
        more = (
            hint(f"The score table under Take away has all {len(rows):,}.")
            if len(rows) > _MOST_LISTED
            else None
        )
        return [table(["Feature", "Votes", "Weight", "Posterior"], listed), more]

    @render.ui
    def broken() -> Any:
        run = state.result()
        pairs = zip(
            run.knowledge.rules, run.prepped.tidy(STEP, "constraints").itertuples(), strict=False
        )
        rows = [
            [describe(rule), row.violation, row.admissibility]
            for rule, row in pairs
            if row.violation
        ]
        return table(["Constraint", "Broken by", "Admissibility"], rows) if rows else hint("None.")

    @render.ui
    def alternatives() -> Any:
        state.result()
        if isinstance(rows := searcher.result(), FstepsError):
            return notice(rows)
        return (
            table(["With", "Without", "Utility"], rows)
            if rows
            else hint("The constraints allow no other set.")
        )
