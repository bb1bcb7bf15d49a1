"""What the figures share: colours, axes, titles, legends and names that fit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from fsteps.selection.result import FittedSelection

BLUE, GREY, ORANGE = "#2166ac", "#c4c9cf", "#e08214"
_COLORS = (BLUE, "#88ccee", "#117733", "#aa4499", "#ddcc77", "#332288", "#44aa99", "#cc6677")
_LONGEST_NAME = 36
_CONTEXT = 6


def colors(count: int) -> list[str]:
    """So many different colours."""
    if count <= len(_COLORS):
        return list(_COLORS[:count])
    return [to_hex(color) for color in colormaps["viridis"](np.linspace(0, 1, count))]


def axes(ax: Axes | None, height: float) -> Axes:
    ax = ax or plt.subplots(figsize=(8, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _cut(text: str, length: int) -> str:
    tail = length * 3 // 7
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def _shared_length(texts: list[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))))


def _where_they_differ(texts: list[str]) -> list[str]:
    start = _shared_length(texts)
    end = _shared_length([text[start:][::-1] for text in texts])
    start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)
    head, tail = texts[0][: min(start, 10)] + "…" * (start > 10), "…" * (end > 0)
    room = _LONGEST_NAME - len(head) - len(tail)
    return [head + _cut(text[start : len(text) - end], room) + tail for text in texts]


def short_name(name: object) -> str:
    return _cut(str(name), _LONGEST_NAME)


def short_names(names: Iterable[object]) -> list[str]:
    """Names that fit beside a figure, and still differ from each other."""
    texts = list(map(str, names))
    alike = defaultdict(list)
    for text in texts:
        alike[short_name(text)].append(text)
    short: dict[str, str] = {}
    for cut, group in alike.items():
        labels = _where_they_differ(group) if len(set(group)) > 1 else [cut] * len(group)
        short.update(zip(group, labels, strict=True))
    uses = Counter(short[text] for text in texts)
    return [
        short[text] + f" ({place})" * (uses[short[text]] > 1) for place, text in enumerate(texts, 1)
    ]


def name_rows(ax: Axes, rows: pd.DataFrame) -> None:
    # parse_math: a dollar sign in a name is just a dollar sign.
    ax.set_yticks(range(len(rows)), short_names(rows["variable"]), parse_math=False)
    for label, selected in zip(ax.get_yticklabels(), rows["selected"], strict=True):
        label.set(
            fontweight="bold" if selected else "normal", color="black" if selected else "#666"
        )
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def title(ax: Axes, fitted: FittedSelection, shown: int) -> None:
    total = len(fitted.columns)
    text = f"{fitted.step.title}: {len(fitted.selected):,} of {total:,} selected"
    ax.set_title(
        text + (f" ({shown} shown)" if shown < total else ""), loc="left", parse_math=False
    )


def legend(ax: Axes, handles: Sequence[Any]) -> None:
    box = ax.legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
    )
    for text in box.get_texts():
        text.set_parse_math(False)
