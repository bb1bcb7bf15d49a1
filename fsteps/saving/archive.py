"""The saved file: a zip archive of one JSON document and its arrays."""

import json
import os
import uuid
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from fsteps.core.baking import make_plan
from fsteps.core.training import Trained
from fsteps.report import overview
from fsteps.runtime.errors import FstepsError, blame
from fsteps.saving.codec import Encoder, decode, is_code
from fsteps.selection.base import SelectionStep

FORMAT, VERSION = "fsteps", 1
_DOCUMENT = "recipe.json"
_MOST_BYTES = {_DOCUMENT: 2**29, "arrays/": 2**33}


def save(trained: Trained, path: str | os.PathLike[str]) -> None:
    target, encoder = Path(path), Encoder()
    with blame(f"Cannot save to {target}"):
        for step in trained.blueprint.steps:
            if not step.skip and not isinstance(step, SelectionStep) and is_code(step.settings()):
                raise FstepsError(
                    f"step {step.id!r} needs your function at bake, and a saved file holds no code. "
                    "Do that work before the recipe, or use pickle."
                )
        contents = encoder.encode(
            replace(trained, blueprint=replace(trained.blueprint, layout=None))
        )
        document = json.dumps(
            {
                "format": FORMAT,
                "version": VERSION,
                "arrays": len(encoder.arrays),
                "recipe": contents,
            }
        )
        # Written beside the target and then renamed, so that a failure leaves the old file whole.
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("xb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    archive.writestr(_DOCUMENT, document)
                    for number, array in enumerate(encoder.arrays):
                        with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                            np.save(member, array, allow_pickle=False)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            raise FstepsError(f"{error.strerror}.") from error
        finally:
            partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Trained:
    with blame(f"Cannot load {path}"):
        if not Path(path).is_file():
            raise FstepsError("there is no such file.")
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(archive)
        except FstepsError:
            raise
        except Exception as error:
            raise FstepsError(
                "it is truncated or damaged, or was not written by prepped.save "
                f"({type(error).__name__}: {error})."
            ) from error


def _read(archive: zipfile.ZipFile) -> Trained:
    for prefix, most in _MOST_BYTES.items():
        if (
            sum(
                member.file_size
                for member in archive.infolist()
                if member.filename.startswith(prefix)
            )
            > most
        ):
            raise FstepsError(
                f"its {prefix} unpacks to more than the limit of {most // 2**20:,} MB."
            )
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
    trained: Trained = decode(document["recipe"], arrays)
    # Whatever does not hang together should fail now, rather than at some later use.
    make_plan(trained, list(trained.outputs.kinds), set(), set())
    overview.of_trained(trained)
    return trained
