"""The cells about which the entries say too little to give an estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankfill.core.connectivity import Groups, cells_of, degrees, groups, runs
from rankfill.core.observations import Observations
from rankfill.core.wording import named
from rankfill.inference.diagnosis.rigidity import MOVES, Slack, find_slack
from rankfill.kernels.arrays import Integers, Mask
from rankfill.kernels.entries import Entries


@dataclass(frozen=True)
class Blanks:
    """Cells between groups or in empty lines, and those that `slack` leaves open at `rank`.

    `measured` lists, as ascending row * width + column, the entries in loose lines.
    """

    groups: Groups
    rank: int | None = None
    slack: Slack | None = None
    measured: Integers | None = None

    @cached_property
    def exist(self) -> bool:
        """Whether any cell is blank."""
        total, rows, columns = self.groups
        return total > 1 or min(rows.min(), columns.min()) < 0 or self.slack is not None

    @cached_property
    def lost(self) -> tuple[Mask, Mask]:
        """The rows, and the columns, in which every missing cell is blank."""
        if self.slack is None:
            return self.groups.rows < 0, self.groups.columns < 0
        return self.slack.loose_rows, self.slack.loose_columns

    def at(self, rows: Integers, columns: Integers) -> Mask:
        """Which of these cells are blank."""
        if not self.exist:
            return np.zeros(len(rows), bool)
        row_groups = self.groups.rows[rows]
        blank = (row_groups != self.groups.columns[columns]) | (row_groups < 0)
        if self.slack is not None:
            moving = np.flatnonzero(self.slack.moves(rows, columns))
            if self.measured is not None and len(self.measured):
                keys = rows[moving] * np.int64(len(self.groups.columns)) + columns[moving]
                nearest = self.measured.take(self.measured.searchsorted(keys), mode="clip")
                moving = moving[nearest != keys]
            blank[moving] = True
        return blank

    def in_rows(self, rows: Integers) -> Mask:
        """Which cells of these rows are blank, (rows, width)."""
        (total, row_groups, column_groups), slack = self.groups, self.slack
        blank = np.tile(self.lost[1], (len(rows), 1))
        blank[self.lost[0][rows]] = True
        if total > 1:
            blank |= row_groups[rows, None] != column_groups
        for left, right in () if slack is None else slack.flexes:
            blank |= np.abs(left[rows] @ right.T) > MOVES
        if self.measured is not None:
            width = np.int64(blank.shape[1])
            places, at = runs(*(self.measured.searchsorted((rows + end) * width) for end in (0, 1)))
            blank[places, self.measured[at] % width] = False
        return blank

    def causes(self, table: Observations) -> list[str]:
        """Each reason for blank cells, with the names of the rows and columns concerned."""
        total, rows, columns = self.groups
        causes = []
        if empty := lines(table, np.flatnonzero(rows < 0), np.flatnonzero(columns < 0)):
            causes.append(f"nothing is measured in {empty}")
        if total > 1:
            apart = lines(table, np.flatnonzero(rows > 0), np.flatnonzero(columns > 0))
            causes.append(
                f"the entries form {total:,} groups, and no chain of entries joins {apart} "
                "to the largest"
            )
        return causes + self.rank_causes(table)

    def rank_causes(self, table: Observations) -> list[str]:
        """The reasons that depend on the rank."""
        (total, rows, columns), causes = self.groups, []
        if (slack := self.slack) is not None:
            if thin := lines(
                table,
                np.flatnonzero(slack.loose_rows & (rows >= 0)),
                np.flatnonzero(slack.loose_columns & (columns >= 0)),
            ):
                causes.append(
                    f"rank {self.rank} needs {self.rank} usable entries in each row and column, "
                    f"and there are fewer in {thin}"
                )
            if slack.flexes and total == 1:
                causes.append(
                    f"too few entries tie the table together to fix every cell at rank "
                    f"{self.rank}, most of all in {lines(table, *slack.flexing())}"
                )
        return causes


def find_blanks(entries: Entries, rank: int | None = None) -> Blanks:
    """The blank cells of a fit with a penalty or prior, or of a plain one at `rank`."""
    joined = groups(entries)
    if rank is None or rank <= 1:  # At rank 1 a chain of entries fixes a cell.
        return Blanks(joined)
    slack = find_slack(entries, rank)
    loose = np.concatenate([slack.loose_rows, slack.loose_columns])
    if not (slack.flexes or _have_gaps(entries, np.flatnonzero(loose))):
        return Blanks(joined)
    return Blanks(joined, rank, slack, cells_of(entries, loose))


def lines(table: Observations, rows: Integers, columns: Integers) -> str:
    """These rows and columns by name; empty if there are none."""
    sides = named("row", rows, table.row_name), named("column", columns, table.column_name)
    return (", and " if len(rows) > 1 else " and ").join(filter(None, sides))


def _have_gaps(entries: Entries, nodes: Integers) -> bool:
    """Whether any of these lines is neither empty nor full."""
    if not len(nodes):
        return False
    height, width = entries.shape
    counts = degrees(entries)[nodes]
    return bool(((counts > 0) & (counts < np.where(nodes < height, width, height))).any())
