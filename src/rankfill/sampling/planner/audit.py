"""The honest error, from uniformly drawn cells predicted before they were measured."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import stdtrit

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries

ENOUGH_CELLS = 30
CONFIDENCE = 0.9
_LEAST_GAIN = 0.97  # A model's error must be under this share of the means' to count.


@dataclass(frozen=True)
class Audit:
    """Measured audit cells: each one's batch, its two earlier predictions and its value."""

    batches: Integers
    predicted: Floats
    baseline: Floats
    actual: Floats


@dataclass(frozen=True)
class AuditedError:
    """The RMSE over `cells` audit cells, of which the latest were asked for in `batch`.

    `low` and `high` bound its 90% confidence interval. `baseline` is the RMSE that the row
    means or the column means alone gave on the same cells.
    """

    error: float
    low: float
    high: float
    baseline: float
    cells: int
    batch: int


class Verdict(StrEnum):
    """Whether to go on measuring, and if not, why."""

    GO_ON = "go on"
    TARGET_MET = "target met"
    BUDGET_SPENT = "budget spent"
    NOTHING_LEFT = "nothing left"
    NO_STRUCTURE = "no structure"

    @property
    def advice(self) -> str:
        """The verdict in a sentence."""
        return _ADVICE[self]


_ADVICE = {
    Verdict.GO_ON: "more measurements should lower the error",
    Verdict.TARGET_MET: "the audited error is below the target, with a margin for chance",
    Verdict.BUDGET_SPENT: "what is left of the budget pays for no further cell",
    Verdict.NOTHING_LEFT: "every cell that may be measured has been asked for",
    Verdict.NO_STRUCTURE: (
        "the model predicts no better than row or column means, so measure the cells that "
        "you need directly"
    ),
}


def audited_error(audit: Audit, cells: int = ENOUGH_CELLS) -> AuditedError | None:
    """The present error, or None before two predicted audit cells have been measured.

    It pools the latest batches until they hold that many `cells`. Their predictions came from
    fewer entries than there are now, so the figure errs on the high side.
    """
    trend = error_trend(audit, cells)
    return trend[-1] if trend else None


def error_trend(audit: Audit, cells: int = ENOUGH_CELLS) -> list[AuditedError]:
    """The audited error as it stood after each batch."""
    usable = np.flatnonzero(np.isfinite(audit.predicted) & np.isfinite(audit.actual))
    usable = usable[np.argsort(audit.batches[usable], kind="stable")]
    misses = (audit.predicted - audit.actual)[usable]
    baseline_misses = (audit.baseline - audit.actual)[usable]
    batches, starts, sizes = np.unique(audit.batches[usable], return_index=True, return_counts=True)
    trend = []
    for batch, end in zip(batches, starts + sizes, strict=True):
        start = starts[max(np.searchsorted(starts, end - cells, side="right") - 1, 0)]
        if end - start > 1:
            trend.append(_pooled(misses[start:end], baseline_misses[start:end], int(batch)))
    return trend


def _pooled(misses: Floats, baseline_misses: Floats, batch: int) -> AuditedError:
    error, count = _root_mean_square(misses), len(misses)
    # A mean of squares is skewed, so the interval is taken on its logarithm. Few cells tend to
    # hide heavy tails, so their spread counts as no less than that of normal errors.
    spread = max(np.std((misses / (error or 1.0)) ** 2, ddof=1), np.sqrt(2))
    factor = float(np.exp(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * spread / np.sqrt(count) / 2))
    baseline = _root_mean_square(baseline_misses)
    return AuditedError(error, error / factor, error * factor, baseline, count, batch)


def _root_mean_square(values: Floats) -> float:
    size = np.abs(values).max() or 1.0
    return float(size * np.sqrt(np.mean((values / size) ** 2)))


def verdict(
    audit: Audit,
    *,
    shape: tuple[int, int],
    measured: int,
    cells_left: int,
    affordable: bool,
    target_error: float | None = None,
) -> Verdict:
    """Whether to stop, given the cells `measured` so far and what `plan.room` says is left."""
    latest = audited_error(audit)
    trusted = latest if latest is not None and latest.cells >= ENOUGH_CELLS else None
    if trusted and target_error is not None and trusted.high <= target_error:
        return Verdict.TARGET_MET
    if not cells_left:
        return Verdict.NOTHING_LEFT
    if not affordable:
        return Verdict.BUDGET_SPENT
    if trusted and _had_its_chance(shape, measured):
        # One wild cell can hide a structure from a few batches, so a longer view must agree.
        longer = audited_error(audit, len(audit.actual) // 2) or trusted
        if all(one.error > _LEAST_GAIN * one.baseline > 0 for one in (trusted, longer)):
            return Verdict.NO_STRUCTURE
    return Verdict.GO_ON


def _had_its_chance(shape: tuple[int, int], measured: int) -> bool:
    """Whether enough is measured for a structure to have shown.

    Even an exactly low-rank table predicts nothing until its entries outnumber its degrees of
    freedom, so this waits for a third of the table, or for enough to fix a rank of 25.
    """
    return measured >= min(shape[0] * shape[1] / 3, 40 * sum(shape))


def baseline(entries: LocalEntries, rows: Integers, columns: Integers) -> Floats:
    """The overall mean, the row means or the column means, whichever fit the entries best."""
    if not entries.count:
        return np.full(len(rows), np.nan)
    unit = entries.typical_size
    values = entries.values / np.float64(unit)
    mean = values.mean()
    values -= mean
    overall = float(values @ values) / max(entries.count - 1, 1) ** 2
    options: list[tuple[float, Floats]] = [(overall, np.zeros(len(rows)))]
    for lines, counts, asked in (
        (entries.rows, entries.row_counts, rows),
        (entries.columns, entries.column_counts, columns),
    ):
        sums = np.bincount(lines, values, len(counts))
        means = sums / counts.clip(min=1)
        # Generalised cross-validation, as more lines always fit better.
        spare = entries.count - np.count_nonzero(counts)
        options.append(
            ((values @ values - sums @ means) / spare**2 if spare else np.inf, means[asked])
        )
    return unit * (mean + min(options, key=lambda option: option[0])[1])
