"""Where the data comes from: a file, a frame that was passed in, or else the example."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from fsteps.core.pandas_io import check_labels
from fsteps.frames.source import Source
from fsteps.reading.options import Reading
from fsteps.reading.tables import Opened, open_table
from fsteps.runtime.errors import FstepsError


@dataclass(frozen=True, eq=False)
class Origin:
    name: str = "Breast cancer (Wisconsin)"
    path: Path | None = None
    frame: pd.DataFrame | None = None

    @classmethod
    def of(cls, data: Any) -> "Origin":
        if isinstance(data, str | PathLike):
            if not (path := Path(data)).is_file():
                raise FstepsError(f"There is no file {path}.")
            return cls(path.name, path.resolve())
        check_labels(frame := Source.of(data).frame)
        return cls("Your frame", frame=frame)

    def open(self, reading: Reading) -> Opened:
        if self.path:
            opened = open_table(self.path, reading)
            opened.frame.columns = opened.frame.columns.map(str)
            return opened
        if self.frame is not None:
            return Opened(self.frame.rename(columns=str))
        from sklearn.datasets import load_breast_cancer

        frame = load_breast_cancer(as_frame=True).frame
        return Opened(frame.assign(target=frame["target"].map({0: "malignant", 1: "benign"})))
