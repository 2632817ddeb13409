"""What a solver is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass

from rankfill.core.fit import Fit
from rankfill.kernels.arrays import Floats


@dataclass(frozen=True)
class Progress:
    """One finished step. `total` is given where the number of steps is known ahead."""

    stage: str
    step: int
    total: int | None = None
    residual: float | None = None


@dataclass(frozen=True)
class Settings:
    """Checked options for one run. `None` leaves the choice to the solver."""

    rank: int | None = None
    seed: int = 0
    tolerance: float | None = None
    max_iterations: int | None = None
    deadline: float | None = None  # On the clock of time.monotonic.
    progress: Callable[[Progress], None] | None = None
    start: Fit | None = None
    symmetric: bool = False  # The entries already hold both cells of each mirrored pair.
    penalty: float | str | None = None
    noise: float | None = None
    row_weights: Floats | None = None
    column_weights: Floats | None = None
    weighting: str | None = None
