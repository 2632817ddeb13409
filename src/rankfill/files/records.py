"""Files whose columns are known by name, such as measuring sheets and lists of cells."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankfill.core.errors import InputError
from rankfill.files.finding.top import TOP_LINES
from rankfill.files.grid import Grid, check_widths
from rankfill.files.numbers import read_numbers
from rankfill.files.options import ReadOptions
from rankfill.kernels.arrays import Floats


@dataclass(frozen=True)
class Records:
    """The lines under a header that are not blank. `places` has the named columns found."""

    grid: Grid
    places: dict[str, int]
    options: ReadOptions

    def __len__(self) -> int:
        return len(self.grid)

    @property
    def lines(self) -> list[int]:
        """Each record's line number in the file."""
        return self.grid.lines.tolist()

    def text(self, name: str) -> list[str]:
        """A column's cells, which are all blank if the file has no such column."""
        if name not in self.places:
            return [""] * len(self)
        return self.grid.column(self.places[name]).to_list()

    def numbers(self, name: str) -> tuple[Floats, list[tuple[int, str, str]]]:
        """A column with NaN for missing, and the line, text and fault of each cell left unread.

        A fault follows the text in a sentence: "which is not a number; correct it...".
        """
        cells = self.grid.column(self.places[name])
        found = read_numbers(cells, self.options, self.grid.separator)
        bad = [(int(self.grid.lines[at]), cells[at]) for at in found.bad.tolist()]
        return found.values, [(line, text, found.fault(text)) for line, text in bad]


def find_records(
    grid: Grid, required: Sequence[str], optional: Sequence[str], options: ReadOptions
) -> Records | None:
    """The records under the first line that has all the `required` names, in any case, if any."""
    for row in range(min(len(grid), TOP_LINES)):
        names = [name.casefold() for name in grid.row(row)]
        if all(name.casefold() in names for name in required):
            found = [name for name in (*required, *optional) if name.casefold() in names]
            for name in (name for name in found if names.count(name.casefold()) > 1):
                raise InputError(f"line {grid.lines[row]} names two columns {name}; rename one")
            body = grid.between(row + 1)
            check_widths(grid, row, body)
            places = {name: names.index(name.casefold()) for name in found}
            return Records(body.keeping(body.filled().any(axis=1)), places, options)
    return None
