"""The error in cells that a penalty or prior fills alone, because the entries leave them open.

Held-out cells cannot show the error there: every one of them lies where there are entries.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.svd import factor_svd
from rankfill.inference.diagnosis.blanks import Blanks, find_blanks
from rankfill.inference.diagnosis.rigidity import row_lengths
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries
from rankfill.kernels.products import root_mean_square


@dataclass(frozen=True)
class Doubts:
    """The open cells, and the standard deviation of the estimate's error in them."""

    cells: Blanks
    deviation: float


@dataclass(frozen=True)
class Variation:
    """The standard deviation of an estimate along each row, along each column, and in all."""

    rows: Floats
    columns: Floats
    overall: float

    @classmethod
    def of(cls, left: Floats, right: Floats) -> Self:
        """The variation of `left @ right.T`."""
        rows = row_lengths(left, right - right.mean(axis=0)) / math.sqrt(len(right))
        columns = row_lengths(right, left - left.mean(axis=0)) / math.sqrt(len(left))
        return cls(rows, columns, max(root_mean_square(rows), root_mean_square(columns)))

    def of_guesses(self, blanks: Blanks, rows: Integers, columns: Integers) -> Floats:
        """The error to expect in blank cells: an unknown row differs as the known ones do."""
        lost_row, lost_column = blanks.lost[0][rows], blanks.lost[1][columns]
        across, down = self.rows[rows], self.columns[columns]
        return np.select(
            [lost_row & lost_column, lost_row, lost_column],
            [self.overall, down, across],
            math.sqrt(2) * np.minimum(across, down),
        )


def find_doubts(entries: Entries, fit: Fit) -> Doubts | None:
    """The open cells of a fit that leaves none blank for its rank, if there are any."""
    # The rank of an inexact fit counts weak components, so only its leading two are tested.
    exact = bool(fit.details.get("exact"))
    cells = find_blanks(entries, fit.rank if exact else min(fit.rank, 2))
    if (slack := cells.slack) is None or not (exact or slack.flexes):
        return None
    if not exact:  # Its own error bars are wide in thin lines.
        rows, columns = map(np.zeros_like, (slack.loose_rows, slack.loose_columns))
        cells = replace(cells, slack=replace(slack, loose_rows=rows, loose_columns=columns))
    # A chain of entries fixes the row and column effects. The rest is as good as drawn afresh.
    values = factor_svd(fit.left - fit.left.mean(axis=0), fit.right - fit.right.mean(axis=0)).values
    size = math.hypot(*values) / math.sqrt(math.prod(entries.shape))
    return Doubts(cells, math.sqrt(2) * size) if size > 1e-7 * entries.typical_size else None
