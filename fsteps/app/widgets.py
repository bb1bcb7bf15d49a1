"""Small pieces of page. Text always goes in as a tag's child or attribute, where it is escaped."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from shiny import ui

tags = ui.tags


def notice(text: object, kind: str = "danger") -> Any:
    return tags.div(str(text), class_=f"alert alert-{kind} py-2 mb-2", role="alert")


def hint(text: str) -> Any:
    return tags.p(text, class_="text-secondary small mb-2")


def event(name: str, *details: object) -> dict[str, Any]:
    """Attributes that make an element send `[*details, its value]` to the input `name`."""
    return {"data-event": name, "data-details": json.dumps(details)}


def remove_button(name: str, *details: object) -> Any:
    return tags.button(
        event(name, *details), "Remove", type="button", class_="btn btn-link btn-sm p-0"
    )


def shown(value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.4g}"
    return value if isinstance(value, ui.Tag | ui.TagList) else str(value)


def table(headings: Sequence[Any], rows: Iterable[Iterable[Any]]) -> Any:
    body = (tags.tr(*(tags.td(shown(value)) for value in row)) for row in rows)
    head = tags.thead(tags.tr(*(tags.th(shown(heading)) for heading in headings)))
    return tags.div(
        tags.table(head, tags.tbody(*body), class_="table table-sm align-middle mb-2"),
        class_="table-responsive",
    )


def names(items: Sequence[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (
        f" and {len(items) - most:,} more" if len(items) > most else ""
    )
