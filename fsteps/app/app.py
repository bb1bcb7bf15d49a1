"""The five screens as one Shiny app."""

from os import PathLike
from pathlib import Path
from typing import Any

from shiny import App, Inputs, Outputs, Session, ui

from fsteps.app import data_tab, export_tab, knowledge_tab, result_tab, votes_tab
from fsteps.app.analysis import Origin
from fsteps.app.state import State
from fsteps.core.pandas_io import check_labels
from fsteps.frames.source import Source
from fsteps.runtime.errors import FstepsError

_HERE = Path(__file__).parent


def _origin_of(data: Any) -> Origin | None:
    if isinstance(data, str | PathLike):
        if not (path := Path(data)).is_file():
            raise FstepsError(f"There is no file {path}.")
        return Origin(path.name, path.resolve())
    if data is None:
        return None
    check_labels(frame := Source.of(data).frame)
    return Origin("Your frame", frame=frame)


def make_app(data: Any = None) -> App:
    origin = _origin_of(data)
    page = ui.page_navbar(
        ui.nav_panel("1. Data", data_tab.panel(origin), value="data"),
        ui.nav_panel("2. Votes", votes_tab.panel(), value="votes"),
        ui.nav_panel("3. Knowledge", knowledge_tab.panel(), value="knowledge"),
        ui.nav_panel("4. Result", result_tab.panel(), value="result"),
        ui.nav_panel("5. Take away", export_tab.panel(), value="export"),
        id="screen",
        title="UBayFS",
        window_title="UBayFS feature selection",
        header=ui.head_content(
            ui.include_css(_HERE / "page.css", method="inline"),
            ui.include_js(_HERE / "page.js", method="inline"),
            ui.tags.link(rel="icon", href="data:,"),
        ),
    )

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        state = State(input, origin)
        session.on_ended(state.stopping.set)
        for screen in (data_tab, votes_tab, knowledge_tab, result_tab, export_tab):
            screen.server(input, state)

    return App(page, server)
