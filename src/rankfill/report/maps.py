"""The table and its uncertainty as heat maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, Normalize, SymLogNorm
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter

from rankfill.kernels.arrays import Floats
from rankfill.report.canvas import AS_TEXT, FAINT, INK, MUTED, Plot, dress, say, short
from rankfill.report.records import Window
from rankfill.report.verdict import figure

WIDTH = 10.5  # Inches.
_LINE = 0.165  # Inches for a row's label.
_VALUES = colormaps["viridis"].with_extremes(bad=FAINT)
_MARGINS = ListedColormap(colormaps["magma"](np.linspace(0.97, 0.25, 256))).with_extremes(bad=FAINT)


def table_map(window: Window) -> Plot:
    """The measured cells beside the completed table, on one colour scale."""
    height, width = window.values.shape
    stacked = width > 1.8 * height and width > 8
    tall = _inches(height, 2.6 if stacked else 5.6)
    plot = Plot(WIDTH, tall * (1 + stacked) + 1.3)
    panels = plot.subplots(*((2, 1) if stacked else (1, 2)), sharex=True, sharey=True)
    shades, label = window.values, "value"
    if (scales := _column_scales(window)) is not None:
        shades, label = (shades - scales[0]) / scales[1], "place in the column's range"
    norm = _norm(shades[window.measured] if window.measured.sum() > 20 else shades)
    _draw(panels[0], np.where(window.measured, shades, np.nan), _VALUES, norm, "Measured")
    image = _draw(panels[1], shades, _VALUES, norm, "Completed")
    room = (WIDTH - 2) / (1 if stacked else 2)
    for axes in panels:
        _name(axes, window.rows, window.columns, room, tall)
        axes.label_outer(remove_inner_ticks=True)
    if _holds_numbers(shades, room):
        colours, filled = _VALUES(norm(shades)), ~window.measured
        for axes in panels:
            _write(axes, np.where(filled, np.nan, window.values), colours)
        _write(
            panels[1],
            np.where(filled, window.values, np.nan),
            colours,
            weight="bold",
            style="italic",
        )
        _remark(panels[1], "filled cells in italics")
    elif min(room / width, tall / height) > 0.09:
        _dot(panels[1], window)
    _colour_bar(plot, image, list(panels), label)
    return plot


def uncertainty_map(window: Window, intervals: Floats) -> Plot:
    """Half the width of each filled cell's 90% interval, in the lines that have such cells."""
    with np.errstate(invalid="ignore"):
        margins = (intervals[1] - intervals[0]) / 2
    margins[window.measured | ~np.isfinite(margins)] = np.nan
    if np.isnan(margins).all():
        plot = Plot(WIDTH, 1)
        say(plot.subplots(), "No filled cell has an interval.")
        return plot
    shades, label = margins, "margin (±)"
    if (scales := _column_scales(window)) is not None:
        shades, label = margins / scales[1], "margin (±) over the column's range"
    rows, columns = window.with_fills()
    margins, shades = (grid[np.ix_(rows, columns)] for grid in (margins, shades))
    tall = _inches(len(rows), 5.6)
    plot = Plot(WIDTH, tall + 1)
    axes = plot.subplots()
    image = _draw(axes, shades, _MARGINS, norm := _norm(shades), "")
    names = [window.rows[row] for row in rows], [window.columns[column] for column in columns]
    _name(axes, *names, WIDTH - 2, tall)
    if _holds_numbers(shades, WIDTH - 2):
        _write(axes, margins, _MARGINS(norm(shades)))
    _colour_bar(plot, image, [axes], label)
    return plot


def _inches(rows: int, most: float) -> float:
    """A map's height. It may grow by a third to give every row its label."""
    if most < _LINE * rows < 1.35 * most:
        return _LINE * rows
    return min(max(0.28 * rows, 1.5), most)


def _column_scales(window: Window) -> tuple[Floats, Floats] | None:
    """Each column's least value and range, where columns are plainly in different units."""
    used = np.where(window.measured.sum(axis=0) > 1, window.measured, np.isfinite(window.values))
    low = window.values.min(axis=0, where=used, initial=np.inf)
    high = window.values.max(axis=0, where=used, initial=-np.inf)
    if not (varied := high > low).any() or len(used) < 3:
        return None
    sizes = np.abs(window.values[:, varied])
    typical = np.nanmedian(sizes, axis=0)
    # Columns that each span orders of magnitude are better served by one logarithmic scale.
    narrow = np.median(typical / np.nanmax(sizes, axis=0)) > 0.25
    if not narrow or typical.max() < 15 * np.quantile(typical, 0.1):
        return None
    return np.where(varied, low, 0), np.where(varied, high - low, 1)


def _norm(values: Floats) -> Normalize:
    """A colour scale that a few extreme cells do not wash out."""
    values = values[np.isfinite(values)]
    if not values.any():
        return Normalize(0, 1)
    trimmed = 0.01 if len(values) > 200 else 0.0
    least, most = np.quantile(values, [trimmed, 1 - trimmed])
    if most - least <= 1e-6 * abs(most):
        least, most = values.min() - abs(most) / 2, values.max() + abs(most) / 2
    typical = np.median(np.abs(values[values != 0]))
    if max(-least, most) > 30 * typical:
        return SymLogNorm(10 ** np.floor(np.log10(typical)), vmin=least, vmax=most)
    return Normalize(least, most)


def _draw(axes: Axes, shades: Floats, colours: Colormap, norm: Normalize, title: str) -> AxesImage:
    dress(axes, title=title)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=3, color=MUTED)
    return axes.imshow(shades, colours, norm, aspect="auto", interpolation="none")


def _name(
    axes: Axes, rows: Sequence[str], columns: Sequence[str], width: float, height: float
) -> None:
    """Label as many rows and columns as fit in this many inches."""
    places, names = _thinned(rows, height / _LINE + 0.01)
    axes.set_yticks(places, names, **AS_TEXT)
    longest = max(len(short(name)) for name in columns)
    # Short labels, such as years, may be thinned; a few are slanted so that all are shown.
    many = 0.2 * len(columns) > width
    level = (longest <= 5 and many) or (0.08 * longest + 0.08) * len(columns) < width
    places, names = _thinned(columns, width / (0.08 * longest + 0.08 if level else 0.2))
    slant: dict[str, Any] = (
        {} if level else {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
    )
    axes.set_xticks(places, names, **slant, **AS_TEXT)


def _thinned(names: Sequence[str], room: float) -> tuple[range, list[str]]:
    places = range(0, len(names), int(np.ceil(len(names) / max(room, 1))))
    return places, [short(names[place]) for place in places]


def _holds_numbers(shades: Floats, inches: float) -> bool:
    """Whether the cells of a map of this width are large enough to write in."""
    return inches / shades.shape[1] > 0.4 and len(shades) <= 20


def _write(axes: Axes, values: Floats, colours: Floats, **font: Any) -> None:
    light = colours[..., :3] @ (0.3, 0.59, 0.11) > 0.55
    look = {"ha": "center", "va": "center", "fontsize": 8, "in_layout": False, **font}
    for row, column in np.argwhere(np.isfinite(values)):
        ink = INK if light[row, column] else "white"
        axes.text(column, row, figure(values[row, column]), color=ink, **look)


def _dot(axes: Axes, window: Window) -> None:
    """Mark the filled cells or the measured ones, whichever are fewer."""
    kinds = {"filled": window.filled, "measured": window.measured}
    kind = min(kinds, key=lambda name: kinds[name].sum())
    rows, columns = np.nonzero(kinds[kind])
    look = {"markersize": 3, "mfc": "white", "mec": INK, "mew": 0.4}
    axes.plot(columns, rows, "o", scalex=False, scaley=False, **look)  # type: ignore[arg-type]
    _remark(axes, f"dots mark {kind} cells")


def _remark(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="right", fontsize=8.5, color=MUTED)


def _colour_bar(plot: Plot, image: AxesImage, panels: list[Axes], label: str) -> None:
    inches = plot.get_figheight()
    shades: Floats = np.ma.compressed(image.norm(np.ma.asarray(image.get_array())))
    # A pointed end shows that some cells lie beyond the scale.
    ends = (shades < -1e-9).any() + 2 * (shades > 1 + 1e-9).any()
    size: dict[str, Any] = {
        "pad": 0.015,
        "fraction": 0.03,
        "shrink": min(1, 3.2 / inches),
        "aspect": 22,
    }
    bar = plot.colorbar(image, ax=panels, extend=("neither", "min", "max", "both")[ends], **size)
    if isinstance(image.norm, SymLogNorm):
        bar.formatter = FuncFormatter(lambda value, _: figure(value))
        bar.minorticks_off()
    bar.set_label(label, color=MUTED, fontsize=9)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelcolor=MUTED, labelsize=8.5)
