"""The tangent space T of a low-rank matrix, seen through a set of cells."""

from functools import cached_property

import numpy as np

from rankfill.core.svd import Svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import apply_blocks
from rankfill.solvers.nuclear.factors import outside

_STEPS = 2000


class SampledTangent:
    """T = {A Vᵀ + U Bᵀ}, and the cells Ω with weights W.

    An element of T is A stacked on B. With UᵀA = 0, its length is the matrix's Frobenius norm.
    """

    def __init__(self, svd: Svd, cells: LocalEntries) -> None:
        self.left, self.right, self.cells = svd.left, svd.right, cells

    @property
    def sign(self) -> Floats:
        """U Vᵀ."""
        return np.vstack([np.zeros_like(self.left), self.right])

    def canonical(self, element: Floats) -> Floats:
        """The same matrix, written with UᵀA = 0."""
        a, b = self._halves(element)
        shared = self.left.T @ a
        return np.vstack([a - self.left @ shared, b + self.right @ shared.T])

    def restricted(self, element: Floats) -> Floats:
        """The orthogonal projection of any stack onto those with UᵀA = 0."""
        a, b = self._halves(element)
        return np.vstack([outside(self.left, a), b])

    def at_cells(self, element: Floats) -> Floats:
        """An element's values on Ω."""
        a, b = self._halves(element)
        return self.cells.predict(np.hstack([a, self.left]), np.hstack([self.right, b]))

    def from_cells(self, values: Floats) -> Floats:
        """P_T (W ∘ Y), for the matrix Y with these values on Ω."""
        return self.restricted(self._adjoint(values))

    def matching(self, wanted: Floats) -> Floats:
        """The values of the least Y on Ω with P_T (W ∘ Y) = `wanted`, if there is one."""
        return self.at_cells(self.solve(wanted))

    def solve(self, wanted: Floats, tolerance: float = 1e-12) -> Floats:
        """An element Z with P_T (W ∘ P_Ω Z) = `wanted`, by conjugate gradients.

        It runs over all stacks, where each row's Gram matrix is a good preconditioner. Where
        there is no such Z, it gives the closest that it met.
        """
        a, b = self._halves(wanted)
        residual = np.vstack([a + self.left @ (b.T @ self.right), b])
        best = solution = direction = np.zeros_like(residual)
        size = least = np.linalg.norm(residual)
        energy = 1.0
        for _ in range(_STEPS):
            guided = apply_blocks(self._preconditioner, residual)
            before, energy = energy, float(np.vdot(residual, guided))
            direction = guided + energy / before * direction
            image = self._adjoint(self.at_cells(direction))
            curvature = np.vdot(direction, image)
            if curvature <= 1e-14 * energy:
                break
            solution = solution + energy / curvature * direction
            residual = residual - energy / curvature * image
            if (length := np.linalg.norm(residual)) < least:
                best, least = solution, length
            if not tolerance * size < length < 1e6 * least:
                break
        return self.canonical(best)

    def is_injective(self, generator: np.random.Generator) -> bool:
        """Whether Ω determines every element of T: then a random one is rebuilt from its cells."""
        element = self.restricted(generator.standard_normal(self.sign.shape))
        rebuilt = self.solve(self.from_cells(self.at_cells(element)), tolerance=1e-14)
        # A direction that Ω misses would leave an error of the size of one standard normal.
        return bool(np.linalg.norm(rebuilt - element) < 1e-6)

    def least_norm(self) -> float:
        """A floor under ‖Y‖ where P_T Y = U Vᵀ: the length that some row or column must have."""
        bases = np.vstack([self.left, self.right])
        return float(np.sqrt((bases * apply_blocks(self._preconditioner, bases)).sum(axis=1).max()))

    @cached_property
    def _preconditioner(self) -> Floats:
        inverses = self.cells.inverse_grams(self.right, 1e-10)
        return np.concatenate([inverses, self.cells.T.inverse_grams(self.left, 1e-10)])

    def _adjoint(self, values: Floats) -> Floats:
        matrix = self.cells.with_values(values)
        return np.vstack([matrix.times(self.right), matrix.T.times(self.left)])

    def _halves(self, element: Floats) -> tuple[Floats, Floats]:
        return element[: len(self.left)], element[len(self.left) :]
