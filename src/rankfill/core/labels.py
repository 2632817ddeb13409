"""The names of a table's rows and columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankfill.core.errors import InputError
from rankfill.kernels.arrays import Integers

Objects = NDArray[np.object_]
_REPEATED = -1


class LabelColumn(NamedTuple):
    """A column of a wide table that describes the rows, and its place among all the columns."""

    place: int
    title: str
    cells: Objects


class Dialect(NamedTuple):
    """How a table's text is written. Excel needs the byte-order `mark` to read UTF-8."""

    separator: str = ","
    decimal: str = "."
    mark: bool = False
    encoding: str = "utf-8"

    def holding(self, texts: Iterable[str]) -> "Dialect":
        """This dialect, or the same in UTF-8 if its encoding lacks a character of the texts."""
        text = "".join(texts)
        if text.encode(self.encoding, "replace").decode(self.encoding) == text:
            return self
        return self._replace(mark=True, encoding="utf-8")


@dataclass(frozen=True, eq=False)
class Labels:
    """What a table holds besides its numbers.

    `rows` and `columns` have one label each, which is a tuple where it takes several titles to
    tell them apart. `side` has every label column of a wide table, whether or not `rows` uses it.
    `kind` is the type that a whole table is given back in: "array", "float32", "masked", "pandas"
    or "polars". By default it is an array without labels, and a Polars frame with them.
    """

    rows: Objects | None = None
    columns: Objects | None = None
    row_titles: tuple[str, ...] = ("row",)
    column_titles: tuple[str, ...] = ("column",)
    value_title: str = "value"
    side: tuple[LabelColumn, ...] = ()
    long: bool = False
    kind: str | None = None
    dialect: Dialect = Dialect()  # noqa: RUF009 (It is immutable.)

    @property
    def label_columns(self) -> tuple[LabelColumn, ...]:
        """The columns that stand beside the numbers when the table is laid out wide."""
        if self.side or self.rows is None:
            return self.side
        parts = split_labels(self.rows, len(self.row_titles))
        return tuple(map(LabelColumn, range(len(parts)), self.row_titles, parts))

    def find(self, wanted: Any, axis: str) -> Integers:
        """The position of one label, or of each of several, along the axis "row" or "column"."""
        index = self._row_index if axis == "row" else self._column_index
        single = isinstance(wanted, str) or not isinstance(wanted, Iterable)
        if isinstance(wanted, tuple) and isinstance(next(iter(index)), tuple):
            single = not any(isinstance(part, tuple) for part in wanted)
        labels = as_objects([wanted] if single else wanted)
        try:
            found = np.fromiter(map(index.__getitem__, labels), np.int32, len(labels))
        except KeyError as error:
            raise _unknown(error.args[0], index, axis) from None
        except TypeError:
            raise InputError(f"{axis} labels must be given as a flat list") from None
        for label in labels[found == _REPEATED][:1]:
            raise InputError(f"several {axis}s are labelled {label!r}; ask by position instead")
        return found.reshape(()) if single else found

    def to_record(self) -> dict[str, Any]:
        """The labels as data for JSON. Labels other than text, numbers and dates become text."""
        return {
            "rows": _encode_all(self.rows),
            "columns": _encode_all(self.columns),
            "titles": [list(self.row_titles), list(self.column_titles), self.value_title],
            "side": [[place, title, _encode_all(cells)] for place, title, cells in self.side],
            "long": self.long,
            "kind": self.kind,
            "dialect": list(self.dialect),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Labels":
        """The inverse of `to_record`."""
        rows, columns = (
            None if record[axis] is None else as_objects(map(_decode, record[axis]))
            for axis in ("rows", "columns")
        )
        side = tuple(
            LabelColumn(place, title, as_objects(map(_decode, cells)))
            for place, title, cells in record["side"]
        )
        row_titles, column_titles, value = record["titles"]
        titles = tuple(row_titles), tuple(column_titles), value
        dialect = Dialect(*record["dialect"])
        return cls(rows, columns, *titles, side, record["long"], record["kind"], dialect)

    @cached_property
    def _row_index(self) -> dict[Any, int]:
        return _index(self.rows)

    @cached_property
    def _column_index(self) -> dict[Any, int]:
        return _index(self.columns)


def as_objects(labels: Iterable[Any]) -> Objects:
    """A flat, read-only array of Python objects, in which a tuple is one element."""
    if isinstance(labels, np.ndarray):
        labels = (labels.astype("M8[us]") if labels.dtype == "M8[ns]" else labels).tolist()
    array = np.fromiter(labels, object)
    array.flags.writeable = False
    return array


def split_labels(labels: Objects, parts: int) -> list[Objects]:
    """Labels that are tuples of several parts, as one array a part."""
    return [labels] if parts == 1 else [as_objects(part) for part in zip(*labels, strict=True)]


def label_text(label: Any) -> str:
    """A label as it is shown to a person."""
    if type(label) is str:
        return label
    if isinstance(label, tuple):
        return " / ".join(map(label_text, label))
    return "" if label is None else str(label)


def carried(cells: Iterable[Any]) -> list[Any]:
    """The cells with each blank one as the cell before it, as if they were merged."""
    return list(accumulate(cells, lambda before, cell: cell if str(cell) else before))


def wide_labels(side: list[LabelColumn], columns: Objects | None) -> Labels:
    """Name each row by the first label column that tells all rows apart, else by several."""
    if not side:
        return Labels(None, columns)
    # Line numbers name a row only when nothing else does.
    ranked = sorted(side, key=_numbers_lines)
    sizes = {column.place: len(set(map(str, column.cells))) for column in side}
    keys = [column for column in ranked if sizes[column.place] == len(column.cells)][:1]
    keys = keys or [column for column in side if sizes[column.place] > 1] or side
    parts = [*(_carried_down(key.cells) for key in keys[:-1]), keys[-1].cells]
    rows = parts[0] if len(parts) == 1 else as_objects(zip(*parts, strict=True))
    return Labels(rows, columns, tuple(key.title or "row" for key in keys), side=tuple(side))


def _numbers_lines(column: LabelColumn) -> bool:
    if column.title.casefold().endswith("id"):
        return False
    first = int(str(column.cells[0]) == "1")
    return all(str(cell) == str(number) for number, cell in enumerate(column.cells, first))


def _carried_down(cells: Objects) -> Objects:
    """The names of groups on all their rows, if each stands on its first alone, as when merged."""
    named = [str(cell) for cell in cells if str(cell)]
    if any(above == below for above, below in pairwise(named)):
        return cells
    return as_objects(carried(cells))


def _index(labels: Objects | None) -> dict[Any, int]:
    index: dict[Any, int] = {}
    for position, label in enumerate(() if labels is None else labels):
        index[label] = _REPEATED if label in index else position
    return index


def _unknown(label: Any, index: dict[Any, int], axis: str) -> InputError:
    label = label.item() if isinstance(label, np.generic) else label
    alike = [known for known in index if str(known).casefold() == str(label).casefold().strip()]
    hint = f"did you mean {alike[0]!r}?" if alike else f"the first one is {next(iter(index))!r}"
    return InputError(f"no {axis} is labelled {label!r}; {hint}")


def _encode_all(labels: Objects | None) -> list[Any] | None:
    return None if labels is None else [_encode(label) for label in labels]


def _encode(label: Any) -> Any:
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, tuple):
        return [_encode(part) for part in label]
    if isinstance(label, date):
        return {"time" if isinstance(label, datetime) else "date": label.isoformat()}
    if isinstance(label, float):
        return label if np.isfinite(label) else None
    return label if label is None or isinstance(label, str | int) else str(label)


def _decode(label: Any) -> Any:
    if isinstance(label, list):
        return tuple(map(_decode, label))
    if isinstance(label, dict):
        ((kind, text),) = label.items()
        return (datetime if kind == "time" else date).fromisoformat(text)
    return label
