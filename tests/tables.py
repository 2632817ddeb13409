"""Small tables for the tests of the default method and of its validation."""

import numpy as np

from rankfill.core.inputs import as_observations


def low_rank(generator, shape=(60, 30), rank=3):
    """A table of unit spread."""
    left, right = (generator.standard_normal((side, rank)) for side in shape)
    return left @ right.T / np.sqrt(rank)


def noisy(generator, table, noise=0.1):
    return table + noise * generator.standard_normal(table.shape)


def hidden(generator, table, share=0.6):
    """The table with about `share` of its cells left."""
    return np.where(generator.random(table.shape) < share, table, np.nan)


def curves(generator, shape=(60, 30)):
    """Rows that are smooth along the columns, with no low rank."""
    return np.cumsum(np.cumsum(generator.standard_normal(shape), axis=1), axis=1)


def entries_of(table):
    return as_observations(table).entries()


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def gap_error(filled, given, truth):
    """The RMSE in the cells that `given` lacks."""
    return rms((filled - truth)[np.isnan(given)])
