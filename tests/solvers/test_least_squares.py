import numpy as np
import pytest

import rankfill as rf
from rankfill.core.settings import Settings
from rankfill.experiments.planted import ill_conditioned, planted, uniform_pattern
from rankfill.solvers.least_squares import exact_fit
from rankfill.solvers.least_squares.projection import is_direct


def sampled(truth, times_freedom, generator, noise=0.0):
    rank = truth.left.shape[1]
    count = int(times_freedom * rank * (sum(truth.shape) - rank))
    cells = uniform_pattern(truth.shape, count, generator, at_least=rank + 1)
    values = truth.measure(*cells) + noise * generator.standard_normal(count)
    return rf.Observations(*cells, values, truth.shape)


def solved(table, **options):
    return rf.complete(table, method="least-squares", **options)


HARD = {
    "near the limit": lambda generator: (planted((300, 300), 8, generator), 1.45),
    "ill-conditioned": lambda generator: (ill_conditioned((300, 300), 5, generator, 1e5), 1.8),
    "power law": lambda generator: (planted((300, 300), 5, generator, alpha=0.9), 2),
    "wide": lambda generator: (planted((60, 300), 4, generator), 2.5),
}


@pytest.mark.parametrize("kind", HARD)
def test_hard_problems_need_no_settings(generator, kind):
    truth, times_freedom = HARD[kind](generator)
    fit = solved(sampled(truth, times_freedom, generator), rank=truth.left.shape[1])
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 1e-7


@pytest.mark.parametrize("times_freedom", [1.6, 2, 3, 8])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-5, 1e-11])
def test_the_error_is_within_ten_tolerances(generator, times_freedom, tolerance):
    truth = planted((200, 150), 6, generator)
    fit = solved(sampled(truth, times_freedom, generator), rank=6, tolerance=tolerance)
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 10 * tolerance


def test_a_banded_pattern(generator):
    truth = planted((120, 120), 3, generator)
    fit = solved(
        truth.observe(*np.nonzero(abs(np.subtract.outer(*[np.arange(120)] * 2)) < 12)), rank=3
    )
    assert truth.error(fit.left, fit.right) < 1e-6


def test_a_full_table_gives_the_truncated_svd(generator):
    table = planted((40, 30), 3, generator)
    table = table.left @ table.right.T + generator.standard_normal((40, 30))
    u, s, vt = np.linalg.svd(table)
    fit = solved(table, rank=3, tolerance=1e-10)
    np.testing.assert_allclose(fit.left @ fit.right.T, u[:, :3] * s[:3] @ vt[:3], atol=1e-7)


@pytest.mark.parametrize("times_freedom", [1.7, 5])
def test_no_penalty_is_left_in_a_noisy_fit(generator, times_freedom):
    table = sampled(planted((150, 150), 8, generator), times_freedom, generator, noise=0.1)
    fit, entries = solved(table, rank=8, tolerance=1e-9), table.entries()
    gradient = entries.residual_times(fit.left, fit.right, fit.right)
    assert np.linalg.norm(gradient) < 1e-7 * np.linalg.norm(entries.times(fit.right))


@pytest.mark.parametrize(("rank", "times_freedom"), [(1, 6), (7, 1.7), (30, 1.8)])
def test_exact_fit_finds_the_rank(generator, rank, times_freedom):
    truth = planted((150, 150), rank, generator)
    fit = exact_fit(sampled(truth, times_freedom, generator).entries(), Settings())
    assert fit.rank == rank
    assert truth.error(fit.left, fit.right) < 1e-7


@pytest.mark.parametrize(("noise", "rank"), [(1e-6, 3), (1e-5, 3), (1e-2, None)])
def test_exact_fit_allows_rounding_but_no_noise(generator, noise, rank):
    table = sampled(planted((200, 50), 3, generator), 6, generator, noise)
    assert getattr(exact_fit(table.entries(), Settings()), "rank", None) == rank


def test_a_fit_that_only_interpolates_is_not_exact(generator):
    cells = uniform_pattern((30, 30), 230, generator)
    table = rf.Observations(*cells, generator.standard_normal(230), (30, 30))
    assert exact_fit(table.entries(), Settings()) is None
    assert exact_fit(table.entries(), Settings(rank=4)) is None


@pytest.mark.parametrize("unit", [1e-3, 1, 500])
def test_small_tables_meet_the_default_tolerance_in_any_unit(generator, unit):
    for _ in range(15):
        truth = planted((20, 12), 2, generator)
        table = sampled(truth, 2.8, generator)
        fit = solved(table.with_cells(table.rows, table.columns, unit * table.values), rank=2)
        assert truth.error(fit.left / unit, fit.right) < 1e-7


def test_the_rank_of_a_small_table_with_few_entries_to_spare_is_found(generator):
    tables = [sampled(planted((12, 11), 3, generator), 1.25, generator) for _ in range(8)]
    assert sum(rf.estimate_rank(table) == 3 for table in tables) >= 7


@pytest.mark.parametrize("method", ["least-squares", "auto"])
def test_a_high_rank_with_a_falling_spectrum_is_found(generator, method):
    left, right = generator.standard_normal((2, 200, 32))
    truth = left * np.geomspace(1, 0.01, 32) @ right.T
    fit = rf.complete(np.where(generator.random(truth.shape) < 0.7, truth, np.nan), method=method)
    assert fit.rank == 32
    assert np.linalg.norm(fit.left @ fit.right.T - truth) < 1e-7 * np.linalg.norm(truth)


def test_a_few_thin_rows_do_not_lower_the_rank_of_noisy_entries(generator):
    truth = planted((20_000, 100), 5, generator)
    cells = uniform_pattern(truth.shape, 280_000, generator)
    values = truth.measure(*cells) + 0.3 * generator.standard_normal(280_000)
    assert rf.estimate_rank(rf.Observations(*cells, values, truth.shape)) == 5


@pytest.mark.parametrize("seed", range(3))
def test_thin_lines_do_not_raise_the_rank_of_exact_entries(seed):
    generator = np.random.default_rng(seed)
    truth = generator.standard_normal((600, 3)) @ generator.standard_normal((3, 300))
    chances = np.outer(generator.lognormal(size=600), generator.lognormal(size=300))
    table = np.where(generator.random(truth.shape) < 0.08 * chances / chances.mean(), truth, np.nan)
    assert rf.estimate_rank(table) == solved(table, warn=False).rank == 3


@pytest.mark.parametrize("method", ["least-squares", "optspace"])
def test_a_start_that_never_saw_a_group_still_fits_it(generator, method):
    truth = generator.standard_normal((60, 2)) @ generator.standard_normal((2, 40))
    within = (np.arange(60)[:, None] < 30) == (np.arange(40) < 20)
    table = np.where(within & (generator.random(truth.shape) < 0.8), truth, np.nan)
    start = solved(np.where(np.arange(40) < 20, table, np.nan), rank=2, warn=False)
    fit = rf.complete(table, method=method, rank=2, start=start, warn=False)
    np.testing.assert_allclose(fit.filled()[within], truth[within], atol=1e-5)


def test_a_spare_component_does_not_hide_in_the_missing_block(generator):
    truth = generator.standard_normal((60, 2)) @ generator.standard_normal((2, 60))
    table = truth.copy()
    table[4:, 4:] = np.nan
    fit = solved(table, rank=3)
    assert fit.rank == 3
    np.testing.assert_allclose(fit.filled(), truth, atol=1e-6)
    assert np.isfinite(fit.interval(9, 9)).all()
    np.testing.assert_allclose(fit.extend(table[9]), truth[9], atol=1e-3)


def test_too_low_a_rank_converges_although_the_steps_creep():
    generator = np.random.default_rng(3)
    truth = generator.standard_normal((500, 20)) @ generator.standard_normal((20, 500))
    assert solved(np.where(generator.random(truth.shape) < 0.3, truth, np.nan), rank=2).converged


def test_direct_steps_are_kept_for_the_patterns_that_need_them(generator):
    rows, columns = np.indices((200, 150))
    patterns = generator.random(rows.shape) < 0.2, abs(0.75 * rows - columns) < 15
    even, banded = (
        rf.Observations(*np.nonzero(seen), np.ones(seen.sum()), seen.shape).entries()
        for seen in patterns
    )
    assert is_direct(banded, 3)
    assert not is_direct(even, 3)
