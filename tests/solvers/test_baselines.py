import math

import numpy as np
import pytest

from rankfill.core.observations import Observations
from rankfill.core.settings import Settings
from rankfill.experiments.planted import Planted, planted, uniform_pattern
from rankfill.solvers.baselines import admira, fpca, svt

BASELINES = [svt, fpca, admira]


def sampled(generator, shape, rank, count):
    truth = planted(shape, rank, generator)
    return truth, truth.observe(*uniform_pattern(shape, count, generator)).entries()


def zero_filled(entries):
    table, seen = np.zeros(entries.shape), np.zeros(entries.shape, bool)
    table[entries.rows, entries.columns], seen[entries.rows, entries.columns] = entries.values, True
    return table, seen


@pytest.mark.parametrize("baseline", BASELINES)
def test_recovers_a_planted_matrix_and_its_rank(baseline, generator):
    truth, entries = sampled(generator, (60, 40), 2, 1400)
    fit = baseline.solve(entries, Settings())
    assert (fit.converged, fit.rank) == (True, 2)
    assert truth.error(fit.left, fit.right) < 1e-5


def test_fpca_recovers_with_its_settings_for_large_problems(generator):
    truth, entries = sampled(generator, (1000, 200), 2, 40_000)
    fit = fpca.solve(entries, Settings(tolerance=1e-5))
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 1e-3


def test_fpca_settles_on_a_long_table_with_full_rows(generator):
    truth, entries = sampled(generator, (1000, 12), 2, 11_800)
    fit = fpca.solve(entries, Settings(tolerance=1e-5))
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 1e-4


def test_fpca_leaves_a_penalty_once_only_jitter_is_left(generator):
    fit = fpca.solve(sampled(generator, (40, 30), 2, 720)[1], Settings(max_iterations=2000))
    assert fit.converged


def test_fpca_finds_weak_components_when_it_draws_every_column(generator):
    left, right = (np.linalg.qr(generator.standard_normal((size, 3)))[0] for size in (80, 12))
    truth = Planted(left * [30, 3, 1], right)
    entries = truth.observe(*uniform_pattern(truth.shape, 900, generator)).entries()
    fit = fpca.solve(entries, Settings(tolerance=1e-4))
    assert fit.rank == 3
    assert truth.error(fit.left, fit.right) < 1e-3


def test_svt_follows_the_dense_iteration(generator):
    entries = sampled(generator, (30, 30), 2, 600)[1]
    table, seen = zero_filled(entries)
    threshold, step = 5 * 30 * entries.typical_size, 1.2 / seen.mean()
    dual = math.ceil(threshold / (step * np.linalg.norm(table, 2))) * step * table
    for _ in range(20):
        u, values, vt = np.linalg.svd(dual)
        estimate = u * np.maximum(values - threshold, 0) @ vt
        dual += step * seen * (table - estimate)
    fit = svt.solve(entries, Settings(max_iterations=20))
    assert not fit.converged
    assert np.linalg.norm(fit.left @ fit.right.T - estimate) < 0.01 * np.linalg.norm(estimate)


def test_svt_with_a_rank_stays_near_the_truth_on_noisy_entries(generator):
    truth, entries = sampled(generator, (40, 30), 2, 840)
    noisy = entries.with_values(entries.values + 0.1 * generator.standard_normal(entries.count))
    fit = svt.solve(noisy, Settings(rank=2, max_iterations=150))
    assert truth.error(fit.left, fit.right) < 0.06


def test_admira_follows_the_dense_iteration(generator):
    # A side this short makes the partial SVD exact.
    entries = sampled(generator, (40, 10), 2, 300)[1]
    table, seen = zero_filled(entries)
    estimate, atoms = np.zeros_like(table), []
    for _ in range(3):
        u, _, vt = np.linalg.svd(table - seen * estimate)
        atoms += [np.outer(u[:, k], vt[k]) for k in range(4)]
        weights = np.linalg.lstsq(np.array(atoms)[:, seen].T, table[seen])[0]
        u, values, vt = np.linalg.svd(np.tensordot(weights, atoms, 1))
        estimate = u[:, :2] * values[:2] @ vt[:2]
        atoms = [np.outer(u[:, k], vt[k]) for k in range(2)]
    fit = admira.solve(entries, Settings(rank=2, max_iterations=3))
    np.testing.assert_allclose(fit.left @ fit.right.T, estimate, atol=1e-8)


def test_admira_converges_on_noisy_entries(generator):
    truth, entries = sampled(generator, (80, 80), 2, 3500)
    noisy = entries.with_values(entries.values + 0.1 * generator.standard_normal(entries.count))
    fit = admira.solve(noisy, Settings(rank=2))
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 0.05


@pytest.mark.parametrize("baseline", BASELINES)
def test_all_zero_entries_give_zero(baseline):
    entries = Observations([0, 1, 2, 2], [0, 1, 0, 2], np.zeros(4), (4, 3)).entries()
    fit = baseline.solve(entries, Settings())
    assert fit.converged
    assert not (fit.left @ fit.right.T).any()


@pytest.mark.parametrize("baseline", BASELINES)
def test_the_rank_is_capped(baseline, generator):
    entries = sampled(generator, (30, 30), 4, 700)[1]
    assert baseline.solve(entries, Settings(rank=2, max_iterations=100)).rank == 2
