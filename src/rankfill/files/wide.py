"""A wide table of text cells as Observations."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.inputs import from_dense
from rankfill.core.labels import LabelColumn, Labels, as_objects, label_text, wide_labels
from rankfill.core.observations import Observations
from rankfill.core.tabulate import tabulate
from rankfill.files.finding.choice import choose_labels, labels_note
from rankfill.files.finding.table import Table
from rankfill.files.finding.totals import find_totals, totals_notes
from rankfill.files.grid import Grid
from rankfill.files.values import read_values
from rankfill.kernels.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Original:
    """What a file held beyond its labels and numbers, so that it can be written back the same."""

    labels: Labels
    lookalikes: frozenset[str] | None = None  # See `Grid`.
    typed: pl.Series | None = None  # The text of a wide table's values, row after row.
    units: pl.Series | None = None  # Their units, if any.

    def __call__(self, dense: Floats) -> object:
        return tabulate(self.labels, dense)


def read_wide(table: Table) -> Observations:
    """The measured cells, with the labels as they were typed."""
    label_places = choose_labels(table.sample, table.options)
    places = sorted(set(range(table.body.width)) - set(label_places))
    body = table.body
    if not places:
        first = "".join(table.sample.texts(body.width - 1)[:1])
        raise InputError(
            f"no column holds numbers, only text such as {first[:40]!r}; write the values as "
            "numbers, or give --separator if the cells are not told apart rightly"
        )
    _check_spaced(body)
    block = body.keeping(columns=places)

    def where(at: int) -> tuple[int, int]:
        return body.lines[at // block.width], places[at % block.width]

    def lines() -> Iterator[pl.Series]:
        yield from map(pl.Series, np.divmod(np.arange(len(block.cells)), block.width)[::-1])

    read = read_values(block.cells, table, lines(), where)
    values = read.numbers.reshape(-1, block.width)
    rows, columns, notes = _kept(table, values, label_places, places)
    if not rows.any():
        raise InputError("no line under the header has a label or a value")
    body, dropped = body.keeping(rows), np.compress(~columns, places)
    places = np.compress(columns, places).tolist()
    side = [
        LabelColumn(
            place - int((dropped < place).sum()),
            table.names[place],
            as_objects(body.column(place).to_list()),
        )
        for place in label_places
    ]
    names = as_objects(table.names[place] for place in places) if table.has_header else None
    labels = replace(wide_labels(side, names), dialect=body.dialect(read.decimal))
    form = Original(labels, body.lookalikes)
    if labels.dialect.decimal == read.decimal:
        typed, units = (
            None if cells is None else replace(block, cells=cells).keeping(rows, columns).cells
            for cells in (block.cells, read.units)
        )
        form = replace(form, typed=typed, units=units)
    notes = [*table.notes, labels_note(table.titles, label_places), *notes, *read.notes]
    notes += _repeats_notes(labels)
    if not (rows.all() and columns.all()):
        values = values[np.ix_(rows, columns)]
    return from_dense(values, labels).presented(form, notes)


def _repeats_notes(labels: Labels) -> Iterator[str]:
    """A label that repeats is more often a slip than meant, and lists of cells will not show it."""
    for noun, names in ("rows", labels.rows), ("columns", labels.columns):
        if names is not None and len(set(names)) < len(names):
            name, count = Counter(names).most_common(1)[0]
            yield f"{count:,} {noun} labelled {label_text(name)!r} kept apart"


def _check_spaced(body: Grid) -> None:
    """Refuse a short line where spaces separate, since nothing shows which cell it lacks."""
    if body.separator == " ":
        sizes = body.filled().sum(axis=1)
        for row in np.flatnonzero((sizes > 1) & (sizes < sizes.max()))[:1]:
            raise InputError(
                f"line {body.lines[row]} has {sizes[row]} cells and others have {sizes.max()}; "
                "spaces do not show which are missing, so write NA in each gap"
            )


def _kept(
    table: Table, values: Floats, label_places: list[int], places: list[int]
) -> tuple[Mask, Mask, list[str]]:
    """The rows and columns of values that are neither blank lines nor totals, and notes on it."""
    rows, columns = np.ones(len(values), bool), np.ones(len(places), bool)
    notes = []
    if label_places:  # Without labels, a row is known by its place alone.
        side = table.body.keeping(columns=label_places)
        rows[:] = side.filled().any(axis=1) | ~np.isnan(values).all(axis=1)
        side, values = side.keeping(rows), values[rows]
        totals = find_totals(values, side.joined())
        notes += totals_notes(side.keeping(totals))
        rows[rows.copy()], values = ~totals, values[~totals]
    if table.has_header:
        columns[:] = ~find_totals(values.T, pl.Series(table.names).gather(places))
        dropped = np.compress(~columns, places).tolist()
        notes += [f"the totals in column {table.title(place)} left out" for place in dropped]
    return rows, columns, notes
