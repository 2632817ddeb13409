import numpy as np
import pytest

from rankfill.core.settings import Settings
from rankfill.experiments.planted import planted
from rankfill.solvers import least_squares

SHAPE, RANK = (1500, 300), 5


def with_thin_columns(generator, noise):
    truth, known = planted(SHAPE, RANK, generator), generator.random(SHAPE) < 0.4
    known[:, :40] = generator.random((SHAPE[0], 40)).argsort(axis=0) <= RANK
    entries = truth.observe(*known.nonzero()).entries()
    errors = noise * generator.standard_normal(entries.count)
    return truth, entries.with_values(entries.values + errors)


def test_thin_noisy_lines_do_not_stall_an_ample_fit(generator):
    truth, entries = with_thin_columns(generator, 1.0)
    fit = least_squares.solve(entries, Settings(rank=RANK))
    assert fit.converged
    assert fit.iterations < 12
    errors = fit.left @ fit.right[40:].T - truth.left @ truth.right[40:].T
    oracle = np.sqrt(RANK * sum(SHAPE) / entries.count)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(oracle, rel=0.1)


def test_thin_exact_lines_are_still_recovered(generator):
    truth, entries = with_thin_columns(generator, 0.0)
    fit = least_squares.solve(entries, Settings(rank=RANK))
    assert truth.error(fit.left, fit.right) < 1e-7
