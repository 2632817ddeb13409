"""Groups of similar rows, so that a cubic method costs time in proportion to the table."""

import numpy as np

from rankfill.kernels.arrays import Floats, Integers


def neighbourhoods(points: Floats, most: int) -> list[Integers]:
    """Groups of at most `most` rows, by cutting across the longest axis again and again."""
    if len(points) <= most:
        return [np.arange(len(points))]
    centred = points - points.mean(axis=0)
    axis = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(4):
        axis = centred @ (axis / (np.linalg.norm(axis) or 1.0)) @ centred
    order = np.argsort(centred @ axis, kind="stable")
    groups = -(-len(points) // most)
    halves = np.split(order, [len(points) * (groups // 2) // groups])
    return [half[group] for half in halves for group in neighbourhoods(points[half], most)]
