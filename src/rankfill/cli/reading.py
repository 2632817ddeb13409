"""The flags that say how to read a file, which every command shares."""

import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rankfill.core.errors import InputError

if TYPE_CHECKING:
    from rankfill.core.observations import Observations
    from rankfill.files.options import ReadOptions


@dataclass(frozen=True)
class Spelling:
    """How the cells of any file are written."""

    HEADING = "Reading, where the file does not make it plain"

    missing: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Further spellings of a gap, as in -99,n.d."),
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The name or number of a workbook's sheet.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="What stands between cells; also tab or space.")
    ] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, such as cp1251.")
    ] = None

    def options(self) -> "ReadOptions":
        """The flags as the readers take them."""
        from rankfill.files.options import ReadOptions

        return ReadOptions.from_keywords(self._given())

    def _given(self) -> dict[str, Any]:
        return asdict(self) | {"missing": [x for text in self.missing or () for x in _listed(text)]}


@dataclass(frozen=True)
class Reading(Spelling):
    """The same, and how a table is laid out."""

    wide: Annotated[bool, Option("--wide", help="The table has a line for each row.")] = False
    long: Annotated[bool, Option("--long", help="The table has a line for each cell.")] = False
    labels: Annotated[
        str | None,
        Option(
            metavar="N|NAMES",
            help="A wide table's label columns: how many of the first, or names with commas.",
        ),
    ] = None
    row: Annotated[
        str | None, Option(metavar="NAMES", help="A long table's column(s) of row labels.")
    ] = None
    column: Annotated[
        str | None, Option(metavar="NAMES", help="A long table's column(s) of column labels.")
    ] = None
    value: Annotated[
        str | None, Option(metavar="NAME", help="A long table's column of values.")
    ] = None
    weight: Annotated[
        str | None, Option(metavar="NAME", help="A long table's column of weights.")
    ] = None
    average_repeats: Annotated[
        bool,
        Option("--average-repeats", help="Average repeats that differ in an unused column."),
    ] = False
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a line names the columns.")
    ] = None
    header_lines: Annotated[
        int | None, Option(metavar="N", help="How many lines name the columns.")
    ] = None
    skip: Annotated[
        int | None, Option(metavar="N", help="The number of lines above the table.")
    ] = None

    def read(self, path: str) -> "Observations":
        """The table in a file."""
        from rankfill.files.read import read_with

        return read_with(path, self.options())

    def _given(self) -> dict[str, Any]:
        given = super()._given()
        if given.pop("wide") & given.pop("long"):
            raise InputError("a table is either --wide or --long; give one of them")
        given["layout"] = "wide" if self.wide else "long" if self.long else None
        if self.labels is not None and self.labels.isdecimal():
            given["labels"] = int(self.labels)
        return given


def _listed(spellings: str) -> list[str]:
    if match := re.fullmatch(r"(-?\d+),(\d+)", spellings):
        raise InputError(
            f"--missing {spellings} may be one number or two; give --missing {match[1]} --missing "
            f"{match[2]} for two, or --missing {match[1]}.{match[2]} for one"
        )
    return spellings.split(",")
