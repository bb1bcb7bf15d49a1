"""Screen 4: the selected features, and the evidence for them."""

from typing import Any

from matplotlib.figure import Figure
from shiny import Session, reactive, render, ui

from fsteps.app.analysis import STEP
from fsteps.app.controls import Controls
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
        card("Next-best sets", ui.output_ui("alternatives")),
    ]
    figure = card("Weights, votes and links", ui.output_plot("figure", height="660px"))
    return [ui.output_ui("metrics"), two_columns(figure, lists, 7)]


def server(session: Session, state: State, controls: Controls) -> None:
    viewed = reactive.calc(lambda: state.result() if session.input.screen() == "result" else None)
    searcher = Background(viewed, _next_best)

    @render.ui
    def metrics() -> Any:
        return _metrics(state.required_result())

    @render.plot(alt="Bars of prior weight and votes for each feature, with constraints as links")
    def figure() -> Figure:
        canvas = Figure(layout="tight")
        state.required_result().prepped.plot(STEP, ax=canvas.subplots())
        return canvas

    @render.ui
    def selected() -> Any:
        return _selected(state.required_result())

    @render.ui
    def broken() -> Any:
        return _broken(state.required_result())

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


def _selected(run: Run) -> Any:
    rows = run.fitted.scores.query("selected")
    listed = rows[["variable", "count", "weight", "score"]].head(_MOST_LISTED)
    parts = [table(["Feature", "Votes", "Weight", "Posterior"], listed.itertuples(index=False))]
    if len(rows) > _MOST_LISTED:
        parts.append(hint(f"The score table under Take away has all {len(rows):,}."))
    return parts


def _broken(run: Run) -> Any:
    pairs = zip(
        run.knowledge.rules, run.prepped.tidy(STEP, "constraints").itertuples(), strict=False
    )
    rows = [[str(rule), row.violation, row.admissibility] for rule, row in pairs if row.violation]
    if not rows:
        return hint("None.")
    return [
        table(["Constraint", "Broken by", "Admissibility"], rows),
        hint(
            "Breaking these costs less than it gains. To keep one, raise λ or its rho, or make it hard."
        ),
    ]


def _next_best(run: Run) -> list[list[str]]:
    solution, rows = run.fitted.solution, []
    for other in solution.alternatives(3):
        gained = [name for name in other if name not in solution.selected]
        lost = [name for name in solution.selected if name not in other]
        rows.append([names(gained), names(lost), solution.evaluate(other)["utility"]])
    return rows
