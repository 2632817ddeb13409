"""A completion as a report, a plot or a notebook summary."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rankfill.api.completion import Completion
from rankfill.api.diagnose import diagnose
from rankfill.core.errors import InputError, import_extra
from rankfill.core.leverage import significant, svd_scores
from rankfill.core.svd import Svd, factor_svd
from rankfill.core.wording import capitalised
from rankfill.files.atomic import PathLike, check_outputs
from rankfill.kernels.arrays import Floats, Integers
from rankfill.report import verdict
from rankfill.report.records import Evidence, HeldOut, Leaders, Report, Spectrum, Window

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These bound a page's size and the time to draw it, whatever the table's size.
WINDOW_CELLS, WINDOW_SIDE = 30_000, 400
_QUICK_CELLS, _QUICK_SIDE = 500_000, 50_000  # The search for wrong cells takes a refit.
_POINTS, _COMPONENTS, _LEADERS = 3000, 40, 10


def write_report(completion: Completion, path: PathLike, title: str = "Completed table") -> None:
    """Write one self-contained HTML page."""
    check_page(path)
    from rankfill.report import page

    page.write_report(report_of(completion, title), path)


def check_page(path: PathLike) -> None:
    """Refuse, before any work, a page that could not be written."""
    for module in "jinja2", "matplotlib":
        import_extra(module, "report")
    if Path(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"{path}: the report is a web page, so end its name in .html")
    check_outputs([path])


def report_of(completion: Completion, title: str) -> Report:
    """Everything that the page shows about a completion."""
    svd = _svd(completion)
    evidence = Evidence(
        _window(completion),
        _intervals(completion),
        _held_out(completion),
        _spectrum(completion, svd),
        _leverage(completion, svd),
    )
    facts = completion.summary()
    notes = [*facts["warnings"], *facts["notes"]]
    quick = facts["measured"] <= _QUICK_CELLS and max(completion.shape) <= _QUICK_SIDE
    diagnosis = diagnose(completion, max(completion.rank, 1), suspects=quick)
    if not quick:
        notes.append("A table this large is not searched for wrong cells; rankfill check does.")
    problems = sum(finding.severity == "problem" for finding in diagnosis.findings)
    return Report(
        title,
        verdict.headline(facts, problems),
        verdict.tiles(facts),
        evidence,
        diagnosis.verdict,
        diagnosis.findings,
        list(map(capitalised, notes)),
    )


def plot(completion: Completion, kind: str = "table") -> "Figure":
    """One of the report's plots."""
    import_extra("matplotlib", "report")
    from rankfill.report import maps, plots

    kinds: dict[str, Callable[[], Figure]] = {
        "table": lambda: maps.table_map(_window(completion)),
        "uncertainty": lambda: maps.uncertainty_map(_window(completion), _intervals(completion)),
        "held-out": lambda: plots.held_out_plot(_held_out(completion)),
        "spectrum": lambda: plots.spectrum_plot(_spectrum(completion, _svd(completion))),
        "leverage": lambda: plots.leverage_plot(_leverage(completion, _svd(completion))),
    }
    if kind not in kinds:
        raise InputError(f"the plot must be one of {', '.join(kinds)}, not {kind!r}")
    return kinds[kind]()


def summary_html(completion: Completion) -> str:
    """A short summary for a notebook, which never causes a refit."""
    return verdict.notebook_html(completion.summary())


def _shown(completion: Completion) -> tuple[Integers, Integers]:
    """All rows and columns if they fit, or else evenly spaced ones that hold a measurement."""
    if _room(*completion.shape) == completion.shape:
        return np.arange(completion.shape[0]), np.arange(completion.shape[1])
    sides = _measured_lines(completion)
    rows, columns = (
        lines[np.linspace(0, len(lines) - 1, count).round().astype(int)]
        for lines, count in zip(sides, _room(*map(len, sides)), strict=True)
    )
    return rows, columns


def _room(height: int, width: int) -> tuple[int, int]:
    narrow = min(height, width, max(int(WINDOW_CELLS**0.5), WINDOW_CELLS // max(height, width)))
    long = min(max(height, width), WINDOW_SIDE, WINDOW_CELLS // narrow)
    return (narrow, long) if height <= width else (long, narrow)


def _measured_lines(completion: Completion) -> tuple[Integers, Integers]:
    groups = completion.blanks.groups
    return np.flatnonzero(groups.rows >= 0), np.flatnonzero(groups.columns >= 0)


def _window(completion: Completion) -> Window:
    table = completion.problem.table
    rows, columns = _shown(completion)
    values = completion.predict(rows[:, None], columns)
    measured = np.zeros(values.shape, bool)
    ends = np.cumsum(table.pattern.row_counts)
    for place, row in enumerate(rows):
        own = slice(ends[row] - table.pattern.row_counts[row], ends[row])
        _, shown, held = np.intersect1d(columns, table.columns[own], True, return_indices=True)
        values[place, shown], measured[place, shown] = table.values[own][held], True
    row_names, column_names = map(table.row_name, rows), map(table.column_name, columns)
    return Window(completion.shape, list(row_names), list(column_names), values, measured)


def _intervals(completion: Completion) -> Floats:
    rows, columns = _shown(completion)
    return np.array(completion.interval(rows[:, None], columns))


def _held_out(completion: Completion) -> HeldOut:
    held, scale = completion.uncertainty, completion.problem.scale
    pairs = scale.backward(np.array([held.held_out_actual, held.held_out_predicted], np.float64))
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    actual, predicted = pairs[:, :: 1 + pairs.shape[1] // _POINTS]
    return HeldOut(actual, predicted, bool(completion.fit.details.get("exact")))


def _svd(completion: Completion) -> Svd:
    return significant(factor_svd(completion.left, completion.right))


def _spectrum(completion: Completion, svd: Svd) -> Spectrum:
    return Spectrum(svd.values[:_COMPONENTS], completion.rank)


def _leverage(completion: Completion, svd: Svd) -> tuple[Leaders, Leaders]:
    # Beyond the model's rank lie faint components, whose directions are mostly noise.
    mu, nu = svd_scores(svd.truncated(max(completion.rank, 1)))
    table, (rows, columns) = completion.observations, _measured_lines(completion)
    return _leaders(mu, rows, table.row_name), _leaders(nu, columns, table.column_name)


def _leaders(scores: Floats, measured: Integers, name: Callable[[int], str]) -> Leaders:
    top = measured[np.argsort(-scores[measured], kind="stable")[:_LEADERS]]
    return Leaders([name(line) for line in top], scores[top])
