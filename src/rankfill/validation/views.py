"""Ways to rescale a table before it is fitted, each with its way back."""

from dataclasses import dataclass

import numpy as np

from rankfill.core.fit import Fit
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries


@dataclass(frozen=True)
class View:
    """Values are raised to `power`, from the least of them up, and then standardised.

    That is done for each row (`axis` 0), for each column (`axis` 1) or for the whole table.
    """

    axis: int | None = None
    power: float = 1.0

    def __str__(self) -> str:
        words = [] if self.power == 1 else ["square roots" if self.power == 0.5 else "fourth roots"]
        words += [] if self.axis is None else [f"scaled {('rows', 'columns')[self.axis]}"]
        return " of ".join(words)


class Scale:
    """A view, fitted to some entries. `entries` holds them in that view, in single precision."""

    def __init__(self, view: View, entries: LocalEntries) -> None:
        self.view = view
        lines, size = lines_of(entries, view.axis)
        values, shape = entries.values, (-1, 1) if view.axis == 0 else (1, -1)
        if view.power != 1:
            lows, highs = np.full(size, np.inf), np.full(size, -np.inf)
            np.minimum.at(lows, lines, values)
            np.maximum.at(highs, lines, values)
            # A line's least value so far is not the least that it can have.
            lows -= 0 if view.axis is None else 0.02 * np.nan_to_num(highs - lows, neginf=0)
            lows[np.isinf(lows)], highs[np.isinf(highs)] = values.min(), values.max()
            values = (values - lows[lines]) ** view.power
            self._lows = lows.reshape(shape)
            # Undoing a root magnifies an overshoot, so it is cut off a little above the data.
            self._tops = (1.5 * (highs - lows).reshape(shape)) ** view.power
        centres, spreads = line_moments(values, entries.weights, lines, size)
        self.centres, self.spreads = centres.reshape(shape), spreads.reshape(shape)
        values = ((values - centres[lines]) / spreads[lines]).astype(np.float32)
        weights = None if entries.weights is None else entries.weights / entries.weights.mean()
        self.entries = LocalEntries(entries.pattern, values, weights)

    def table(self, estimate: Floats) -> Floats:
        """A table of estimates in the entries' own units."""
        values = self.centres + self.spreads * estimate
        if self.view.power == 1:
            return values
        return self._lows + values.clip(0, self._tops) ** round(1 / self.view.power)

    def deviations(self, estimate: Floats, deviations: Floats) -> Floats:
        """Standard deviations around an estimate, in the entries' own units."""
        if self.view.power == 1:
            return self.spreads * deviations
        values = (self.centres + self.spreads * estimate).clip(0, self._tops)
        power = round(1 / self.view.power)
        return (values + self.spreads * deviations) ** power - values**power

    def factors(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        """In a linear view, factors that end in row and column effects, in the entries' units."""
        if self.view.axis == 0:
            left = left * self.spreads
            left[:, -2] += self.centres[:, 0]
        else:
            right = right * self.spreads.T
            right[:, -1] += self.centres[0]
        return left, right

    def start(self, fit: Fit | None) -> tuple[Floats, Floats] | None:
        """An earlier fit in this view, but for its effects and its size."""
        if fit is None or self.view.power != 1:
            return None
        if self.view.axis == 0:
            return fit.left / self.spreads, fit.right
        return fit.left, fit.right / self.spreads.T


def line_moments(
    values: Floats, weights: Floats | None, lines: Integers, size: int
) -> tuple[Floats, Floats]:
    """Each row's (or column's) mean and standard deviation.

    A line with few entries borrows the usual ratio of deviation to size, which has no units.
    """
    counts = np.bincount(lines, minlength=size)
    weights = np.ones(len(values)) if weights is None else weights
    masses = np.bincount(lines, weights, size) + (counts == 0)
    means = np.bincount(lines, weights * values, size) / masses
    squares = counts * np.bincount(lines, weights * (values - means[lines]) ** 2, size) / masses
    sizes = means**2 + squares / np.maximum(counts, 1)
    varied = squares > 1e-24 * sizes * counts
    means[counts == 0] = np.median(means[counts > 0])
    if not varied.any():
        return means, np.full(size, values.std() + 1e-12)
    variances = squares[varied] / (counts[varied] - 1)
    usual = np.median(variances / sizes[varied]) * sizes
    # Unless the line's own entries say much less: a year varies far less than its size suggests.
    usual[varied] = np.minimum(usual[varied], 10 * variances)
    usual[sizes == 0] = variances.min()
    usual[counts == 0] = np.median(variances)
    return means, np.sqrt((squares + usual) / np.maximum(counts, 1))


def lines_of(entries: LocalEntries, axis: int | None) -> tuple[Integers, int]:
    """Each entry's line and the number of lines. With no axis, the table is one line."""
    if axis is None:
        return np.zeros(entries.count, np.intp), 1
    return (entries.rows, entries.columns)[axis].astype(np.intp), entries.shape[axis]
