"""Whether a table's gaps are scattered at random, and which of them are not."""

from dataclasses import dataclass

import numpy as np

from rankfill.core.connectivity import groups
from rankfill.core.svd import operator_svd
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict

_COMPONENTS = 12
_SAMPLE = 20_000


@dataclass(frozen=True)
class Gaps:
    """The chance `left @ right.T` that a cell is measured, over that of a typical entry.

    A missing cell is *systematic* where this chance is below `low`: it lies in a block, in the
    lost end of a row, or in a thin row or column. `rows` and `columns` are a sample of such cells,
    and `share` is their part of all missing cells.
    """

    left: Floats
    right: Floats
    rows: Integers
    columns: Integers
    share: float
    low: float

    @property
    def random(self) -> bool:
        """Whether next to no gap is systematic."""
        return bool(self.share < 0.02)

    def systematic(self, rows: Integers, columns: Integers) -> Mask:
        """Whether these cells, if missing, are so for a reason."""
        return predict(self.left, self.right, rows, columns) < self.low


def find_gaps(entries: LocalEntries, generator: np.random.Generator) -> Gaps:
    """Model the pattern by those of its singular vectors that chance cannot explain."""
    ones = LocalEntries(entries.pattern, np.ones(entries.count, np.float32))
    live_rows, live_columns = (
        (counts > 0).astype(np.float32)[:, None]
        for counts in (entries.row_counts, entries.column_counts)
    )
    height, width = float(live_rows.sum()), float(live_columns.sum())
    density = entries.count / (height * width)
    start = generator.standard_normal((entries.shape[1], min(_COMPONENTS, *entries.shape)))
    svd = operator_svd(
        lambda block: ones.times(block) - density * live_rows * (live_columns.T @ block),
        lambda block: ones.T.times(block) - density * live_columns * (live_rows.T @ block),
        start.astype(np.float32),
        wanted=1,
        tolerance=0.0,
        limit=3,
    )
    # The largest singular value of a random pattern, with a margin for small tables.
    edge = 1.05 * np.sqrt(density * (1 - density)) * (np.sqrt(height) + np.sqrt(width)) + 1.2
    svd = svd.truncated(int((svd.values > edge).sum()))
    left = np.hstack([svd.left * svd.values, density * live_rows]).astype(np.float64)
    right = np.hstack([svd.right, live_columns]).astype(np.float64)
    typical = min(np.sum(left * ones.times(right)) / entries.count, 1.0)
    left /= typical
    # Below this, a missing cell is three times as likely to be missing for a reason as by chance.
    low = min(1 / (4 - 3 * typical), 0.85)
    rows, columns = missing_cells(entries, generator)
    chosen = Gaps(left, right, rows, columns, 0.0, low).systematic(rows, columns)
    return Gaps(left, right, rows[chosen], columns[chosen], chosen.sum() / max(len(rows), 1), low)


def missing_count(entries: Entries) -> int:
    """The number of missing cells outside empty rows and columns."""
    height, width = (
        int(np.count_nonzero(side)) for side in (entries.row_counts, entries.column_counts)
    )
    return height * width - entries.count


def missing_cells(entries: Entries, generator: np.random.Generator) -> tuple[Integers, Integers]:
    """A uniform sample of the missing cells that get an estimate; all, if few."""
    rows, columns = _unmeasured(entries, generator)
    if not isinstance(entries, LocalEntries):
        return rows, columns
    joined = groups(entries)
    within = joined.rows[rows] == joined.columns[columns]
    return rows[within], columns[within]


def _unmeasured(entries: Entries, generator: np.random.Generator) -> tuple[Integers, Integers]:
    live_rows, live_columns = map(np.flatnonzero, (entries.row_counts, entries.column_counts))
    cells = len(live_rows) * len(live_columns)
    if isinstance(entries, LocalEntries) and cells <= max(2 * entries.count, _SAMPLE):
        table = np.ones((len(live_rows), len(live_columns)), bool)
        table[
            np.searchsorted(live_rows, entries.rows), np.searchsorted(live_columns, entries.columns)
        ] = False
        flat = np.flatnonzero(table)
        if len(flat) > _SAMPLE:
            flat = generator.choice(flat, _SAMPLE, replace=False)
        return live_rows[flat // len(live_columns)], live_columns[flat % len(live_columns)]
    rows, columns = (generator.choice(live, _SAMPLE) for live in (live_rows, live_columns))
    # Entries that are held elsewhere or fill under a hundredth of the table are not looked up.
    if isinstance(entries, LocalEntries) and 100 * entries.count > cells:
        missing = entries.pattern.find(rows, columns) < 0
        return rows[missing], columns[missing]
    return rows, columns
