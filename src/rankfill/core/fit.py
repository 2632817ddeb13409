"""What a solver returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from rankfill.core.uncertainty import Uncertainty
from rankfill.kernels.arrays import Floats


class StopReason(StrEnum):
    """Why a run ended."""

    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"
    TIME_LIMIT = "time limit"
    STALLED = "stalled"
    DIVERGED = "diverged"

    @property
    def advice(self) -> str:
        """What to do about it."""
        return _ADVICE[self]


_ADVICE = {
    StopReason.CONVERGED: "nothing to do",
    StopReason.ITERATION_LIMIT: "raise max_iterations, loosen tolerance or lower the rank",
    StopReason.TIME_LIMIT: "raise time_limit, or continue from this fit with start=",
    StopReason.STALLED: "loosen tolerance, lower the rank or measure more cells",
    StopReason.DIVERGED: (
        "these entries have no best fit at this rank; lower the rank, measure more cells "
        'or use method "auto"'
    ),
}


@dataclass(frozen=True)
class Fit:
    """The estimate `left @ right.T`, in float64 and in the units of the entries given.

    `details` holds a method's own figures, such as a duality gap, and `notes` holds sentences
    for the summary.
    """

    left: Floats
    right: Floats
    rank: int
    stop_reason: StopReason
    iterations: int = 0
    details: Mapping[str, float | int | bool | str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    uncertainty: Uncertainty | None = None

    @property
    def converged(self) -> bool:
        """Whether the run met its own criterion, which does not mean that it recovered."""
        return self.stop_reason is StopReason.CONVERGED
