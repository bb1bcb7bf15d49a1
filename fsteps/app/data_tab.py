"""Screen 1: open a table, and say what its columns are."""

from pathlib import Path
from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app import roles_card
from fsteps.app.controls import Controls, link, number, select, switch, text_list
from fsteps.app.origin import Origin
from fsteps.app.roles import Columns, kind_of
from fsteps.app.serving import TOO_LARGE
from fsteps.app.state import State
from fsteps.app.widgets import card, hint, notice, table, tags, two_columns
from fsteps.app.wording import IN_ROWS
from fsteps.reading.cells import SEPARATORS
from fsteps.reading.tables import MOST_BYTES, SUFFIXES
from fsteps.reading.values import Doubt
from fsteps.runtime.errors import listing

_ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Western (cp1252)",
    "cp1250": "Central (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "mac_roman": "Mac Roman",
    "utf-16": "UTF-16",
}
_FOUND = {"": "From the file"}
_DOUBTS_SHOWN = 3


def panel() -> Any:
    upload = ui.input_file(
        "file", f"CSV, TSV, Excel or Parquet, up to {MOST_BYTES // 2**20} MB", accept=list(SUFFIXES)
    )
    separators = {mark: name.title() for mark, name in SEPARATORS.items()}
    opening = card(
        "Open a table",
        tags.div(upload, {"data-most-bytes": str(MOST_BYTES), "data-refusal": TOO_LARGE}),
        tags.p(link("Or use the breast cancer example", "open_example", id="example")),
        switch("reading.features_in_rows", f"{IN_ROWS}, as in most gene tables"),
        tags.div(
            select("reading.separator", "Separator", _FOUND | separators),
            select(
                "reading.decimal", "Decimal mark", _FOUND | {".": "Point: 1.5", ",": "Comma: 1,5"}
            ),
            select("reading.encoding", "Encoding", _ENCODINGS),
            number("reading.header_row", "Header row", min=1),
            number("reading.sheet", "Sheet", min=1, placeholder="First visible"),
            class_="fields",
        ),
        text_list("reading.missing", "Missing marks"),
    )
    return [
        ui.output_ui("data_error"),
        two_columns(opening, [roles_card.panel(), card("Preview", ui.output_ui("preview"))], 4),
    ]


def server(session: Session, state: State, controls: Controls) -> None:
    @reactive.effect
    @reactive.event(session.input.file)
    def open_file() -> None:
        upload = session.input.file()[0]
        # Under its own name, for its suffix and for messages.
        path = Path(upload["datapath"]).with_name(Path(upload["name"]).name)
        Path(upload["datapath"]).replace(path)
        state.origin.set(Origin(path.name, path))

    @controls.action
    def open_example() -> None:
        state.origin.set(Origin())

    @render.ui
    def preview() -> Any:
        if (origin := state.origin()) is None:
            return hint("Open a file, or try the example.")
        return _preview(origin.name, columns) if (columns := state.columns()) else None

    roles_card.server(session, state, controls)
    _serve_doubts(state, controls)


def _serve_doubts(state: State, controls: Controls) -> None:
    def doubts(subject: str | None = None) -> list[Doubt]:
        pending = columns.doubts(state.voting()) if (columns := state.columns()) else []
        return [doubt for doubt in pending if subject in (None, doubt.subject)]

    @controls.action
    def mark_missing(subject: str | None) -> None:
        marks = [
            value for doubt in doubts(subject) if doubt.may_be_missing for value in doubt.values
        ]
        state.change("reading", missing=dict.fromkeys([*state.chosen("reading").missing, *marks]))

    @controls.action
    def dismiss(subject: str | None) -> None:
        subjects = [doubt.subject for doubt in doubts(subject)]
        settled = [*state.chosen("voting").settled, *subjects]
        state.change("voting", outcome=state.voting().outcome, settled=settled)

    @controls.action
    def set_aside(subject: str | None) -> None:
        roles_card.set_aside(state, [doubt.column for doubt in doubts(subject) if doubt.column])

    @controls.action
    def transpose() -> None:
        state.change("reading", features_in_rows=True)

    @render.ui
    def data_error() -> Any:
        if not (columns := state.columns()):
            return state.table() and notice(state.table())
        pending, parts = doubts(), []
        if columns.may_have_features_in_rows:
            text = f"If each row is a gene or another feature, switch on “{IN_ROWS}”."
            parts.append(notice(text, "warning", link("Switch it on", "transpose")))
        for doubt in pending[:_DOUBTS_SHOWN]:
            parts.append(notice(doubt.text, "warning", _remedies([doubt], doubt.subject)))
        if len(pending) > _DOUBTS_SHOWN:
            text = f"{len(pending):,} columns are like this. For them all:"
            parts.append(notice(text, "warning", _remedies(pending, None)))
        return parts


def _remedies(doubts: list[Doubt], subject: str | None) -> list[Any]:
    if not doubts[-1].column:
        return [link("It is right as it is", "dismiss", subject)]
    return [
        link("Treat as missing", "mark_missing", subject)
        if any(doubt.may_be_missing for doubt in doubts)
        else " Check the decimal mark, or save it as plain numbers.",
        link("Keep as categories", "dismiss", subject),
        link("Set aside", "set_aside", subject),
    ]


def _preview(name: str, columns: Columns) -> Any:
    frame = columns.frame
    odd = {doubt.column: doubt.values for doubt in columns.opened.doubts if doubt.column}
    wanted = {*frame.columns[:9], *frame.columns[-3:], *list(odd)[:_DOUBTS_SHOWN]}
    corner = frame.loc[:, frame.columns.isin(wanted)].head(8)
    kinds = [
        tags.span(f"text: has {listing(odd[label], 1)}", class_="badge text-bg-warning")
        if label in odd
        else tags.span(kind_of(column), class_="badge text-bg-light")
        for label, column in corner.items()
    ]
    n_numeric = frame.shape[1] - len(columns.not_numbers)
    return [
        hint(
            f"{name}: {len(frame):,} rows and {frame.shape[1]:,} columns, of which {n_numeric:,} are "
            f"numbers. {frame.isna().to_numpy().sum():,} values are missing. {columns.opened.note}"
        ),
        table(list(corner), [kinds, *corner.itertuples(index=False)]),
    ]
