"""The searchable list of features and blocks, with their ticks and weights."""

from typing import Any

from shiny import reactive, render, ui

from fsteps.app.controls import Controls, Shown, button, key, search_box, sends, shows
from fsteps.app.picker import matches
from fsteps.app.state import State
from fsteps.app.widgets import hint, inline, table, tags
from fsteps.app.wording import names

_ROWS_SHOWN = 100
# Whether it is a block, and its name: a block may share a feature's name.
Row = tuple[bool, str]


def panel() -> Any:
    return [
        inline(
            search_box("search", "Search features and blocks", "search"),
            button("Tick all found", "tick_all", id="tick_all"),
            button("Untick", "untick", id="untick"),
        ),
        ui.output_ui("features"),
        ui.output_ui("ticked_note"),
    ]


def split(rows: list[Row]) -> tuple[list[str], list[str]]:
    """The features' names, and the blocks'."""
    return [name for block, name in rows if not block], [name for block, name in rows if block]


class FeatureList:
    def __init__(self, state: State, controls: Controls) -> None:
        self._state = state
        self._typed = reactive.value("")
        self._ticks: reactive.Value[list[Row]] = reactive.value([])
        self._found = reactive.calc(self._find)
        # Set only when it differs: a redraw would take the focus from the box being typed in.
        listed: reactive.Value[Any] = reactive.value(([], 0))
        for action in (self.search, self.tick, self.tick_all, self.untick):
            controls.action(action)
        controls.source(self._values)

        @reactive.effect
        def keep_listed() -> None:
            now = self._listed(), len(self._found())
            with reactive.isolate():
                if now != listed():
                    listed.set(now)

        @render.ui
        def features() -> Any:
            rows, count = listed()
            with reactive.isolate():
                values = dict(self._values())
            more = f" The first {_ROWS_SHOWN} are shown; search for others." * (count > _ROWS_SHOWN)
            headings = ["", "Feature", "Block", "Votes", "Weight"]
            return [
                table(headings, (_cells(row, block, votes, values) for row, block, votes in rows)),
                hint(f"{count:,} found.{more}"),
            ]

        @render.ui
        def ticked_note() -> Any:
            ticked = map(title, sorted(self.ticked(), key=lambda row: not row[0]))
            return hint(f"Ticked: {names(list(ticked)) or 'nothing'}.")

    def ticked(self) -> list[Row]:
        blocks, features = self._state.knowledge().blocks, self._state.features()
        return [row for row in self._ticks() if row[1] in (blocks if row[0] else features)]

    def search(self, text: str) -> None:
        self._typed.set(text)

    def tick(self, is_block: bool, name: str, is_on: bool) -> None:
        others = [row for row in self.ticked() if row != (is_block, name)]
        self._ticks.set(others + [(is_block, name)] * is_on)

    def tick_all(self) -> None:
        """The features found; or if there are none, the blocks."""
        found = [row for row in self._found() if not row[0]] or self._found()
        self._ticks.set(list(dict.fromkeys([*self.ticked(), *found])))

    def untick(self) -> None:
        self._ticks.set([])

    def _find(self) -> list[Row]:
        blocks = matches(self._typed(), self._state.knowledge().blocks)
        features = matches(self._typed(), self._state.features())
        rows = [*((True, name) for name in blocks), *((False, name) for name in features)]
        return sorted(rows, key=lambda row: row[1].casefold() != self._typed().strip().casefold())

    def _listed(self) -> list[tuple[Row, str, int | None]]:
        """Each row shown, what its block column says, and its votes."""
        known, votes = self._state.knowledge(), self._state.features()
        block_of = known.block_of()
        return [
            ((True, name), f"a block of {len(known.blocks[name])}", None)
            if is_block
            else ((False, name), block_of.get(name, ""), votes[name])
            for is_block, name in self._found()[:_ROWS_SHOWN]
        ]

    def _values(self) -> Shown:
        known, ticked = self._state.knowledge(), set(self.ticked())
        for (is_block, name), block, _ in self._listed():
            weight = known.block_weights.get(name if is_block else block, 1)
            yield key("tick", is_block, name), (is_block, name) in ticked
            yield (
                key("weight", is_block, name),
                weight if is_block else known.weights.get(name, weight),
            )


def title(row: Row) -> str:
    return f"block {row[1]}" if row[0] else row[1]


def _cells(row: Row, block: str, votes: int | None, values: dict[str, Any]) -> list[Any]:
    box = tags.input(
        sends("tick", *row) | shows("tick", *row) | {"aria-label": f"Tick {title(row)}"},
        type="checkbox",
        class_="form-check-input",
        checked=values[key("tick", *row)],
    )
    weight = tags.input(
        sends("set_weight", *row)
        | shows("weight", *row)
        | {"aria-label": f"Weight of {title(row)}"},
        type="number",
        class_="form-control form-control-sm",
        step="any",
        value=str(values[key("weight", *row)]),
    )
    return [box, tags.b(row[1]) if row[0] else row[1], block, votes, weight]
