"""Matrix Market and NumPy files, which hold numbers and no labels."""

import io
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.inputs import from_dense
from rankfill.core.limits import check_size
from rankfill.core.observations import Observations, checked_numbers, checked_shape
from rankfill.files.numbers import without_missing
from rankfill.files.options import ReadOptions
from rankfill.files.source import Source
from rankfill.kernels.arrays import Floats, Integers

_SPARE_SIDE = 1_000_000  # Longer sides than this need an entry for every hundred rows.
_MIRRORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}


def read_npy(source: Source, options: ReadOptions) -> Observations:
    """A two-dimensional array with NaN for missing cells."""
    try:
        # A mapped file is checked against the size that its header declares, at no cost.
        mapped = isinstance(source.data, Path)
        table = np.load(source.file, mmap_mode="r" if mapped else None, allow_pickle=False)
    except (ValueError, EOFError, OverflowError, MemoryError) as error:
        raise InputError(
            f"it is cut short, declares more than it holds, or holds objects ({error}); "
            "save an array of numbers with numpy.save"
        ) from error
    numbers = without_missing(checked_numbers(table, "the array"), options)
    return from_dense(numbers).presented(None, ["a NumPy array"])


def read_matrix_market(source: Source, options: ReadOptions) -> Observations:
    """A real matrix. The entries listed are the measured ones, zeros included."""
    # SciPy's reader takes 3,5 for 3, and allocates whatever the header declares.
    text = io.TextIOWrapper(io.BytesIO(source.content), "utf-8-sig", errors="replace")
    lines = ((number, line.split()) for number, line in enumerate(text, 1) if line.strip())
    listed, mirror = _banner([word.lower() for word in next(lines)[1]])
    start, sizes = next((line for line in lines if not line[1][0].startswith("%")), (0, []))
    if len(sizes) != 2 + listed or not all(x.isdecimal() and len(x) < 99 for x in sizes):
        raise InputError(f"the line of sizes must hold {2 + listed} whole numbers, not {sizes}")
    height, width = shape = checked_shape([int(size) for size in sizes[:2]])
    if mirror and height != width:
        raise InputError(f"a symmetric matrix must be square, not {height} by {width}")
    count = height * (height + mirror) // 2 if mirror else height * width
    count = int(sizes[2]) if listed else count
    check_size(shape, count)
    if max(shape) > max(_SPARE_SIDE, 100 * count):
        raise InputError(
            f"it declares {height:,} by {width:,} cells but only {count:,} entries; if the "
            "positions are ids, give the entries as a long CSV table"
        )
    body = _body(text, source, start, 1 + 2 * listed)
    if len(body) != count:
        raise InputError(f"it declares {count:,} entries but holds {len(body):,}; export it again")
    values = without_missing(body[:, -1], options)
    if listed:
        rows, columns = (_positions(body[:, k], shape[k], ("row", "column")[k]) for k in (0, 1))
    elif mirror:
        columns, rows = np.triu_indices(height, mirror < 0)
    else:
        columns, rows = np.divmod(np.arange(count), height)
    if mirror:
        off = rows != columns
        zeros = np.arange(height if mirror < 0 and not listed else 0)
        rows, columns = np.r_[rows, columns[off], zeros], np.r_[columns, rows[off], zeros]
        values = np.r_[values, mirror * values[off], 0 * zeros]
    note = "Matrix Market" + ", with each entry mirrored" * bool(mirror)
    return Observations(rows, columns, values, shape).presented(None, [note])


def write_matrix_market(
    file: BinaryIO,
    shape: tuple[int, int],
    count: int,
    pieces: Iterable[tuple[Integers, Integers, Floats]],
) -> None:
    """List the `count` cells that are not NaN."""
    banner = "%%MatrixMarket matrix coordinate real general"
    file.write(f"{banner}\n{shape[0]} {shape[1]} {count}\n".encode())
    for rows, columns, values in pieces:
        cells = pl.DataFrame({"row": rows + 1, "column": columns + 1, "value": values})
        cells = cells.filter(pl.col("value").is_not_nan())
        file.write(cells.write_csv(include_header=False, separator=" ").encode())


def _banner(words: list[str]) -> tuple[bool, int]:
    """Whether the entries are listed with their positions, and the sign of their mirror images."""
    kind, form, field, symmetry = [*words[1:5], *[""] * 4][:4]
    if field == "complex":
        raise InputError("it holds complex numbers, and only real ones can be completed")
    if field == "pattern":
        raise InputError("it is a pattern file, which has positions but no values to complete")
    known = form in ("coordinate", "array") and field in ("real", "double", "integer")
    if kind != "matrix" or not known or symmetry not in _MIRRORS:
        raise InputError("line 1 must read like %%MatrixMarket matrix coordinate real general")
    return form == "coordinate", _MIRRORS[symmetry]


def _body(text: io.TextIOWrapper, source: Source, start: int, width: int) -> Floats:
    try:
        with warnings.catch_warnings(action="ignore"):  # No entries at all is no fault here.
            body = np.loadtxt(text, comments="%", ndmin=2)
        if body.shape[1] == width or not body.size:
            return body.reshape(-1, width)
    except ValueError:
        pass
    for number, line in islice(enumerate(source.content.splitlines(), 1), start, None):
        if (cells := line.partition(b"%")[0].split()) and not _are_numbers(cells, width):
            raise InputError(
                f"line {number} holds {line.decode(errors='replace')[:60]!r}, not {width} plain "
                "numbers with spaces between them; correct it"
            )
    raise InputError("its entries are not plain numbers; export it again")


def _are_numbers(cells: list[bytes], count: int) -> bool:
    try:
        return len([float(cell) for cell in cells]) == count
    except ValueError:
        return False


def _positions(numbers: Floats, size: int, axis: str) -> Integers:
    valid = (numbers >= 1) & (numbers <= size) & (np.floor(numbers) == numbers)
    for at in np.flatnonzero(~valid)[:1]:
        raise InputError(
            f"entry {at + 1} is in {axis} {numbers[at]:g}, but {axis}s run from 1 to {size}"
        )
    return numbers.astype(np.int32) - 1
