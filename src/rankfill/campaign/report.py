"""A campaign's report: that of its fit, headed by the error's trend and the cells to measure."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rankfill.api.report import check_page, report_of
from rankfill.campaign.status import Status
from rankfill.campaign.study import Snapshot, studying
from rankfill.files.atomic import PathLike
from rankfill.kernels.arrays import Integers
from rankfill.report.records import Headline, NextCell, Outlook, Report, Tile, Tone
from rankfill.report.verdict import estimate_figures, figure, share
from rankfill.sampling.planner.audit import Verdict

_LISTED = 12
_TITLES: dict[Verdict, tuple[Tone, str]] = {
    Verdict.GO_ON: ("fair", "Keep measuring"),
    Verdict.TARGET_MET: ("good", "The target error is met"),
    Verdict.BUDGET_SPENT: ("fair", "The budget is spent"),
    Verdict.NOTHING_LEFT: ("good", "Nothing is left to ask for"),
    Verdict.NO_STRUCTURE: ("poor", "The table shows no structure to use"),
}


def write_report(study_path: Path, path: PathLike) -> Status:
    """Write the page, and give the status that it shows. The study is not changed."""
    check_page(path)
    from rankfill.report import page

    with studying(study_path) as study:
        now = study.snapshot()
        status, pending = study.status(now), study.ledger.pending()[:_LISTED]
    if pending:
        ids = [now.setup.id(waiting.number) for waiting in pending]
        rows, columns = np.array([waiting.shown for waiting in pending]).T
    else:
        plan = now.plan(_LISTED)
        ids, rows, columns = [""] * len(plan.rows), plan.rows, plan.columns
    tone, title = _TITLES[status.verdict]
    headline = Headline(tone, title, f"{status.error_text} {status.advice}")
    report = Report(study_path.name, headline, _tiles(status))
    if status.measured:
        fitted = report_of(now.completion, report.title)
        notes = [f"{fitted.headline.title}. {fitted.headline.detail}", *fitted.notes]
        report = replace(fitted, headline=headline, tiles=report.tiles, notes=notes)
    cells = _next_cells(now, ids, rows, columns)
    outlook = Outlook(status.trend, status.target_error, cells, status.pending)
    page.write_report(replace(report, outlook=outlook), path)
    return status


def _tiles(status: Status) -> list[Tile]:
    budget = "" if status.budget is None else f" of {status.budget:,.10g}"
    return [
        Tile(f"{status.rows:,} × {status.columns:,}", "rows × columns"),
        Tile(f"{status.measured:,}", f"cells measured ({share(status.measured, status.cells)})"),
        Tile(f"{status.pending:,}", f"pending, and {status.failed:,} failed"),
        Tile(f"{status.spent:,.10g}", f"spent{budget}"),
        Tile(figure(status.audited_error), "audited error (RMSE)"),
    ]


def _next_cells(now: Snapshot, ids: list[str], rows: Integers, columns: Integers) -> list[NextCell]:
    table, guesses = now.observations, np.full((3, len(ids)), np.nan)
    if len(table) and ids:
        fit = now.completion
        guesses = np.array([fit.predict(rows, columns), *fit.interval(rows, columns)])
    return [
        NextCell(name, table.row_name(row), table.column_name(column), _estimate(*guess))
        for name, row, column, guess in zip(ids, rows, columns, guesses.T, strict=True)
    ]


def _estimate(value: float, low: float, high: float) -> str:
    if not np.isfinite([value, low, high]).all():
        return figure(value)
    return "{} ({} to {})".format(*estimate_figures(value, low, high))
