"""A sheet's lines matched to a study's cells: by their ids, or else by their labels."""

import math
from collections.abc import Sequence

import polars as pl

from rankfill.campaign.intake import take
from rankfill.campaign.receipt import Receipt
from rankfill.campaign.setup import STUDY_ID, Setup
from rankfill.campaign.sheet import SUGGESTED_ID, Line
from rankfill.campaign.study import Study
from rankfill.campaign.telling import Result
from rankfill.files.cells import label_positions


class _UnmatchedError(Exception):
    """A line names no cell of this study, or two."""


def take_sheet(study: Study, lines: Sequence[Line], repeat: str) -> Receipt:
    """Store a sheet's lines."""
    table, results, faults = study.setup.outline, [], {}
    rows, columns = (
        label_positions(pl.Series(texts, dtype=pl.String), table, axis).tolist()
        for axis, texts in enumerate(([x.row for x in lines], [x.column for x in lines]))
    )
    for line, row, column in zip(lines, rows, columns, strict=True):
        place = f"line {line.number}"
        faults[place] = list(line.faults)
        try:
            row, column, number = _match(study, line, row, column)
        except _UnmatchedError as error:
            # A line with no result, such as a remark under the table, needs no cell.
            if line.is_filled_in:
                faults[place].append(str(error))
            continue
        if not line.faults:
            fields = line.state, line.value, number, line.repeat, line.note
            results.append(Result(place, row, column, *fields, from_sheet=True))
    return take(study, results, repeat, faults)


def _match(study: Study, line: Line, row: int, column: int) -> tuple[int, int, int | None]:
    """A line's cell and measurement, given the positions of its labels, negative if unknown."""
    setup = study.setup
    if not line.id or SUGGESTED_ID.fullmatch(line.id):
        for name, text, found in ("row", line.row, row), ("column", line.column, column):
            if found < 0:
                problem = "no" if found == -1 else "more than one"
                raise _UnmatchedError(
                    f"the study has {problem} {name} {text!r}; correct the label, keep the line's "
                    f"id, or add the {name} to the study first"
                )
        down, across = setup.oriented(row, column)
        return int(down), int(across), None
    parts = STUDY_ID.fullmatch(line.id)
    own = parts and parts[1] == setup.tag and study.ledger.find("number = ?", int(parts[2]))
    if not own:
        raise _UnmatchedError(
            f"the id {line.id!r} is not of this study, whose ids start with {setup.tag}; tell the "
            "sheet to its own study, or clear the id to go by the labels"
        )
    number, *cell = own[0][:3]
    orders = [cell, cell[::-1]] if setup.rules.symmetric else [cell]
    if not any(_agrees(setup, line, (row, column), order) for order in orders):
        raise _UnmatchedError(
            f"the id {line.id} stands for {setup.outline.cell_name(*cell)}, not row {line.row}, "
            f"column {line.column}; if the labels are right, clear the id"
        )
    return cell[0], cell[1], number


def _agrees(setup: Setup, line: Line, typed: tuple[int, int], cell: Sequence[int]) -> bool:
    """Whether each label is the id's own, or might be a spreadsheet's rewriting of it.

    A label that is another row's or column's shows a sheet sorted in part, or an edited line.
    """
    names = setup.outline.row_name(cell[0]), setup.outline.column_name(cell[1])
    return all(
        found < 0 or found == place or _alike(text, name)
        for found, place, text, name in zip(
            typed, cell, (line.row, line.column), names, strict=True
        )
    )


def _alike(text: str, label: str) -> bool:
    try:
        return math.isclose(float(text), float(label), rel_tol=1e-14)
    except ValueError:
        return text.casefold() == label.strip().casefold()
