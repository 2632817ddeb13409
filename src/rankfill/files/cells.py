"""A file that lists cells of a table by their labels."""

import unicodedata

import numpy as np
import polars as pl

from rankfill.core.errors import InputError
from rankfill.core.labels import label_text
from rankfill.core.observations import Observations
from rankfill.files.atomic import PathLike
from rankfill.files.grid import Grid, source_grid
from rankfill.files.options import ReadOptions
from rankfill.files.records import find_records
from rankfill.files.source import naming, open_source
from rankfill.kernels.arrays import Integers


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
            if len(set(names)) == len(names) and (found := find_records(grid, names, (), options)):
                places = [[found.places[name] for name in group] for group in (rows, columns)]
                return _locate(found.grid, places, observations)
        grid = grid.keeping(grid.filled().any(axis=1))
        if grid.width < 2 or not len(grid):
            raise InputError("a list of cells needs the two columns row and column")
        first = [_positions(grid.between(0, 1), [k], observations, k)[0] for k in (0, 1)]
        titled = max(first) < 0 and len(grid) > 1
        return _locate(grid.between(titled), [[0], [1]], observations)


def _locate(grid: Grid, places: list[list[int]], table: Observations) -> tuple[Integers, Integers]:
    found = [_positions(grid, places[axis], table, axis) for axis in (0, 1)]
    for axis, name in enumerate(("row", "column")):
        for at in np.flatnonzero(found[axis] < 0)[:1]:
            text = " / ".join(grid.row(at)[place] for place in places[axis])
            first = (table.row_name, table.column_name)[axis](0)
            problem = f"no {name}" if found[axis][at] == -1 else f"more than one {name}"
            raise InputError(
                f"line {grid.lines[at]}: the table has {problem} {text!r}; use its own labels, "
                f"such as {first!r}"
            )
    return found[0], found[1]


def _positions(grid: Grid, places: list[int], table: Observations, axis: int) -> Integers:
    """Each line's position along an axis: -1 if its label is unknown, and -2 if it is repeated."""
    labels = (table.row_labels, table.column_labels)[axis]
    typed = pl.select(pl.concat_str([grid.column(k) for k in places], separator=" / ")).to_series()
    if labels is None:
        numbers = typed.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        return np.where((numbers >= 0) & (numbers < table.shape[axis]), numbers, -1)
    index: dict[str, int] = {}
    for position, label in enumerate(labels):
        text = unicodedata.normalize("NFC", label_text(label))
        index[text] = -2 if text in index else position
    return typed.str.normalize("NFC").replace_strict(index, default=-1).to_numpy()
