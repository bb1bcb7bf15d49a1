"""Controls keep no state of their own: each sends an action, and then shows what the server holds.

The other half is page.js.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_type_hints

from shiny import Session, reactive

from fsteps.app.settings import Settings
from fsteps.app.state import State, attempt
from fsteps.app.widgets import tags
from fsteps.app.wording import accepted

_WITHOUT_A_CONTROL = ("weights", "block_weights", "blocks", "rules", "event_values")
Shown = Iterable[tuple[str, Any]]


def key(*parts: object) -> str:
    return json.dumps(parts)


def sends(action: str, *details: object) -> dict[str, Any]:
    """Attributes that make an element call `action(*details)`, with its value last if it has one."""
    return {"data-action": action, "data-details": json.dumps(details)}


def shows(*parts: object) -> dict[str, Any]:
    """Attributes that make an element show the value that the server gives for `key(*parts)`."""
    return {"data-key": key(*parts)}


def only_if(path: str, *values: object) -> dict[str, Any]:
    """Attributes that show an element only while a key, such as "voting.task", has such a value.

    It is hidden rather than redrawn, which would lose a click.
    """
    return {"data-if": key(*path.split(".")), "data-is": json.dumps(values), "hidden": True}


class Controls:
    def __init__(self, session: Session, state: State) -> None:
        self._state = state
        self._actions: dict[str, Callable[..., None]] = {"set": self._set}
        self._sources: list[Callable[[], Shown]] = [self._settings]
        reply: reactive.Value[dict[str, Any]] = reactive.value({"number": 0})

        @reactive.effect(priority=1)
        @reactive.event(session.input.act)
        def act() -> None:
            message = session.input.act()
            error = attempt(lambda: self._actions[message["action"]](*message["details"]))
            reply.set({"number": message["number"], "refusal": error and str(error)})

        @reactive.effect
        async def show() -> None:
            values = dict(pair for source in self._sources for pair in source())
            await session.send_custom_message("show", {**reply(), "values": values})

    def action(self, handler: Callable[..., None], name: str = "") -> Callable[..., None]:
        """Register an action by its name. An FstepsError from it appears beside the control."""
        self._actions[name or handler.__name__] = handler
        return handler

    def source(self, values: Callable[[], Shown]) -> None:
        """Register keys and the values that their controls show."""
        self._sources.append(values)

    def _set(self, section: str, name: str, label: str, value: Any) -> None:
        annotation = get_type_hints(type(self._state.chosen(section)), include_extras=True)[name]
        value = accepted(f"“{label}”", None if value == "" else value, annotation)
        self._state.change(section, **{name: value})

    def _settings(self) -> Shown:
        for section in Settings._fields:
            for name, value in vars(self._state.chosen(section)).items():
                if name not in _WITHOUT_A_CONTROL:
                    yield key(section, name), value


def button(label: str, action: str, *details: object, style: str = "", **attributes: Any) -> Any:
    classes = f"btn {style or 'btn-outline-secondary'}"
    return tags.button(label, sends(action, *details), attributes, type="button", class_=classes)


def link(label: str, action: str, *details: object, **attributes: Any) -> Any:
    return button(label, action, *details, style="btn-link btn-sm p-0", **attributes)


def labelled(label: Any, name: str, control: Any) -> Any:
    return tags.div(tags.label(label, {"for": name}, class_="form-label"), control, class_="field")


def _setting(path: str, label: str) -> dict[str, Any]:
    """Attributes that tie an element to a field of the settings, such as "voting.size"."""
    section, name = path.split(".")
    return {"id": name} | sends("set", section, name, label) | shows(section, name)


def number(path: str, label: str, **attributes: Any) -> Any:
    tied = _setting(path, label)
    box = tags.input(tied, attributes, type="number", class_="form-control")
    return labelled(label, tied["id"], box)


def text_list(path: str, label: str) -> Any:
    tied = _setting(path, label)
    box = tags.input(tied, {"data-list": ";"}, type="text", class_="form-control")
    return labelled(f"{label}, with ; between them", tied["id"], box)


def select(path: str, label: str, choices: Mapping[str, str]) -> Any:
    tied = _setting(path, label)
    options = [tags.option(text, value=value) for value, text in choices.items()]
    return labelled(label, tied["id"], tags.select(tied, options, class_="form-select"))


def checkbox(label: Any, attributes: dict[str, Any], style: str = "") -> Any:
    box = tags.input(attributes, type="checkbox", class_="form-check-input")
    return tags.label(box, label, class_=f"form-check {style}")


def switch(path: str, label: str) -> Any:
    return checkbox(label, _setting(path, label), "form-switch")


def search_box(name: str, placeholder: str, action: str, *attributes: dict[str, Any]) -> Any:
    """A box that sends its text to `action` at every key."""
    return tags.input(
        {"id": name, "placeholder": placeholder, "aria-label": placeholder, "autocomplete": "off"},
        {"data-typing": action},
        *attributes,
        type="search",
        class_="form-control",
    )
