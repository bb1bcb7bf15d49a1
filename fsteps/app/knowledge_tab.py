"""Screen 3: weights, blocks and constraints."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from shiny import Inputs, Session, render, ui

from fsteps.app import feature_list
from fsteps.app.controls import Controls, button, link, number, select
from fsteps.app.feature_list import FeatureList, split, title
from fsteps.app.knowledge import FEWEST_TERMS, Knowledge, Rule, rule_within
from fsteps.app.runs import Clash
from fsteps.app.state import State
from fsteps.app.widgets import card, hint, inline, table, tags, two_columns
from fsteps.app.wording import accepted, names
from fsteps.core.arguments import Count, Fraction, Positive
from fsteps.runtime.errors import FstepsError

_WEIGHTS_SHOWN = 100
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
_FIRMNESS = {"hard": "Hard: never broken", "soft": "Soft: broken at a price"}


def panel() -> Any:
    features = card(
        "Features",
        hint(
            "A weight of 20 counts like 20 votes. Tick rows to weigh them together, or for a block or a constraint."
        ),
        feature_list.panel(),
        inline(
            ui.input_numeric("weight", None, 10, min=0),
            button("Give the ticked this weight", "weigh", id="weigh"),
        ),
    )
    blocks = card(
        "Blocks",
        ui.output_ui("blocks"),
        inline(
            ui.input_text("block_name", None, placeholder="Name"),
            button("Make a block of the ticked", "add_block", id="add_block"),
        ),
    )
    model = card(
        "Model",
        inline(
            select("knowledge.prior", "Prior", _PRIORS),
            number("knowledge.lambda_", "λ: most that soft ones cost", min=0, step=0.1),
        ),
        link("Reset everything on this screen", "reset_knowledge", id="reset_knowledge"),
    )
    weights = card("Weights given", ui.output_ui("weights"))
    return two_columns(features, [_constraints_card(), blocks, weights, model], 7)


def _constraints_card() -> Any:
    level = ui.input_numeric("level", "Level", 0.7, min=0, max=1, step=0.05)
    limit = ui.input_numeric("limit", "How many", 1, min=1)
    rho = ui.input_numeric("rho", "Rho", 0.1, min=0, step=0.1)
    return card(
        "Constraints",
        ui.output_ui("rules"),
        inline(
            ui.input_select("rule", "Select", _RULES),
            ui.panel_conditional("input.rule === 'decorrelate'", level),
            ui.panel_conditional("['at_most', 'max_blocks'].includes(input.rule)", limit),
        ),
        inline(
            ui.input_select("firmness", "Stiffness", _FIRMNESS),
            ui.panel_conditional("input.firmness === 'soft'", rho),
            button("Add", "add_rule", style="btn-primary", id="add_rule"),
        ),
    )


def server(session: Session, state: State, controls: Controls) -> None:
    listing = FeatureList(state, controls)

    @controls.action
    def reset_knowledge() -> None:
        state.store("knowledge", Knowledge())
        listing.untick()

    for serve in (_serve_weights, _serve_blocks, _serve_rules):
        serve(session.input, state, controls, listing)


def _edit(state: State, method: Callable[..., Knowledge], *arguments: Any) -> None:
    state.store("knowledge", method(state.chosen("knowledge"), *arguments))


def _serve_weights(input: Inputs, state: State, controls: Controls, listing: FeatureList) -> None:
    @controls.action
    def set_weight(is_block: bool, name: str, weight: Any) -> None:
        _edit(state, Knowledge.with_weight, *split([(is_block, name)]), weight)

    @controls.action
    def weigh() -> None:
        if not listing.ticked():
            raise FstepsError("First tick the features or blocks to weigh.")
        _edit(state, Knowledge.with_weight, *split(listing.ticked()), input.weight())
        listing.untick()

    @controls.action
    def remove_weight(is_block: bool, name: str) -> None:
        _edit(state, Knowledge.without_weight, *split([(is_block, name)]))

    @controls.action
    def reset_weights() -> None:
        state.change("knowledge", weights={}, block_weights={})

    @render.ui
    def weights() -> Any:
        known = state.chosen("knowledge")
        given = [
            *(((True, name), weight) for name, weight in known.block_weights.items()),
            *(((False, name), weight) for name, weight in known.weights.items()),
        ]
        if not given:
            return hint("None: every feature has the weight 1.")
        rows = (
            [title(row), weight, link("Remove", "remove_weight", *row)]
            for row, weight in given[:_WEIGHTS_SHOWN]
        )
        return [
            table(["Feature", "Weight", ""], rows),
            link(f"Reset all weights ({len(given):,}) to 1", "reset_weights", id="reset_weights"),
        ]


def _serve_blocks(input: Inputs, state: State, controls: Controls, listing: FeatureList) -> None:
    @controls.action
    def add_block() -> None:
        _edit(state, Knowledge.with_block, input.block_name().strip(), split(listing.ticked())[0])
        listing.untick()

    @controls.action
    def remove_block(name: str) -> None:
        _edit(state, Knowledge.without_block, name)

    @render.ui
    def blocks() -> Any:
        rows = [
            [name, names(members, 3), link("Remove", "remove_block", name)]
            for name, members in state.chosen("knowledge").blocks.items()
        ]
        if not rows:
            return hint("A block is a group of features, such as one assay's.")
        return table(["Block", "Features", ""], rows)


def _typed_rule(input: Inputs, listing: FeatureList) -> Rule:
    kind, amount = input.rule(), None
    if kind == "decorrelate":
        amount = accepted("“Level”", input.level(), Fraction)
    elif kind in ("at_most", "max_blocks"):
        amount = accepted("“How many”", input.limit(), Count)
    rho = accepted("“Rho”", input.rho(), Positive) if input.firmness() == "soft" else None
    return Rule(kind, *split(listing.ticked() if kind in FEWEST_TERMS else []), amount, rho)


def _serve_rules(input: Inputs, state: State, controls: Controls, listing: FeatureList) -> None:
    @controls.action
    def add_rule() -> None:
        _edit(state, Knowledge.with_rule, _typed_rule(input, listing))
        listing.untick()

    @controls.action
    def remove_rule(fields: dict[str, Any]) -> None:
        _edit(state, Knowledge.without_rule, Rule(**fields))

    @render.ui
    def rules() -> Any:
        if not (given := state.chosen("knowledge").rules):
            return hint("No constraints yet.")
        clashing = error.rules if isinstance(error := state.solver.result(), Clash) else ()
        used = [rule_within(rule, state.features(), state.knowledge().blocks) for rule in given]
        rows = [
            [
                tags.span(str(rule), _badge(rule, as_used) if state.columns() else None),
                rule.rho or "hard",
                link("Remove", "remove_rule", asdict(rule)),
            ]
            for rule, as_used in zip(given, used, strict=True)
        ]
        marked = [place for place, rule in enumerate(used) if rule in clashing]
        return table(["Constraint", "Stiffness", ""], rows, marked)


def _badge(rule: Rule, as_used: Rule | None) -> Any:
    if rule == as_used:
        return None
    return tags.span("used in part" if as_used else "not used", class_="badge text-bg-warning ms-1")
