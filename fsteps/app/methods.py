"""The methods that can vote. Which of them suit a study follows from their declared capabilities."""

from functools import cache
from typing import Any, NamedTuple

from fsteps.app.settings import Voting
from fsteps.app.study import Study
from fsteps.core.selectors import all_numeric_predictors
from fsteps.generated import functions
from fsteps.selection.capabilities import Capabilities


class Method(NamedTuple):
    name: str
    purpose: str
    for_survival: dict[str, Any] | None = None
    """The arguments that it needs for a survival outcome."""


METHODS = {
    "mrmr": Method(
        "mRMR", "relevant features that do not repeat each other", {"measure": "gaussian"}
    ),
    "relief": Method("Relief", "also finds features that only matter together"),
    "infgain": Method("Information gain", "one feature at a time, of any kind"),
    "fisher": Method("Fisher score", "one numeric feature at a time"),
    "corr": Method("Correlation", "one numeric feature at a time"),
    "cox": Method("Cox test", "one feature at a time, of any kind"),
    "swlda": Method("Stepwise LDA", "a small numeric panel that separates the classes"),
    "lasso": Method("Lasso", "a sparse linear model of numeric features"),
    "forests": Method("Random forest", "thorough, and by far the slowest"),
}
# Ticked until the user chooses. mRMR passes over a real feature that repeats another.
_USUAL = {"number": ("mrmr", "relief", "cox"), "real": ("fisher", "corr", "cox", "lasso")}


def _step(name: str, task: str, *columns: Any, **arguments: Any) -> Any:
    own = METHODS[name].for_survival if task == "survival" else None
    return getattr(functions, f"step_select_{name}")(*columns, **arguments, **own or {})


@cache
def takes(name: str, task: str) -> Capabilities:
    capabilities: Capabilities = _step(name, task).capabilities(task)
    return capabilities


def member(name: str, task: str, size: int | None) -> Any:
    columns = [] if takes(name, task).nominal else [all_numeric_predictors()]
    return _step(name, task, *columns, top_p=size)


def for_task(task: str) -> list[str]:
    return [name for name in METHODS if task in takes(name, task).tasks]


def cannot_adjust(study: Study) -> list[str]:
    """Those that could tell the adjusted columns from what is left of a category or a count."""
    if not (study.voting.given and study.has_coarse_features):
        return []
    task = study.task
    return [name for name in for_task(task) if takes(name, task).adjusts == "distributions"]


def offered(study: Study) -> list[str]:
    unfit = cannot_adjust(study)
    return [name for name in for_task(study.task) if name not in unfit]


def gaps_refused(name: str, study: Study) -> list[str]:
    """The features whose missing values the method cannot take."""
    can = takes(name, study.task)
    skipped = set() if can.nominal else set(study.categories)
    return [] if can.missing else [each for each in study.incomplete if each not in skipped]


def is_blind(name: str, study: Study) -> bool:
    """Whether it can vote on none of the features."""
    return not takes(name, study.task).nominal and len(study.categories) == study.features.shape[1]


def unseen(voters: list[str], study: Study) -> list[str]:
    """The features that none of these methods can vote on."""
    return [] if any(takes(name, study.task).nominal for name in voters) else study.categories


def ticked(voting: Voting, among: list[str]) -> list[str]:
    wanted = _USUAL[voting.keep] if voting.members is None else voting.members
    return [name for name in wanted if name in among]


def members(study: Study) -> list[str]:
    """Those that vote. Until the user chooses, they can take the table, and see all its features."""
    voters = ticked(study.voting, offered(study))
    if study.voting.members is not None:
        return voters
    voters = [name for name in voters if not (gaps_refused(name, study) or is_blind(name, study))]
    return ["infgain", *voters] if unseen(voters, study) else voters
