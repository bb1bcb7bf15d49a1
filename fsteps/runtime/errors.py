"""The library's errors and warnings, and the phrases that they share."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent.parent)
_WITHHELD: ContextVar[list[str]] = ContextVar("withheld")


class FstepsError(ValueError):
    """The base of every error that fsteps raises."""


class MissingExtraError(FstepsError, ImportError):
    """An optional library is not installed."""


class FstepsWarning(UserWarning):
    """The category of every warning that fsteps gives."""


def warn(message: str) -> None:
    """Warn at the line of the user's code that led here."""
    if (withheld := _WITHHELD.get(None)) is not None:
        withheld.append(message)
        return
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, FstepsWarning, stacklevel=depth)


@contextmanager
def withheld_warnings() -> Iterator[list[str]]:
    """Gather what this thread would `warn` of, for a task to send back to the user's process."""
    messages: list[str] = []
    token = _WITHHELD.set(messages)
    try:
        yield messages
    finally:
        _WITHHELD.reset(token)


@contextmanager
def blame(culprit: str) -> Iterator[None]:
    """Name `culprit` in any error raised inside, a user's function's included."""
    try:
        yield
    except FstepsError as error:
        error.args = (f"{culprit}: {error}",)
        raise
    except (Warning, MemoryError):
        raise
    except Exception as error:
        raise FstepsError(f"{culprit}: {type(error).__name__}: {error}") from error


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise MissingExtraError(
                f"This needs {module}. Install the extra fsteps[{extra}]: "
                f'in a clone of fsteps, run pip install ".[{extra}]".'
            ) from error


def listing(names: Iterable[object], most: int | None = 8) -> str:
    """Quote names for a message: 'a', 'b' and 12 more."""
    names = list(names)
    shown = ", ".join(map(repr, names[:most]))
    return (
        shown if most is None or len(names) <= most else f"{shown} and {len(names) - most:,} more"
    )


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return " Did you mean …?" with the known names nearest to `name`, if any is near."""
    by_text = {str(candidate).casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(str(name).casefold(), by_text)
    return f" Did you mean {listing(by_text[text] for text in near)}?" if near else ""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
