"""Screen 5: the files to take away, and loading settings again."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app import exports
from fsteps.app.controls import Controls
from fsteps.app.report import report
from fsteps.app.settings import Settings, from_json
from fsteps.app.state import State, attempt
from fsteps.app.widgets import card, hint, notice, two_columns
from fsteps.runtime.errors import FstepsError

_RESULT_FILES = {
    "report_file": ("Report (HTML)", "The data, settings, result and methods, in one file."),
    "scores_file": ("Score table (CSV)", "Every feature's votes, weight and posterior."),
    "recipe_file": ("Saved recipe", "For fsteps.load, to apply the selection to new data."),
    "code_file": ("Python code", "Repeats the result. Run it beside the data file."),
}


def _download(name: str, label: str, purpose: str) -> Any:
    return [ui.download_button(name, label, class_="w-100 mb-1 py-2"), hint(purpose)]


def panel() -> Any:
    loading = card(
        "Load settings",
        ui.input_file("saved_settings", "A settings file from this dashboard", accept=[".json"]),
        ui.output_ui("load_status"),
    )
    downloads = card(
        "Download",
        ui.output_ui("downloads"),
        _download("settings_file", "Settings", "All your choices, to load here another day."),
    )
    return two_columns([loading, downloads], card("The code", ui.output_code("code")), 4)


def server(session: Session, state: State, controls: Controls) -> None:
    _serve_downloads(state)
    loaded: reactive.Value[Settings | FstepsError | None] = reactive.value(None)

    @reactive.effect
    @reactive.event(session.input.saved_settings)
    def load_settings() -> None:
        path = Path(session.input.saved_settings()[0]["datapath"])
        loaded.set(found := attempt(lambda: from_json(path.read_bytes())))
        if isinstance(found, Settings):
            for section, value in found._asdict().items():
                state.store(section, value)

    @render.ui
    def load_status() -> Any:
        if not isinstance(found := loaded(), Settings):
            return found and notice(found)
        if found != tuple(map(state.chosen, Settings._fields)):
            return None
        for problem in (state.table(), state.reviewed()):
            if isinstance(problem, FstepsError):
                return notice(f"The settings do not fit the open table. {problem}", "warning")
        return notice("The settings are loaded. With the data open, run the votes.", "success")


def _serve_downloads(state: State) -> None:
    def inputs() -> tuple[Any, ...]:
        return state.origin(), state.chosen("reading"), state.required_study()

    def script() -> str:
        origin, reading, study = inputs()
        knowledge = state.required_result().knowledge
        return exports.script(origin, reading, study, knowledge, state.accuracy() is not None)

    @render.ui
    def downloads() -> Any:
        state.required_result()
        more = "To have the accuracy in the report and the code, estimate it under Result."
        return [
            None if state.accuracy() else notice(more, "light"),
            [_download(name, *texts) for name, texts in _RESULT_FILES.items()],
        ]

    @render.download_button(filename="report.html")
    def report_file() -> Iterator[str]:
        origin, reading, study = inputs()
        yield report(origin, reading, study, state.required_result(), state.accuracy())

    @render.code
    def code() -> str:
        return script()

    @render.download_button(filename="scores.csv")
    def scores_file() -> Iterator[str]:
        yield exports.score_csv(state.required_result().fitted.scores)

    @render.download_button(filename="selection.fsteps")
    def recipe_file() -> Iterator[bytes]:
        with tempfile.TemporaryDirectory() as folder:
            state.required_result().prepped.save(path := Path(folder, "selection.fsteps"))
            yield path.read_bytes()

    @render.download_button(filename="selection.py")
    def code_file() -> Iterator[str]:
        yield script()

    @render.download_button(filename="settings.json")
    def settings_file() -> Iterator[str]:
        yield state.settings().to_json()
