"""One HTML file with all that a reader needs. It has no script, and fetches nothing."""

from pathlib import Path
from typing import Any

from fsteps.app import describing, findings, methods
from fsteps.app.accuracy import Accuracy
from fsteps.app.figures import selection_figure
from fsteps.app.knowledge import Knowledge
from fsteps.app.origin import Origin
from fsteps.app.runs import Run
from fsteps.app.study import Study
from fsteps.app.widgets import hint, shown, table, tags
from fsteps.app.wording import ADJUST, EVENT, FILL, IN_ROWS, PATIENT, REAL, TIME, names
from fsteps.reading.options import Reading

_MOST_NAMED = 50


def report(
    origin: Origin, reading: Reading, study: Study, run: Run, accuracy: Accuracy | None
) -> str:
    title = f"Feature selection: {origin.name}"
    broken = findings.broken(run)
    sections = {
        "Data": _data(study),
        "Selected features": [
            findings.selected(study, run),
            broken and [tags.p("These soft constraints are broken."), broken],
            findings.picture(selection_figure(run.prepped), findings.VOTES_FIGURE),
        ],
        "Accuracy": findings.estimate(accuracy) if accuracy else hint("It was not estimated."),
        "Methods": tags.p(describing.methods_paragraph(study, run, accuracy)),
        "Settings": _pairs(
            (_reading(reading) if origin.path else {}) | _voting(study) | _knowledge(run.knowledge)
        ),
    }
    head = tags.head(
        tags.meta(charset="utf-8"),
        tags.meta(name="viewport", content="width=device-width, initial-scale=1"),
        tags.title(title),
        tags.style(Path(__file__).with_name("report.css").read_text()),
    )
    body = tags.body(tags.h1(title), [[tags.h2(name), part] for name, part in sections.items()])
    return f"<!DOCTYPE html>\n{tags.html(head, body, lang='en')}\n"


def _pairs(values: dict[str, Any]) -> Any:
    """Without those that have no value."""
    given = {label: value for label, value in values.items() if value not in (None, "")}
    return tags.dl([[tags.dt(label), tags.dd(shown(value))] for label, value in given.items()])


def _data(study: Study) -> list[Any]:
    voting, features = study.voting, study.features
    given = [f"{name} (as categories)" if name in voting.codes else name for name in voting.given]
    event = f"{voting.event}: it happened if {' or '.join(map(shown, voting.event_values or ()))}"
    described = {
        "Rows used": f"{len(features):,}",
        "Features": f"{features.shape[1]:,}, of which {len(study.categories):,} are categories",
        "Missing values": f"{features.isna().to_numpy().sum():,} of {features.size:,} in the features",
        TIME if study.task == "survival" else "Outcome": voting.outcome,
        EVENT: voting.event and event,
        PATIENT: voting.patient,
        ADJUST: names(given, _MOST_NAMED),
        "Set aside": names(voting.ids, _MOST_NAMED),
    }
    summary = [describing.outcome_summary(study), *describing.rows_summary(study)]
    return [tags.p(" ".join(summary)), _pairs(described)]


def _reading(reading: Reading) -> dict[str, Any]:
    return {
        "Separator": reading.separator and repr(reading.separator),
        "Decimal mark": reading.decimal and repr(reading.decimal),
        "Encoding": reading.encoding,
        "Header row": reading.header_row,
        "Sheet": reading.sheet,
        "Missing marks": "; ".join(reading.missing),
        IN_ROWS: "yes" if reading.features_in_rows else "no",
    }


def _voting(study: Study) -> dict[str, Any]:
    voting, is_fixed = study.voting, study.voting.keep == "number"
    return {
        "Who votes": ", ".join(methods.METHODS[name].name for name in methods.members(study)),
        "How many features": voting.size
        if is_fixed
        else f"{REAL}, at a {describing.rate_of(study)}",
        "Subsets of the rows": voting.resamples
        if is_fixed
        else f"{voting.decoy_resamples} for each set of decoys",
        FILL: "yes" if voting.fill_missing else "no",
    }


def _knowledge(known: Knowledge) -> dict[str, Any]:
    def listed(headings: list[str], rows: list[Any]) -> Any:
        return table(headings, rows) if rows else "none"

    by_block = [(f"block {name}", weight) for name, weight in known.block_weights.items()]
    blocks = [(name, ", ".join(members)) for name, members in known.blocks.items()]
    rules = [(rule.text(most=None), rule.rho or "hard") for rule in known.rules]
    return {
        "Prior": known.prior.title(),
        "λ": known.lambda_,
        "Weights given": listed(["Feature", "Weight"], [*by_block, *known.weights.items()]),
        "Blocks": listed(["Block", "Features"], blocks),
        "Constraints": listed(["Constraint", "Stiffness"], rules),
    }
