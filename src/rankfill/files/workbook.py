"""Reading Excel workbooks."""

import warnings
import zipfile
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from rankfill.core.errors import InputError, import_extra
from rankfill.files.delimited import Line
from rankfill.files.options import ReadOptions
from rankfill.files.source import Source, check_bytes, check_cells

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384  # Excel's own.
INTERVALS_SHEET = "intervals"


def read_sheet(source: Source, options: ReadOptions) -> tuple[str, list[Line], frozenset[str]]:
    """The sheet wanted, or the only one that holds a table.

    The result has its name, its rows, and the text cells that look like numbers or dates.
    """
    openpyxl = import_extra("openpyxl", "excel")
    source = Source("xlsx", source.content)  # Given a name, openpyxl goes by its suffix.
    decimal = options.decimal or "."  # So that true numbers agree with those typed as text.
    try:
        with zipfile.ZipFile(source.file) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                raise InputError("it is a zip archive but no .xlsx workbook; unpack or convert it")
            check_bytes(sum(member.file_size for member in archive.infolist()), source.size)
        with warnings.catch_warnings(action="ignore"):  # About styles that we have no use for.
            book = openpyxl.load_workbook(source.file, read_only=True, keep_links=False)
            sheet = _choose(book.worksheets, options.sheet)
            lines, formulas, texts = _lines(sheet, decimal)
            if formulas:
                results = openpyxl.load_workbook(source.file, read_only=True, data_only=True)
                lines = _lines(results[sheet.title], decimal, formulas)[0]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged archive or part can raise nearly anything.
        raise InputError(f"the workbook is damaged ({error}); save it again as .xlsx") from error
    return sheet.title, lines, frozenset(x for x in texts if not isinstance(native_value(x), str))


def native_value(text: str) -> Any:
    """The number or date that a workbook's cell held, if it was read as this text."""
    if text[-1:].isdigit():
        for parse in float, date.fromisoformat, datetime.fromisoformat:
            with suppress(ValueError):
                if _text(value := parse(text)) == text:
                    return value
    return text


def _choose(sheets: list[Any], wanted: str | int | None) -> Any:
    names = [sheet.title for sheet in sheets]
    for sheet in sheets:
        sheet.reset_dimensions()  # Many programs declare them wrongly.
    if wanted is None:
        shown = [x for x in sheets if x.sheet_state == "visible" and x.title != INTERVALS_SHEET]
        tables = [sheet for sheet in shown if len(shown) > 1 and _holds_a_table(sheet)]
        if len(tables) > 1:
            listed = ", ".join(repr(sheet.title) for sheet in tables)
            raise InputError(f"the sheets {listed} each hold a table; choose one with --sheet")
        return (tables or shown or sheets)[0]
    folded = [name.casefold() for name in names]
    if isinstance(wanted, str) and wanted.casefold() in folded:
        return sheets[folded.index(wanted.casefold())]
    if str(wanted) in map(str, range(1, len(sheets) + 1)):
        return sheets[int(wanted) - 1]
    raise InputError(f"there is no sheet {wanted!r}; the sheets are {', '.join(map(repr, names))}")


def _holds_a_table(sheet: Any) -> bool:
    rows = [
        [_text(x) for x in row if x is not None]
        for row in sheet.iter_rows(1, 200, values_only=True)
    ]
    numbered = [row for row in rows if len(row) > 1 and any(x[-1:].isdigit() for x in row[1:])]
    return len(numbered) > 2 or (len(numbered) > 1 and max(map(len, rows)) > 2)


def _lines(
    sheet: Any, decimal: str, formulas: set[tuple[int, int]] | None = None
) -> tuple[list[Line], set[tuple[int, int]], set[str]]:
    """The rows, the formulas' places and the texts. Given `formulas`, their results are due."""
    lines: list[Line] = []
    found, texts, width = set(), set(), 0
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), start=1):
        if number > MAX_ROWS or len(row) > MAX_COLUMNS:
            raise InputError(f"row {number:,} lies outside any sheet; save the workbook again")
        cells = [_text(cell.value, decimal) for cell in row]
        for place, cell in enumerate(row):
            if cell.data_type == "f":
                found.add((number, place))
            elif cell.data_type == "s":
                texts.add(cells[place].strip())
            elif (
                formulas
                and not cells[place]
                and cell.data_type == "n"
                and (number, place) in formulas
            ):
                raise InputError(
                    f"the cell {cell.coordinate} holds a formula that was never computed; open "
                    "the workbook in a spreadsheet and save it"
                )
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(row) // 100, len(cells))
        check_cells(len(lines) + 1, width)
        if cells or lines:
            lines.append((number, cells + [""] * (2 - len(cells))))
    while lines and not any(lines[-1][1]):
        lines.pop()
    return lines, found, texts


def _text(value: Any, decimal: str = ".") -> str:
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return str(int(value) if isinstance(value, bool) else value)
