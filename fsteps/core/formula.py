"""Formulas such as "y ~ . - id". They assign roles and compute nothing."""

import re
from dataclasses import dataclass
from functools import lru_cache

from fsteps.core.names import Names, repeated
from fsteps.core.roles import OUTCOME, PREDICTOR
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError, suggestion

_TOKEN = re.compile(r"`(?P<quoted>[^`]+)`|(?P<sign>[~+-])|(?P<bare>[^`~+-]+)|(?P<stray>`)")
_NAME = r"\s*(?:`([^`]+)`|([^`,~]*[^`,~\s]))\s*"
_SURVIVAL = re.compile(rf"\s*Surv\s*\({_NAME},{_NAME}\)\s*(?=~)")

Term = tuple[str, str | None]
"""A sign and a name; the dot is None."""


@dataclass(frozen=True)
class Formula:
    outcomes: tuple[str, ...]
    terms: tuple[Term, ...]
    is_survival: bool = False
    """Whether the outcomes are a time and an event, in that order."""

    @classmethod
    @lru_cache(maxsize=16)
    def parse(cls, text: str) -> "Formula":
        survival = _SURVIVAL.match(text)
        if not survival and re.match(r"\s*Surv\s*\(", text):
            raise _malformed(text, 'a survival outcome is written "Surv(time, event) ~ ."')
        sides: list[list[Term]] = [[("+", n) for n in survival.groups() if n] if survival else []]
        sign: str | None = "+"
        expecting_name = False
        for token in _TOKEN.finditer(text, survival.end() if survival else 0):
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
        return cls(outcomes, tuple(sides[1]), bool(survival))

    def roles(self, names: Names) -> Array:
        """The role of each column; None for one that the formula does not use."""
        outcomes = [position_of(name, names) for name in self.outcomes]
        roles = repeated(None, len(names))
        for sign, name in self.terms:
            chosen = slice(None) if name is None else position_of(name, names)
            if sign == "+" and chosen in outcomes:
                raise FstepsError(f"{name!r} is on both sides of the formula. Remove it from one.")
            roles[chosen] = PREDICTOR if sign == "+" else None
        roles[outcomes] = OUTCOME
        return roles


def position_of(name: str, names: Names) -> int:
    """Where the column stands that a formula spells so. Its label need not be text."""
    if (position := names.find(name)) >= 0:
        return position
    for position, label in enumerate(labels := names.labels):
        if str(label) == name:
            return position
    if re.search(r"[(*:^/=<>]", name):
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
