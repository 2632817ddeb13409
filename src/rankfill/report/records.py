"""What a report shows, as plain records whose size does not grow with the table's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rankfill.inference.diagnosis.record import Finding
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.sampling.planner.audit import AuditedError

Tone = Literal["good", "fair", "poor"]


@dataclass(frozen=True)
class Window:
    """The completed table, or evenly spaced rows and columns of one whose `shape` is larger."""

    shape: tuple[int, int]
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats
    measured: Mask

    @property
    def filled(self) -> Mask:
        """The cells that have an estimate and no measurement."""
        return ~self.measured & np.isfinite(self.values)

    def with_fills(self) -> tuple[Integers, Integers]:
        """The rows and the columns that have a filled cell."""
        filled = self.filled
        return np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))


class HeldOut(NamedTuple):
    """Measured values, and what a fit that had not seen them predicted. An `exact` fit has none."""

    actual: Floats
    predicted: Floats
    exact: bool


class Spectrum(NamedTuple):
    """The leading singular values of the estimate, and the model's rank."""

    values: Floats
    rank: int


class Leaders(NamedTuple):
    """The rows or the columns of highest leverage, in descending order."""

    names: Sequence[str]
    scores: Floats


@dataclass(frozen=True)
class Evidence:
    """What the plots of a fit draw. `intervals` has the window's low and high ends, (2, m, n)."""

    window: Window
    intervals: Floats
    held_out: HeldOut
    spectrum: Spectrum
    leverage: tuple[Leaders, Leaders]


class Headline(NamedTuple):
    """The plain verdict that a page opens with."""

    tone: Tone
    title: str
    detail: str


class Tile(NamedTuple):
    """A key figure."""

    value: str
    label: str


class NextCell(NamedTuple):
    """A cell to measure. It has an id once it has been asked for."""

    id: str
    row: str
    column: str
    estimate: str


@dataclass(frozen=True)
class Outlook:
    """Where a campaign stands, and the first of the cells to measure next."""

    trend: Sequence[AuditedError]
    target_error: float | None
    next_cells: Sequence[NextCell]
    pending: int


@dataclass(frozen=True)
class Report:
    """A whole page. A campaign that has measured nothing has no evidence."""

    title: str
    headline: Headline
    tiles: Sequence[Tile]
    evidence: Evidence | None = None
    diagnosis: str = ""
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()
    outlook: Outlook | None = None
