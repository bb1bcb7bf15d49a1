"""The saved file: a zip archive of one JSON document and its arrays."""

import json
import os
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from fsteps.core.baking import make_plan
from fsteps.core.training import Trained
from fsteps.report import overview
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError, blame
from fsteps.saving.codec import Encoder, built, is_code
from fsteps.saving.document import mapped
from fsteps.saving.migrations import VERSION, up_to_date
from fsteps.selection.base import SelectionStep

FORMAT = "fsteps"
_DOCUMENT = "recipe.json"
_MOST_BYTES = {_DOCUMENT: 2**29, "arrays/": 2**33}


def save(trained: Trained, path: str | os.PathLike[str]) -> None:
    with blame(f"Cannot save to {path}"):
        for step in trained.blueprint.steps:
            if not step.skip and not isinstance(step, SelectionStep) and is_code(step.settings()):
                raise FstepsError(
                    f"step {step.id!r} needs your function at bake, and a saved file holds no code. "
                    "Do that work before the recipe, or use pickle."
                )
        document, arrays = _encoded(trained)
        with blame("it would not load again"):
            if _encoded(_decoded(json.loads(document), arrays))[0] != document:
                raise FstepsError("a step changes its arguments each time it is made. Use pickle.")
        try:
            _replace(Path(os.path.realpath(path)), document, arrays)
        except OSError as error:
            raise FstepsError(f"{error.strerror}.") from error


def _encoded(trained: Trained) -> tuple[str, list[Array]]:
    encoder = Encoder()
    contents = encoder.encode(trained)
    header = {"format": FORMAT, "version": VERSION, "arrays": len(encoder.arrays)}
    return json.dumps({**header, "recipe": contents}), encoder.arrays


def _replace(target: Path, document: str, arrays: list[Array]) -> None:
    """Write beside the target and then rename, so that a failure leaves the old file whole."""
    exists = target.exists()
    if exists and not target.is_file():
        raise FstepsError("that is a folder or a device. Give the name of a file.")
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch(0o600 if exists else 0o666, exist_ok=False)
        with partial.open("wb") as file:
            _write(file, document, arrays)
            file.flush()
            os.fsync(file.fileno())
        if exists:
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _write(file: IO[bytes], document: str, arrays: list[Array]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_DOCUMENT, document)
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        _check_size(archive)


def _check_size(archive: zipfile.ZipFile) -> None:
    for prefix, most in _MOST_BYTES.items():
        members = [each for each in archive.infolist() if each.filename.startswith(prefix)]
        if sum(member.file_size for member in members) > most:
            raise FstepsError(
                f"its {prefix} unpacks to more than the limit of {most // 2**20:,} MB."
            )


def load(path: str | os.PathLike[str]) -> Trained:
    with blame(f"Cannot load {path}"):
        if not Path(path).is_file():
            raise FstepsError("there is no such file.")
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(archive)
        except FstepsError:
            raise
        except ImportError as error:
            raise FstepsError(f"its columns' types need a library: {error}.") from error
        except Exception as error:
            raise FstepsError(
                "it is truncated or damaged, or was not written by prepped.save "
                f"({type(error).__name__}: {error})."
            ) from error


def _read(archive: zipfile.ZipFile) -> Trained:
    _check_size(archive)
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != FORMAT or document["version"] < 1:
        raise FstepsError("it was not written by prepped.save.")
    if document["version"] > VERSION:
        raise FstepsError(
            f"it has the newer format version {document['version']}, and this fsteps reads up to "
            f"version {VERSION}. Upgrade fsteps."
        )
    arrays = []
    for number in range(document["arrays"]):
        with archive.open(f"arrays/{number}.npy") as member:
            arrays.append(np.lib.format.read_array(member, allow_pickle=False))
    return _decoded(document, arrays)


def _decoded(document: dict[str, Any], arrays: list[Array]) -> Trained:
    trained: Trained = mapped(up_to_date(document["recipe"], arrays, document["version"]), built)
    # Whatever does not hang together should fail now, rather than at some later use.
    make_plan(trained, list(trained.outputs.kinds), set(), set())
    overview.of_trained(trained)
    return trained
