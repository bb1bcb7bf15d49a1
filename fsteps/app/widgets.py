"""Small pieces of page. Text always goes in as a tag's child or attribute, where it is escaped."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

import pandas as pd
from shiny import ui

tags = ui.tags


def notice(text: object, kind: str = "danger", *more: Any) -> Any:
    return tags.div(str(text), *more, class_=f"alert alert-{kind} py-2 mb-2", role="alert")


def hint(text: str) -> Any:
    return tags.p(text, class_="text-secondary small mb-2")


def shown(value: Any) -> Any:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.4g}"
    return value if isinstance(value, ui.Tag | ui.TagList) else str(value)


def table(
    headings: Sequence[Any], rows: Iterable[Iterable[Any]], marked: Container[int] = ()
) -> Any:
    """`marked` has the places of the rows to show in red."""
    body = (
        tags.tr(
            [tags.td(shown(value)) for value in row],
            class_="table-danger" if place in marked else None,
        )
        for place, row in enumerate(rows)
    )
    head = tags.thead(tags.tr(*(tags.th(shown(heading)) for heading in headings)))
    return tags.div(
        tags.table(head, tags.tbody(*body), class_="table table-sm align-middle mb-2"),
        class_="table-responsive",
    )


def card(title: str, *contents: Any) -> Any:
    return tags.div(
        tags.div(title, class_="card-header"),
        tags.div(*contents, class_="card-body"),
        class_="card",
    )


def two_columns(left: Any, right: Any, left_twelfths: int) -> Any:
    """Side by side, or on a narrow screen one above the other."""
    return tags.div(
        tags.div(left, class_=f"col-lg-{left_twelfths}"),
        tags.div(right, class_=f"col-lg-{12 - left_twelfths}"),
        class_="row gx-3",
    )


def inline(*contents: Any) -> Any:
    return tags.div(*contents, class_="inline")


def progress_bar(share: float) -> Any:
    bar = tags.div(class_="progress-bar", style=f"width: {max(share, 0.02):.0%}")
    return tags.div(bar, class_="progress", role="progressbar")
