"""A report as one HTML file that loads nothing."""

import warnings
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context, style
from matplotlib.layout_engine import ConstrainedLayoutEngine

from rankfill.files.atomic import PathLike, replacing
from rankfill.report import maps, plots
from rankfill.report.canvas import Plot, short
from rankfill.report.records import Evidence, Report
from rankfill.report.verdict import estimate_figures

# Text stays text in the pictures, so that the browser's fonts draw labels in any script.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "rankfill"}


class Picture(NamedTuple):
    """A plot's data URL, and each heat map's left, top, width and height in percent."""

    source: str
    maps: list[tuple[float, ...]]


def write_report(report: Report, path: PathLike) -> None:
    """Write the page, whole or not at all."""
    page, css, script = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    with style.context("default"), rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from|Matplotlib currently does")
        pictures = {name: _picture(plot) for name, plot in _plots(report).items()}
    html = environment.from_string(page).render(
        report=report,
        pictures=pictures,
        cells=report.evidence and _cells(report.evidence),
        css=css,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("rankfill"),
    )
    with replacing(path) as temporary:
        temporary.write_text(html, "utf-8", errors="replace", newline="")


def _plots(report: Report) -> dict[str, Plot]:
    found = {}
    if (outlook := report.outlook) is not None:
        found["trend"] = plots.trend_plot(outlook.trend, outlook.target_error)
    if (evidence := report.evidence) is not None:
        found["table"] = maps.table_map(evidence.window)
        found["uncertainty"] = maps.uncertainty_map(evidence.window, evidence.intervals)
        found["held-out"] = plots.held_out_plot(evidence.held_out)
        found["spectrum"] = plots.spectrum_plot(evidence.spectrum)
        found["leverage"] = plots.leverage_plot(evidence.leverage)
    return found


def _picture(plot: Plot) -> Picture:
    # Laid out here, the plot is drawn once; `savefig` would draw it twice.
    ConstrainedLayoutEngine().execute(plot)
    plot.set_layout_engine(None)
    plot.savefig(svg := BytesIO(), format="svg", dpi=144, metadata={"Date": None})
    boxes = (axes.get_position() for axes in plot.axes if axes.images)
    return Picture(
        f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}",
        [tuple(np.round(100 * np.r_[b.x0, 1 - b.y1, b.width, b.height], 3)) for b in boxes],
    )


def _cells(evidence: Evidence) -> dict[str, Any]:
    """What the page's script shows for the cell under the pointer."""
    window = evidence.window
    fields = (window.measured, window.values, *evidence.intervals)
    return {
        "rows": [short(name, 80) for name in window.rows],
        "columns": [short(name, 80) for name in window.columns],
        "withFills": [lines.tolist() for lines in window.with_fills()],
        "cells": ";".join(map(_cell, *(field.ravel().tolist() for field in fields))),
    }


def _cell(measured: bool, value: float, low: float, high: float) -> str:
    if measured:
        return f"{value:.10g}"
    return "" if value != value else " ".join(estimate_figures(value, low, high))
