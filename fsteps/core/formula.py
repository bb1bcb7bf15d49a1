"""Formulas such as "y ~ . - id". They assign roles and compute nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

from fsteps.core.columns import Name
from fsteps.core.schema import OUTCOME, PREDICTOR
from fsteps.runtime.errors import FstepsError, suggestion

_TOKEN = re.compile(r"`(?P<quoted>[^`]+)`|(?P<sign>[~+-])|(?P<bare>[^`~+-]+)|(?P<stray>`)")

Term = tuple[str, str | None]
"""A sign and a name; the dot is None."""


@dataclass(frozen=True)
class Formula:
    outcomes: tuple[str, ...]
    terms: tuple[Term, ...]

    @classmethod
    def parse(cls, text: str) -> "Formula":
        sides: list[list[Term]] = [[]]
        sign: str | None = "+"
        expecting_name = False
        for token in _TOKEN.finditer(text):
            word = token["quoted"] or token.group().strip()
            if token["stray"]:
                raise _malformed(text, "a backtick is not closed")
            if token["sign"]:
                if expecting_name or (word != "~" and sign):
                    raise _malformed(text, f"a name is missing before {word!r}")
                if word == "~":
                    sides.append([])
                sign, expecting_name = ("-" if word == "-" else "+"), True
            elif word:
                if sign is None:
                    raise _malformed(text, f"+ or - is missing before {word!r}")
                sides[-1].append((sign, None if token["bare"] and word == "." else word))
                sign, expecting_name = None, False
        if len(sides) != 2:
            raise _malformed(text, "it needs exactly one ~")
        if expecting_name:
            raise _malformed(text, "it ends without a name")
        outcomes = tuple(name for sign, name in sides[0] if sign == "+" and name is not None)
        if len(outcomes) < len(sides[0]):
            raise _malformed(text, "the left side takes only names joined by +")
        return cls(outcomes, tuple(sides[1]))

    def roles(self, labels: Sequence[Name]) -> dict[Name, str]:
        """The role of each column that the formula uses."""
        outcomes = dict.fromkeys((_label(name, labels) for name in self.outcomes), OUTCOME)
        predictors: dict[Name, str] = {}
        for sign, name in self.terms:
            chosen = labels if name is None else [_label(name, labels)]
            if sign == "-":
                for label in chosen:
                    predictors.pop(label, None)
            elif name is not None and chosen[0] in outcomes:
                raise FstepsError(f"{name!r} is on both sides of the formula. Remove it from one.")
            else:
                predictors.update(zip(chosen, repeat(PREDICTOR)))
        predictors.update(outcomes)
        return predictors


def _label(name: str, labels: Sequence[Name]) -> Name:
    if name in labels:
        return name
    for label in labels:
        if str(label) == name:
            return label
    if re.search(r"[(*:^/]", name):
        advice = " A formula computes nothing: use a step, such as step_log or step_interact."
    else:
        advice = (
            suggestion(name, labels) or " Put backticks around a name that has ~, + or - in it."
        )
    raise FstepsError(f"The formula names {name!r}, but the data has no such column.{advice}")


def _malformed(text: str, why: str) -> FstepsError:
    return FstepsError(
        f'Cannot read the formula {text!r}: {why}. Formulas look like "y ~ .", "y ~ a + b" or '
        '"y ~ . - id", with backticks around odd names.'
    )
