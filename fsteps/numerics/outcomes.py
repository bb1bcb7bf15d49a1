"""The four kinds of outcome. None has missing values."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from fsteps.runtime.arrays import Bools, Floats, Ints

Task = Literal["classification", "regression", "survival"]


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's position in `labels`, which are sorted and all occur."""

    task: ClassVar[Task] = "classification"
    codes: Ints
    labels: tuple[Any, ...]

    @classmethod
    def observed(cls, codes: Ints, labels: tuple[Any, ...]) -> "Classes":
        occurs = np.bincount(codes, minlength=len(labels)) > 0
        if occurs.all():
            return cls(codes, labels)
        kept = tuple(label for label, found in zip(labels, occurs, strict=True) if found)
        return cls((np.cumsum(occurs) - 1)[codes], kept)

    @property
    def strata(self) -> Ints:
        return self.codes

    def rows(self, positions: Ints) -> "Classes":
        return Classes.observed(self.codes[positions], self.labels)


@dataclass(frozen=True, eq=False)
class Numbers:
    task: ClassVar[Task] = "regression"
    strata: ClassVar[None] = None
    values: Floats

    def rows(self, positions: Ints) -> "Numbers":
        return Numbers(self.values[positions])


@dataclass(frozen=True, eq=False)
class Survival:
    """How long each row was followed, and whether that ended in the event."""

    task: ClassVar[Task] = "survival"
    time: Floats
    event: Bools

    @property
    def strata(self) -> Ints:
        return self.event.astype(int)

    def rows(self, positions: Ints) -> "Survival":
        return Survival(self.time[positions], self.event[positions])


@dataclass(frozen=True, eq=False)
class NoOutcome:
    task: ClassVar[None] = None
    strata: ClassVar[None] = None

    def rows(self, positions: Ints) -> "NoOutcome":
        return self


Outcome = Classes | Numbers | Survival | NoOutcome
