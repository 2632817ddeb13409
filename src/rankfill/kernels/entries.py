"""The few operations through which solvers reach the entries, wherever those are held."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Self

import numpy as np

from rankfill.kernels.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from rankfill.kernels.local import LocalEntries


class Want(IntEnum):
    """What a Gram pass gives for each row."""

    SOLUTION = 0
    INVERSE = 1
    EQUATIONS = 2


@dataclass(frozen=True)
class RowSystems:
    """One small linear system A x = b for each row i, summed over its entries (j, v, w).

        A = prior[i] + row_weights[i] * sum of w * column_weights[j] * outer(right[j], right[j])
        b = shift[i] + row_weights[i] * sum of w * column_weights[j] * (v - offsets[j]) * right[j]

    `prior` is (1, r, r) or (m, r, r), and `shift` is (1, r) or (m, r). With standard normal
    `noise` (m, r), the solution becomes a draw from the normal with that mean and precision A.
    `ridges` (m, r) are added to the diagonals: a prior for each row without an (m, r, r) array.
    """

    right: Floats
    prior: Floats
    shift: Floats | None = None
    offsets: Floats | None = None
    row_weights: Floats | None = None
    column_weights: Floats | None = None
    noise: Floats | None = None
    ridges: Floats | None = None

    @property
    def pivot_floor(self) -> float:
        """The share of a diagonal element below which its pivot is only rounding error."""
        return 1e-6 if self.right.dtype == np.float32 else 1e-14

    def results(self, height: int, want: Want) -> tuple[Floats, Floats]:
        """Room for what a pass over `height` rows gives."""
        rank, dtype = self.right.shape[1], self.right.dtype
        return (
            np.empty((0 if want is Want.SOLUTION else height, rank, rank), dtype),
            np.empty((0 if want is Want.INVERSE else height, rank), dtype),
        )

    def check(self, shape: tuple[int, int]) -> None:
        """Kernels check no bounds, so every size is checked here."""
        (height, width), rank = shape, self.right.shape[1]
        _check_precision(self.right)
        _check_shape(self.right, (width, rank))
        _check_shape(self.prior, (1, rank, rank), (height, rank, rank))
        _check_shape(self.shift, (1, rank), (height, rank))
        _check_shape(self.offsets, (width,))
        _check_shape(self.row_weights, (height,))
        _check_shape(self.column_weights, (width,))
        _check_shape(self.noise, (height, rank))
        _check_shape(self.ridges, (height, rank))


def check_product(
    shape: tuple[int, int], left: Floats, right: Floats, other: Floats, weights: Floats | None
) -> None:
    """Check the sizes for a product pass."""
    _check_precision(other)
    _check_shape(left, (shape[0], right.shape[1]))
    _check_shape(right, (shape[1], right.shape[1]))
    _check_shape(other, (shape[1], other.shape[1]))
    _check_shape(weights, (shape[1],))


class Entries(ABC):
    """The weighted entries of an m by n matrix S. Immutable.

    Every operation works by row; use `T` to work by column. A pass computes in the precision of
    the factor that it is given, so float32 factors run about twice as fast, and want values of
    about unit size (see `scaled`). A back end supplies the abstract methods alone.
    """

    shape: tuple[int, int]

    @property
    @abstractmethod
    def T(self) -> Self:
        """The same entries, transposed."""

    @property
    @abstractmethod
    def row_counts(self) -> Integers:
        """The number of entries in each row."""

    @abstractmethod
    def gram_pass(self, systems: RowSystems, want: Want) -> tuple[Floats, Floats]:
        """Matrices (m, r, r) and vectors (m, r): x, the inverse of A, or A and b.

        Whichever of the two is not wanted is empty.
        """

    @abstractmethod
    def product_pass(
        self,
        left: Floats,
        right: Floats,
        other: Floats,
        data: float,
        column_weights: Floats | None,
    ) -> tuple[Floats, Floats]:
        """With d = data * v - left[i] @ right[j], each row's sums of w d other[j] and of w d².

        Here w is the entry's weight times its column's. Any factor may have no columns. The
        precision is that of `other`.
        """

    @abstractmethod
    def scaled(self, rows: Floats | float, columns: Floats | float = 1.0) -> Self:
        """The entries with each value times its row's and its column's factor."""

    @abstractmethod
    def split(self, row_keys: Integers, column_keys: Integers, share: float) -> tuple[Self, Self]:
        """The entries kept, and those held out.

        An entry is held out if the product of its row's and its column's uint32 keys, modulo
        2**32, lies in the top `share` of that range. A key of zero spares its whole line.
        """

    @abstractmethod
    def gathered(self) -> "LocalEntries":
        """The entries in this process's memory. Solvers ask this only of a small hold-out."""

    def hold_out(
        self, share: float, seed: int | np.random.Generator = 0, risk: float = 1e-4
    ) -> tuple[Self, Self]:
        """The entries kept, and about `share` of them held out, the same ones on any back end.

        Mirrored cells stay together. A row or column is spared if the chance of emptying it would
        be above `risk`.
        """
        keys = np.random.default_rng(seed).integers(2**32, size=max(self.shape), dtype=np.uint32)
        row_keys, column_keys = (
            (keys[: len(counts)] | 1) * (share**counts < risk)
            for counts in (self.row_counts, self.column_counts)
        )
        return self.split(row_keys, column_keys, share)

    def within(self, rows: Mask, columns: Mask) -> Self:
        """The entries whose row and column are both marked, in a matrix of the same shape."""
        return self.split(rows.astype(np.uint32), columns * np.uint32(2**32 - 1), 0.5)[1]

    @property
    def column_counts(self) -> Integers:
        """The number of entries in each column."""
        return self.T.row_counts

    @property
    def count(self) -> int:
        """The number of entries."""
        return int(self.row_counts.sum())

    @property
    @abstractmethod
    def typical_size(self) -> float:
        """The root mean square of the values, without weights; 1 if all are zero."""

    def solve_rows(
        self, right: Floats, prior: Floats | float = 0.0, **terms: Floats | None
    ) -> Floats:
        """Solve each row's system (see `RowSystems` for the `terms`).

        `prior` is a ridge, one ridge a component, a precision matrix, or one matrix a row. Where
        a system is singular, the components that it does not fix are zero.
        """
        return self.gram_pass(_systems(right, prior, terms), Want.SOLUTION)[1]

    def inverse_grams(
        self, right: Floats, prior: Floats | float = 0.0, **terms: Floats | None
    ) -> Floats:
        """The inverse of each row's matrix A, (m, r, r): its posterior covariance."""
        return self.gram_pass(_systems(right, prior, terms), Want.INVERSE)[0]

    def normal_equations(
        self, right: Floats, prior: Floats | float = 0.0, **terms: Floats | None
    ) -> tuple[Floats, Floats]:
        """Each row's A (m, r, r) and b (m, r)."""
        return self.gram_pass(_systems(right, prior, terms), Want.EQUATIONS)

    def times(self, other: Floats) -> Floats:
        """(W ∘ S) @ other, with zeros in the unobserved cells."""
        return self.product_pass(*self._no_factors(other), other, 1.0, None)[0]

    def residual_times(self, left: Floats, right: Floats, other: Floats) -> Floats:
        """(W ∘ (S - left @ right.T)) @ other, over the observed cells."""
        return self.product_pass(left, right, other, 1.0, None)[0]

    def model_times(self, left: Floats, right: Floats, other: Floats) -> Floats:
        """(W ∘ (left @ right.T)) @ other, over the observed cells."""
        return self.product_pass(-left, right, other, 0.0, None)[0]

    def row_losses(
        self, left: Floats, right: Floats, column_weights: Floats | None = None
    ) -> Floats:
        """Each row's weighted sum of squared residuals."""
        return self.product_pass(left, right, right[:, :0], 1.0, column_weights)[1]

    def row_squares(self, column_weights: Floats | None = None) -> Floats:
        """Each row's weighted sum of squared values."""
        return self.row_losses(*self._no_factors(np.empty(0)), column_weights)

    def loss(self, left: Floats, right: Floats) -> float:
        """The weighted sum of squared residuals."""
        return float(self.row_losses(left, right).sum(dtype=np.float64))

    def _no_factors(self, like: Floats) -> tuple[Floats, Floats]:
        return np.empty((self.shape[0], 0), like.dtype), np.empty((self.shape[1], 0), like.dtype)


def _systems(right: Floats, prior: Floats | float, terms: dict[str, Floats | None]) -> RowSystems:
    rank = right.shape[1]
    matrices = np.asarray(prior, right.dtype)
    if matrices.ndim < 2:
        matrices = matrices * np.eye(rank, dtype=right.dtype)
    if (shift := terms.get("shift")) is not None:
        terms = {**terms, "shift": np.atleast_2d(shift)}
    return RowSystems(right, matrices if matrices.ndim == 3 else matrices[None], **terms)


def _check_shape(array: Floats | None, *allowed: tuple[int, ...]) -> None:
    if array is not None and array.shape not in allowed:
        raise ValueError(f"an array has the shape {array.shape}, where {allowed[-1]} is needed")


def _check_precision(factor: Floats) -> None:
    if factor.dtype.char not in "fd":
        raise ValueError(f"a factor must be float32 or float64, not {factor.dtype}")
