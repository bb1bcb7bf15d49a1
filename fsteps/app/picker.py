"""Choosing among tens of thousands of columns, by typing."""

from collections.abc import Callable, Iterable
from typing import Any

from shiny import Session, reactive, render, ui

from fsteps.app.controls import Controls, button, labelled, search_box, sends
from fsteps.app.widgets import hint, tags
from fsteps.runtime.errors import FstepsError

_MOST_SHOWN = 50


def matches(text: str, names: Iterable[str]) -> list[str]:
    """The names that hold the text: the exact ones, those that start with it, then the others."""
    text = text.strip()
    folded = text.casefold()
    found = [name for name in names if folded in name.casefold()]
    return sorted(
        found,
        key=lambda name: (
            name != text,
            name.casefold() != folded,
            not name.casefold().startswith(folded),
        ),
    )


def picker(name: str, label: Any, placeholder: str = "Search the columns") -> Any:
    """A search box, its list, and the columns chosen. `serve_picker` brings it to life."""
    box = search_box(name, placeholder, f"search_{name}", sends(f"pick_{name}"))
    options = tags.div(ui.output_ui(f"{name}_options"), class_="options")
    chosen = tags.div(ui.output_ui(f"{name}_chosen"), class_="chips")
    return labelled(label, name, [tags.div(box, options, class_="picker"), chosen])


def serve_picker(
    name: str,
    session: Session,
    controls: Controls,
    offered: Callable[[], list[str]],
    chosen: Callable[[], Iterable[str]],
    choose: Callable[[str], None],
    take_back: Callable[[str], None] | None = None,
) -> None:
    typed = reactive.value("")

    def pick(text: str) -> None:
        if not (found := matches(text, offered()) if text not in offered() else [text]):
            raise FstepsError(f"No column to choose here has {text!r} in its name.")
        choose(found[0])
        typed.set("")

    def search(text: str) -> None:
        typed.set(text)

    controls.action(search, f"search_{name}")
    controls.action(pick, f"pick_{name}")
    if take_back:
        controls.action(take_back, f"take_back_{name}")

    @session.output(id=f"{name}_options", suspend_when_hidden=False)
    @render.ui
    def options() -> Any:
        found = matches(typed(), offered())
        rows = [button(each, f"pick_{name}", each, style="option") for each in found[:_MOST_SHOWN]]
        return [rows, hint(f"{len(found):,} found.")]

    def chip(column: str) -> Any:
        label: dict[str, Any] = {"aria-label": f"Take back {column}"}
        cross = take_back and button("", f"take_back_{name}", column, style="btn-close", **label)
        return tags.span(column, cross, class_="chip")

    @session.output(id=f"{name}_chosen")
    @render.ui
    def chips() -> Any:
        columns = list(chosen())
        rest = len(columns) - _MOST_SHOWN
        return [*map(chip, columns[:_MOST_SHOWN]), hint(f"and {rest:,} more") if rest > 0 else None]
