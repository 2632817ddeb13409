import numpy as np
import pytest

from rankfill.core.fit import Fit, StopReason
from rankfill.core.inputs import as_observations
from rankfill.experiments.planted import planted
from rankfill.sampling.planner.model import exact_model, fit_model


def sampled(table, generator, share=0.4):
    return as_observations(np.where(generator.random(table.shape) < share, table, np.nan)).entries()


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_model_finds_the_rank_and_predicts_in_any_units(generator, unit):
    truth = planted((60, 50), 3, generator)
    table = truth.left @ truth.right.T
    entries = sampled(unit * (table + 0.1 * generator.standard_normal(table.shape)), generator)
    model = fit_model(entries, None, 0)
    assert model.rank == 3
    misses = model.predict(*np.indices(table.shape).reshape(2, -1)) / unit - table.ravel()
    assert np.sqrt(np.mean(misses**2)) < 0.1


def test_noise_is_not_taken_for_structure(generator):
    model = fit_model(sampled(generator.standard_normal((60, 50)), generator), None, 0)
    assert model.rank <= 1


def test_an_exact_fit_is_trusted_unless_a_factor_lives_in_one_line(generator):
    truth = planted((60, 50), 3, generator)
    fit = Fit(truth.left, truth.right, 3, StopReason.CONVERGED)
    model = exact_model(sampled(truth.left @ truth.right.T, generator), fit)
    cells = np.arange(50), np.arange(50)
    assert model.predict(*cells) == pytest.approx(truth.measure(*cells))
    truth.right[1:, 2] = 0
    assert exact_model(sampled(truth.left @ truth.right.T, generator), fit) is None
