"""Writing columns as CSV, TSV, Parquet or .xlsx, atomically, with text staying text."""

import gzip
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from rankfill.core.errors import InputError, import_extra
from rankfill.core.labels import Dialect
from rankfill.core.tabulate import distinct_names
from rankfill.files.atomic import PathLike, is_stdout, replacing
from rankfill.files.formulas import escaped
from rankfill.files.output.sheets import Block, Sheet, as_series
from rankfill.files.output.workbook import write_workbook
from rankfill.files.source import PACKERS

_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_FORMATS |= {".csv": "csv", ".mtx": "mtx", ".npy": "npy"}
_FOREIGN = (".xls", ".xlsm", ".ods", ".json", ".npz", ".zip", ".zst", ".html", ".feather", ".h5")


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


def check_labelled(path: PathLike | None) -> None:
    """Refuse a format that can hold only a whole table of numbers."""
    if output_format(path) in ("mtx", "npy"):
        raise InputError(f"{path}: this format cannot hold labels; use .csv, .xlsx or .parquet")


def write_records(
    path: PathLike | None, columns: Mapping[str, Any], dialect: Dialect | None = None
) -> None:
    """Named columns of equal length, to a file or else standard output. None and NaN are blank."""
    block = Block([as_series(values) for values in columns.values()])
    texts = (column.str.join().item() for column in block.columns if column.dtype == pl.String)
    write_sheets(path, [Sheet(list(columns), [block])], (dialect or Dialect()).holding(texts))


def write_sheets(path: PathLike | None, sheets: Sequence[Sheet], dialect: Dialect) -> None:
    """One sheet, or several for a workbook, in the format that the name asks for."""
    check_labelled(path)
    kind = output_format(path)
    with opened(path) as file:
        if kind == "xlsx":
            write_workbook(file, sheets)
        elif kind == "parquet":
            _write_parquet(file, *sheets)
        else:
            _write_text(file, sheets[0], _dialect_for(path, dialect))


def _dialect_for(path: PathLike | None, wanted: Dialect) -> Dialect:
    """The dialect, with the separator that the file's name calls for."""
    kind, separator = output_format(path), wanted.separator
    if kind == "tsv":
        separator = "\t"
    elif (kind == "csv" and separator != ";") or separator == " " or not separator.isascii():
        separator = ";" if wanted.decimal == "," and separator != "," else ","
    if is_stdout(path):  # Terminals and pipes expect plain UTF-8.
        return Dialect(separator, wanted.decimal)
    return wanted._replace(separator=separator)


@contextmanager
def opened(path: PathLike | None) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole, packed if its name says so."""
    if path is None or is_stdout(path):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(path) as name, name.open("wb") as file, _packed(file, Path(path)) as packed:
        yield packed


def _packed(file: BinaryIO, path: Path) -> Any:
    packer = PACKERS.get(path.suffix.lower())
    if packer is gzip:  # With the final name and no time, so that equal tables give equal files.
        return gzip.GzipFile(path.stem, "wb", 6, file, mtime=0)
    return nullcontext(file) if packer is None else packer.open(file, "wb")


def _write_text(file: BinaryIO, sheet: Sheet, dialect: Dialect) -> None:
    def write(columns: Iterable[pl.Series]) -> None:
        frame = pl.DataFrame([column.alias(str(k)) for k, column in enumerate(columns)])
        for piece in frame.iter_slices(max(1, 4_000_000 // frame.width)):
            text = piece.write_csv(
                include_header=False,
                separator=dialect.separator,
                decimal_comma=dialect.decimal == ",",
            )
            file.write(text.encode(dialect.encoding))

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
