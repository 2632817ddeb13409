"""The measuring sheet, with the columns id, row, column, value, status and note."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from rankfill.campaign.ledger import Event, Measurement, State
from rankfill.campaign.setup import Setup
from rankfill.core.labels import Labels, Objects, label_text
from rankfill.core.observations import Observations
from rankfill.core.tabulate import distinct_names
from rankfill.files.atomic import PathLike
from rankfill.files.grid import source_grid
from rankfill.files.options import ReadOptions
from rankfill.files.output.write import write_records
from rankfill.files.records import Records, find_records
from rankfill.files.source import naming, open_source
from rankfill.files.units import without_units
from rankfill.kernels.arrays import Integers

SUGGESTED_ID = re.compile(r"r([0-9]{1,9})c([0-9]{1,9})")
# The words of the status column by their meaning. Those under None leave it to the value.
_WORDS = {
    None: ("", "pending", "todo", "replaced"),
    "measured": ("measured", "done", "ok", "complete", "completed"),
    "failed": ("failed", "fail", "error"),
    "cancelled": ("cancelled", "canceled", "cancel", "skip", "skipped"),
    "replace": ("replace", "correction", "corrected"),
    "replicate": ("replicate", "replicated"),
}
_STATUSES = {word: meaning for meaning, words in _WORDS.items() for word in words}


@dataclass
class Line:
    """One line of a sheet, read but not yet matched to a cell. `faults` say what is wrong."""

    number: int
    id: str
    row: str
    column: str
    note: str
    value: float | None = None
    state: State = State.PENDING
    repeat: str | None = None
    faults: list[str] = field(default_factory=list)

    @property
    def is_filled_in(self) -> bool:
        """Whether it has a value or a status, readable or not."""
        return bool(self.faults) or self.state is not State.PENDING


def write_suggestions(
    path: PathLike | None, table: Observations, rows: Integers, columns: Integers
) -> None:
    """A sheet that belongs to no study. Its ids count rows and columns from 1."""
    cells = list(zip(rows.tolist(), columns.tolist(), strict=True))
    ids = [f"r{row + 1}c{column + 1}" for row, column in cells]
    write_records(path, _blank_sheet(table, ids, cells), table.labels.dialect)


def write_sheet(
    path: PathLike | None,
    setup: Setup,
    measurements: Sequence[Measurement],
    *,
    states: bool = False,
) -> None:
    """A study's measurements. The status column is left for the user unless `states` are wanted."""
    ids = [setup.id(one.number) for one in measurements]
    sheet = _blank_sheet(setup.outline, ids, [one.shown for one in measurements])
    sheet["value"] = np.array([one.value for one in measurements], np.float64)
    sheet["note"] = [one.note for one in measurements]
    if states:
        sheet["status"] = [one.state for one in measurements]
    write_records(path, sheet, setup.outline.labels.dialect)


def write_history(path: PathLike | None, setup: Setup, events: Sequence[Event]) -> None:
    """A line for each step. It has no column `value`, so that it cannot be told as a sheet."""
    table = setup.outline
    columns = {
        "time": [x.time for x in events],
        "event": [x.event for x in events],
        "measurement": ["" if x.number is None else setup.id(x.number) for x in events],
        "row": ["" if x.row is None else table.row_name(x.row) for x in events],
        "column": ["" if x.column is None else table.column_name(x.column) for x in events],
        "result": np.array([x.value for x in events], np.float64),
        "note": [x.note for x in events],
        "source": [x.source for x in events],
    }
    write_records(path, columns, table.labels.dialect)


def _blank_sheet(
    table: Observations, ids: list[str], cells: list[tuple[int, int]]
) -> dict[str, Any]:
    return {
        "id": ids,
        "row": _names(table.row_labels, [row for row, _ in cells]),
        "column": _names(table.column_labels, [column for _, column in cells]),
        "value": np.full(len(ids), np.nan),
        "status": [""] * len(ids),
        "note": [""] * len(ids),
    }


def _names(labels: Objects | None, positions: list[int]) -> list[str]:
    """Repeated labels are numbered, so that whoever measures can tell which is meant."""
    if labels is None:
        return list(map(str, positions))
    names = distinct_names(map(label_text, labels))
    return [names[position] for position in positions]


def read_sheet(path: PathLike, labels: Labels, options: ReadOptions) -> list[Line] | None:
    """The lines of a sheet in any format and order, with any further columns; None if it is none.

    The table's own titles may stand for row, column and value, as they do in a long table.
    """
    sides = [(("row",), ("column",)), (labels.row_titles, labels.column_titles), ((), ())]
    with naming(path):
        grid = source_grid(open_source(path), options)
        for (rows, columns), value in product(sides, ("value", labels.value_title)):
            required = [*rows, *columns, value] if rows else ["id", value]
            records = find_records(grid, required, ["id", "status", "note"], options)
            if records is not None:
                return _lines(records, rows, columns, value)
    return None


def _lines(records: Records, rows: Sequence[str], columns: Sequence[str], title: str) -> list[Line]:
    def label(titles: Sequence[str]) -> list[str]:
        parts = zip(*map(records.text, titles or [""]), strict=True)
        return [label_text(part) for part in parts]

    values, unread = records.numbers(title)
    faults = {number: _value_fault(text, fault) for number, text, fault in unread}
    fields = records.text("id"), label(rows), label(columns), records.text("note")
    lines = list(map(Line, records.lines, *fields))
    for line, value, status in zip(lines, values.tolist(), records.text("status"), strict=True):
        line.id = line.id.lower()
        if line.number in faults:
            line.faults.append(faults[line.number])
        elif not math.isnan(value):
            line.value, line.state = value, State.MEASURED
        _apply_status(line, status)
    return lines


def _value_fault(text: str, fault: str) -> str:
    if text[0] in "<>≤≥":
        fault = (
            "which is a bound and not a measurement; type the number to use in its place, or "
            "clear it and put `failed` in the status"
        )
    elif without_units(pl.Series([text])).item() != text:
        # A study does not know its table's unit, nor whether that had 12.5 or 0.125 for 12.5%.
        fault = (
            "but a sheet takes no percent or currency sign; type the bare number on the study's "
            "scale (where a table's text was 12.5%, the study holds 12.5)"
        )
    elif _STATUSES.get(text.lower()) in ("failed", "cancelled"):
        fault = "which belongs in the status column; move it there"
    return f"the value is {text!r}, {fault}"


def _apply_status(line: Line, status: str) -> None:
    if status.lower() not in _STATUSES:
        line.faults.append(
            f"the status is {status!r}; leave it blank, or use failed, cancelled, replicate or "
            "replace, and keep remarks in the note"
        )
    elif (meaning := _STATUSES[status.lower()]) in ("failed", "cancelled"):
        line.state = State(meaning)
        if line.value is not None:
            line.faults.append(f"it has both a value and the status {status!r}; clear one")
    elif meaning is not None:
        line.repeat = None if meaning == "measured" else meaning
        if line.value is None and not line.faults:
            line.faults.append(f"the status is {status!r}, but the value is blank; fill it in")
