import numpy as np
import pytest

import rankfill as rf
from tests.tables import gap_error, hidden, low_rank, noisy, rms


def split(generator, truth, **options):
    """A fit of all but the last 60 rows, those rows with gaps, and their truth."""
    fit = rf.complete(hidden(generator, truth[:-60], 0.8), **options)
    return fit, hidden(generator, truth[-60:]), truth[-60:]


def test_new_rows_come_close_to_the_noise_in_any_units(generator):
    units = np.geomspace(1e-8, 1e8, 20)
    fit, new, truth = split(generator, noisy(generator, low_rank(generator, (140, 20))) * units)
    assert gap_error(fit.extend(new) / units, new, truth / units) < 0.14
    low, high = fit.extend_interval(new)
    assert 0.85 < np.mean(((low <= truth) & (truth <= high))[np.isnan(new)]) < 0.96


@pytest.fixture(scope="module")
def curved():
    generator = np.random.default_rng(0)
    truth = np.exp(-np.abs(np.subtract.outer(generator.random(180), generator.random(25))) * 8)
    return split(generator, truth)


def test_rows_on_a_curve_are_completed_from_their_lookalikes(curved):
    fit, new, truth = curved
    linear = rf.complete(fit.filled(), method="bayes", rank=10).extend(new)
    assert gap_error(fit.extend(new), new, truth) < 0.7 * gap_error(linear, new, truth)


def test_a_row_does_not_depend_on_its_batch(curved):
    fit, new, _ = curved
    np.testing.assert_allclose(fit.extend(new[7:8]), fit.extend(new)[7:8], atol=1e-9)


def test_emptier_rows_get_wider_intervals(curved):
    fit, _, truth = curved
    few, many = (np.where(np.arange(25) % step == 1, truth, np.nan) for step in (12, 2))
    few, many = (np.ptp(fit.extend_interval(new), axis=0)[:, ::2].mean() for new in (few, many))
    assert few > 2 * many


def test_a_surprise_in_a_steady_column_does_not_throw_the_row_off(generator):
    truth = noisy(generator, low_rank(generator, (140, 12), 2))
    truth[:, 0] *= 1e-4
    fit, new, _ = split(generator, truth)
    surprised = new.copy()
    surprised[:, 0] = 1.0
    assert rms((fit.extend(surprised) - truth[-60:])[:, 1:]) < 3
