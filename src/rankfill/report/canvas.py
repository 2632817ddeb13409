"""The look that all plots share. They use no pyplot, so they touch no global state."""

from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1d2733", "#5c6878", "#e9edf2"
ACCENT, PALE, WARM = "#1f6f9f", "#a9c7da", "#c9622b"
# Labels are the user's text: dollar signs and backslashes in them are not mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


class Plot(Figure):
    """A Matplotlib figure that shows itself in a notebook."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained", facecolor="white")

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def dress(axes: Axes, *, title: str = "", x: str = "", y: str = "", grid: str = "") -> None:
    """Give axes their titles, light lines, and a grid along "x", "y" or "both"."""
    axes.set_title(title, loc="left", fontsize=10.5, fontweight="bold", color=INK)
    axes.set_xlabel(x, color=MUTED, fontsize=9.5)
    axes.set_ylabel(y, color=MUTED, fontsize=9.5)
    axes.tick_params(which="both", color="#c3cbd6", labelcolor=MUTED, labelsize=8.5)
    axes.spines[:].set_color("#c3cbd6")
    axes.spines[["top", "right"]].set_visible(False)
    if grid:
        axes.grid(axis=grid, color=FAINT)  # type: ignore[arg-type]
        axes.set_axisbelow(True)


def say(axes: Axes, text: str) -> None:
    """Stand in for a plot that has nothing to draw."""
    axes.text(0.5, 0.5, text, ha="center", va="center", color=MUTED, transform=axes.transAxes)
    axes.set_axis_off()


def short(label: str, length: int = 24) -> str:
    """A label on one line. A long one loses its middle, since labels often differ at the end."""
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    tail = length // 3
    return label if len(label) <= length else f"{label[: length - tail - 1]}…{label[-tail:]}"
