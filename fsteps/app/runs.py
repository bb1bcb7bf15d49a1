"""Casting the votes, and solving with the user's knowledge. Both run off the page's thread."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from fsteps.app import analysis
from fsteps.app.analysis import STEP
from fsteps.app.knowledge import Knowledge, Rule
from fsteps.app.origin import Origin
from fsteps.app.settings import Voting
from fsteps.app.study import Study
from fsteps.app.wording import cause
from fsteps.reading.options import Reading
from fsteps.runtime.errors import FstepsError


class Choices(NamedTuple):
    """All that the votes depend on."""

    origin: Origin | None
    reading: Reading
    voting: Voting


@dataclass(frozen=True, eq=False)
class Run:
    """A prepped recipe, and the knowledge that went into it."""

    prepped: Any
    knowledge: Knowledge

    @property
    def fitted(self) -> Any:
        return self.prepped.step(STEP)


@dataclass(eq=False, kw_only=True)
class Job:
    """Long work that shows its progress, and can be stopped."""

    progress: float = 0
    stopping: threading.Event = field(default_factory=threading.Event)

    def report(self, step: str, done: int, total: int) -> None:
        self.progress = done / total
        if self.stopping.is_set():
            raise FstepsError("the run was stopped.")


@dataclass(eq=False)
class Election(Job):
    study: Study
    choices: Choices

    def hold(self) -> Run:
        """Without the user's knowledge, which `solve` adds: a mistake there costs no votes."""
        try:
            rec = analysis.build(self.study, analysis.selection_call(self.study, Knowledge()))
            return Run(rec.prep(progress=self.report), Knowledge())
        except FstepsError as error:
            raise FstepsError(f"The votes could not be cast. {cause(error)}") from error


class Clash(FstepsError):
    """Hard constraints that no set of features meets."""

    def __init__(self, rules: Sequence[Rule], size_matters: bool) -> None:
        remedy = ", or raise “Features to select” under Votes" if size_matters else ""
        super().__init__(
            f"No selection meets all of these: {'; '.join(map(str, rules))}. They are marked under "
            f"Knowledge. Remove one, or add it again as soft{remedy}."
        )
        self.rules = rules


def _revised(votes: Run, knowledge: Knowledge) -> Run | FstepsError:
    try:
        return Run(votes.prepped.revise(STEP, **knowledge.arguments()), knowledge)
    except FstepsError as error:
        return error


def solve(votes: Run, knowledge: Knowledge) -> Run:
    if isinstance(error := _revised(votes, knowledge), Run):
        return error
    # Drop each rule that the failure can do without.
    failing = knowledge
    for rule in sorted(knowledge.rules, key=lambda rule: rule.rho is None):
        fewer = replace(failing.without_rule(rule), lambda_=0)
        if isinstance(again := _revised(votes, fewer), FstepsError):
            failing, error = fewer, again
    if "these hard constraints" in str(error):
        raise Clash(failing.rules, size_matters="max_size(" in str(error))
    if failing.rules:
        reason = str(error).rsplit("): ", 1)[-1]
        raise FstepsError(f"“{failing.rules[0]}” cannot be used: {reason}")
    raise FstepsError(cause(error))
