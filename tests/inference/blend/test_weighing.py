import numpy as np
import pytest
from scipy.optimize import minimize

from rankfill.inference.blend.weighing import Errors, best_weights, weigh, winner
from rankfill.validation.units import Units

COUNT = 4000
ALIKE = Units(0, np.ones(2), unequal=False, mixed=False)
HALVES = np.arange(COUNT) % 2


def errors_of(values, units=ALIKE, copied=False):
    return Errors(values, HALVES, (HALVES == 1) & copied, np.ones(COUNT), units)


def specialists(generator):
    """The first model is good in even cells, and the second in odd ones."""
    return generator.standard_normal((COUNT, 2)) * np.array([[0.1, 1], [1, 0.1]])[HALVES]


def test_the_weights_are_those_of_an_independent_solver(generator):
    errors = generator.standard_normal((COUNT, 1)) + generator.standard_normal((COUNT, 6)) * 0.5
    errors[:, 4:] = errors[:, 4:] * 0.5 + 2 * errors[:, :2]
    other = minimize(
        lambda weights: np.mean((errors @ weights) ** 2),
        np.full(6, 1 / 6),
        bounds=[(0, 1)] * 6,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    weights = best_weights(errors, np.ones(COUNT))
    np.testing.assert_allclose(weights, other.x, atol=0.005)
    assert (weights[4:] == 0).all()


def test_one_wild_cell_decides_nothing_unless_one_model_made_it(generator):
    errors = generator.standard_normal((COUNT, 1)) * [1, 2, 1, 1] + 0.01 * generator.random(
        (COUNT, 4)
    )
    errors[0] = 1e4, 0.9e4, 1e4, 1e4
    assert best_weights(errors, np.ones(COUNT))[1] == 0
    errors = generator.standard_normal((COUNT, 5))
    errors[0, 0] = 1e3
    assert best_weights(errors, np.ones(COUNT))[0] < 0.01


def test_a_narrow_line_is_not_sacrificed_to_a_wide_one(generator):
    units = Units(0, np.array([1.0, 1e3]), unequal=True, mixed=False)
    values = specialists(generator) * units.spreads[HALVES, None]
    values[HALVES == 0, 1] *= 100
    np.testing.assert_allclose(weigh(errors_of(values, units)).of_lines(0)[0], [1, 0], atol=0.03)


def test_long_gaps_get_weights_of_their_own(generator):
    scattered, systematic = weigh(errors_of(specialists(generator), copied=True)).values[:, 0]
    assert scattered[0] > 0.95
    assert systematic[1] > 0.85


def test_the_winner_takes_all(generator):
    weights = winner(errors_of(generator.standard_normal((COUNT, 3)) * [1.2, 1, 1.1]))
    assert weights.shares == pytest.approx([0, 1, 0])
