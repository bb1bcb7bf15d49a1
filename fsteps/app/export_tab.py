"""Screen 5: the files to take away, and loading settings again."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from shiny import Inputs, reactive, render, ui

from fsteps.app import analysis, data_tab, result_tab, settings, votes_tab
from fsteps.app.state import Run, State, attempt
from fsteps.app.widgets import hint, notice, tags
from fsteps.runtime.errors import FstepsError

_DOWNLOADS = {
    "scores_file": ("Score table (CSV)", "Every feature's votes, weight and posterior."),
    "recipe_file": ("Saved recipe", "For fsteps.load, to apply the selection to new data."),
    "code_file": ("Python code", "Reproduces this selection. Run it beside the data file."),
    "settings_file": ("Settings", "All your choices, to load here another day."),
}


def panel() -> Any:
    loading = ui.card(
        ui.card_header("Load settings"),
        ui.input_file("saved_settings", "A settings file from this dashboard", accept=[".json"]),
        ui.output_ui("load_status"),
    )
    downloads = ui.card(ui.card_header("Download"), ui.output_ui("downloads"))
    code = ui.card(ui.card_header("The code"), ui.output_code("code"))
    return [
        ui.output_ui("export_status"),
        ui.layout_columns(tags.div(downloads, loading), code, col_widths=(4, 8)),
    ]


def server(input: Inputs, state: State) -> None:
    loaded: reactive.Value[Any] = reactive.value(None)

    def script() -> str:
        run = state.result()
        return analysis.script(
            state.origin() or analysis.Origin(), state.reading(), run.voting, run.knowledge
        )

    def current_settings() -> str:
        return settings.to_json(state.reading(), state.voting(), state.knowledge())

    @render.ui
    def export_status() -> Any:
        return result_tab.status(state)

    @render.ui
    def downloads() -> Any:
        ready = list(_DOWNLOADS)[:-1] if isinstance(state.outcome(), Run) else []
        ready += ["settings_file"] if isinstance(attempt(current_settings), str) else []
        return [
            [
                ui.download_button(name, _DOWNLOADS[name][0], class_="w-100 mb-1"),
                hint(_DOWNLOADS[name][1]),
            ]
            for name in ready
        ]

    @render.code
    def code() -> str:
        return script()

    @render.download_button(filename="scores.csv")
    def scores_file() -> Iterator[str]:
        yield analysis.score_csv(state.result().fitted.scores)

    @render.download_button(filename="selection.fsteps")
    def recipe_file() -> Iterator[bytes]:
        with tempfile.TemporaryDirectory() as folder:
            state.result().prepped.save(path := Path(folder, "selection.fsteps"))
            yield path.read_bytes()

    @render.download_button(filename="selection.py")
    def code_file() -> Iterator[str]:
        yield script()

    @render.download_button(filename="settings.json")
    def settings_file() -> Iterator[str]:
        yield current_settings()

    @reactive.effect
    @reactive.event(input.saved_settings)
    def load_settings() -> None:
        found = attempt(
            lambda: settings.from_json(Path(input.saved_settings()[0]["datapath"]).read_bytes())
        )
        if isinstance(found, FstepsError):
            loaded.set(notice(found))
            return
        reading, voting, knowledge = found
        data_tab.show(reading)
        votes_tab.show(voting)
        ui.update_select("prior", selected=knowledge.prior)
        ui.update_numeric("lambda_", value=knowledge.lambda_)
        state.knowledge.set(knowledge)
        state.settings_loaded.set(state.settings_loaded() + 1)
        if isinstance(frame := state.table(), pd.DataFrame) and voting.outcome in frame:
            data_tab.offer_columns(frame, voting.outcome, voting.ids)
        else:  # They wait for the table that they belong to.
            state.loaded_roles.set((voting.outcome, voting.ids))
        loaded.set(notice("The settings are loaded. With the data open, run the votes.", "success"))

    @render.ui
    def load_status() -> Any:
        return loaded()
