"""Weights over all cells, described by a number for each row and each column."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.svd import factor_svd
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.products import predict


@dataclass(frozen=True)
class Weights:
    """Non-negative weights, at most `bound(row_sizes[i], column_sizes[j])` in cell (i, j).

    `bound` never falls as a size rises. The weight is the bound itself unless `exact` gives it.
    A tight bound is what lets a draw skip most of a large grid.
    """

    row_sizes: Floats
    column_sizes: Floats
    bound: Callable[[Floats, Floats], Floats]
    exact: Callable[[Integers, Integers], Floats] | None = None

    def at(self, rows: Integers, columns: Integers) -> Floats:
        """The weights of these cells."""
        if self.exact is not None:
            return self.exact(rows, columns)
        return self.bound(self.row_sizes[rows], self.column_sizes[columns])


def summed(rows: Floats, columns: Floats) -> Weights:
    """`rows[i] + columns[j]`, as in leveraged sampling."""
    return Weights(rows, columns, np.add)


def product(rows: Floats, columns: Floats) -> Weights:
    """`rows[i] * columns[j]`."""
    return Weights(rows, columns, np.multiply)


def magnitude(left: Floats, right: Floats, power: float) -> Weights:
    """In proportion to `abs(left @ right.T) ** power`, as in ℓ₁ and ℓ₂ sampling."""
    svd = factor_svd(left, right)
    left, right = svd._replace(values=svd.values / (svd.values[0] or 1.0)).balanced()
    return Weights(
        np.linalg.norm(left, axis=1) ** power,
        np.linalg.norm(right, axis=1) ** power,
        np.multiply,
        lambda rows, columns: np.abs(predict(left, right, rows, columns)) ** power,
    )


def theorem_probabilities(mu: Floats, nu: Floats, rank: int, constant: float) -> Weights:
    """The least probabilities that Theorem 2 asks for (equation 3), with c₀ = `constant`."""
    mu, nu = checked_scores((mu, nu))
    if not (isinstance(rank, Integral) and 1 <= rank <= min(len(mu), len(nu))):
        raise InputError(f"the rank must be from 1 to {min(len(mu), len(nu))}, not {rank!r}")
    if not (isinstance(constant, Real) and 0 < constant < np.inf):
        raise InputError(f"the constant c₀ must be a finite number above 0, not {constant!r}")
    side = float(min(len(mu), len(nu)))
    scale = constant * rank * np.log(len(mu) + len(nu)) ** 2 / side
    return Weights(mu, nu, lambda row, column: np.clip(scale * (row + column), side**-10, 1.0))


def checked_scores(scores: Any, shape: tuple[int, int] | None = None) -> tuple[Floats, Floats]:
    """A caller's leverage scores (μ, ν), for a table of this shape if one is given."""
    counts = f"{shape[0]} and {shape[1]}" if shape else "two lists of"
    wanted = f"scores must be (mu, nu), with {counts} numbers"
    try:
        mu, nu = (np.asarray(side, float) for side in scores)
    except (TypeError, ValueError):
        raise InputError(f"{wanted}, as rankfill.leverage_scores gives them") from None
    if [mu.shape, nu.shape] != [(size or 1,) for size in shape or (mu.size, nu.size)]:
        raise InputError(f"{wanted}, but their shapes are {mu.shape} and {nu.shape}")
    both = np.append(mu, nu)
    if not (np.isfinite(both).all() and both.min() >= 0 and both.max() > 0):
        raise InputError(f"{wanted} that are finite, not negative and not all zero")
    return mu, nu
