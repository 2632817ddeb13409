"""Where a campaign stands."""

from dataclasses import asdict, dataclass
from typing import Any

from rankfill.core.wording import counted
from rankfill.report.verdict import figure, share
from rankfill.sampling.planner.audit import ENOUGH_CELLS, AuditedError, Verdict

_TREND_SHOWN = 8


@dataclass(frozen=True)
class Status:
    """Counts of cells, the money, and the audited error after each batch.

    `left` counts the cells that could still be asked for. `committed` is what the pending cells
    will cost. Without costs, a measurement costs 1.
    """

    rows: int
    columns: int
    measured: int
    pending: int
    failed: int
    left: int
    batches: int
    spent: float
    committed: float
    budget: float | None
    target_error: float | None
    trend: tuple[AuditedError, ...]
    verdict: Verdict
    symmetric: bool = False

    @property
    def audited_error(self) -> float | None:
        """The RMSE of predictions made before the audit cells were measured."""
        return self.trend[-1].error if self.trend else None

    @property
    def cells(self) -> int:
        """The cells of the table, a mirrored pair being one."""
        return self.rows * (self.rows + 1) // 2 if self.symmetric else self.rows * self.columns

    @property
    def stop(self) -> bool:
        """Whether there is a reason to ask for no more."""
        return self.verdict is not Verdict.GO_ON

    @property
    def advice(self) -> str:
        """Whether to go on, and why."""
        if self.stop:
            waiting = f" {counted(self.pending, 'pending cell')} can still be told."
            return f"Stop asking: {self.verdict.advice}.{waiting if self.pending else ''}"
        if not self.trend or self.trend[-1].cells < ENOUGH_CELLS:
            return f"Go on: it takes {ENOUGH_CELLS} measured audit cells to judge the error."
        return f"Go on: {self.verdict.advice}."

    @property
    def counts_text(self) -> str:
        """The counts of cells in a sentence."""
        return (
            f"{counted(self.rows, 'row')} by {counted(self.columns, 'column')}: "
            f"{counted(self.measured, 'cell')} measured ({share(self.measured, self.cells)}), "
            f"{self.pending:,} pending, {self.failed:,} failed, {self.left:,} left to ask for."
        )

    @property
    def error_text(self) -> str:
        """The audited error in a sentence."""
        if not self.trend:
            return "The audited error is not known yet."
        latest = self.trend[-1]
        target = "" if self.target_error is None else f" The target is {self.target_error:g}."
        return (
            f"Audited error (RMSE) {figure(latest.error)}, probably between {figure(latest.low)} "
            f"and {figure(latest.high)}, from {counted(latest.cells, 'cell')}; row or column "
            f"means give {figure(latest.baseline)}.{target}"
        )

    def summary(self) -> dict[str, Any]:
        """All of it, ready for JSON."""
        extra = {"verdict": str(self.verdict), "advice": self.advice}
        return asdict(self) | {"audited_error": self.audited_error} | extra

    def __str__(self) -> str:
        money = f"Spent {self.spent:,.10g}"
        money += "" if self.budget is None else f" of {self.budget:,.10g}"
        money += f", and the pending cells will cost {self.committed:,.10g}" if self.pending else ""
        lines = [self.counts_text, f"{money}.", self.error_text]
        if len(self.trend) > 1:
            steps = (f"{figure(at.error)} ({at.batch})" for at in self.trend[-_TREND_SHOWN:])
            lines.append(f"Trend (batch): {', '.join(steps)}")
        return "\n".join([*lines, self.advice])
