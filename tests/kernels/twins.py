"""Each pass again, in dense NumPy."""

import numpy as np

from rankfill.core.observations import Observations


def random_entries(generator, shape, share, weighted=False):
    """Entries with an empty row and a full one, and their dense values and weights."""
    known = generator.random(shape) < share
    known[0], known[-1] = False, True
    values = generator.standard_normal(shape) * known
    weights = known * (generator.uniform(0.5, 2, shape) if weighted else 1.0)
    observations = Observations(*np.nonzero(known), values[known], shape)
    return observations.entries(weights[known] if weighted else None), values, weights


def normal_equations(
    values, weights, right, prior, shift=0.0, offsets=0.0, row_weights=None, column_weights=1.0
):
    weights = weights * column_weights * (1.0 if row_weights is None else row_weights[:, None])
    grams = prior + (weights[:, None, :] * right.T) @ right
    return grams, shift + (weights * (values - offsets)) @ right


def product(values, weights, left, right, other, data, column_weights=1.0):
    residual, weights = data * values - left @ right.T, weights * column_weights
    return (weights * residual) @ other, (weights * residual**2).sum(axis=1)
