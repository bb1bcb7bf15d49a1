"""What the screens share: the data, the votes, the user's knowledge and the result."""

import asyncio
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from shiny import Inputs, reactive, req

from fsteps.app import analysis
from fsteps.app.analysis import STEP, Origin
from fsteps.app.settings import Knowledge, Reading, Voting
from fsteps.runtime.errors import FstepsError, FstepsWarning


@dataclass(frozen=True, eq=False)
class Run:
    """A prepped recipe, and the choices that it came from."""

    frame: pd.DataFrame
    voting: Voting
    knowledge: Knowledge
    prepped: Any
    warnings: tuple[str, ...] = ()

    @property
    def fitted(self) -> Any:
        return self.prepped.step(STEP)


def attempt(action: Callable[[], Any]) -> Any:
    """The action's result, or its error as a value for the page to show."""
    try:
        return action()
    except FstepsError as error:
        return error


def background_task(function: Callable[..., Any]) -> Any:
    """Shiny's own extended task only starts a coroutine, which would still freeze the page."""

    async def in_thread(*arguments: Any) -> Any:
        return await asyncio.to_thread(attempt, lambda: function(*arguments))

    return reactive.extended_task(in_thread)


def _solve(run: Run, knowledge: Knowledge) -> Run:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FstepsWarning)
        prepped = run.prepped.revise(STEP, **knowledge.arguments())
    ours = tuple(str(each.message) for each in caught if each.category is FstepsWarning)
    return Run(run.frame, run.voting, knowledge, prepped, ours)


class State:
    def __init__(self, input: Inputs, origin: Origin | None) -> None:
        self.input = input
        self.origin = reactive.value(origin)
        self.knowledge = reactive.value(Knowledge())
        self.loaded_roles: reactive.Value[Any] = reactive.value(None)
        self.settings_loaded = reactive.value(0)
        self.last_votes: reactive.Value[Run | None] = reactive.value(None)
        self.progress, self.stopping = 0.0, threading.Event()
        self.voter, self.solver = background_task(self._vote), background_task(_solve)
        self.table = reactive.calc(lambda: attempt(self._read))

        @reactive.effect
        def keep_votes() -> None:
            if self.voter.status() == "success" and isinstance(run := self.voter.result(), Run):
                self.last_votes.set(run)

        @reactive.effect
        def solve_again() -> None:
            self.solver.invoke(req(self.votes()), self.knowledge())

    def reading(self) -> Reading:
        values = {name: self.input[name]() for name in Reading.__dataclass_fields__}
        return Reading(**values | {"missing": values["missing"].split()})

    def voting(self) -> Voting:
        return Voting(**{name: self.input[name]() for name in Voting.__dataclass_fields__})

    def _read(self) -> pd.DataFrame | None:
        origin = self.origin()
        return origin and origin.read(self.reading())

    def frame(self) -> Any:
        """The data. Without any, whatever asked for it waits."""
        req(isinstance(self.table(), pd.DataFrame))
        return self.table()

    def _vote(self, frame: pd.DataFrame, voting: Voting) -> Run:
        def report(step: str, done: int, total: int) -> None:
            self.progress = done / total
            if self.stopping.is_set():
                raise FstepsError("you stopped the run.")

        return Run(frame, voting, Knowledge(), analysis.build(frame, voting).prep(progress=report))

    def votes(self) -> Run | None:
        """The last votes, unless they were cast on other data."""
        run = self.last_votes()
        return run if run and run.frame is self.table() else None

    def outcome(self) -> Run | FstepsError | None:
        """The result for the present knowledge, what is wrong with that, or None if not ready."""
        return (
            self.solver.result()
            if self.votes() and self.solver.status() in ("success", "error")
            else None
        )

    def result(self) -> Any:
        req(isinstance(self.outcome(), Run))
        return self.outcome()
