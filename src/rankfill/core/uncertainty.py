"""How far a fit can be trusted, as plain numbers that can be saved."""

from dataclasses import dataclass, replace

import numpy as np

from rankfill.kernels.arrays import Floats

NORMAL_SCORES = np.linspace(-5, 5, 41)
STRAIGHT = np.array([[-1024.0, 1024.0]] * 2)  # The curve that changes nothing.


@dataclass(frozen=True)
class Uncertainty:
    """Held-out errors of a fit. Every field is a number, an array of numbers or None.

    A new measurement of cell (i, j) is the estimate plus the cell's scale times a standard error.
    The standard error has `quantiles` where a standard normal has `NORMAL_SCORES`. The log of
    the scale is `curve`, (2, knots), interpolated at the sum of

    - `row_spreads[i]` and `column_spreads[j]`;
    - `level_spreads`, interpolated over `levels` at the estimate;
    - `exposure_power` times the log of the cell's exposure at `noise` (see `validation.exposure`);
    - `cell_spreads[i, j]`, which only tables that are fitted as dense arrays have.

    With an `exposure_power`, the error in a thin line is also no less than its posterior's.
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
    curve: Floats
    held_out_count: int
    held_out_actual: Floats
    held_out_predicted: Floats
    held_out_baseline: Floats

    @property
    def standard_variance(self) -> float:
        """The mean square of the standard error."""
        return mean_square(self.quantiles)

    def times(self, unit: float) -> "Uncertainty":
        """The uncertainty of the table times `unit`, which may be negative."""
        size, order = abs(unit), slice(None, None, 1 if unit > 0 else -1)
        return replace(
            self,
            expected_error=size * self.expected_error,
            baseline_error=size * self.baseline_error,
            quantiles=np.sign(unit) * self.quantiles[order],
            curve=np.array([self.curve[0], self.curve[1] + np.log(size)]),
            levels=unit * self.levels[order],
            level_spreads=self.level_spreads[order].copy(),
            noise=size * self.noise,
            held_out_actual=unit * self.held_out_actual,
            held_out_predicted=unit * self.held_out_predicted,
            held_out_baseline=unit * self.held_out_baseline,
        )


def mean_square(quantiles: Floats) -> float:
    """The mean square of a distribution that has these quantiles at `NORMAL_SCORES`."""
    density = np.exp(-(NORMAL_SCORES**2) / 2)
    return float(density @ quantiles**2 / density.sum())
