"""A file that lists cells of a table by their labels."""

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.labels import label_text
from rankfill.core.observations import Observations
from rankfill.files.atomic import PathLike
from rankfill.files.grid import Grid, source_grid, stripped
from rankfill.files.numbers import loose_numbers, read_numbers
from rankfill.files.options import ReadOptions
from rankfill.files.records import find_records
from rankfill.files.source import naming, open_source
from rankfill.kernels.arrays import Floats, Integers


def read_cells(path: PathLike, observations: Observations) -> tuple[Integers, Integers]:
    """The positions of the cells listed, in the file's order.

    The file has the columns `row` and `column`, or the table's own titles for them; failing
    that, its first two columns are taken. Where the table has no labels, positions count from 0.
    """
    labels, options = observations.labels, ReadOptions()
    with naming(path):
        grid = source_grid(open_source(path), options)
        for rows, columns in (labels.row_titles, labels.column_titles), (("row",), ("column",)):
            names = [*rows, *columns]
            found = find_records(grid, names, (), options)
            if found is not None and len(set(names)) == len(names):
                places = [[found.places[name] for name in group] for group in (rows, columns)]
                return _locate(found.grid, places, observations)
        grid = grid.keeping(grid.filled().any(axis=1))
        if grid.width < 2 or not len(grid):
            raise InputError("a list of cells needs the two columns row and column")
        first = [_positions(grid.between(0, 1), [k], observations, k)[0] for k in (0, 1)]
        titled = max(first) < 0 and len(grid) > 1
        return _locate(grid.between(int(titled)), [[0], [1]], observations)


def read_line_values(path: PathLike, table: Observations, axis: int) -> Floats:
    """A number for each row (axis 0) or column: beside its label, or alone and in order."""
    name, size = ("row", "column")[axis], table.shape[axis]
    with naming(path):
        grid = source_grid(open_source(path), ReadOptions())
        grid = grid.keeping(grid.filled().any(axis=1), grid.filled().any(axis=0))
        if not len(grid):
            raise InputError("the file is empty")
        titled = loose_numbers(grid.column(grid.width - 1).head(1), ReadOptions())[1][0]
        grid = grid.between(int(titled))
        cells = grid.column(grid.width - 1)
        numbers = read_numbers(cells, ReadOptions(), grid.separator)
        for at in numbers.bad[:1].tolist():
            raise InputError(
                f"line {grid.lines[at]} holds {cells[at]!r}, {numbers.fault(cells[at])}"
            )
        if grid.width == 1:
            if len(grid) != size:
                raise InputError(f"it has {len(grid):,} numbers for {size:,} {name}s; label them")
            return numbers.values
        positions = _found(grid, list(range(grid.width - 1)), table, axis)
        given = ~np.isnan(numbers.values)
        counts = np.bincount(positions[given], minlength=size)
        for at in np.flatnonzero(counts != 1)[:1]:
            label = (table.row_name, table.column_name)[axis](at)
            raise InputError(f"it has {counts[at]} numbers for the {name} {label!r}; give it one")
        values = np.empty(size)
        values[positions[given]] = numbers.values[given]
        return values


def _locate(grid: Grid, places: list[list[int]], table: Observations) -> tuple[Integers, Integers]:
    return _found(grid, places[0], table, 0), _found(grid, places[1], table, 1)


def _found(grid: Grid, places: list[int], table: Observations, axis: int) -> Integers:
    found = _positions(grid, places, table, axis)
    for at in np.flatnonzero(found < 0)[:1].tolist():
        text = " / ".join(grid.row(at)[place] for place in places)
        name, first = ("row", "column")[axis], (table.row_name, table.column_name)[axis](0)
        problem = f"no {name}" if found[at] == -1 else f"more than one {name}"
        raise InputError(
            f"line {grid.lines[at]}: the table has {problem} {text!r}; use its own labels, "
            f"such as {first!r}"
        )
    return found.astype(np.int32)


def _positions(grid: Grid, places: list[int], table: Observations, axis: int) -> Integers:
    typed = pl.select(pl.concat_str([grid.column(k) for k in places], separator=" / ")).to_series()
    return label_positions(typed, table, axis)


def label_positions(typed: pl.Series, table: Observations, axis: int) -> Integers:
    """The position of each label as a file gives it: -1 if it is unknown, -2 if it is repeated."""
    labels = (table.row_labels, table.column_labels)[axis]
    if labels is None:
        numbers = typed.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        return np.where((numbers >= 0) & (numbers < table.shape[axis]), numbers, -1)
    index: dict[str, int] = {}
    known = pl.Series([label_text(label) for label in labels], dtype=pl.String)
    for position, text in enumerate(stripped(known).str.normalize("NFC").to_list()):
        index[text] = -2 if text in index else position
    found = typed.str.normalize("NFC").replace_strict(index, default=-1, return_dtype=pl.Int64)
    return found.to_numpy()
