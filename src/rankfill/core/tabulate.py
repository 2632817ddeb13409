"""A dense array with its labels, as the type of table that the data came in."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.core.labels import Labels, Objects, label_text
from rankfill.kernels.arrays import Floats

if TYPE_CHECKING:
    import polars as pl


def tabulate(labels: Labels, dense: Floats) -> Any:
    """The table of the kind that `labels` asks for, with label columns in their places."""
    if labels.kind == "masked":
        return np.ma.masked_invalid(dense, copy=False)
    if labels.kind == "float32":
        return dense.astype(np.float32, copy=False)
    if labels.kind == "array" or (labels.rows is None and labels.columns is None):
        return dense
    # A saved model may be opened where pandas is not installed.
    if labels.kind == "pandas" and find_spec("pandas"):
        return _pandas_table(labels, dense)
    return _polars_table(labels, dense)


def wide_header(labels: Labels, width: int) -> list[str]:
    """The titles of the label columns and of the `width` columns of values, in their order."""
    header = [label_text(x) for x in (range(width) if labels.columns is None else labels.columns)]
    for place, title, _ in labels.label_columns:
        header.insert(place, title)
    return header


def label_series(cells: Objects) -> "pl.Series":
    """Labels in their own type if they share a plain one, else as text."""
    import polars as pl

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


def _polars_table(labels: Labels, dense: Floats) -> "pl.DataFrame":
    import polars as pl

    header = wide_header(labels, dense.shape[1])
    columns = [pl.Series(column, nan_to_null=True) for column in dense.T]
    for place, _, cells in labels.label_columns:
        columns.insert(place, label_series(cells))
    return pl.DataFrame(dict(zip(distinct_names(header), columns, strict=True)))


def _pandas_table(labels: Labels, dense: Floats) -> Any:
    import pandas as pd

    def axis(names: Objects | None, titles: tuple[str, ...], default: str) -> Any:
        if names is None:
            return None
        if len(titles) > 1:
            return pd.MultiIndex.from_tuples(list(names), names=titles)
        index = pd.Index(list(names))
        return index if titles == (default,) and not labels.long else index.rename(titles[0])

    index = None if labels.side else axis(labels.rows, labels.row_titles, "row")
    table = pd.DataFrame(dense, index, axis(labels.columns, labels.column_titles, "column"))
    for place, title, cells in labels.side:
        table.insert(place, title, list(cells), allow_duplicates=True)
    return table
