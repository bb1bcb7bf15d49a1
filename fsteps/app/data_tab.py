"""Screen 1: open a table, and say what its columns are."""

from pathlib import Path
from typing import Any

import pandas as pd
from shiny import Inputs, reactive, render, req, ui

from fsteps.app import analysis
from fsteps.app.analysis import Origin
from fsteps.app.serving import TOO_LARGE
from fsteps.app.settings import Reading
from fsteps.app.state import State
from fsteps.app.widgets import hint, names, notice, shown, table, tags
from fsteps.reading.tables import MISSING_MARKS, MOST_BYTES, SUFFIXES
from fsteps.runtime.errors import FstepsError

_ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Western (cp1252)",
    "cp1250": "Central (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "mac_roman": "Mac Roman",
    "utf-16": "UTF-16",
}
_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}
# Shiny would otherwise draw a choice's label as HTML.
_AS_TEXT = ui.js_eval("""{
    option: (choice, escape) => `<div class="option">${escape(choice.value)}</div>`,
    item: (choice, escape) => `<div class="item">${escape(choice.value)}</div>`,
}""")


def _separator_for(name: str) -> str:
    return "\t" if name.lower().endswith((".tsv", ".txt")) else ","


def panel(origin: Origin | None) -> Any:
    upload = ui.input_file(
        "file", f"CSV, TSV, Excel or Parquet, up to {MOST_BYTES // 2**20} MB", accept=list(SUFFIXES)
    )
    opening = ui.card(
        ui.card_header("Open a table"),
        tags.div(upload, {"data-most-bytes": str(MOST_BYTES)}),
        ui.input_action_link("example", "Or use the breast cancer example"),
        ui.input_switch("features_in_rows", "Features are in rows, as in most gene tables"),
        ui.layout_column_wrap(
            ui.input_select(
                "separator",
                "Separator",
                _SEPARATORS,
                selected=_separator_for(origin.name if origin else ""),
            ),
            ui.input_select("decimal", "Decimal mark", {".": "Point: 1.5", ",": "Comma: 1,5"}),
            ui.input_select("encoding", "Encoding", _ENCODINGS),
            ui.input_numeric("header_row", "Header row", 1, min=1),
            ui.input_numeric("sheet", "Excel sheet", 1, min=1),
            ui.input_text("missing", "Missing marks", " ".join(MISSING_MARKS), update_on="blur"),
            width=1 / 2,
            gap="0.5rem",
            fill=False,
        ),
    )
    roles = ui.card(
        ui.card_header("Say what the columns are"),
        ui.layout_columns(
            ui.input_selectize("outcome", "Outcome to predict", [], options={"render": _AS_TEXT}),
            ui.input_selectize(
                "ids",
                "Ids and others to set aside",
                [],
                multiple=True,
                options={"render": _AS_TEXT},
            ),
            ui.input_select(
                "task",
                "Task",
                {
                    "auto": "From the outcome",
                    "classification": "Classification",
                    "regression": "Regression",
                },
            ),
        ),
        ui.output_ui("task_note"),
        class_="overflow-visible",
    )
    return ui.layout_columns(
        opening,
        tags.div(
            ui.output_ui("data_error"),
            roles,
            ui.card(ui.card_header("Preview"), ui.output_ui("preview")),
        ),
        col_widths=(4, 8),
    )


def _kind(column: pd.Series) -> str:
    return (
        "number" if column.dtype.kind in "iuf" else "date" if column.dtype.kind in "Mm" else "text"
    )


def _likely_ids(frame: pd.DataFrame) -> list[str]:
    others = frame.select_dtypes(exclude="number")
    unique = [
        name
        for name, column in others.items()
        if _kind(column) == "date" or column.nunique() > len(frame) / 2
    ]
    return [
        *dict.fromkeys(
            [*unique, *(name for name in frame if name.lower() in ("row name", "rownames", "id"))]
        )
    ]


def offer_columns(frame: pd.DataFrame, outcome: str | None, ids: Any) -> None:
    """Fill the two lists of columns, keeping earlier choices where they still apply."""
    if outcome in frame:
        ids = [name for name in ids if name in frame]
    else:
        ids = _likely_ids(frame)
        rest = frame.drop(columns=ids)
        text = rest.select_dtypes(exclude="number").columns
        outcome = next(reversed([*rest.columns[-1:], *text]), None)
    for control, selected in (("outcome", outcome), ("ids", ids)):
        ui.update_selectize(control, choices=list(frame), selected=selected, server=True)


def server(input: Inputs, state: State) -> None:
    refusal = reactive.value("")

    @reactive.effect
    @reactive.event(input.file)
    def open_file() -> None:
        upload = input.file()[0]
        # Under its own name, for its suffix and for messages.
        path = Path(upload["datapath"]).with_name(Path(upload["name"]).name)
        Path(upload["datapath"]).replace(path)
        if "\t" in (wanted := _separator_for(path.name), input.separator()):
            ui.update_select("separator", selected=wanted)
        refusal.set("")
        state.origin.set(Origin(path.name, path))

    @reactive.effect
    @reactive.event(input.example)
    def open_example() -> None:
        refusal.set("")
        state.origin.set(Origin())

    @reactive.effect
    @reactive.event(input.too_large)
    def refuse() -> None:
        refusal.set(TOO_LARGE)

    @reactive.effect
    def follow_data() -> None:
        frame = state.frame()
        with reactive.isolate():
            outcome, ids = state.loaded_roles() or (input.outcome(), input.ids())
            state.loaded_roles.set(None)
        offer_columns(frame, outcome, ids)

    @render.ui
    def data_error() -> Any:
        problems = [refusal(), state.table() if isinstance(state.table(), FstepsError) else ""]
        return [notice(problem) for problem in problems if problem]

    @render.ui
    def preview() -> Any:
        if (origin := state.origin()) is None:
            return hint("Open a file, or try the example.")
        frame = state.frame()
        corner = (
            frame.iloc[:8, :12] if frame.shape[1] <= 12 else frame.iloc[:8, [*range(9), -3, -2, -1]]
        )
        kinds = [
            tags.span(_kind(column), class_="badge text-bg-light") for _, column in corner.items()
        ]
        n_numeric = frame.select_dtypes("number").shape[1]
        return [
            hint(
                f"{origin.name}: {len(frame):,} rows and {frame.shape[1]:,} columns, of which "
                f"{n_numeric:,} are numbers. {frame.isna().to_numpy().sum():,} values are missing."
            ),
            table(list(corner), [kinds, *corner.itertuples(index=False)]),
        ]

    @render.ui
    def task_note() -> Any:
        frame = state.frame()
        outcome = frame[req(input.outcome() in frame and input.outcome())]
        try:
            task = analysis.task_of(frame, input.outcome(), input.task())
        except FstepsError as error:
            return notice(f"Choose another outcome or task: {str(error).split(': ', 1)[-1]}")
        if task == "regression":
            summary = f"Regression: values from {outcome.min():.4g} to {outcome.max():.4g}."
        else:
            counts = outcome.value_counts()
            classes = [f"{shown(label)} ({n:,} rows)" for label, n in counts[counts > 0].items()]
            summary = f"Classification: {names(classes, 12)}."
            if counts.index.astype(str).str.casefold().str.rstrip(".").has_duplicates:
                return notice(
                    f"{summary} Some differ only in letter case or a full stop. If they are one class, mend the file.",
                    "warning",
                )
        lacking = outcome.isna().sum()
        return notice(
            summary + (f" {lacking:,} rows have no outcome, and are left out." if lacking else ""),
            "info",
        )


def show(reading: Reading) -> None:
    for control in ("separator", "decimal", "encoding"):
        ui.update_select(control, selected=getattr(reading, control))
    ui.update_numeric("header_row", value=reading.header_row)
    ui.update_numeric("sheet", value=reading.sheet)
    ui.update_text("missing", value=" ".join(reading.missing))
    ui.update_switch("features_in_rows", value=reading.features_in_rows)
