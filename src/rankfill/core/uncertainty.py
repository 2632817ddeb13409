"""How far a fit can be trusted, as plain numbers that can be saved."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Uncertainty:
    """Held-out errors of a fit. Every field is a number or an array of numbers."""

    expected_error: float
    baseline_error: float
