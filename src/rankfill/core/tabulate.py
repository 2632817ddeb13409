"""A dense array and its labels as a wide Polars frame."""

from collections.abc import Iterable

import polars as pl

from rankfill.core.labels import Labels, Objects, label_text
from rankfill.kernels.arrays import Floats


def polars_table(labels: Labels, dense: Floats) -> pl.DataFrame:
    """The table with its label columns in their places, and null for NaN."""
    header = wide_header(labels, dense.shape[1])
    columns = [pl.Series(column, nan_to_null=True) for column in dense.T]
    for place, _, cells in labels.label_columns:
        columns.insert(place, label_series(cells))
    return pl.DataFrame(dict(zip(distinct_names(header), columns, strict=True)))


def wide_header(labels: Labels, width: int) -> list[str]:
    """The titles of the label columns and of the `width` columns of values, in their order."""
    header = [label_text(x) for x in (range(width) if labels.columns is None else labels.columns)]
    for place, title, _ in labels.label_columns:
        header.insert(place, title)
    return header


def label_series(cells: Objects) -> pl.Series:
    """Labels in their own type if they share a plain one, else as text."""
    kinds = {type(cell) for cell in cells} - {type(None)}
    if len(kinds) == 1 and kinds.pop().__name__ in ("str", "int", "float", "date", "datetime"):
        return pl.Series(cells.tolist())
    return pl.Series(
        [None if cell is None else label_text(cell) for cell in cells], dtype=pl.String
    )


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names with a number added to each repeat, since Polars and Parquet allow none."""
    taken: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            taken[name] += 1
            free = f"{name} ({taken[name]})"
        taken[free] = 1
    return list(taken)
