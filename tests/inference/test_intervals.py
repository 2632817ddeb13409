import numpy as np
import pytest

import rankfill as rf
from tests.tables import hidden, low_rank, noisy


@pytest.fixture(scope="module", params=["auto", "least-squares"])
def case(request):
    """A table with one thin row, and noisier columns on its right."""
    generator = np.random.default_rng(0)
    truth = noisy(generator, low_rank(generator, (100, 30)), np.repeat([0.05, 0.3], 15))
    table = hidden(generator, truth)
    table[0] = np.where(np.arange(30) > 26, truth[0], np.nan)
    return truth, np.nonzero(np.isnan(table)), rf.complete(table, method=request.param, rank=None)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_at_their_level(case, level):
    truth, cells, fit = case
    low, high = fit.interval(*cells, level)
    covered = np.mean((low <= truth[cells]) & (truth[cells] <= high))
    assert covered == pytest.approx(level, abs=0.11 * np.sqrt(level * (1 - level)))


def test_noisy_columns_and_thin_rows_are_less_sure(case):
    widths = np.ptp(case[2].interval(*np.indices((100, 30))), axis=0)
    assert np.median(widths[:, 15:]) > 2 * np.median(widths[:, :15])
    assert widths[0, :15].max() > 2 * np.median(widths[1:, :15])


def test_draws_match_the_intervals_and_move_together_in_a_thin_row(case):
    _, cells, fit = case
    draws, (low, high) = fit.sample(200), fit.interval(*cells)
    inside = (low <= draws[:, *cells]) & (draws[:, *cells] <= high)
    assert inside.mean() == pytest.approx(0.9, abs=0.01)
    within = np.corrcoef(draws[:, 0, :15].T)[np.triu_indices(15, 1)]
    assert np.mean(np.abs(within)) > 0.3


def test_refits_that_lose_their_way_do_not_speak_for_a_converged_fit():
    generator = np.random.default_rng(1)
    points = generator.standard_normal((24, 2))
    truth, known = noisy(generator, points @ points.T), np.triu(generator.random((24, 24)) < 0.6)
    table = np.where(known | known.T, (truth + truth.T) / 2, np.nan)
    fit = rf.complete(table, method="optspace", rank=2, symmetric=True, max_iterations=200)
    assert fit.converged and fit.expected_error < 0.15
