"""The honest error, from uniformly drawn cells predicted before they were measured."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import stdtrit

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import root_mean_square

ENOUGH_CELLS = 30
CONFIDENCE = 0.9
HEAVIER = 5  # An audit that must decide something may take this many times its share.
_HINT = 5  # Audit cells that are enough to suggest that a target is met.
_LEAST_GAIN = 0.97  # A model's error must be under this share of the means' to count.


@dataclass(frozen=True)
class Audit:
    """Measured cells: each one's batch, its two earlier predictions and its value.

    The audit cells are those `drawn` uniformly; the planner chose the others.
    """

    batches: Integers
    drawn: Mask
    predicted: Floats
    baseline: Floats
    actual: Floats

    def part(self, which: Integers | slice) -> "Audit":
        """Some of the cells."""
        return Audit(*(field[which] for field in vars(self).values()))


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
    """The audited error as it stood after each batch that had audit cells."""
    audit = audit.part(np.flatnonzero(np.isfinite(audit.predicted) & np.isfinite(audit.actual)))
    audit = audit.part(np.flatnonzero(np.isin(audit.batches, audit.batches[audit.drawn])))
    audit = audit.part(np.argsort(audit.batches, kind="stable"))
    drawn, trend = audit.batches[audit.drawn], []
    for batch in np.unique(drawn):
        if (count := np.searchsorted(drawn, batch, side="right")) > 1:
            ends = np.searchsorted(audit.batches, [drawn[max(count - cells, 0)], batch + 1])
            trend.append(_pooled(audit.part(slice(*ends))))
    return trend


def _pooled(audit: Audit) -> AuditedError:
    all_misses = audit.predicted - audit.actual
    misses = all_misses[audit.drawn]
    error, count = root_mean_square(misses), len(misses)
    # A mean of squares is skewed, so the interval is taken on its logarithm. Few cells tend to
    # hide heavy tails, so their spread counts as no less than that of normal errors.
    spread = max(np.std((misses / (error or 1.0)) ** 2, ddof=1), np.sqrt(2))
    factor = float(np.exp(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * spread / np.sqrt(count) / 2))
    # The misses of all cells, chosen or drawn, are many more, and show how much the rare ones add.
    # Chosen cells are the hard ones, so that their own error is a limit.
    whole, usual = root_mean_square(all_misses), _without_rare(all_misses, count)
    high = max(error * factor, whole * (error / usual if error < factor * usual else factor))
    baseline = root_mean_square((audit.baseline - audit.actual)[audit.drawn])
    return AuditedError(error, error / factor, high, baseline, count, int(audit.batches[-1]))


def _without_rare(misses: Floats, count: int) -> float:
    """The RMSE without the largest misses, of which `count` cells may by chance meet none."""
    share = ((1 - CONFIDENCE) / 2) ** (1 / count)
    return root_mean_square(np.sort(np.abs(misses))[: math.ceil(share * len(misses))])


def is_near_target(audit: Audit, target_error: float | None) -> bool:
    """Whether the very latest audit cells suggest that the target is met."""
    if target_error is None or (latest := audited_error(audit, _HINT)) is None:
        return False
    return latest.error <= target_error


def deciding_share(share: float, count: int) -> float:
    """A larger audit share for a batch of `count` cells, so that older batches need not count."""
    return max(min((ENOUGH_CELLS + 1) / max(count, 1), HEAVIER * share, 0.5), share)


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
        longer = audited_error(audit, int(audit.drawn.sum()) // 2) or trusted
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
