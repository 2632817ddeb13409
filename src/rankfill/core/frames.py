"""One view of a pandas, Polars or other data frame, by column position."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.labels import Objects, as_objects, label_text
from rankfill.core.observations import Form
from rankfill.core.sample import MISSING, Sample, sample_height, tamed
from rankfill.kernels.arrays import Floats, Mask


class Frame:
    """A frame whose column names may repeat or be of any type, as in pandas."""

    def __init__(self, data: Any) -> None:
        self.index = self._header = None
        if nw.dependencies.is_pandas_like_dataframe(data):
            self.index, self._header = data.index, data.columns
            data = data.set_axis([str(k) for k in range(data.shape[1])], axis=1)
        elif nw.dependencies.is_polars_lazyframe(data):
            data = data.collect()
        try:
            self.data = nw.from_native(data, eager_only=True)
        except TypeError:
            raise InputError(f"a data frame in memory is needed here, not {type(data)}") from None
        self.kind = "polars" if self.index is None else "pandas"
        self._keys = self.data.columns
        self.names = list(self._keys if self._header is None else self._header)
        self.titles = [label_text(name) for name in self.names]
        self.types = self._types()
        self._numeric = np.array([t.is_numeric() or t.is_boolean() for t in self.types], bool)
        self._float32 = np.array([isinstance(t, nw.Float32) for t in self.types], bool)
        if not len(self.data) or not self.names:
            raise InputError(f"the frame is empty: its shape is {self.data.shape}")

    @property
    def indexed(self) -> bool:
        """Whether a pandas index, other than line numbers, labels the rows."""
        index = self.index
        if index is None:
            return False
        return any(name is not None for name in index.names) or index.dtype.kind not in "iu"

    def series(self, place: int) -> nw.Series[Any]:
        """One column."""
        return self.data.get_column(self._keys[place])

    def cells(self, place: int, count: int | None = None) -> Objects:
        """A column, or its first cells, as Python objects with None for missing."""
        series = self.series(place) if count is None else self.series(place).head(count)
        cells = series.to_list()
        for at in series.is_null().arg_true().to_list():
            cells[at] = None
        return as_objects(cells)

    def sample(self) -> Sample:
        """The first lines, from which the layout is judged."""
        count = min(len(self.data), sample_height(len(self.names)))
        numbers = np.full((count, len(self.names)), np.nan)
        words = np.zeros(numbers.shape, bool)
        numeric = np.flatnonzero(self._numeric).tolist()
        numbers[:, numeric] = self._block(self.data.head(count), numeric)
        coded = []
        for place in np.flatnonzero(~self._numeric).tolist():
            cells = self.cells(place, count)
            numbers[:, place], words[:, place] = _parse(cells)
            # Digits kept as text, to the left of real numbers, were meant as labels.
            typed = self.types[place] != nw.Object and numeric and place < numeric[0]
            given = ~np.isnan(numbers[:, place]) | words[:, place]
            ids = typed and given.all() and not (numbers[:, place] % 1 > 0).any()
            if ids or self.types[place] in (nw.Categorical, nw.Enum):
                numbers[:, place], words[:, place] = np.nan, given
                coded.append(place)
        fractional = np.array([dtype.is_float() for dtype in self.types])
        cells_of = partial(self.cells, count=count)
        return Sample(self.titles, tamed(numbers), words, cells_of, fractional, self.indexed, coded)

    def numbers(self, places: Sequence[int], row_labels: Objects | None = None) -> Floats:
        """Columns as a table of floats with NaN for missing. Any word in them is an error."""
        if self._numeric[list(places)].all():
            return self._block(self.data, places)
        table = np.empty((len(self.data), len(places)))
        table[:, self._numeric[list(places)]] = self._block(
            self.data, [place for place in places if self._numeric[place]]
        )
        for k, place in enumerate(places):
            if not self._numeric[place]:
                cells = self.cells(place)
                table[:, k], words = _parse(cells)
                for row in np.flatnonzero(words)[:1]:
                    name = row if row_labels is None else label_text(row_labels[row])
                    raise InputError(
                        f"the cell at row {name}, column {self.titles[place]} holds "
                        f"{cells[row]!r}, which is not a number; correct it, make it missing, "
                        "or name the column in labels= if it holds labels"
                    )
        return table

    def form(self, places: Sequence[int]) -> Form:
        """The way back from a table of these columns to a frame like this one."""
        chosen = set(places)
        others = [key for place, key in enumerate(self._keys) if place not in chosen]
        kept = self.data[:, others].clone().to_native() if others else None
        filled = [self._keys[place] for place in places]
        narrow = [self._keys[place] for place in places if self._float32[place]]
        if self._header is None:
            return partial(_rebuild, self.data.implementation, self._keys, filled, narrow, kept)
        native = self.data.to_native()
        # Nullable and Arrow floats keep their type.
        types = {
            key: dtype
            for key, dtype in native.dtypes.iloc[list(places)].items()
            if dtype.kind == "f" and dtype != np.float64
        }
        parts = self._keys, filled, types, kept, self.index, self._header
        return partial(_rebuild_pandas, type(native), *parts)

    def _types(self) -> list[Any]:
        if self._header is None:
            return list(self.data.schema.values())
        # Narwhals takes a while over each column of pandas, so one stands for all of its type.
        natives = list(self.data.to_native().dtypes)
        for place in (k for k, native in enumerate(natives) if native.kind == "c"):
            raise InputError(f"the column {self.titles[place]} must hold real numbers, not complex")
        plain = {x: k for k, x in enumerate(natives) if x.kind in "iuf"}
        known = {x: self.series(k).dtype for x, k in plain.items()}
        return [
            known[x] if x.kind in "iuf" else self.series(k).dtype for k, x in enumerate(natives)
        ]

    def _block(self, data: nw.DataFrame[Any], places: Sequence[int]) -> Floats:
        if not places:
            return np.empty((len(data), 0))
        dtype = np.float32 if self._float32[list(places)].all() else np.float64
        if self._header is not None:
            return data.to_native().iloc[:, list(places)].to_numpy(dtype, na_value=np.nan)
        block = data[:, [self._keys[place] for place in places]]
        if others := [self._keys[place] for place in places if not self.types[place].is_float()]:
            block = block.with_columns(nw.col(others).cast(nw.Float64))
        return block.to_numpy().astype(dtype, copy=False)


def _parse(cells: Objects) -> tuple[Floats, Mask]:
    numbers, words = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
    for k, cell in enumerate(cells):
        if cell is not None and not (isinstance(cell, str) and cell.strip().lower() in MISSING):
            try:
                numbers[k] = float(cell)
            except (TypeError, ValueError):
                words[k] = True
    return numbers, words


def _rebuild(
    backend: Any, order: list[str], filled: list[str], narrow: list[str], kept: Any, dense: Floats
) -> Any:
    import polars as pl

    made = pl.DataFrame(dense, filled, orient="row", nan_to_null=True)
    table: nw.DataFrame[Any] = nw.from_native(made if backend.is_polars() else made.to_arrow())
    if narrow:
        table = table.with_columns(nw.col(narrow).cast(nw.Float32))
    if kept is not None:
        table = nw.concat([nw.from_native(kept), table], how="horizontal")[:, order]
    return table.to_native()


def _rebuild_pandas(
    kind: Any,
    order: list[str],
    filled: list[str],
    types: dict[str, Any],
    kept: Any,
    index: Any,
    header: Any,
    dense: Floats,
) -> Any:
    table = kind(dense, columns=filled)
    table = table.astype(types) if types else table
    if kept is not None:
        table = table.join(kept.reset_index(drop=True))[order]
    return table.set_axis(index, axis=0).set_axis(header, axis=1)
