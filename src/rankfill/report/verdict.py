"""A completion's summary as a plain verdict and key figures, for a page or a notebook."""

import math
from html import escape
from typing import Any

from rankfill.core.wording import counted
from rankfill.report.records import Headline, Tile

Facts = dict[str, Any]


def figure(value: float | None) -> str:
    """A number to three significant digits, with no exponent at everyday sizes."""
    if value is None or value != value:
        return "unknown"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.3g}"


def estimate_figures(value: float, low: float, high: float) -> list[str]:
    """An estimate and its interval, with digits enough to tell them apart, up to six."""
    ratio = abs(value) / (high - low) if high > low else 1.0
    digits = min(3 + int(math.log10(max(ratio, 1.0))), 6)
    return [f"{float(f'{number:.{digits}g}'):g}" for number in (value, low, high)]


def share(part: float, whole: float) -> str:
    """A percentage that never rounds to none or to all."""
    percent = 100 * part / whole
    if 99 < percent < 100:
        return "over 99%"
    return f"{percent:.0f}%" if percent >= 10 else f"{percent:.2g}%"


def headline(facts: Facts, problems: int) -> Headline:
    """The verdict, given how many problems the diagnosis found."""
    verdict = _by_error(facts)
    if not problems:
        return verdict
    return Headline(
        "poor" if verdict.tone == "poor" else "fair",
        verdict.title,
        f"{verdict.detail} The diagnosis below finds {counted(problems, 'problem')}, so some "
        "cells are less safe than that, or blank.",
    )


def _by_error(facts: Facts) -> Headline:
    error, baseline = facts["expected_error"], facts["baseline_error"]
    if not facts["converged"]:
        return Headline(
            "poor",
            "The fit has not converged",
            f"It stopped early ({facts['stop_reason']}), so do not rely on the filled cells yet.",
        )
    if facts["measured"] == facts["rows"] * facts["columns"]:
        return Headline("good", "Every cell is measured", "There was nothing to fill.")
    if error is None or baseline is None:
        return Headline(
            "poor",
            "Too few cells to test the fit",
            "No measured cell could be spared to check the model, so its error is unknown.",
        )
    if facts["details"].get("exact") or error <= 1e-6 * baseline:
        return Headline(
            "good",
            "The table is exactly low-rank",
            f"A model of rank {facts['rank']} reproduces measured cells that it was not shown.",
        )
    detail = (
        f"Expect a filled cell to be off by about {figure(error)} (root mean square). "
        f"Row and column means alone would be off by {figure(baseline)}."
    )
    if error <= 0.6 * baseline:
        return Headline("good", "The filled cells are far better than averages", detail)
    if error <= 0.95 * baseline and facts["details"].get("structure", True):
        return Headline("fair", "The filled cells are somewhat better than averages", detail)
    return Headline("poor", "The filled cells are no better than averages", detail)


def tiles(facts: Facts) -> list[Tile]:
    """The key figures. The errors are left out until they are known."""
    cells = facts["rows"] * facts["columns"]
    found = [
        Tile(f"{facts['rows']:,} × {facts['columns']:,}", "rows × columns"),
        Tile(f"{facts['measured']:,}", f"cells measured ({share(facts['measured'], cells)})"),
        Tile(str(facts["rank"]), f"rank (method {facts['method']})"),
    ]
    for key, label in ("expected_error", "expected error"), ("baseline_error", "error of means"):
        if facts[key] is not None:
            found.append(Tile(figure(facts[key]), f"{label} (RMSE)"))
    return found


def notebook_html(facts: Facts) -> str:
    """A short summary that takes its colours from the notebook, and needs no extra."""
    shown = [*tiles(facts), Tile(facts["stop_reason"], "stop reason")]
    boxes = "".join(
        f'<div><div style="font-size:1.3em;font-weight:600">{escape(value)}</div>'
        f'<div style="opacity:.7">{escape(label)}</div></div>'
        for value, label in shown
    )
    lines = [*facts["notes"], *(f"Warning: {warning}" for warning in facts["warnings"])]
    remarks = "".join(f"<div>{escape(line)}</div>" for line in lines)
    # The classes keep MathJax away from labels that hold dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore"><strong>Completion</strong>'
        f'<div style="display:flex;flex-wrap:wrap;gap:.5em 2em;margin:.4em 0">{boxes}</div>'
        f"{remarks}</div>"
    )
