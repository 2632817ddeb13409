"""How large the values of each row and column are, judged from few of them."""

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries

# A line counts as having so many cells of typical size beside its own.
_LEAST_TYPICAL_CELLS, _MOST_TYPICAL_CELLS = 2, 30
_SAMPLE = 100_000  # Entries.


def line_scales(entries: LocalEntries, steps: int) -> tuple[Floats, Floats]:
    """Row and column sizes that leave values of about unit size. Thin lines stay near typical."""
    squares = [np.ones(size) for size in entries.shape]
    for step in range(steps):
        view, axis = (entries.T, 1) if step % 2 == 0 else (entries, 0)
        counts = view.row_counts
        means = view.row_squares(1 / squares[1 - axis]) / counts.clip(min=1)
        if not (live := means > 0).any():
            break
        logs = np.log(means.clip(min=0.1 * np.quantile(means[live], 0.05) * (~live) + 1e-60))
        typical = logs[live].mean()
        squares[axis] = np.exp(typical + (logs - typical) * counts / (counts + 1))
        # A few small values do not show that a line has no large ones.
        squares[axis] += _LEAST_TYPICAL_CELLS * np.exp(typical) / (counts + 1)
    return np.sqrt(squares[0]), np.sqrt(squares[1])


def line_importance(scaled: LocalEntries, scales: Floats) -> Floats:
    """The mean square that each row may have, given the entries divided by both sides' scales.

    Where values vary far more within rows than between them, a row that looks small has probably
    been unlucky, and would stay so if it were given fewer cells for that.
    """
    rows = scaled.rows[:_SAMPLE]
    # Roots keep a few large values from deciding.
    typical_cells = _variance_ratio(rows, np.sqrt(np.abs(scaled.values[:_SAMPLE]) * scales[rows]))
    extra = max(typical_cells - _LEAST_TYPICAL_CELLS, 0) / (scaled.row_counts + 1)
    return scales**2 + extra * np.exp(2 * np.log(scales).mean())


def _variance_ratio(lines: Integers, values: Floats) -> float:
    """The variance within lines over that between them, by a one-way analysis of variance."""
    values, counts = values - values.mean(), np.bincount(lines)
    groups = np.count_nonzero(counts)
    explained = (np.bincount(lines, values) ** 2 / counts.clip(min=1)).sum()
    within = (values @ values - explained) / max(len(lines) - groups, 1)
    between = (explained - (groups - 1) * within) / max(
        len(lines) - counts @ counts / len(lines), 1
    )
    return float(within / max(between, within / _MOST_TYPICAL_CELLS, 1e-100))
