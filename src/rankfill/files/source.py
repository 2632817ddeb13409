"""A file's bytes and format, whatever its name, packed or on standard input."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankfill.core.errors import InputError
from rankfill.files.atomic import PathLike

MAX_BYTES = 4 << 30  # Of text, after unpacking.
MAX_CELLS = 200_000_000  # Of a wide file or a sheet: its lines times its widest line.
# Past these sizes, a file may not swell by more than a real table does as it is unpacked or padded.
_FREE_BYTES, _FREE_CELLS, _MOST_SWELLING = 200_000_000, 10_000_000, 200

_MAGIC_BYTES = 64
PACKERS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_PACKED = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY": bz2, b"\xfd7zXZ": lzma}
_FORMATS = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx", b"\x93NUMPY": "npy"}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file; save it as .xlsx with no password",
    b"%PDF": "a PDF document, not a table; save the table as CSV",
    b"SQLite format": "a database, such as a campaign, not a table; export the table first",
    b"\x89HDF": "an HDF5 file; save the table as CSV, Parquet or .npy",
    b"<!DOCTYPE": "a web page, not a table; download the file itself, or save the table as CSV",
    b"<html": "a web page, not a table; download the file itself, or save the table as CSV",
    b'{"': "JSON, not a table; save the table as CSV",
    b'[{"': "JSON, not a table; save the table as CSV",
    b"ARROW1": "an Arrow file; save the table as Parquet",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard; unpack it first",
}


@dataclass(frozen=True)
class Source:
    """`data` is the content, or the path of a file that need not be held in memory."""

    format: str  # text, xlsx, parquet, npy or mtx
    data: bytes | Path

    @property
    def content(self) -> bytes:
        """All the bytes."""
        check_bytes(self.size)
        return self.data if isinstance(self.data, bytes) else self.data.read_bytes()

    @property
    def size(self) -> int:
        """The number of bytes."""
        return len(self.data) if isinstance(self.data, bytes) else self.data.stat().st_size

    def head(self, count: int) -> bytes:
        """The first bytes."""
        if isinstance(self.data, bytes):
            return self.data[:count]
        with self.data.open("rb") as file:
            return file.read(count)

    @property
    def file(self) -> io.BytesIO | Path:
        """Something that a library can open."""
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else self.data


def source_name(path: PathLike) -> str:
    """How messages name a file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the name of a file is needed here, not a {type(path).__name__}")
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    name = source_name(path)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise InputError(f"{name} cannot be read: {reason}") from error


def open_source(path: PathLike) -> Source:
    """The file, with "-" for standard input. A folder stands for the Parquet files in it."""
    data: bytes | Path
    if os.fspath(path) == "-":
        data = _read_within_limit(sys.stdin.buffer)
    elif (data := Path(path).expanduser()).is_dir():
        return Source("parquet", data)
    elif not data.is_file():  # A pipe can be read only once.
        with data.open("rb") as file:
            data = _read_within_limit(file)
    source = Source("text", data)
    for magic, packer in _PACKED.items():
        if re.match(magic, source.head(_MAGIC_BYTES)):
            try:
                with packer.open(source.file) as file:
                    source = Source("text", _read_within_limit(file, source.size))
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"it is cut short or damaged ({error}); get it again") from error
    if not (start := source.head(_MAGIC_BYTES)):
        raise InputError("the file is empty")
    for magic, reason in _FOREIGN.items():
        if start.startswith(magic):
            raise InputError(f"it is {reason}")
    return Source(_format(start), source.data)


def check_bytes(size: int, packed: int | None = None) -> None:
    """Refuse content past the limit, or far larger than the `packed` file that it comes from."""
    if size > MAX_BYTES:
        raise InputError(f"it is past the limit of {MAX_BYTES >> 30} GiB; use a Parquet file")
    if packed is not None and size > max(_FREE_BYTES, _MOST_SWELLING * packed):
        raise InputError(
            f"it unpacks to over {_MOST_SWELLING} times its size; if it is sound, unpack it first, "
            "or list the measured cells in a long table"
        )


def check_cells(lines: int, width: int, present: int = MAX_CELLS) -> None:
    """Refuse a grid past the limit, or far larger than its `present` cells, before it is made."""
    if lines * width > min(MAX_CELLS, max(_FREE_CELLS, _MOST_SWELLING * present)):
        raise InputError(
            f"{lines:,} lines of up to {width:,} cells are too many (the limit is {MAX_CELLS:,} "
            "cells, and less if most lines are short); clear any stray cells, or list the "
            "measured cells in a long table"
        )


def _format(start: bytes) -> str:
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith(b"%%matrixmarket"):
        return "mtx"
    return next((kind for magic, kind in _FORMATS.items() if start.startswith(magic)), "text")


def _read_within_limit(file: Any, packed: int | None = None) -> bytes:
    content = io.BytesIO()
    while piece := file.read(1 << 24):
        check_bytes(content.tell() + len(piece), packed)
        content.write(piece)
    return content.getvalue()
