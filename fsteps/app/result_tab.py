"""Screen 4: the selected features, and the evidence for them."""

from typing import Any

from matplotlib.figure import Figure
from shiny import Session, reactive, render, ui

from fsteps.app import accuracy_card, findings
from fsteps.app.controls import Controls, only_if
from fsteps.app.figures import selection_figure
from fsteps.app.runs import Run
from fsteps.app.state import Background, State
from fsteps.app.widgets import card, hint, notice, shown, table, tags, two_columns
from fsteps.app.wording import cause, names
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
    lists = [
        card("Selected features", ui.output_ui("selected")),
        card("Broken constraints", ui.output_ui("broken")),
        tags.div(
            card("Next-best sets", ui.output_ui("alternatives")), only_if("voting.keep", "number")
        ),
    ]
    figure = card("The votes for each feature", ui.output_plot("figure", height="660px"))
    return [ui.output_ui("metrics"), accuracy_card.panel(), two_columns(lists, figure, 5)]


def server(session: Session, state: State, controls: Controls) -> None:
    accuracy_card.server(session, state, controls)

    @reactive.calc
    def viewed() -> Run | None:
        is_wanted = session.input.screen() == "result" and state.voting().keep == "number"
        return state.result() if is_wanted else None

    searcher = Background(viewed, _next_best)

    @render.ui
    def metrics() -> Any:
        return _metrics(state.required_result())

    @render.plot(alt=findings.VOTES_FIGURE)
    def figure() -> Figure:
        return selection_figure(state.required_result().prepped)

    @render.ui
    def selected() -> Any:
        return findings.selected(state.required_study(), state.required_result(), _MOST_LISTED)

    @render.ui
    def broken() -> Any:
        advice = "Breaking these costs less than it gains. To keep one, raise λ or its rho, or make it hard."
        rows = findings.broken(state.required_result())
        return [rows, hint(advice)] if rows else hint("None.")

    @render.ui
    def alternatives() -> Any:
        if (rows := searcher.result()) is None:
            return None
        if isinstance(rows, FstepsError):
            return notice(cause(rows))
        if not rows:
            return hint("The constraints allow no other set.")
        return table(["With", "Without", "Utility"], rows)


def _metrics(run: Run) -> Any:
    values = run.fitted.solution.metrics()
    proof = "proven the best" if values["optimal"] else f"within {values['gap']:.2g} of the best"
    boxes = [
        tags.div(
            tags.div(title),
            tags.div(shown(round(values[name], 3)) or "none", class_="figure-value"),
            hint(meaning or proof),
            class_="card-body",
        )
        for name, (title, meaning) in _METRICS.items()
    ]
    return tags.div([tags.div(box, class_="card") for box in boxes], class_="metrics")


def _next_best(run: Run) -> list[list[str]]:
    solution, rows = run.fitted.solution, []
    for other in solution.alternatives(3):
        gained = [name for name in other if name not in solution.selected]
        lost = [name for name in solution.selected if name not in other]
        rows.append([names(gained), names(lost), solution.evaluate(other)["utility"]])
    return rows
