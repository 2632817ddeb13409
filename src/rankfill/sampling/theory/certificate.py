"""Dual certificates that a matrix is the only one of least nuclear norm on a set of cells."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize
from scipy.sparse.linalg import LinearOperator, eigsh

from rankfill.core.errors import InputError
from rankfill.core.observations import Observations
from rankfill.core.svd import Svd
from rankfill.kernels.arrays import Floats
from rankfill.sampling.theory.given import matrix_svd, probability_table
from rankfill.sampling.theory.tangent import SampledTangent
from rankfill.solvers.nuclear.factors import outside
from rankfill.solvers.nuclear.spectral import remainder_bound, svd_above

_GOALS = (0.9, 0.99, 0.999)  # The search pushes the singular values of P_T⊥ Y below each in turn.
_SEARCH_STEPS = 40
_MARGIN = 1e-8  # Rounding must never certify a norm of exactly 1.


@dataclass(frozen=True)
class Certificate:
    """The outcome of the sharp test. Failure means "not certified", and proves nothing.

    `dual` is the matrix Y that was found, and `normal_norm` an upper bound on ‖P_T⊥ Y‖. Where
    the cells do not determine T, there is no Y and the bound is infinite.
    """

    injective: bool
    normal_norm: float
    dual: Observations | None

    @property
    def certified(self) -> bool:
        """Whether the matrix is shown to be the unique optimum."""
        return self.injective and self.normal_norm < 1 - _MARGIN


@dataclass(frozen=True)
class Proposition8:
    """Proposition 8's three quantities, for the least-squares certificate Y, and its verdict."""

    isometry: float  # ‖P_T R_Ω P_T − P_T‖, wanted at most ½.
    tangent_error: float  # ‖P_T Y − U Vᵀ‖_F, wanted at most 1 / (4 n⁵).
    normal_norm: float  # ‖P_T⊥ Y‖, wanted at most ½; infinite if no Y has P_T Y = U Vᵀ.
    holds: bool


def certify(
    left: ArrayLike, right: ArrayLike, rows: ArrayLike, columns: ArrayLike, seed: int = 0
) -> Certificate:
    """Try to prove that `left @ right.T` is the unique optimum given its values at these cells.

    It is if P_Ω is injective on T, and some Y on Ω has P_T Y = U Vᵀ and ‖P_T⊥ Y‖ < 1. For the
    weighted norm, give the factors with their rows multiplied by the weights.
    """
    generator = np.random.default_rng(seed)
    svd = matrix_svd(left, right)
    cells = _observed(svd, rows, columns, np.ones(np.shape(rows)))
    tangent = SampledTangent(svd, cells.entries())
    if not tangent.is_injective(generator):
        return Certificate(False, math.inf, None)

    dual = tangent.matching(tangent.sign)
    if tangent.least_norm() <= 1 + _MARGIN:  # Otherwise no search can succeed.
        dual = _flattened(tangent, dual, generator)
    dual += tangent.matching(tangent.sign - tangent.from_cells(dual))
    # An exact certificate lies within this distance of the computed one.
    distance = np.linalg.norm(tangent.matching(tangent.sign - tangent.from_cells(dual)))
    norm = _normal_bound(tangent, dual, generator) + float(distance)
    return Certificate(True, norm, Observations(cells.rows, cells.columns, dual, cells.shape))


def proposition_8(
    left: ArrayLike,
    right: ArrayLike,
    rows: ArrayLike,
    columns: ArrayLike,
    probabilities: ArrayLike,
    seed: int = 0,
) -> Proposition8:
    """Measure Proposition 8's conditions for `left @ right.T` and these cells.

    `probabilities` is one number, one for each cell given, or a table of the matrix's shape. Y is
    R_Ω P_T (P_T R_Ω P_T)⁻¹ U Vᵀ, which meets the tangent condition exactly once the first holds.
    """
    generator = np.random.default_rng(seed)
    svd = matrix_svd(left, right)
    shape = len(svd.left), len(svd.right)
    tabled = np.ndim(probabilities) == 2
    table = probability_table(probabilities, shape if tabled else np.shape(rows))
    cells = _observed(svd, rows, columns, np.ones(np.shape(rows)) if tabled else table)
    chances = table[cells.rows, cells.columns] if tabled else cells.values
    if not chances.all():
        raise InputError("a sampled cell has probability 0")
    tangent = SampledTangent(svd, cells.entries(1 / chances))

    dual = tangent.matching(tangent.sign)
    error = float(np.linalg.norm(tangent.from_cells(dual) - tangent.sign))
    isometry = _isometry(tangent, generator)
    norm = _normal_bound(tangent, dual, generator) if error < _MARGIN else math.inf
    # The bound on the tangent error lies below rounding, so it is taken from the algebra.
    holds = isometry <= 0.5 and norm <= 0.5 and bool(table.min() >= float(max(shape)) ** -10)
    return Proposition8(isometry, error, norm, holds)


def _observed(svd: Svd, rows: ArrayLike, columns: ArrayLike, values: Floats) -> Observations:
    return Observations(rows, columns, values, (len(svd.left), len(svd.right)))


def _normal_bound(tangent: SampledTangent, dual: Floats, generator: np.random.Generator) -> float:
    """An upper bound on ‖P_T⊥ Y‖, which is tight when P_T Y = U Vᵀ."""
    matrix = tangent.cells.with_values(dual)
    if matrix.shape[0] < matrix.shape[1]:
        return remainder_bound(matrix.T, tangent.left, generator, 1e-3)
    return remainder_bound(matrix, tangent.right, generator, 1e-3)


def _isometry(tangent: SampledTangent, generator: np.random.Generator) -> float:
    shape = tangent.sign.shape

    def shifted(vector: Floats) -> Floats:
        """(D² + I) vector, for the deviation D. Unshifted, a D of zero would break ARPACK."""
        element = tangent.restricted(vector.reshape(shape))
        for _ in range(2):
            element = tangent.from_cells(tangent.at_cells(element)) - element
        return element.ravel() + vector.ravel()

    size = math.prod(shape)
    operator = LinearOperator((size, size), shifted, dtype=float)
    start = generator.standard_normal(size)
    largest = eigsh(operator, 1, v0=start, tol=1e-8, return_eigenvectors=False)[0]
    return math.sqrt(max(largest - 1, 0.0))


def _flattened(tangent: SampledTangent, dual: Floats, generator: np.random.Generator) -> Floats:
    """Lower ‖P_T⊥ Y‖ and keep P_T Y, by L-BFGS on ½ Σ (σ − goal)₊² over its singular values."""
    most = min(tangent.cells.shape)
    block: Floats = generator.standard_normal((tangent.cells.shape[1], min(8, most)))
    spectrum: Floats = np.empty(0)

    def excess(values: Floats, goal: float) -> tuple[float, Floats]:
        nonlocal block, spectrum
        matrix = tangent.cells.with_values(values)
        for _ in range(2):
            u, spectrum, block = svd_above(
                lambda v: outside(tangent.left, matrix.times(outside(tangent.right, v))),
                lambda u: outside(tangent.right, matrix.T.times(outside(tangent.left, u))),
                block,
                threshold=0.9 * goal,
                most=most,
                tolerance=1e-4,
                generator=generator,
            )
        over = np.maximum(spectrum - goal, 0)
        slope = tangent.cells.predict(u * over, block)
        return over @ over / 2, slope - tangent.matching(tangent.from_cells(slope))

    def stop_inside(intermediate_result: OptimizeResult) -> None:
        if spectrum[0] < (1 + goal) / 2:
            raise StopIteration

    for goal in _GOALS:
        options = {"maxfun": _SEARCH_STEPS, "ftol": 0, "gtol": 1e-9}
        found = minimize(
            excess, dual, (goal,), "L-BFGS-B", jac=True, callback=stop_inside, options=options
        )
        dual, over = found.x, np.maximum(spectrum - goal, 0)
        # At the minimum, this mean of the singular values is a floor under every Y's norm.
        if spectrum[0] < (1 + goal) / 2 or over @ spectrum > 1.02 * over.sum():
            break
    return dual
