"""Writing Excel workbooks."""

import io
import traceback
from collections.abc import Sequence
from datetime import date, datetime
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from rankfill.core.errors import InputError, import_extra
from rankfill.files.output.sheets import Sheet
from rankfill.files.workbook import MAX_COLUMNS, MAX_ROWS, native_value

_LONGEST_TEXT = 32_767
_OPTIONS = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
_STYLES = {
    "title": {"bold": True},
    "shaded": {"bg_color": "#FFF2CC"},
    "date": {"num_format": "yyyy-mm-dd"},
    "time": {"num_format": "yyyy-mm-dd hh:mm:ss"},
}


def fits_a_sheet(lines: int, width: int) -> bool:
    """Whether a worksheet can hold so many lines and columns."""
    return lines <= MAX_ROWS and width <= MAX_COLUMNS


def check_sheet_size(lines: int, width: int) -> None:
    """Refuse a table that no worksheet can hold."""
    if not fits_a_sheet(lines, width):
        raise InputError(
            f"a worksheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns; "
            "write .csv or .parquet instead"
        )


def write_workbook(file: BinaryIO, sheets: Sequence[Sheet]) -> None:
    """Numbers keep every digit, and text stays text."""
    xlsxwriter, content = import_extra("xlsxwriter", "excel"), io.BytesIO()
    try:
        with (
            TemporaryDirectory() as scratch,  # XlsxWriter leaves its parts behind when it fails.
            xlsxwriter.Workbook(content, _OPTIONS | {"tmpdir": scratch}) as book,
        ):
            styles = {name: book.add_format(style) for name, style in _STYLES.items()}
            for sheet in sheets:
                _Page(book.add_worksheet(sheet.name), styles, sheet).write()
    except xlsxwriter.exceptions.FileCreateError as error:
        # Its open archive would otherwise be collected after the buffer, and complain.
        traceback.clear_frames((error.__context__ or error).__traceback__)
        raise OSError(str(error)) from error
    file.write(content.getbuffer())


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, which is one short of what a float can need."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


class _Page:
    def __init__(self, worksheet: Any, styles: dict[str, Any], sheet: Sheet) -> None:
        self.worksheet, self.styles, self.sheet = worksheet, styles, sheet

    def write(self) -> None:
        line = int(self.sheet.has_header)
        check_sheet_size(line, len(self.sheet.header))
        if self.sheet.has_header:
            self.worksheet.freeze_panes(1, 0)
            for place, title in enumerate(self.sheet.header):
                self._cell(0, place, title, self.styles["title"])
        for columns, shaded in self.sheet.blocks:
            check_sheet_size(line + len(columns[0]), len(columns))
            for k, row in enumerate(zip(*(x.to_list() for x in columns), strict=True)):
                marks = [False] * len(row) if shaded is None else shaded[k].tolist()
                for place, (cell, mark) in enumerate(zip(row, marks, strict=True)):
                    self._cell(line + k, place, cell, self.styles["shaded"] if mark else None)
            line += len(columns[0])

    def _cell(self, line: int, place: int, cell: Any, style: Any) -> None:
        lookalikes = self.sheet.lookalikes
        if isinstance(cell, str) and lookalikes is not None and cell not in lookalikes:
            cell = native_value(cell)
        if isinstance(cell, float):
            self.worksheet.write_number(line, place, _Exact(cell), style)
        elif isinstance(cell, int) and abs(cell) < 10**15:
            self.worksheet.write_number(line, place, cell, style)
        elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            timed = isinstance(cell, datetime)
            self.worksheet.set_column(place, place, 19 if timed else 11)  # Else it shows ####.
            self.worksheet.write_datetime(line, place, cell, self.styles[("date", "time")[timed]])
        elif cell is not None and cell != "":
            self._text(line, place, str(cell), style)

    def _text(self, line: int, place: int, text: str, style: Any) -> None:
        if len(text) > _LONGEST_TEXT:
            raise InputError(f"the label {text[:20]!r}... is too long for a workbook; write .csv")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes this for XML.
            self.worksheet.write_rich_string(line, place, text[0], text[1], text[2:])
        else:
            self.worksheet.write_string(line, place, text, style)
