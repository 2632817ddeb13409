"""How far the iterate of a fixed-rank method is from its limit, judged from its steps."""

import math

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

Factors = tuple[Floats, Floats]

DEFAULT_TOLERANCE = 1e-8
# Steps shorter than this drown in the rounding of float32.
_SINGLE_FLOOR = 3e-6
# On noisy entries the default stops at this share of the residual: the loss is then within 1e-8.
_SHARE_OF_RESIDUAL = 1e-4
_DIVERGED = 1e5


def goal(tolerance: float | None, relative_residual: float) -> float:
    """The relative distance from the limit at which a fit is done."""
    return tolerance or max(DEFAULT_TOLERANCE, _SHARE_OF_RESIDUAL * relative_residual)


def remaining(lengths: list[float], span: int = 1) -> float:
    """The way left to go, if steps of these lengths shrink on as over the last `span`."""
    earlier = lengths[-1 - span] if len(lengths) > span else 0.0
    rate = min((lengths[-1] / earlier) ** (1 / span), 0.99) if earlier else 0.99
    return max(length * rate**age for age, length in enumerate(lengths[: -1 - span : -1])) * max(
        rate / (1 - rate), 1.0
    )


def needs_double(length: float, target: float) -> bool:
    """Whether steps this short, towards this goal, are past what float32 can do."""
    return length < (10 if target < _SINGLE_FLOOR else 0.3) * _SINGLE_FLOOR


def runaway_size(entries: Entries) -> float:
    """The Frobenius norm of an estimate that has run off towards infinity."""
    return _DIVERGED * entries.typical_size * math.sqrt(entries.shape[0] * entries.shape[1])


def product_norm(left: Floats, right_gram: Floats) -> float:
    """The Frobenius norm of `left @ right.T`, given `right.T @ right`."""
    return math.sqrt(abs(float(np.vdot(left.T @ left, right_gram))))
