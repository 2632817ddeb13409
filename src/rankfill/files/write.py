"""Writing columns as CSV, TSV, Parquet or .xlsx, atomically, with text staying text."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from rankfill.core.errors import InputError, import_extra
from rankfill.core.labels import as_objects
from rankfill.core.tabulate import distinct_names, label_series
from rankfill.files.atomic import PathLike, replacing
from rankfill.files.formulas import escaped
from rankfill.files.source import PACKERS
from rankfill.files.workbook import MAX_COLUMNS, MAX_ROWS
from rankfill.kernels.arrays import Mask

_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_FORMATS |= {".csv": "csv", ".mtx": "mtx", ".npy": "npy"}
_FOREIGN = (".xls", ".xlsm", ".ods", ".json", ".npz", ".zip", ".zst", ".html", ".feather", ".h5")


class Dialect(NamedTuple):
    """How text is written. Excel needs the byte-order `mark` to read UTF-8."""

    separator: str = ","
    decimal: str = "."
    mark: bool = False


class Block(NamedTuple):
    """Some lines of a sheet, and which of their cells to shade in a workbook."""

    columns: Sequence[pl.Series]
    shaded: Mask | None = None


@dataclass(frozen=True)
class Sheet:
    """A table that is made block by block while it is written."""

    header: Sequence[str]
    blocks: Iterable[Block]
    name: str = "table"
    has_header: bool = True
    verbatim: frozenset[int] = frozenset()  # The columns whose text is numbers.


def output_format(path: PathLike | None) -> str:
    """The format that a name asks for, or "text" if it asks for none."""
    name = Path(path or "")
    packed = name.suffix.lower() in PACKERS
    suffix = (name.with_suffix("") if packed else name).suffix.lower()
    if suffix in _FOREIGN or (packed and _FORMATS.get(suffix) in ("xlsx", "parquet")):
        raise InputError(f"{path}: the formats written are .csv, .tsv, .xlsx, .parquet, .mtx, .npy")
    if suffix == ".xlsx":
        import_extra("xlsxwriter", "excel")
    return _FORMATS.get(suffix, "text")


def write_records(path: PathLike | None, columns: Mapping[str, Any]) -> None:
    """Named columns of equal length, to a file or else standard output. None and NaN are blank."""
    block = Block([as_series(values) for values in columns.values()])
    write_sheets(path, [Sheet(list(columns), [block])], Dialect())


def write_sheets(path: PathLike | None, sheets: Sequence[Sheet], dialect: Dialect) -> None:
    """One sheet, or several for a workbook, in the format that the name asks for."""
    kind = output_format(path)
    if kind in ("mtx", "npy"):
        raise InputError(f"{path}: this format cannot hold labels; use .csv, .xlsx or .parquet")
    with opened(path) as file:
        if kind == "xlsx":
            _write_workbook(file, sheets)
        elif kind == "parquet":
            _write_parquet(file, *sheets)
        else:
            _write_text(file, sheets[0], dialect_for(path, dialect))


def dialect_for(path: PathLike | None, wanted: Dialect) -> Dialect:
    """The dialect, with the separator that the file's name calls for."""
    kind, separator = output_format(path), wanted.separator
    if kind == "tsv":
        separator = "\t"
    elif (kind == "csv" and separator != ";") or separator == " " or not separator.isascii():
        separator = ";" if wanted.decimal == "," and separator != "," else ","
    return Dialect(separator, wanted.decimal, wanted.mark and path is not None)


def as_series(values: Any) -> pl.Series:
    """Numbers with null for NaN, or labels."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return pl.Series(values, nan_to_null=True)
    cells = as_objects(x.item() if isinstance(x, np.generic) else x for x in values)
    if {type(cell) for cell in cells} - {type(None), int} == {float}:
        return pl.Series(cells.tolist(), dtype=pl.Float64).fill_nan(None)
    return label_series(cells)


@contextmanager
def opened(path: PathLike | None) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole, packed if its name says so."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(path) as temporary, temporary.open("wb") as file:
        if (packer := PACKERS.get(Path(path).suffix.lower())) is None:
            yield file
        else:
            name = {"filename": Path(path).stem, "mtime": 0, "compresslevel": 6}
            gzipped = hasattr(packer, "GzipFile")
            with (
                packer.GzipFile(fileobj=file, **name)
                if gzipped
                else packer.open(file, "wb") as packed
            ):
                yield packed


def _write_text(file: BinaryIO, sheet: Sheet, dialect: Dialect) -> None:
    def write(columns: Iterable[pl.Series]) -> None:
        frame = pl.DataFrame([column.alias(str(k)) for k, column in enumerate(columns)])
        for piece in frame.iter_slices(max(1, 4_000_000 // frame.width)):
            text = io.BytesIO()
            piece.write_csv(
                text,
                include_header=False,
                separator=dialect.separator,
                decimal_comma=dialect.decimal == ",",
            )
            file.write(text.getbuffer())

    def safe(column: pl.Series) -> pl.Series:
        return escaped(column).replace("", None) if column.dtype == pl.String else column

    file.write(b"\xef\xbb\xbf" * dialect.mark)
    if sheet.has_header:
        header = safe(pl.Series(sheet.header, dtype=pl.String))
        write(header.slice(k, 1) for k in range(len(header)))
    for block in sheet.blocks:
        write(x if k in sheet.verbatim else safe(x) for k, x in enumerate(block.columns))


def _write_parquet(file: BinaryIO, sheet: Sheet) -> None:
    names = distinct_names(sheet.header)
    frames = (pl.DataFrame(dict(zip(names, x.columns, strict=True))) for x in sheet.blocks)
    first = next(frames)

    def pieces(*_: Any) -> Iterator[pl.DataFrame]:
        yield first
        yield from frames

    try:
        register_io_source(pieces, schema=first.schema).sink_parquet(file)
    except pl.exceptions.ComputeError as error:  # This is how Polars reports a full disk.
        raise OSError(str(error)) from error


def _write_workbook(file: BinaryIO, sheets: Sequence[Sheet]) -> None:
    content = io.BytesIO()
    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    with import_extra("xlsxwriter", "excel").Workbook(content, options) as book:
        bold, shade = book.add_format({"bold": True}), book.add_format({"bg_color": "#FFF2CC"})
        for sheet in sheets:
            page, line = book.add_worksheet(sheet.name), int(sheet.has_header)
            check_sheet_size(0, len(sheet.header))
            page.freeze_panes(line, 0)
            for place, title in enumerate(sheet.header if sheet.has_header else ()):
                _write_cell(page, 0, place, title, bold)
            for columns, shaded in sheet.blocks:
                check_sheet_size(line + len(columns[0]), len(columns))
                for k, row in enumerate(zip(*(x.to_list() for x in columns), strict=True)):
                    marks = [False] * len(row) if shaded is None else shaded[k].tolist()
                    for place, cell in enumerate(row):
                        _write_cell(page, line + k, place, cell, shade if marks[place] else None)
                line += len(columns[0])
    file.write(content.getbuffer())


def check_sheet_size(lines: int, width: int) -> None:
    """Refuse a table that no worksheet can hold."""
    if lines > MAX_ROWS or width > MAX_COLUMNS:
        raise InputError(
            f"a worksheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns; "
            "write .csv or .parquet instead"
        )


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, which is one short of what a float can need."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def _write_cell(page: Any, line: int, place: int, cell: Any, style: Any) -> None:
    if isinstance(cell, float):
        page.write_number(line, place, _Exact(cell), style)
    elif isinstance(cell, int) and abs(cell) < 10**15:
        page.write_number(line, place, cell, style)
    elif cell is not None and cell != "":
        page.write_string(line, place, str(cell), style)
