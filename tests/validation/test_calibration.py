import numpy as np
import pytest
from scipy.stats import expon

from rankfill.core.fit import Fit, StopReason
from rankfill.core.uncertainty import NORMAL_SCORES, mean_square
from rankfill.inference.intervals import ErrorBars
from rankfill.validation.calibration import calibrate
from rankfill.validation.exposure import Exposure
from rankfill.validation.held import HeldOut
from rankfill.validation.spread import carried_error, error_quantiles, regress_spread
from tests.tables import entries_of, hidden, rms


def test_the_regression_finds_how_errors_grow(generator):
    features = generator.standard_normal((5000, 2))
    sizes = np.exp(1 + features @ [0.8, 0]) * generator.exponential(size=5000)
    intercept, slopes = regress_spread(sizes, features, np.ones(5000), np.array([0.5, 0]))
    np.testing.assert_allclose([intercept, *slopes], [1, 0.8, 0], atol=0.06)


def test_quantiles_follow_many_errors_and_distrust_few(generator):
    errors = generator.exponential(size=20_000) - 1
    ends = np.interp([-1.645, 1.645], NORMAL_SCORES, error_quantiles(errors, np.ones(20_000)))
    np.testing.assert_allclose(ends, expon.ppf([0.05, 0.95]) - 1, atol=0.06)
    few = error_quantiles(np.array([-1.0, 1.0]), np.ones(2))
    assert np.interp(1.645, NORMAL_SCORES, few) > 2


def test_a_few_freak_errors_do_not_make_the_tails_monstrous(generator):
    errors = np.r_[generator.standard_normal(5000), np.full(10, 1e4)]
    assert mean_square(error_quantiles(errors, np.ones(len(errors)))) < 2


def test_the_error_is_carried_to_cells_of_other_scales(generator):
    scales = np.repeat([1.0, 5.0], [3600, 400])
    errors = scales * generator.standard_normal(4000)
    for scale in (1.0, 5.0):
        carried = carried_error(errors, scales, np.ones(4000), np.full(10, scale))
        assert carried == pytest.approx(scale, rel=0.1)


@pytest.mark.parametrize("unit", [1.0, -1e200, 1e-200])
def test_noisy_rows_get_wider_intervals_in_any_unit(unit, generator):
    left, right = generator.standard_normal((100, 2)), generator.standard_normal((60, 2))
    noises = np.repeat([0.1, 1.0], 50)[:, None]
    truth = left @ right.T + noises * generator.standard_normal((100, 60))
    table = hidden(generator, truth, 0.5)
    entries = entries_of(unit * table)
    predicted = unit * entries.predict(left, right)
    held = HeldOut(entries.rows, entries.columns, entries.values, predicted, 0 * predicted)
    uncertainty = calibrate(held, entries, unit * left, right)
    fit = Fit(unit * left, right, 2, StopReason.CONVERGED, uncertainty=uncertainty)
    rows, columns = np.nonzero(np.isnan(table))
    low, high = np.sort(np.array(ErrorBars(fit, entries).interval(rows, columns)) / unit, axis=0)
    covered, quiet = (low <= truth[rows, columns]) & (truth[rows, columns] <= high), rows < 50
    assert 0.85 < covered[quiet].mean() < 0.97
    assert 0.85 < covered[~quiet].mean() < 0.95
    assert np.mean((high - low)[~quiet]) > 6 * np.mean((high - low)[quiet])
    assert uncertainty.expected_error / abs(unit) == pytest.approx(rms(noises), rel=0.1)


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.1, 0.9)], ids=["harder", "easier"])
def test_means_are_judged_on_the_missing_cells_too(shares, generator):
    left, right = 0.5 * generator.standard_normal((200, 1)), generator.standard_normal((100, 1))
    signal, noises = left @ right.T, np.repeat([0.3, 2.0], 100)[:, None]
    truth = signal + noises * generator.standard_normal(signal.shape)
    known = generator.random(truth.shape) < np.repeat(shares, 100)[:, None]
    entries = entries_of(np.where(known, truth, np.nan))
    predicted = entries.predict(left, right)
    held = HeldOut(entries.rows, entries.columns, entries.values, predicted, 0 * predicted)
    uncertainty = calibrate(held, entries, left, right)
    assert uncertainty.expected_error == pytest.approx(rms((truth - signal)[~known]), rel=0.2)
    assert uncertainty.baseline_error == pytest.approx(rms(truth[~known]), rel=0.2)
    assert uncertainty.expected_error < uncertainty.baseline_error


def test_a_thin_row_is_exposed(generator):
    left, right = generator.standard_normal((50, 3)), generator.standard_normal((40, 3))
    table = left @ right.T
    table[0, 1:] = np.nan
    exposure = Exposure(left, right, entries_of(table), 0.01)
    everywhere = exposure.everywhere()
    assert np.median(everywhere[0]) > 1000 * np.median(everywhere[1:])
    cells = np.array([0, 0, 7]), np.array([0, 5, 5])
    np.testing.assert_allclose(exposure.at(*cells), everywhere[cells])
