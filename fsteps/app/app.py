"""The five screens as one Shiny app."""

from pathlib import Path
from typing import Any

from shiny import App, Inputs, Outputs, Session, ui

from fsteps.app import data_tab, export_tab, knowledge_tab, result_tab, status, votes_tab
from fsteps.app.controls import Controls
from fsteps.app.origin import Origin
from fsteps.app.state import State

_HERE = Path(__file__).parent


def make_app(data: Any = None) -> App:
    origin = None if data is None else Origin.of(data)
    page = ui.page_navbar(
        ui.nav_panel("1. Data", data_tab.panel(), value="data"),
        ui.nav_panel("2. Votes", votes_tab.panel(), value="votes"),
        ui.nav_panel("3. Knowledge", knowledge_tab.panel(), value="knowledge"),
        ui.nav_panel("4. Result", result_tab.panel(), value="result"),
        ui.nav_panel("5. Take away", export_tab.panel(), value="export"),
        id="screen",
        title="UBayFS",
        window_title="UBayFS feature selection",
        header=ui.TagList(
            ui.head_content(
                ui.include_css(_HERE / "page.css", method="inline"),
                ui.include_js(_HERE / "page.js", method="inline"),
                ui.tags.link(rel="icon", href="data:,"),
            ),
            status.panel(),
        ),
    )

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        state = State(origin)
        controls = Controls(session, state)
        session.on_ended(state.stop)
        session.on_ended(state.stop_estimating)
        for screen in (status, data_tab, votes_tab, knowledge_tab, result_tab, export_tab):
            screen.server(session, state, controls)

    return App(page, server)
