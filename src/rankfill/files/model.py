"""The container of a saved model: an uncompressed .npz of plain arrays and one JSON record."""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.files.atomic import PathLike, replacing

VERSION = 1
_RECORD = "rankfill.json"


def write_model(path: PathLike, record: dict[str, Any]) -> None:
    """Write a nested record. Each array in it becomes a member, and its name takes its place."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.namelist())}.npy"
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, value, allow_pickle=False)
            return {"$array": name}

        text = json.dumps({"version": VERSION, "model": record}, default=store)
        archive.writestr(zipfile.ZipInfo(_RECORD), text)


@contextmanager
def reading_model(path: PathLike) -> Iterator[dict[str, Any]]:
    """The record that was written. Whatever fails to fit it, in the block too, is damage."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    with file:
        try:
            with zipfile.ZipFile(file) as archive:
                version, record = _contents(archive, Path(path).stat().st_size)
            if version == VERSION:
                yield record
                return
        except (zipfile.BadZipFile, *_MISFITS) as error:
            raise InputError(
                f"{path} is not a saved rankfill model, or is cut short or damaged ({error}); "
                "save the completion again"
            ) from error
    raise InputError(
        f"{path} has format version {version}, and this rankfill reads version {VERSION}; "
        "load it with the release that saved it"
    )


_MISFITS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
)


def _contents(archive: zipfile.ZipFile, size: int) -> tuple[Any, Any]:
    # Nothing is compressed, so no member can ask for more memory than the file's own size.
    if _RECORD not in archive.namelist() or sum(m.file_size for m in archive.infolist()) > size:
        raise ValueError("it holds something else")
    unread = set(archive.namelist())

    def fetch(item: dict[str, Any]) -> Any:
        if "$array" not in item:
            return item
        unread.remove(name := item["$array"])
        with archive.open(name) as member:
            np.lib.format.read_magic(member)
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            stored = archive.getinfo(name).file_size - member.tell()
            if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != stored:
                raise ValueError("an array is not what its header declares")
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    whole = json.loads(archive.read(_RECORD), object_hook=fetch)
    return whole["version"], whole.get("model")
