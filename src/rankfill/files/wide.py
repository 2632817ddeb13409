"""A wide table of text cells as Observations."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.inputs import from_dense
from rankfill.core.labels import LabelColumn, Labels, as_objects, wide_labels
from rankfill.core.observations import Observations
from rankfill.core.tabulate import tabulate
from rankfill.files.choice import choose_labels, labels_note
from rankfill.files.numbers import read_numbers
from rankfill.files.table import Table
from rankfill.kernels.arrays import Floats

_TOTAL = re.compile(r"(grand |row |column )?(totals?|sum|summe|gesamt|all|mean|average):?", re.I)


@dataclass(frozen=True, eq=False)
class Original:
    """What a file held beyond its labels and numbers, so that it can be written back the same."""

    labels: Labels
    lookalikes: frozenset[str] | None = None  # See `Grid`.
    typed: pl.Series | None = None  # The text of a wide table's values, row after row.

    def __call__(self, dense: Floats) -> object:
        return tabulate(self.labels, dense)


def read_wide(table: Table) -> Observations:
    """The measured cells, with the labels as they were typed."""
    label_places = choose_labels(table.sample, table.options)
    places = sorted(set(range(table.body.width)) - set(label_places))
    if not places:
        raise InputError(
            "no column holds numbers; if the cells are not told apart rightly, give --separator"
        )
    body, notes = table.body, []
    block = body.keeping(columns=places)
    numbers = read_numbers(block.cells, table.options, body.separator)
    for at in numbers.bad[:1].tolist():
        row, place = at // block.width, places[at % block.width]
        raise InputError(
            f"line {body.lines[row]}, column {table.title(place)} holds {block.cells[at]!r}, "
            + numbers.fault(block.cells[at])
            + _other_causes(table, len(numbers.bad), row, place, places)
        )
    values = numbers.values.reshape(-1, block.width)
    rows, columns = np.ones(len(body), bool), np.ones(len(places), bool)
    if label_places:  # Without labels, a row is known by its place alone.
        rows[:] = body.keeping(columns=label_places).filled().any(axis=1)
        rows |= ~np.isnan(values).all(axis=1)
        last = len(rows) - 1 - int(rows[::-1].argmax())
        if any(_is_total(body.row(last)[k], values[: last + 1]) for k in label_places):
            rows[last] = False
            notes.append(f"the totals on line {body.lines[last]} left out")
    if _is_total(table.names[places[-1]], values[rows].T):
        columns[-1] = False
        notes.append(f"the totals in column {table.names[places[-1]]} left out")
    body, dropped = body.keeping(rows), None if columns[-1] else places.pop()
    side = [
        LabelColumn(
            place - (dropped is not None and place > dropped),
            table.names[place],
            as_objects(body.column(place).to_list()),
        )
        for place in label_places
    ]
    names = as_objects(table.names[place] for place in places) if table.has_header else None
    labels = replace(wide_labels(side, names), dialect=body.dialect(numbers.decimal))
    alike = labels.dialect.decimal == numbers.decimal
    form = Original(labels, body.lookalikes, block.keeping(rows, columns).cells if alike else None)
    notes = [*table.notes, labels_note(table.titles, label_places), *notes]
    notes += ["decimal commas"] * (numbers.decimal == ",")
    if not (rows.all() and columns.all()):
        values = values[np.ix_(rows, columns)]
    return from_dense(values, labels).presented(form, notes)


def _other_causes(table: Table, count: int, row: int, place: int, places: list[int]) -> str:
    words = table.sample.words
    worded = words[:, places].sum(axis=1)
    if table.has_header and row == 0 and worded[0] > 1 + worded[1:].max(initial=0):
        return f"; if line {table.body.lines[0]} holds units or a second header, remove it"
    labelling = place == places[0] or words[:, place].sum() >= table.sample.counts[place]
    advice = "; if the column holds labels, name it in --labels" * bool(labelling)
    return advice + f" ({count - 1:,} more cannot be read)" * (count > 1)


def _is_total(label: str, values: Floats) -> bool:
    """Whether the last row is named as a total, and is the sum or the mean of those above."""
    if len(values) < 3 or not _TOTAL.fullmatch(label) or not np.isfinite(values[-1]).any():
        return False
    given = np.isfinite(values[-1])
    above, last = (
        np.where(np.isfinite(values[:-1]), values[:-1], np.nan)[:, given],
        values[-1, given],
    )
    sums, counts = np.nansum(above, axis=0), np.count_nonzero(~np.isnan(above), axis=0)
    totals = sums, sums / np.maximum(counts, 1)
    return any(np.isclose(last, total, rtol=0.01).mean() >= 0.8 for total in totals)
