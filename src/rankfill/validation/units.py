"""Whether a table's rows or columns are on one scale, and which views of it are worth trying."""

from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.validation.views import Scale, View, line_moments, lines_of

# In natural logarithms of the lines' spreads:
_UNEQUAL = 0.7  # their standard deviation,
_VERY_UNEQUAL = 1.2
_FAR = 2.5  # and one line's distance from the median.
_DROWNED = 50.0
_SKEWED, _VERY_SKEWED = 1.0, 3.0


@dataclass(frozen=True)
class Units:
    """The side (`axis`) whose lines differ more, and those lines' standard deviations.

    They are `unequal` if scaling them may help. They are `mixed` if they plainly measure different
    things, so that an error in one cannot be weighed against an error in another.
    """

    axis: int
    spreads: Floats
    unequal: bool
    mixed: bool

    def views(self, entries: LocalEntries, linear: bool = False) -> list[View]:
        """The plain view, roots if there is a long upper tail, and scaled lines if unequal."""
        axis = self.axis if self.mixed else None
        views = [View(axis)]
        if not linear:
            standard = Scale(views[0], entries).entries.values
            skew = np.average(standard * standard * standard, weights=entries.weights)
            if skew > _SKEWED:
                views.append(View(axis, 0.25 if skew > _VERY_SKEWED and not self.mixed else 0.5))
        return [*views, View(self.axis)] if self.unequal and not self.mixed else views

    @property
    def safest_view(self) -> View:
        """The linear view for a model that tries no other."""
        far_below = np.log(np.median(self.spreads) / self.spreads.min()) > 2 * _FAR
        return View(self.axis if self.mixed or far_below else None)


def find_units(entries: LocalEntries) -> Units:
    """Choose the side that makes the values likeliest if each line has a normal distribution."""
    sides = []
    for axis in (1, 0):
        lines, size = lines_of(entries, axis)
        spreads = line_moments(entries.values, entries.weights, lines, size)[1]
        logs = np.log(spreads)[lines]
        # Each line's two numbers are charged for, and more where it has few entries to spare.
        counts = np.bincount(lines)
        charge = np.sum(2 * counts / np.maximum(counts - 3, 0.5))
        sides.append((logs.sum() + charge, axis, lines, spreads, logs))
    _, axis, lines, spreads, logs = min(sides, key=lambda side: side[0])
    low, middle, high = logs.min(), np.median(logs), logs.max()
    far_apart = logs.std() > _VERY_UNEQUAL or high - middle > _FAR
    unequal = far_apart or logs.std() > _UNEQUAL or middle - low > 2 * _FAR
    # A heavy tail also sets lines far apart, but then the line does not tell a value's size.
    sizes = np.abs(entries.values)
    mixed = far_apart and (
        _explained(sizes, lines) > 0.55
        or _explained(np.sort(sizes).searchsorted(sizes), lines) > 0.7
    )
    # Levels that dwarf the spreads, as of a latitude beside a year, would drown them.
    drowned = entries.values.std() > _DROWNED * np.exp(high)
    return Units(axis, spreads, bool(unequal or drowned), bool(mixed or drowned))


def _explained(values: Floats | Integers, lines: Integers) -> float:
    """The share of the variance that lies between the lines, adjusted for their number."""
    counts = np.bincount(lines)
    within = values - (np.bincount(lines, values) / counts.clip(min=1))[lines]
    spare = len(values) - np.count_nonzero(counts)
    return float(1 - within @ within / (spare * values.var())) if spare and values.var() else 0.0
