"""How far a fit can be trusted, as plain numbers that can be saved."""

from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Floats

NORMAL_SCORES = np.linspace(-5, 5, 41)


@dataclass(frozen=True)
class Uncertainty:
    """Held-out errors of a fit. Every field is a number, an array of numbers or None.

    A new measurement of cell (i, j) is the estimate plus the cell's scale times a standard error.
    The standard error has `quantiles` where a standard normal has `NORMAL_SCORES`. The log of
    the scale is the sum of

    - `row_spreads[i]` and `column_spreads[j]`;
    - `level_spreads`, interpolated over `levels` at the estimate;
    - `exposure_power` times the log of the cell's exposure at `noise` (see `validation.exposure`);
    - `cell_spreads[i, j]`, which only tables that are fitted as dense arrays have.
    """

    expected_error: float
    baseline_error: float
    quantiles: Floats
    row_spreads: Floats
    column_spreads: Floats
    levels: Floats
    level_spreads: Floats
    noise: float
    exposure_power: float
    cell_spreads: Floats | None
    held_out_count: int
    held_out_actual: Floats
    held_out_predicted: Floats
    held_out_baseline: Floats
