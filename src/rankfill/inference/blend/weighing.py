"""The weights of a blend: non-negative, summing to one, and best on held-out cells."""

from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.validation.units import Units

_MOST_SHARE = 0.02  # Of the loss, that one cell may hold.
_KNOT_STEP = 1.5  # In natural logarithms of the lines' spreads.
_MOST_KNOTS = 12
_OTHER_KIND = 0.1  # What a scattered cell counts toward the weights for systematic gaps.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Errors:
    """The models' errors (cells, models) in held-out cells.

    Each cell has a line on the axis of `units`, may lie under a `copied` gap, and has the weight
    `trust` of its entry.
    """

    values: Floats
    lines: Integers
    copied: Mask
    trust: Floats
    units: Units

    def loss(self, spread: float | None = None) -> Floats:
        """Cell weights under which lines wider than `spread` (or the median) count alike."""
        units = self.units
        if not units.unequal:
            return self.trust
        spread = 0.0 if units.mixed else spread or float(np.median(units.spreads))
        return self.trust / (units.spreads[self.lines] ** 2 + 4 * spread**2)

    def of_blend(self, weights: "Weights") -> Floats:
        """The errors of a blend."""
        return np.einsum("ij,ij->i", self.values, weights.of_cells(self.lines, self.copied))


@dataclass(frozen=True)
class Weights:
    """Each model's weight, for scattered and for systematic gaps, (2, knots, models).

    A line's weights are interpolated over `knots` at the log of its spread.
    """

    units: Units
    knots: Floats
    values: Floats

    def of_lines(self, model: int) -> Floats:
        """One model's weights, (2, lines)."""
        logs = np.log(self.units.spreads)
        return np.array([np.interp(logs, self.knots, kind[:, model]) for kind in self.values])

    def of_cells(self, lines: Integers, systematic: Mask) -> Floats:
        """The weights of cells in these lines, (cells, models)."""
        kinds, models = systematic.astype(np.intp), range(self.values.shape[2])
        return np.column_stack([self.of_lines(model)[kinds, lines] for model in models])

    @property
    def shares(self) -> Floats:
        """Each model's weight, on average."""
        return self.values.mean(axis=(0, 1))


def weigh(errors: Errors) -> Weights:
    """The best blend.

    Each line is weighed on a loss in which wider lines count no more than it does. So the widest
    get the least squared error, and a narrow one is not sacrificed to them.
    """
    units, copied, knots = errors.units, errors.copied, np.zeros(1)
    if units.unequal and not units.mixed:
        logs = np.log(units.spreads[errors.lines])
        count = min(int(np.ptp(logs) / _KNOT_STEP) + 2, _MOST_KNOTS)
        knots = np.linspace(logs.min(), logs.max(), count)
    losses = [errors.loss(np.exp(knot)) for knot in knots]
    kinds = [np.ones(len(copied))]
    if copied.any() and not copied.all():
        kinds = [np.where(copied, 1e-3, 1.0), np.where(copied, 1.0, _OTHER_KIND)]
    values = np.array(
        [[best_weights(errors.values, loss * kind) for loss in losses] for kind in kinds]
    )
    values[:, :, values.max(axis=(0, 1)) < min(_NEGLIGIBLE, values.max(axis=2).min())] = 0
    values /= values.sum(axis=2, keepdims=True)
    return Weights(units, knots, values[[0, -1]])


def winner(errors: Errors) -> Weights:
    """All the weight for the one model with the least loss."""
    losses = (tempered(errors.values, errors.loss())[0] ** 2).sum(axis=0)
    values = np.tile(np.eye(len(losses))[losses.argmin()], (2, 1, 1))
    return Weights(errors.units, np.zeros(1), values)


def best_weights(errors: Floats, loss: Floats) -> Floats:
    """The point of the simplex with the least loss, drawn to its middle if cells are few."""
    errors, count = tempered(errors, loss)
    gram = errors.T @ errors
    sizes = np.sqrt(gram.diagonal()) + 1e-100
    gram = gram / np.outer(sizes, sizes) + np.eye(len(gram)) * (1 / count + 1e-9)
    # Up to a factor, the least w'Gw with sum(w) = 1 is the least w'Gw - 2 sum(w).
    target = sizes.min() / sizes
    weights = _non_negative(gram, target) * target
    return weights / weights.sum()


def _non_negative(gram: Floats, target: Floats) -> Floats:
    """The x ≥ 0 with the least x'Gx - 2 x'b, by Murty's pivoting, which always ends.

    Importing `scipy.optimize` for this would take a quarter as long as a small table's whole fit.
    """
    free = np.arange(len(target)) == target.argmax()
    while True:
        x = np.zeros(len(target))
        x[free] = np.linalg.solve(gram[free][:, free], target[free])
        wrong = np.where(free, x, gram @ x - target) < -1e-9
        if not wrong.any():
            return x.clip(min=0)
        free[wrong.argmax()] ^= True


def tempered(errors: Floats, loss: Floats) -> tuple[Floats, float]:
    """The weighted errors, and how many equal cells they are worth.

    Cells that even the best models miss by far are scaled down, so that no few of them decide. A
    model that alone blows up in a cell still pays in full.
    """
    errors = errors * np.sqrt(loss)[:, None]
    best = np.argsort(np.abs(errors).mean(axis=0))[:3]
    squares = np.mean(errors[:, best] ** 2, axis=1) + 1e-100
    share, limit = max(_MOST_SHARE, 8 / len(squares)), squares.sum()
    for _ in range(10):
        limit = min(limit, share * np.minimum(squares, limit).sum())
    capped = np.minimum(squares, limit)
    capped_share = capped / capped.sum()
    return errors * np.sqrt(capped / squares)[:, None], float(1 / (capped_share @ capped_share))
