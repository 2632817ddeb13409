"""The charts of a fit and of a campaign."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from rankfill.report.canvas import ACCENT, AS_TEXT, MUTED, PALE, WARM, Plot, dress, say, short
from rankfill.report.maps import WIDTH
from rankfill.report.records import HeldOut, Leaders, Spectrum
from rankfill.report.verdict import figure
from rankfill.sampling.planner.audit import AuditedError

_HALF = (WIDTH / 2 - 0.25, 3.9)


def held_out_plot(held_out: HeldOut) -> Plot:
    """Predicted against actual values of cells that the fit had not seen."""
    plot = Plot(*_HALF)
    axes = plot.subplots()
    actual, predicted, exact = held_out
    if not len(actual):
        say(
            axes,
            "The fit is exact: there is no error to plot."
            if exact
            else "Too few cells to hold any out.",
        )
        return plot
    many = len(actual) > 300
    size, opacity = (9, 0.35) if many else (22, 0.7)
    axes.scatter(actual, predicted, size, ACCENT, alpha=opacity, linewidths=0, rasterized=many)
    sizes = np.abs(actual[actual != 0])
    if len(sizes) and sizes.max() > 100 * (typical := np.median(sizes)):
        axes.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
    ends = [actual.min(), actual.max()]
    axes.plot(ends, ends, color=WARM, linewidth=1)
    dress(axes, x="measured", y="predicted without it", grid="both")
    return plot


def spectrum_plot(spectrum: Spectrum) -> Plot:
    """The singular values of the estimate, paler beyond the model's rank."""
    values, rank = spectrum
    plot = Plot(*_HALF)
    axes = plot.subplots()
    if not len(values):
        say(axes, "The estimate is zero everywhere.")
        return plot
    components = np.arange(1, len(values) + 1)
    axes.bar(components, values, 0.7, color=np.where(components <= rank, ACCENT, PALE))
    if values[0] > 20 * values[-1]:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.set_xlim(0.3, max(len(values), 4) + 0.7)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    dress(axes, x="component", y="singular value", grid="y")
    return plot


def leverage_plot(leverage: tuple[Leaders, Leaders]) -> Plot:
    """The rows and the columns of highest leverage, against the mean of 1."""
    plot = Plot(WIDTH, 1 + 0.23 * max(len(side.names) for side in leverage))
    for axes, side, title in zip(plot.subplots(1, 2), leverage, ("Rows", "Columns"), strict=True):
        places = np.arange(len(side.names))
        bars = axes.barh(places, side.scores, 0.7, color=ACCENT)
        axes.axvline(1, color=WARM, linewidth=1)
        backed = {"facecolor": "white", "linewidth": 0, "pad": 1}  # The line passes behind.
        axes.bar_label(bars, map(figure, side.scores), padding=3, size=8, color=MUTED, bbox=backed)
        axes.set_yticks(places, [short(name) for name in side.names], **AS_TEXT)
        axes.invert_yaxis()
        axes.margins(x=0.1, y=0.02)
        dress(axes, title=title, x="leverage (the mean is 1)")
        axes.tick_params(axis="y", length=0)
    return plot


def trend_plot(trend: Sequence[AuditedError], target_error: float | None) -> Plot:
    """The audited error after each batch."""
    plot = Plot(WIDTH, 3.4 if trend else 1)
    axes = plot.subplots()
    if not trend:
        say(axes, "No audit cell has been predicted and then measured yet.")
        return plot
    batches = [point.batch for point in trend]
    errors, low, high, baseline = np.array(
        [(point.error, point.low, point.high, point.baseline) for point in trend]
    ).T
    axes.plot(batches, errors, "o-", color=ACCENT, label="audited error")
    axes.vlines(batches, low, high, ACCENT, alpha=0.25, linewidth=7, label="its 90% range")
    axes.plot(batches, baseline, ".--", color=MUTED, linewidth=1, label="row or column means")
    if target_error is not None:
        axes.axhline(target_error, color=WARM, linewidth=1, label="target")
    if 0 < 30 * errors.min() < baseline.max():
        axes.set_yscale("log")
    else:
        # An early range from a few cells can be vast, and must not flatten the trend.
        top = max(errors.max(), baseline.max(), target_error or 0)
        axes.set_ylim(0, min(max(top, high.max()), 1.5 * top) * 1.05 or 1)
    axes.set_xlim(batches[0] - 0.5, batches[-1] + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    dress(axes, x="batch", y="error (RMSE)", grid="y")
    plot.legend(loc="outside upper left", ncols=4, frameon=False, fontsize=9, labelcolor=MUTED)
    return plot
