"""All that the screens share. The user's settings are stored here alone; the rest follows from them."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shiny import reactive, req

from fsteps.app import checks, methods
from fsteps.app.accuracy import Accuracy, Trial, check_estimable
from fsteps.app.knowledge import Knowledge
from fsteps.app.origin import Origin
from fsteps.app.roles import Columns
from fsteps.app.runs import Choices, Election, Job, Run, solve
from fsteps.app.settings import Settings, Voting
from fsteps.app.study import Study
from fsteps.runtime.errors import FstepsError


def attempt(action: Callable[[], Any]) -> Any:
    """The action's result, or its error as a value for the page to show."""
    try:
        return action()
    except FstepsError as error:
        return error


class Background:
    """Does `work(job())` in a thread whenever there is a new job. No older job's result is given."""

    def __init__(self, job: Callable[[], Any], work: Callable[[Any], Any]) -> None:
        self._job, self._latest = job, None

        @reactive.extended_task
        async def task(job: Any) -> tuple[Any, Any]:
            if job is not self._latest:
                return job, None
            return job, await asyncio.to_thread(attempt, lambda: work(job))

        @reactive.effect
        def start() -> None:
            self._latest = job()
            if self._latest is not None:
                task.invoke(self._latest)

        self._task = task

    def result(self) -> Any:
        """The present job's result or error; None while there is neither."""
        if self._job() is None or self._task.status() not in ("success", "error"):
            return None
        job, result = self._task.result()
        return result if job is self._job() else None


def _stop(job: Callable[[], Job | None]) -> None:
    with reactive.isolate():
        if running := job():
            running.stopping.set()


class State:
    def __init__(self, origin: Origin | None) -> None:
        self.origin = reactive.value(origin)
        # A value for each section, so that a new weight does not read the file again.
        self._sections: dict[str, reactive.Value[Any]] = {
            name: reactive.value(section) for name, section in Settings()._asdict().items()
        }
        self.election: reactive.Value[Election | None] = reactive.value(None)
        self._requested: reactive.Value[Trial | None] = reactive.value(None)

        self.table = reactive.calc(lambda: attempt(self._table))
        self._roles = reactive.calc(self._resolved_roles)
        self.reviewed = reactive.calc(lambda: attempt(self._study))
        self.voting = reactive.calc(self._voting)
        self.voter = Background(self.election, Election.hold)
        self.votes = reactive.calc(self._votes)
        self.features = reactive.calc(self._features)
        self.knowledge = reactive.calc(self._knowledge)
        problem = reactive.calc(lambda: self.votes() and (self.votes(), self.knowledge()))
        self.solver = Background(problem, lambda job: solve(*job))
        self.estimator = Background(self._requested, Trial.hold)
        self.trial = reactive.calc(self._trial)

        @reactive.effect
        def stop_a_stale_trial() -> None:
            if self.accuracy_is_out_of_date():
                self.stop_estimating()

    def chosen(self, section: str) -> Any:
        """One section of the settings, as the user left it."""
        return self._sections[section]()

    def store(self, section: str, value: Any) -> None:
        if value != self.chosen(section):
            self._sections[section].set(value)

    def change(self, section: str, **fields: Any) -> None:
        self.store(section, replace(self.chosen(section), **fields))

    def settings(self) -> Settings:
        """To save: with the guesses written out, if the table is the one that they are for."""
        voting = self.voting() if self.study() else self.chosen("voting")
        return Settings(self.chosen("reading"), voting, self.chosen("knowledge"))

    def _table(self) -> Columns | None:
        origin = self.origin()
        return Columns(origin.open(self.chosen("reading"))) if origin else None

    def columns(self) -> Columns | None:
        return table if isinstance(table := self.table(), Columns) else None

    def _resolved_roles(self) -> Voting:
        voting: Voting = self.chosen("voting")
        return columns.resolved(voting) if (columns := self.columns()) else voting

    def _study(self) -> Study | None:
        return Study.of(columns, self._roles()) if (columns := self.columns()) else None

    def study(self) -> Study | None:
        """None while the table or its roles have a problem, which `reviewed` then gives."""
        return study if isinstance(study := self.reviewed(), Study) else None

    def required_study(self) -> Any:
        return req(self.study())

    def methods(self) -> list[str]:
        if study := self.study():
            return methods.offered(study)
        task = self._roles().task
        return methods.for_task("classification" if task == "auto" else task)

    def members(self) -> list[Any]:
        if study := self.study():
            return methods.members(study)
        return methods.ticked(self._roles(), self.methods())

    def _voting(self) -> Voting:
        return replace(self._roles(), members=self.members())

    def choices(self) -> Choices:
        return Choices(self.origin(), self.chosen("reading"), self.voting())

    def run(self) -> None:
        if not (columns := self.columns()):
            raise FstepsError("Open a table first, under Data.")
        checks.check_doubts(columns, self.voting())
        checks.check_run(study := Study.of(columns, self._roles()))
        self.stop()
        self.election.set(Election(study, self.choices()))

    def stop(self) -> None:
        _stop(self.election)

    def is_out_of_date(self) -> bool:
        election = self.election()
        return election is not None and election.choices != self.choices()

    def _votes(self) -> Run | None:
        """The votes, unless they were cast for other choices."""
        run = self.voter.result()
        return run if isinstance(run, Run) and not self.is_out_of_date() else None

    def _features(self) -> dict[str, int | None]:
        """Each feature that can be selected, and its votes, the most voted first."""
        if votes := self.votes():
            scored = votes.fitted.scores.dropna(subset="score")
            return dict(zip(scored["variable"], scored["count"].tolist(), strict=True))
        return dict.fromkeys(columns.features(self.voting())) if (columns := self.columns()) else {}

    def _knowledge(self) -> Knowledge:
        """The part of the user's knowledge that applies to this table."""
        known: Knowledge = self.chosen("knowledge")
        return known.within(self.features()) if self.columns() else known

    def result(self) -> Run | None:
        return run if isinstance(run := self.solver.result(), Run) else None

    def required_result(self) -> Any:
        """The result. Without one, the output that asked for it is blank."""
        return req(self.result())

    def estimate(self) -> None:
        if not (study := self.study()) or not self.result():
            raise FstepsError("There is no selection to judge yet. Run first, under Votes.")
        check_estimable(study)
        self.stop_estimating()
        self._requested.set(Trial(study, self.choices(), self.knowledge()))

    def stop_estimating(self) -> None:
        _stop(self._requested)

    def _trial(self) -> Trial | None:
        """The request for accuracy, unless it was made for other choices or knowledge."""
        trial = self._requested()
        if trial and (trial.choices, trial.knowledge) == (self.choices(), self.knowledge()):
            return trial
        return None

    def accuracy_is_out_of_date(self) -> bool:
        return self._requested() is not None and self.trial() is None

    def accuracy(self) -> Accuracy | None:
        found = self.estimator.result() if self.trial() and self.result() else None
        return found if isinstance(found, Accuracy) else None
