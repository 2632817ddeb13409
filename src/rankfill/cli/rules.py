"""The flags that limit what may be measured, which `suggest` and campaigns share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rankfill.core.errors import InputError

if TYPE_CHECKING:
    from rankfill.core.observations import Observations
    from rankfill.files.options import ReadOptions

Count = Annotated[int, Option("--count", "-n", metavar="N", help="The number of cells.")]
AuditShare = Annotated[
    float | None,
    Option(metavar="X", help="The share of the cells that is drawn uniformly; by default 0.1."),
]
TargetRows = Annotated[
    list[str] | None,
    Option(
        "--target-row",
        "--target-rows",
        metavar="LABEL",
        help="Choose in this row, to predict the rest of it. May be repeated.",
    ),
]


@dataclass(frozen=True)
class Permits:
    """Which cells may be asked for."""

    HEADING = "Cells to ask for"

    allowed: Annotated[
        str | None, Option(metavar="CELLS", help="A file of row,column lines: ask only for these.")
    ] = None
    forbidden: Annotated[
        str | None, Option(metavar="CELLS", help="A file of row,column lines: never ask for these.")
    ] = None

    @property
    def files(self) -> list[str | None]:
        """The files that are read."""
        return [self.allowed, self.forbidden]

    def options(self, table: "Observations") -> dict[str, Any]:
        """The flags that were given, as keywords of `rankfill.suggest`."""
        from rankfill.files.cells import read_cells

        return {name: read_cells(x, table) for name, x in vars(self).items() if x is not None}


@dataclass(frozen=True)
class Prices:
    """What cells cost, and the most to spend."""

    HEADING = "Costs"

    costs: Annotated[
        str | None,
        Option(metavar="FILE|X", help="A table like TABLE with each cell's cost, or one for all."),
    ] = None
    row_costs: Annotated[
        str | None, Option(metavar="FILE", help="Lines of a row's label and what its cells cost.")
    ] = None
    column_costs: Annotated[
        str | None, Option(metavar="FILE", help="The same for columns. All costs add up.")
    ] = None
    budget: Annotated[
        float | None, Option(metavar="X", help="The most to spend; without costs a cell costs 1.")
    ] = None

    @property
    def files(self) -> list[str | None]:
        """The files that are read."""
        return [self.costs, self.row_costs, self.column_costs]

    def options(self, table: "Observations", reading: "ReadOptions") -> dict[str, Any]:
        """The flags that were given, as keywords of `rankfill.suggest`."""
        from rankfill.files.cells import read_line_values
        from rankfill.files.read import read_beside

        given = {name: x for name, x in vars(self).items() if x is not None}
        if self.costs is not None:
            try:
                given["costs"] = float(self.costs)
            except ValueError:
                given["costs"] = read_beside(self.costs, reading)
        for axis, name in enumerate(("row_costs", "column_costs")):
            if name in given:
                given[name] = read_line_values(given[name], table, axis)
        return given


def target_positions(labels: list[str] | None, table: "Observations") -> list[int] | None:
    """The positions of the rows that --target-row names."""
    if not labels:
        return None
    import polars as pl

    from rankfill.files.cells import label_positions

    found = label_positions(pl.Series([label.strip() for label in labels]), table, 0).tolist()
    for label, position in zip(labels, found, strict=True):
        if position < 0:
            raise InputError(
                f"--target-row: the table has {'no' if position == -1 else 'more than one'} row "
                f"{label!r}; use its own labels, such as {table.row_name(0)!r}, and give a new row "
                "a line with blank cells"
            )
    return found
