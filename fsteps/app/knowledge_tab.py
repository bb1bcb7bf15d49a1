"""Screen 3: weights, blocks and constraints."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shiny import Inputs, reactive, render, ui

from fsteps.app.settings import Knowledge, Rule
from fsteps.app.state import Run, State, attempt
from fsteps.app.widgets import event, hint, names, notice, remove_button, table, tags
from fsteps.runtime.errors import FstepsError

_ROWS_SHOWN = 100
_RULES = {
    "must_link": "All of the ticked, or none",
    "cannot_link": "At most one of the ticked",
    "must_include": "Each of the ticked",
    "at_most": "At most so many of the ticked",
    "decorrelate": "No pair correlated above a level",
    "max_blocks": "At most so many blocks",
}
_PRIORS = {
    "dirichlet": "Dirichlet (usual)",
    "wong": "Wong (depends on column order)",
    "hankin": "Hankin (votes as sets)",
}


def panel() -> Any:
    features = ui.card(
        ui.card_header("Weights"),
        hint(
            "A weight of 20 counts like 20 votes. Tick rows to weigh them together, or for a block or a constraint."
        ),
        tags.div(
            ui.input_text("search", None, placeholder="Search features and blocks"),
            ui.input_action_button("tick_all", "Tick all found"),
            ui.input_action_button("untick", "Untick"),
            class_="inline",
        ),
        ui.output_ui("features"),
        ui.output_ui("ticked_note"),
        tags.div(
            ui.input_numeric("weight", None, 10, min=0),
            ui.input_action_button("weigh", "Give the ticked this weight"),
            class_="inline",
        ),
    )
    blocks = ui.card(
        ui.card_header("Blocks"),
        ui.output_ui("blocks"),
        tags.div(
            ui.input_text("block_name", None, placeholder="Name"),
            ui.input_action_button("add_block", "Make a block of the ticked"),
            class_="inline",
        ),
    )
    constraints = ui.card(
        ui.card_header("Constraints"),
        ui.output_ui("rules"),
        tags.div(
            ui.input_select("rule", "Select", _RULES),
            ui.panel_conditional(
                "input.rule === 'decorrelate'",
                ui.input_numeric("level", "Level", 0.7, min=0, max=1, step=0.05),
            ),
            ui.panel_conditional(
                "['at_most', 'max_blocks'].includes(input.rule)",
                ui.input_numeric("limit", "How many", 1, min=1),
            ),
            class_="inline",
        ),
        tags.div(
            ui.input_select(
                "firmness",
                "Stiffness",
                {"hard": "Hard: never broken", "soft": "Soft: broken at a price"},
            ),
            ui.panel_conditional(
                "input.firmness === 'soft'", ui.input_numeric("rho", "Rho", 0.1, min=0, step=0.1)
            ),
            ui.input_action_button("add_rule", "Add", class_="btn-primary"),
            class_="inline",
        ),
    )
    model = ui.card(
        ui.card_header("Model"),
        tags.div(
            ui.input_select("prior", "Prior", _PRIORS),
            ui.input_numeric("lambda_", "λ: the most that soft ones cost", 1, min=0, step=0.1),
            class_="inline",
        ),
    )
    return [
        ui.output_ui("knowledge_status"),
        ui.layout_columns(features, tags.div(blocks, constraints, model), col_widths=(7, 5)),
    ]


def describe(rule: Rule) -> str:
    terms = names([*rule.features, *(f"block {name}" for name in rule.blocks)])
    return {
        "must_link": f"All or none of {terms}",
        "cannot_link": f"At most one of {terms}",
        "must_include": f"Each of {terms}",
        "at_most": f"At most {rule.number} of {terms}",
        "decorrelate": f"No pair correlated above {rule.number}",
        "max_blocks": f"At most {rule.number} of the blocks",
    }[rule.kind]


def server(input: Inputs, state: State) -> None:
    # Rows are (is it a block, name), since a block may share a feature's name.
    ticked: reactive.Value[dict[tuple[bool, str], None]] = reactive.value({})
    refusal: reactive.Value[Any] = reactive.value(None)
    redraw = reactive.value(0)

    def ticked_names(blocks: bool) -> list[str]:
        return [name for is_block, name in ticked() if is_block == blocks]

    def change(action: Callable[[Knowledge], Knowledge], untick: bool = False) -> None:
        """Apply a change, or show why not and keep everything as it was."""
        changed = attempt(lambda: action(state.knowledge()))
        refusal.set(changed if isinstance(changed, FstepsError) else None)
        if not refusal():
            state.knowledge.set(changed)
            if untick:
                tick({})

    def tick(rows: dict[tuple[bool, str], None]) -> None:
        ticked.set(rows)
        redraw.set(redraw() + 1)

    def on(*triggers: str) -> Callable[[Callable[[], None]], Any]:
        return lambda action: reactive.effect(
            reactive.event(*(input[name] for name in triggers))(action)
        )

    @reactive.calc
    def vote_counts() -> dict[str, Any]:
        """Every feature, the most voted first."""
        if votes := state.votes():
            return dict(zip(*votes.fitted.scores[["variable", "count"]].to_numpy().T, strict=True))
        set_aside = {input.outcome(), *input.ids()}
        return {name: None for name in state.frame() if name not in set_aside}

    def found() -> list[tuple[bool, str]]:
        text = input.search().strip().casefold()
        rows = [
            *((True, name) for name in state.knowledge().blocks),
            *((False, name) for name in vote_counts()),
        ]
        return [row for row in rows if text in row[1].casefold()]

    @on("tick")
    def toggle() -> None:
        is_block, name, is_on = input.tick()["details"]
        others = {row: None for row in ticked() if row != (is_block, name)}
        ticked.set(others | {(is_block, name): None} if is_on else others)

    on("tick_all")(lambda: tick(ticked() | dict.fromkeys(found())))
    on("untick")(lambda: tick({}))

    @on("set_weight")
    def set_weight() -> None:
        is_block, name, weight = input.set_weight()["details"]
        change(lambda known: known.with_weight([name] * (not is_block), [name] * is_block, weight))
        if is_block:
            tick(ticked())

    @on("weigh")
    def weigh() -> None:
        change(
            lambda known: known.with_weight(
                ticked_names(False), ticked_names(True), input.weight()
            ),
            True,
        )

    @on("add_block")
    def add_block() -> None:
        change(
            lambda known: known.with_block(input.block_name().strip(), ticked_names(False)), True
        )

    @on("remove_block")
    def remove_block() -> None:
        change(lambda known: known.without_block(input.remove_block()["details"][0]), True)

    @on("forget_weights")
    def forget_weights() -> None:
        change(
            lambda known: replace(
                known,
                weights={name: w for name, w in known.weights.items() if name in vote_counts()},
            )
        )

    @on("add_rule")
    def add_rule() -> None:
        def added(known: Knowledge) -> Knowledge:
            kind = input.rule()
            number = {
                "decorrelate": input.level,
                "at_most": input.limit,
                "max_blocks": input.limit,
            }.get(kind)
            rho = (input.rho() or 0) if input.firmness() == "soft" else None
            rule = Rule(kind, number=(number() or 0) if number else None, rho=rho)
            if kind not in ("decorrelate", "max_blocks"):
                if len(ticked()) < (1 if kind == "must_include" else 2):
                    raise FstepsError(
                        "First tick the features or blocks that the constraint is about."
                    )
                rule = replace(rule, features=ticked_names(False), blocks=ticked_names(True))
            rule.constraint()
            return replace(known, rules=[*known.rules, rule])

        change(added, True)

    @on("remove_rule")
    def remove_rule() -> None:
        place = input.remove_rule()["details"][0]
        change(
            lambda known: replace(known, rules=[*known.rules[:place], *known.rules[place + 1 :]])
        )

    @on("prior", "lambda_")
    def set_model() -> None:
        change(lambda known: replace(known, prior=input.prior(), lambda_=input.lambda_()))

    @render.ui
    @reactive.event(
        vote_counts, input.search, redraw, state.settings_loaded
    )  # Not while typing in it.
    def features() -> Any:
        known, rows, counts = state.knowledge(), found(), vote_counts()
        block_of = {name: block for block, members in known.blocks.items() for name in members}

        def row(is_block: bool, name: str) -> list[Any]:
            block = name if is_block else block_of.get(name, "")
            weight = known.block_weights.get(block, 1)
            box: dict[str, Any] = {
                "type": "checkbox",
                "class": "form-check-input",
                "aria-label": f"Tick {name}",
            }
            field: dict[str, Any] = {
                "type": "number",
                "class": "form-control form-control-sm",
                "aria-label": f"Weight of {name}",
                "step": "any",
            }
            return [
                tags.input(
                    event("tick", is_block, name), box, checked=(is_block, name) in ticked()
                ),
                tags.b(name) if is_block else name,
                f"a block of {len(known.blocks[name])}" if is_block else block,
                None if is_block else counts[name],
                tags.input(
                    event("set_weight", is_block, name),
                    field,
                    value=str(weight if is_block else known.weights.get(name, weight)),
                ),
            ]

        more = (
            f" The first {_ROWS_SHOWN} are shown; search for others."
            if len(rows) > _ROWS_SHOWN
            else ""
        )
        return [
            table(
                ["", "Feature", "Block", "Votes", "Weight"],
                (row(*each) for each in rows[:_ROWS_SHOWN]),
            ),
            hint(f"{len(rows):,} found.{more}"),
        ]

    @render.ui
    def ticked_note() -> Any:
        return hint(f"Ticked: {names([name for _, name in ticked()]) or 'nothing'}.")

    @render.ui
    def blocks() -> Any:
        rows = [
            [name, names(members, 3), remove_button("remove_block", name)]
            for name, members in state.knowledge().blocks.items()
        ]
        return (
            table(["Block", "Features", ""], rows)
            if rows
            else hint("A block is a group of features, such as one assay's.")
        )

    @render.ui
    def rules() -> Any:
        rows = [
            [describe(rule), rule.rho or "hard", remove_button("remove_rule", place)]
            for place, rule in enumerate(state.knowledge().rules)
        ]
        return (
            table(["Constraint", "Stiffness", ""], rows)
            if rows
            else hint("No constraints yet, besides the size.")
        )

    @render.ui
    def knowledge_status() -> Any:
        outcome, parts = state.outcome(), [notice(refusal())] if refusal() else []
        if isinstance(outcome, Run):
            return [*parts, notice(f"Selected now: {names(outcome.fitted.selected, 10)}.", "info")]
        if outcome is None:
            return [
                *parts,
                notice(
                    "Solving."
                    if state.votes()
                    else "The selection shows here once there are votes.",
                    "light",
                ),
            ]
        if strays := [name for name in state.knowledge().weights if name not in vote_counts()]:
            parts.append(
                notice(
                    f"These have weights, but are not features of this table: {names(strays)}.",
                    "warning",
                )
            )
            parts.append(
                tags.button(
                    event("forget_weights"),
                    "Forget those weights",
                    class_="btn btn-outline-secondary btn-sm mb-2",
                )
            )
        return [*parts, notice(outcome)]
