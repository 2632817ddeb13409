"""The default method, as a user meets it."""

from itertools import count

import numpy as np
import pytest

import rankfill as rf
from tests.tables import curves, gap_error, hidden, low_rank, noisy, rms


def coverage(fit, table, truth, **options):
    cells = np.nonzero(np.isnan(table))
    low, high = fit.interval(*cells, **options)
    return np.mean((low <= truth[cells]) & (truth[cells] <= high))


@pytest.mark.parametrize("noise", [2e-4, 0.1])
def test_one_rank_plus_noise_is_fitted_as_well_as_by_knowing_the_rank(noise, generator):
    truth = low_rank(generator)
    table = hidden(generator, noisy(generator, truth, noise))
    fit, told = rf.complete(table), rf.complete(table, method="least-squares", rank=3)
    assert gap_error(fit.filled(), table, truth) < 1.1 * gap_error(told.filled(), table, truth)
    assert fit.rank == 3
    assert fit.summary()["details"].items() >= {"structure": True, "random_gaps": True}.items()


def test_the_blend_beats_one_factor_model_where_the_rank_is_not_low(generator):
    truth = np.abs(np.subtract.outer(generator.random(70), generator.random(50))) ** 0.7
    table = hidden(generator, truth, 0.4)
    blend, factors = rf.complete(table).filled(), rf.complete(table, rank=8).filled()
    assert gap_error(blend, table, truth) < 0.85 * gap_error(factors, table, truth)


def test_a_long_tail_is_fitted_on_roots(generator):
    truth = np.exp(noisy(generator, 1.2 * low_rank(generator, rank=2)))
    table = hidden(generator, truth)
    fit = rf.complete(table)
    assert "roots" in fit.fit.details["models"]
    assert np.median(np.abs(fit.filled() / truth - 1)[np.isnan(table)]) < 0.15
    assert 0.85 < coverage(fit, table, truth) < 0.96


@pytest.mark.parametrize(("unit", "shift"), [(-1e-150, 0.0), (1.8, 32.0)])
def test_the_unit_does_not_matter(unit, shift, generator):
    table = hidden(generator, np.exp(0.2 * noisy(generator, low_rank(generator, (30, 20), 8), 0.5)))
    fit, moved = rf.complete(table), rf.complete(table * unit + shift)
    assert rms((moved.filled() - shift) / unit - fit.filled()) < 0.02 * fit.expected_error
    assert moved.expected_error / abs(unit) == pytest.approx(fit.expected_error, rel=0.05)
    ends = np.sort((np.array(moved.interval(0, 0)) - shift) / unit)
    np.testing.assert_allclose(ends, fit.interval(0, 0), atol=0.3 * fit.expected_error)


@pytest.mark.parametrize(
    "units",
    [np.geomspace(1e-6, 1e6, 16), np.r_[1e5, np.ones(15)], np.r_[1e-5, np.ones(15)]],
    ids=["all", "one large", "one small"],
)
@pytest.mark.parametrize("flip", [False, True])
def test_every_line_is_served_whatever_its_scale(units, flip, generator):
    truth = noisy(generator, low_rank(generator, (80, 16), 2)) * units
    table = hidden(generator, truth, 0.7)
    fit, cells = rf.complete(table.T if flip else table), np.indices(table.shape)[:: 1 - 2 * flip]
    assert np.median(np.ptp(fit.interval(*cells), axis=0) / units, axis=0).max() < 1
    errors = np.where(np.isnan(table), (fit.predict(*cells) - truth) / units, np.nan)
    assert np.sqrt(np.nanmean(errors**2, axis=0)).max() < 0.25


@pytest.mark.parametrize("effects", [0, 2])
def test_a_table_with_no_structure_is_called_so_and_gets_the_means(effects, generator):
    means = effects * np.add.outer(generator.standard_normal(60), generator.standard_normal(25))
    truth = noisy(generator, means, 1.0)
    table = hidden(generator, truth)
    fit = rf.complete(table)
    assert fit.fit.details["structure"] is False
    assert "no low-rank structure" in str(fit)
    assert gap_error(fit.filled(), table, means) < (0.4 if effects else 0.12)


def test_rows_cut_short_are_reported_and_get_honest_error_bars(generator):
    covered = []
    # A row's errors rise and fall together, so one table's forty rows say little.
    for _ in range(4):
        truth = curves(generator, (120, 24))
        table = truth.copy()
        table[::3, 12:] = np.nan
        fit = rf.complete(table)
        assert "The gaps are not random" in str(fit)
        assert 0.5 < fit.expected_error / gap_error(fit.filled(), table, truth) < 2
        covered.append(coverage(fit, table, truth))
    assert 0.85 < np.mean(covered) < 0.97
    assert np.ptp(fit.interval(0, 23)) > 4 * np.ptp(fit.interval(0, 12))


def test_a_sparse_table_is_blended_on_factors(generator):
    truth = noisy(generator, low_rank(generator, (700, 500), 2) + 3, 0.5)
    table = hidden(generator, truth, 0.04)
    fit = rf.complete(table)
    assert fit.uncertainty.cell_spreads is None
    assert (error := gap_error(fit.filled(), table, truth)) < 0.6
    assert fit.expected_error == pytest.approx(error, rel=0.08)
    assert 0.87 < coverage(fit, table, truth) < 0.93


def test_light_cells_spoil_neither_the_fit_nor_its_error_bars(generator):
    truth, wrong = noisy(generator, low_rank(generator)), generator.random((60, 30)) < 0.1
    table = hidden(generator, truth + 20 * wrong, 0.7)
    fit = rf.complete(table, weights=np.where(wrong, 1e-6, 1))
    assert (error := gap_error(fit.filled(), table, truth)) < 0.14
    assert fit.expected_error == pytest.approx(error, rel=0.25)


def test_a_table_of_very_many_lines_gets_one_model(generator, monkeypatch):
    monkeypatch.setattr("rankfill.inference.auto.MOST_BLENDED", 3000)
    details = rf.complete(hidden(generator, noisy(generator, low_rank(generator)))).fit.details
    assert (details["model"], details["structure"]) == ("regularised", True)


def test_one_mistyped_cell_harms_few_others(generator):
    truth = noisy(generator, low_rank(generator, (70, 30)))
    table = hidden(generator, truth, 0.85)
    table[3, 3] = 1000
    assert np.quantile(np.abs(rf.complete(table).filled() - truth)[np.isnan(table)], 0.9) < 0.3


def test_a_given_rank_is_kept(generator):
    fit = rf.complete(hidden(generator, noisy(generator, low_rank(generator, rank=6))), rank=2)
    assert fit.rank == 2
    assert fit.left.shape[1] <= 4


def test_distances_keep_their_diagonal_and_use_their_mirror(generator):
    points = generator.standard_normal((30, 20))
    truth = np.linalg.norm(points[:, None] - points, axis=2)
    table = hidden(generator, truth, 0.7)
    errors = rf.complete(table).filled() - truth
    assert np.abs(errors.diagonal()).max() < 0.05
    assert rms(errors[np.isnan(table) & ~np.isnan(table.T)]) < 0.1


def test_a_symmetric_table_s_error_is_not_flattered_by_mirror_images(generator):
    side, known = generator.standard_normal((40, 2)), np.triu(generator.random((40, 40)) < 0.7)
    noise = np.triu(0.3 * generator.standard_normal((40, 40)))
    fit = rf.complete(np.where(known, side @ side.T + noise, np.nan), symmetric=True)
    assert 0.27 < fit.expected_error < 0.42


def test_an_empty_row_gets_the_mean_row_and_its_spread(generator):
    truth = noisy(generator, low_rank(generator)) + np.arange(30)
    table = hidden(generator, truth)
    table[5] = np.nan
    fit = rf.complete(table, warn=False)
    assert rms(fit.filled(fallback=True)[5] - truth.mean(axis=0)) < 0.1
    assert np.mean(fit.estimate.error_bars.deviations(np.full(30, 5), np.arange(30))) > 0.7


def test_a_start_carries_a_run_that_is_cut_short(generator):
    truth = low_rank(generator, (80, 60))
    table = hidden(generator, noisy(generator, truth, 0.05), 0.16)
    options = {"rank": 3, "warn": False}
    cold, warm = (
        rf.complete(table, start=start, max_iterations=2, **options).filled(fallback=True)
        for start in (None, rf.complete(table, **options))
    )
    assert gap_error(warm, table, truth) < 0.8 * gap_error(cold, table, truth)


@pytest.mark.parametrize("ticks", [3, 100, 350])
def test_a_time_limit_at_any_stage_leaves_a_fit_with_error_bars(ticks, generator, monkeypatch):
    table = hidden(generator, curves(generator))
    monkeypatch.setattr("time.monotonic", count().__next__)
    fit = rf.complete(table, time_limit=ticks, warn=False)
    assert fit.stop_reason == "time limit"
    assert np.isfinite(fit.filled()).all()
    assert 0 < fit.expected_error < np.nanstd(table)


def test_threads_share_the_folds_of_a_larger_table(generator):
    table = hidden(generator, noisy(generator, low_rank(generator, (900, 30))), 0.4)
    steps = []
    one, two = rf.complete(table, threads=1), rf.complete(table, threads=2, progress=steps.append)
    assert rms(one.filled() - two.filled()) < 0.1 * one.expected_error
    assert (steps[-1].stage, steps[-1].step) == ("trying models", steps[-1].total)


def test_a_table_too_small_to_test_says_so():
    fit = rf.complete([[1.0, 2.0, 4.0], [2.0, np.nan, 3.0]])
    assert "error bars are rough" in str(fit)
    assert 1 < fit.predict(1, 1) < 4


@pytest.mark.parametrize("noise", [0, 0.1])
def test_codes_for_missing_are_left_out_of_the_fit(noise, generator):
    truth = low_rank(generator, (80, 30))
    table = hidden(generator, noisy(generator, truth, noise))
    table[[3, 20, 41], [5, 5, 9]] = -9999
    fit = rf.complete(table)
    assert fit.details["values_left_out"] == 3 and fit.filled()[3, 5] == -9999
    assert gap_error(fit.filled(), table, truth) < noise + 1e-6
    assert gap_error(fit.extend(table[50:]), table[50:], truth[50:]) < noise + 1e-6


def test_intervals_hold_in_a_table_of_three_columns(generator):
    truth = generator.normal(size=(800, 3))
    table = hidden(generator, truth, 0.7)
    assert 0.86 < coverage(rf.complete(table, warn=False), table, truth, fallback=True) < 0.94


def test_cells_between_groups_are_not_counted_as_gaps(generator):
    table = np.full((120, 60), np.nan)
    table[:60, :30], table[60:, 30:] = (
        hidden(generator, noisy(generator, low_rank(generator, rank=2))) for _ in range(2)
    )
    fit = rf.complete(table, warn=False)
    assert fit.details["random_gaps"] and fit.expected_error < 0.15


def test_no_error_at_all_on_the_folds_is_no_trouble(generator):
    fit = rf.complete(hidden(generator, np.eye(20), 0.8))
    np.testing.assert_allclose(fit.filled(), np.eye(20), atol=1e-3)


def test_intervals_on_the_logit_scale_can_reach_the_bounds(generator):
    truth = (noisy(generator, low_rank(generator), 0.3) > 0) * 1.0
    table = hidden(generator, truth)
    assert coverage(rf.complete(table, transform="logit"), table, truth) > 0.85


@pytest.mark.parametrize("rank", [None, 3])
def test_intervals_are_wide_in_a_lone_thin_row(rank, generator):
    truth = noisy(generator, low_rank(generator), 0.01)
    table = hidden(generator, truth)
    table[3] = np.where(np.arange(30) == 2, truth[3], np.nan)
    low, high = rf.complete(table, rank=rank).interval(*np.indices(table.shape))
    assert np.median((high - low)[3]) > 1.5 and np.median(high - low) < 0.1


def test_a_symmetric_table_needs_no_flag_for_true_error_bars(generator):
    points = generator.standard_normal((40, 2))
    truth = noisy(generator, points @ points.T)
    truth, known = truth + truth.T, np.triu(generator.random((40, 40)) < 0.6)
    table = np.where(known | known.T, truth, np.nan)
    assert coverage(rf.complete(table), table, truth) > 0.8


def test_repeated_rows_do_not_flatter_the_fit(generator):
    truth = noisy(generator, low_rank(generator, (60, 20)))
    table, truth = hidden(generator, truth, 0.7).repeat(2, 0), truth.repeat(2, 0)
    fit = rf.complete(table)
    assert coverage(fit, table, truth) > 0.8 and gap_error(fit.filled(), table, truth) < 0.14


def test_values_too_small_to_compute_with_are_refused(generator):
    with pytest.raises(rf.InputError, match="smaller unit"):
        rf.complete(1e-310 * hidden(generator, low_rank(generator)))
