"""How far an iterate is from its limit, judged from the sizes of its steps."""

import math

import numpy as np

from rankfill.kernels.arrays import Floats

Factors = tuple[Floats, Floats]

DEFAULT_TOLERANCE = 1e-8
# On noisy entries the default stops at this share of the residual: the loss is then within 1e-8.
_SHARE_OF_RESIDUAL = 1e-4


def goal(tolerance: float | None, relative_residual: float) -> float:
    """The relative distance from the limit at which a fit is done."""
    return tolerance or max(DEFAULT_TOLERANCE, _SHARE_OF_RESIDUAL * relative_residual)


def product_norm(left: Floats, right_gram: Floats) -> float:
    """The Frobenius norm of `left @ right.T`, given `right.T @ right`."""
    return math.sqrt(abs(float(np.vdot(left.T @ left, right_gram))))
