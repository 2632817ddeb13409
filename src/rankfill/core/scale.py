"""The scale on which values are fitted, and the bounds that estimates keep to."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.products import root_mean_square

TRANSFORMS = ("log", "log1p", "logit")
_LARGEST_EXPONENT = 700.0
_LEAST_SIZE = 1e-305  # A little above the numbers whose reciprocals overflow.


@dataclass(frozen=True)
class ValueScale:
    """Takes values to the fitted scale and back.

    The logit spans `low` to `high`. It has no value at those ends, so cells there are fitted
    `margin` of the span inside them.
    """

    transform: str | None = None
    low: float = -math.inf
    high: float = math.inf
    margin: float = 0.0

    @classmethod
    def of(
        cls, observations: Observations, transform: str | None, bounds: tuple[float, float] | None
    ) -> Self:
        """The scale that a user's checked options ask for."""
        if transform != "logit":
            return cls(transform, *(bounds or ()))
        low, high = bounds or (0.0, 1.0)
        shares = (observations.values.astype(np.float64) - low) / (high - low)
        gaps = np.minimum(shares, 1 - shares)
        return cls(transform, low, high, float(gaps[gaps > 0].min(initial=0.1)) / 2)

    def forward(self, observations: Observations) -> Floats:
        """The cells' values on the fitted scale. A value outside its range is an error."""
        values = observations.values
        if self.low > -math.inf or self.high < math.inf:
            _refuse(
                observations,
                (values < self.low) | (values > self.high),
                f"outside the bounds {self.low:g} to {self.high:g}; correct it, or set bounds "
                "that hold every value",
            )
        if self.transform in (None, "log1p"):
            _refuse_vanishing(values)
        if self.transform is None:
            return values
        values = values.astype(np.float64)
        if self.transform == "log":
            problem = 'but transform "log" needs values above 0; "log1p" also takes zeros'
            _refuse(observations, values <= 0, problem)
            return np.log(values)
        if self.transform == "log1p":
            _refuse(observations, values <= -1, 'but transform "log1p" needs values above -1')
            return np.log1p(values)
        above, below = values - self.low, self.high - values
        nudge = self.margin * (self.high - self.low)
        return np.log(np.where(above > 0, above, nudge) / np.where(below > 0, below, nudge))

    def backward(self, fitted: Floats) -> Floats:
        """Values in the data's units and within the bounds."""
        if self.transform == "logit":
            fitted = self.low + (self.high - self.low) * (1 + np.tanh(fitted / 2)) / 2
        elif self.transform is not None:
            undo = np.exp if self.transform == "log" else np.expm1
            fitted = undo(np.minimum(fitted, _LARGEST_EXPONENT))
        if self.low > -math.inf or self.high < math.inf:
            fitted = np.clip(fitted, self.low, self.high)
        return fitted

    def spread(self, fitted: Floats, deviation: float) -> float:
        """The RMS change in the data's units when values move by `deviation` on this scale."""
        low, high = (self.backward(fitted + side * deviation) for side in (-1, 1))
        return root_mean_square((high - low) / 2)


def checked_bounds(bounds: Any) -> tuple[float, float]:
    """A pair of bounds in order, infinite where None is given."""
    try:
        low, high = bounds
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = math.nan
    if isinstance(bounds, str) or not low < high:
        raise InputError(
            f"bounds must be (low, high) with low below high and None for no bound, not {bounds!r}"
        )
    return low, high


def _refuse_vanishing(values: Floats) -> None:
    for part in values[:100], values:  # The first few nearly always settle it.
        if (size := float(np.abs(part).max(initial=0))) >= _LEAST_SIZE:
            return
    if size:
        raise InputError(
            f"no value is larger than {size:.3g}, which is too small to compute with; give the "
            "table in a smaller unit"
        )


def _refuse(observations: Observations, wrong: Mask, problem: str) -> None:
    if wrong.any():
        at = wrong.argmax()
        raise InputError(
            f"the cell at {observations.cell_name(observations.rows[at], observations.columns[at])}"
            f" is {observations.values[at]:g}, {problem}"
        )
