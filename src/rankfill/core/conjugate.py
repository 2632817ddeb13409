"""Preconditioned conjugate gradients on arrays of any shape."""

from collections.abc import Callable

import numpy as np

from rankfill.kernels.arrays import Floats

Linear = Callable[[Floats], Floats]


def conjugate_gradients(
    apply: Linear, target: Floats, precondition: Linear, *, tolerance: float, limit: int
) -> Floats:
    """Solve `apply(x) = target` from zero, until the residual has shrunk by `tolerance`."""
    solution, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual).copy()
    size = float(np.vdot(residual, direction))
    goal = tolerance**2 * size
    for _ in range(limit):
        if not size > goal:
            break
        image = apply(direction)
        curvature = float(np.vdot(direction, image))
        if not curvature > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        steered = precondition(residual)
        size, previous = float(np.vdot(residual, steered)), size
        direction = steered + size / previous * direction
    return solution
