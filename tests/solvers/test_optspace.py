import numpy as np
import pytest

import rankfill as rf
from rankfill.core.svd import orthonormal
from rankfill.experiments.planted import planted, uniform_pattern
from rankfill.solvers import optspace
from rankfill.solvers.spectral import project, trim
from tests.kernels import twins


def noisy(generator, shape, rank, count, noise):
    truth = planted(shape, rank, generator)
    cells = uniform_pattern(shape, count, generator)
    values = truth.measure(*cells) + noise * generator.standard_normal(count)
    return truth, rf.Observations(*cells, values, shape)


def test_trimming_zeroes_the_crowded_lines_alone(generator):
    entries, values, weights = twins.random_entries(generator, (40, 30), 0.15)
    values[weights.sum(axis=1) > 2 * weights.sum() / 40] = 0
    values[:, weights.sum(axis=0) > 2 * weights.sum() / 30] = 0
    assert not values[-1].any()
    np.testing.assert_array_equal(trim(entries).times(np.eye(30)), values)


def test_the_projection_is_the_rescaled_truncated_svd(generator):
    entries, values, weights = twins.random_entries(generator, (40, 30), 0.5)
    u, s, vt = np.linalg.svd(values / weights.mean())
    left, right = project(entries, 2, tolerance=1e-10).balanced()
    np.testing.assert_allclose(left @ right.T, u[:, :2] * s[:2] @ vt[:2], atol=1e-7)


def test_f_and_its_gradient_match_dense_least_squares(generator, monkeypatch):
    monkeypatch.setattr(optspace, "_INNER_TOLERANCE", 1e-10)
    entries = noisy(generator, (20, 15), 3, 200, 1.0)[1].entries()

    def f(x, y):
        design = (x[entries.rows, :, None] * y[entries.columns, None, :]).reshape(200, -1)
        return np.linalg.lstsq(design, entries.values)[1].item()

    x, y, dx, dy = (generator.standard_normal((size, 3)) for size in (20, 15) * 2)
    x, y = orthonormal(x), orthonormal(y)
    point = optspace.Point.at(entries, x, np.eye(3), y)
    assert point.loss == pytest.approx(f(x, y))
    slope = (f(x + 1e-6 * dx, y + 1e-6 * dy) - f(x - 1e-6 * dx, y - 1e-6 * dy)) / 2e-6
    down_x, down_y = point.downhill(entries)
    assert -2 * (np.vdot(down_x, dx) + np.vdot(down_y, dy)) == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize(("tolerance", "error"), [(1e-5, 1e-4), (None, 1e-7)])
@pytest.mark.parametrize("rank", [5, None])
def test_recovery(generator, tolerance, error, rank):
    truth, table = noisy(generator, (300, 200), 5, 9000, 0.0)
    fit = rf.complete(table, method="optspace", rank=rank, tolerance=tolerance)
    assert fit.converged
    assert truth.error(fit.left, fit.right) < error


def test_noisy_entries_come_near_the_oracle_bound(generator):
    truth, table = noisy(generator, (300, 300), 2, 24_000, 0.5)
    fit = rf.complete(table, method="optspace", rank=2)
    errors = fit.left @ fit.right.T - truth.left @ truth.right.T
    assert fit.converged
    assert np.sqrt(np.mean(errors**2)) < 1.1 * 0.5 * np.sqrt(2 * 598 / 24_000)


@pytest.mark.parametrize(
    ("rule", "count", "noise"), [("slides", 40_000, 0), ("fit", 5000, 0), ("fit", 12_000, 0.5)]
)
def test_estimate_rank(generator, rule, count, noise):
    assert rf.estimate_rank(noisy(generator, (300, 300), 4, count, noise)[1], rule=rule) == 4


def test_an_unknown_rank_rule():
    with pytest.raises(rf.InputError, match='"fit" or "slides"'):
        rf.estimate_rank(np.eye(3), rule="best")


def test_a_slow_run_towards_infinity_is_not_converged():
    generator = np.random.default_rng(1)
    truth = generator.standard_normal((30, 2)) @ generator.standard_normal((2, 20))
    table = np.where(generator.random(truth.shape) < 0.6, truth, np.nan)
    weights = 10 ** np.random.default_rng(8).uniform(-1, 1, truth.shape)
    fit = rf.complete(table, method="optspace", rank=2, weights=weights, warn=False)
    assert fit.converged == np.allclose(fit.filled(), truth, atol=1e-5)
