"""The pieces of a result that the Result screen and the report both show."""

import base64
import io
from typing import Any

from matplotlib.figure import Figure

from fsteps.app.accuracy import Accuracy
from fsteps.app.describing import why_nothing_passes
from fsteps.app.figures import accuracy_figure
from fsteps.app.runs import Run
from fsteps.app.study import Study
from fsteps.app.widgets import hint, notice, table, tags, two_columns
from fsteps.app.wording import RATE

VOTES_FIGURE = "Bars of each feature's votes, with its weight and constraints or with its decoys"


def picture(figure: Figure, description: str) -> Any:
    figure.savefig(contents := io.BytesIO(), format="png", dpi=150)
    source = f"data:image/png;base64,{base64.b64encode(contents.getvalue()).decode()}"
    return tags.img(src=source, alt=description, width=f"{90 * figure.get_figwidth():.0f}")


def selected(study: Study, run: Run, most: int | None = None) -> list[Any]:
    rows = run.fitted.scores.query("selected")
    parts: list[Any] = [tags.p(text) for text in why_nothing_passes(study, run)]
    if rows.empty:
        return parts or [hint("None: the constraints under Knowledge leave no room.")]
    listed = rows.iloc[:most]
    columns = {"Feature": "variable", "Votes": "count", "Weight": "weight", "Posterior": "score"}
    if has_rate := "q_value" in rows:
        columns["q"] = "q_value"
        listed = listed.assign(q_value=listed["q_value"].map("{:.2g}".format))
    parts.append(table(list(columns), listed[list(columns.values())].itertuples(index=False)))
    if has_rate:
        parts.append(hint(f"q is the least {RATE.lower()} at which a feature passes: 0.05 is 5%."))
    if len(rows) > len(listed):
        parts.append(hint(f"The score table under Take away has all {len(rows):,}."))
    return parts


def broken(run: Run) -> Any:
    """The table of broken constraints, or None."""
    states = run.fitted.solution.constraint_table()
    found = zip(run.knowledge.rules, states["violation"], states["admissibility"], strict=False)
    rows = [[str(rule), by, admissibility] for rule, by, admissibility in found if by]
    return table(["Constraint", "Broken by", "Admissibility"], rows) if rows else None


def estimate(accuracy: Accuracy) -> Any:
    words = [
        notice(accuracy.verdict(), "success" if accuracy.is_better else "warning"),
        table(*accuracy.table()),
        *map(hint, accuracy.notes()),
    ]
    figure = picture(accuracy_figure(accuracy.evaluation), "The predictions for held-out rows")
    return two_columns(words, figure, 7)
