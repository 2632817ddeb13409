import math
import tracemalloc
from itertools import islice

import numpy as np
import pytest

import rankfill as rf
from benchmarks.programs import FORMS, cvxpy_optimum, dense_objective, small_program
from rankfill.core.errors import InputError
from rankfill.core.fit import StopReason
from rankfill.core.observations import Observations
from rankfill.core.settings import Settings
from rankfill.experiments.planted import planted, uniform_pattern
from rankfill.solvers import nuclear
from rankfill.solvers.nuclear import lagrangian, spectral, splitting
from rankfill.solvers.nuclear.anderson import Anderson
from rankfill.solvers.nuclear.recovery import recovers
from rankfill.solvers.nuclear.spectral import remainder_bound, spectral_bound
from rankfill.solvers.nuclear.weights import empirical_weights


def solve(observations, **options):
    return nuclear.solve(observations.entries(), Settings(**options))


def dense(fit):
    return fit.left @ fit.right.T


def from_table(table):
    table = np.asarray(table, float)
    rows, columns = np.nonzero(~np.isnan(table))
    return Observations(rows, columns, table[rows, columns], table.shape)


def sampled(generator, shape, rank, count, noise=0.0, alpha=0.0):
    truth = planted(shape, rank, generator, alpha)
    cells = uniform_pattern(shape, count, generator)
    values = truth.measure(*cells) + noise * generator.standard_normal(count)
    return truth, Observations(*cells, values, shape)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_objective_and_bounds_agree_with_cvxpy(form, weighted, seed):
    observations, options = small_program(seed, form, weighted, side=18)
    optimum = cvxpy_optimum(observations, **options)
    fit = solve(observations, **options)
    assert fit.converged
    assert fit.details["relative_gap"] <= 1e-6
    objective = dense_objective(observations, dense(fit), options)
    assert objective == pytest.approx(optimum, rel=1e-5)
    assert fit.details["objective"] == pytest.approx(objective, rel=1e-9)
    if form == "noise":
        assert fit.details["residual_rms"] == pytest.approx(options["noise"], rel=1e-3)

    # The bounds hold from the first sweep on, however far it is from the optimum.
    for step in islice(nuclear.steps(observations.entries(), Settings(**options)), 25):
        state = step.state
        assert state.lower <= optimum * (1 + 2e-6)
        assert state.upper >= optimum * (1 - 2e-6)
        assert abs(state.objective - optimum) <= state.gap * state.upper + 2e-6 * optimum


@pytest.mark.parametrize("form", ["penalty", "noise"])
def test_entry_weights_agree_with_cvxpy(form, generator):
    observations, options = small_program(7, form, weighted=True, side=14)
    weights = generator.lognormal(0, 1, len(observations))
    fit = nuclear.solve(observations.entries(weights), Settings(**options))
    optimum = cvxpy_optimum(observations, entry_weights=weights, **options)
    objective = dense_objective(observations, dense(fit), options, weights)
    assert objective == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_sweeps_and_exact_steps_each_reach_the_optimum_alone(form, monkeypatch):
    observations, options = small_program(3, form, weighted=True, side=24)
    estimates = []
    for spent in (0, math.inf):
        monkeypatch.setattr(splitting, "_LEAST_SPENT", spent)
        fit = solve(observations, **options)
        assert fit.converged
        estimates.append(dense_objective(observations, dense(fit), options))
    assert estimates[0] == pytest.approx(estimates[1], rel=2e-6)


def test_anderson_solves_a_slow_linear_iteration():
    rates, point, mixer = np.array([0.999, 0.99, 0.5]), np.ones(3), Anderson(3)
    for _ in range(20):
        point = mixer.next(point, rates * point)
    assert np.abs(point).max() < 1e-4


@pytest.mark.parametrize("form", FORMS)
def test_a_polished_bound_is_safe_and_far_tighter(form):
    observations, options = small_program(3, form, weighted=True, side=24)
    optimum = cvxpy_optimum(observations, **options)
    gains = []
    for step in islice(nuclear.steps(observations.entries(), Settings(**options)), 3, 40, 4):
        plain, polished = step.state.lower, step.state.polished().lower
        assert plain <= polished <= optimum * (1 + 2e-6)
        gains.append((optimum - plain) / abs(optimum - polished))
    assert max(gains) > 10


def test_a_high_rank_optimum_is_proved_beyond_the_dense_norm(generator, monkeypatch):
    monkeypatch.setattr(spectral, "_DENSE_SIDE", 0)
    fit = solve(sampled(generator, (200, 180), 5, 3200)[1], max_iterations=160)
    assert fit.converged and fit.rank > 25


def test_an_optimum_past_the_rank_limit_ends_soon_and_says_so(generator, monkeypatch):
    monkeypatch.setattr(lagrangian, "MAX_RANK", 12)
    fit = solve(sampled(generator, (300, 300), 3, 9000, noise=0.5)[1])
    assert fit.stop_reason is StopReason.STALLED and fit.iterations < 50
    assert "rank is over 12" in fit.notes[-1]


def test_a_spike_among_zeros_settles_on_a_large_grid():
    others = np.arange(1, 300)
    rows, columns = np.r_[0, others, 0 * others], np.r_[0, 0 * others, others]
    fit = solve(Observations(rows, columns, (rows == columns) * 1.0, (2000, 2000)))
    assert (fit.converged, fit.rank) == (True, 1)
    assert fit.iterations < 50
    assert fit.details["objective"] == pytest.approx(1, rel=1e-5)


def test_columns_of_very_different_sizes_converge(generator):
    observations = sampled(generator, (40, 25), 3, 600, noise=0.01)[1]
    sizes = np.geomspace(1e-4, 1e4, 25)[observations.columns]
    cells = observations.rows, observations.columns
    assert solve(Observations(*cells, observations.values * sizes, observations.shape)).converged


def test_early_verdicts_agree_with_full_solves(generator):
    verdicts = []
    for count in range(1000, 2200, 150):
        truth, observations = sampled(generator, (70, 70), 3, count)
        fit = solve(observations, tolerance=1e-4)
        verdicts.append(recovers(observations.entries(), truth.left, truth.right))
        assert verdicts[-1] == (truth.error(fit.left, fit.right) <= 0.01)
    assert 0 < sum(verdicts) < len(verdicts)


def test_recovers_a_planted_matrix_and_its_rank(generator):
    truth, observations = sampled(generator, (150, 120), 4, 7000)
    fit = solve(observations)
    assert (fit.converged, fit.rank) == (True, 4)
    assert truth.error(fit.left, fit.right) < 1e-6


def test_finds_a_high_rank_optimum_below_the_truth(generator):
    truth, observations = sampled(generator, (150, 150), 5, 5000, alpha=0.7)
    fit = solve(observations, tolerance=1e-4)
    assert fit.converged
    assert fit.rank > 35
    feasible = dense(fit)
    feasible[observations.rows, observations.columns] = observations.values
    norm = np.linalg.norm(feasible, "nuc")
    assert fit.details["lower_bound"] <= norm <= fit.details["upper_bound"]
    assert norm < 0.95 * np.linalg.norm(dense(truth), "nuc")


def test_a_large_problem_is_certified_without_a_dense_array(generator):
    truth, observations = sampled(generator, (4000, 3000), 2, 160_000)
    solve(sampled(generator, (20, 20), 1, 200)[1])  # Compile first.
    tracemalloc.start()
    fit = solve(observations, tolerance=1e-4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 1e-3
    assert peak < 4000 * 3000 * 8 / 3


def test_a_full_table_is_soft_thresholded(generator):
    table = generator.standard_normal((12, 9))
    u, values, vt = np.linalg.svd(table, full_matrices=False)
    fit = solve(from_table(table), penalty=2.0, tolerance=1e-10)
    assert fit.rank == (values > 2).sum()
    np.testing.assert_allclose(dense(fit), u * np.maximum(values - 2, 0) @ vt, atol=1e-5)


@pytest.mark.parametrize(
    ("table", "norm"),
    [
        ([[3.0]], 3),
        ([[3, np.nan, -4]], 5),
        ([[3], [np.nan], [-4]], 5),
        ([[1, np.nan], [np.nan, 2]], 3),
        ([[1, 1, np.nan], [1, np.nan, np.nan], [np.nan] * 3], 2),
        (np.eye(20), 20),
        (np.ones((5, 7)), math.sqrt(35)),
        (np.zeros((3, 3)), 0),
    ],
)
def test_degenerate_tables(table, norm):
    fit = solve(from_table(table), tolerance=1e-5)
    assert fit.converged
    assert np.linalg.norm(dense(fit), "nuc") == pytest.approx(norm, rel=2e-5)


@pytest.mark.parametrize("options", [{"penalty": 25.0}, {"penalty": 1e300}, {"noise": 100.0}])
def test_a_heavy_penalty_or_noise_gives_zero(options, generator):
    fit = solve(sampled(generator, (20, 15), 2, 150)[1], **options)
    assert (fit.converged, fit.rank) == (True, 0)
    assert not dense(fit).any()
    assert fit.details["relative_gap"] < 1e-12


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_units_do_not_matter(unit, generator):
    observations = sampled(generator, (25, 20), 2, 300, noise=0.1)[1]
    scaled = Observations(
        observations.rows, observations.columns, observations.values * unit, observations.shape
    )
    expected = dense(solve(observations, penalty=0.5))
    np.testing.assert_allclose(dense(solve(scaled, penalty=0.5 * unit)) / unit, expected, atol=1e-4)


def test_noise_reports_its_equivalent_penalty(generator):
    observations = sampled(generator, (30, 30), 2, 500, noise=0.2)[1]
    bounded = solve(observations, noise=0.2, tolerance=1e-9)
    penalised = solve(observations, penalty=bounded.details["penalty"], tolerance=1e-9)
    np.testing.assert_allclose(dense(bounded), dense(penalised), atol=1e-3)


def test_a_capped_run_is_not_converged_and_can_be_continued(generator):
    observations = sampled(generator, (40, 40), 3, 500, noise=0.3)[1]
    capped = solve(observations, penalty=0.3, max_iterations=12)
    assert capped.stop_reason is StopReason.ITERATION_LIMIT
    finished = solve(observations, penalty=0.3, start=capped)
    assert finished.converged
    distance = abs(capped.details["objective"] - finished.details["objective"])
    assert 0 < distance <= capped.details["duality_gap"]
    assert solve(observations, penalty=0.3, start=finished).iterations < finished.iterations / 2


def test_the_held_out_penalty_is_near_the_best(generator):
    truth, observations = sampled(generator, (70, 60), 3, 2000, noise=0.7)
    fit = solve(observations, penalty="auto")
    fits = (solve(observations, penalty=p, tolerance=1e-3) for p in np.geomspace(0.5, 20, 9))
    best = min(truth.error(other.left, other.right) for other in fits)
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 1.1 * best


def test_the_held_out_penalty_vanishes_without_noise(generator):
    truth, observations = sampled(generator, (50, 40), 2, 1300)
    fit = solve(observations, penalty="auto")
    assert truth.error(fit.left, fit.right) < 1e-4


def test_empirical_weights_recover_what_the_plain_norm_cannot(generator):
    truth = planted((120, 120), 2, generator)
    rates = np.where(np.arange(120) < 30, 1.0, 0.3)
    observations = truth.observe(*np.nonzero(generator.random((120, 120)) < np.outer(rates, rates)))
    plain = solve(observations, tolerance=1e-4)
    weighted = solve(observations, weighting="empirical", tolerance=1e-4)
    assert truth.error(weighted.left, weighted.right) < truth.error(plain.left, plain.right) / 3


def test_empirical_weights_follow_the_counts_and_stay_positive():
    table = [[1, 1, 1, 1], [1, np.nan, np.nan, np.nan], [np.nan] * 4]
    rows = empirical_weights(from_table(table).entries())[0]
    assert rows[0] > rows[1] > rows[2] > 0
    assert np.mean(rows**2) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(40, 30), (650, 700)])
def test_spectral_bounds_are_safe_for_any_guess_and_tight_for_a_good_one(shape, generator):
    observations = sampled(generator, shape, 3, math.prod(shape) // 8)[1]
    table = np.zeros(shape)
    table[observations.rows, observations.columns] = observations.values
    u, values, vt = np.linalg.svd(table, full_matrices=False)
    entries = observations.entries()
    good = spectral_bound(entries, u[:, :3], vt[:3].T, generator, 1e-9)
    assert good == pytest.approx(values[0], rel=1e-9)
    for left, right in [(u[:, 5:8], vt[5:8].T), (u[:, :3] + u[:, 3:6], (vt[:3] + vt[3:6]).T)]:
        bound = spectral_bound(entries, left, right, generator, 0.01)
        assert values[0] * (1 - 1e-12) <= bound <= 1.3 * values[0]
    rest = remainder_bound(entries, vt[:3].T, generator, 0.01)
    assert values[3] * (1 - 1e-12) <= rest <= 1.011 * values[3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": 1.0, "noise": 1.0}, "not both"),
        ({"penalty": -1.0}, "penalty must be"),
        ({"penalty": 1e-300}, "lost in the rounding"),
        ({"row_weights": np.full(2, 1e160)}, "too far from 1"),
        ({"penalty": "best"}, 'or "auto"'),
        ({"noise": math.nan}, "noise must be"),
        ({"weighting": "flat"}, "empirical"),
        ({"weighting": "empirical", "row_weights": np.ones(2)}, "not both"),
        ({"row_weights": np.ones(3)}, "each of the 2 rows"),
        ({"column_weights": np.array([1, 0.0])}, "position 1"),
        ({"row_weights": np.array([1, 1e-20])}, "times the smallest"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        solve(from_table([[1, 2], [3, np.nan]]), **options)


def test_a_start_in_other_units_is_dropped(generator):
    truth, table = sampled(generator, (20, 20), 1, 250)
    start = solve(table.with_cells(table.rows, table.columns, 1e100 * table.values))
    fit = solve(table, start=start)
    assert truth.error(fit.left, fit.right) < 1e-4


def test_a_penalty_path_that_runs_out_of_time_is_not_converged(generator):
    table = generator.standard_normal((30, 2)) @ generator.standard_normal((2, 20))
    table[generator.random(table.shape) < 0.3] = np.nan
    fit = rf.complete(table, method="nuclear", penalty="auto", time_limit=1e-9, warn=False)
    assert (fit.converged, fit.stop_reason) == (False, "time limit")
