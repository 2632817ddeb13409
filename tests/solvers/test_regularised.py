import time

import numpy as np
import pytest

import rankfill as rf
from rankfill.core.fit import StopReason
from rankfill.core.settings import Settings
from rankfill.inference.intervals import ErrorBars
from rankfill.solvers import regularised


def table(generator, shape=(500, 200), rank=4, noise=0.5, share=0.25):
    """The truth, a noisy copy, and a mask of the cells that are given."""
    left, right = (generator.standard_normal((size, rank + 1)) for size in shape)
    truth = 7 + left[:, :1] + right[:, 0] + left[:, 1:] @ right[:, 1:].T
    return truth, truth + noise * generator.standard_normal(shape), generator.random(shape) < share


def entries_of(values, given, weights=None):
    weights = None if weights is None else weights[given]
    return rf.Observations(*given.nonzero(), values[given], given.shape, weights=weights).entries()


def estimate(values, given, weights=None, **settings):
    fit = regularised.solve(entries_of(values, given, weights), Settings(**settings))
    return fit.left @ fit.right.T


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("rank", [0, 4, 16])
def test_finds_the_rank_and_nears_the_oracle(rank, generator):
    truth, noisy, given = table(generator, rank=rank, share=0.5)
    fit = regularised.solve(entries_of(noisy, given), Settings())
    oracle = 0.5 * np.sqrt((rank + 1) * sum(given.shape) / given.sum())
    assert (fit.rank, fit.converged) == (rank, True)
    assert rms(fit.left @ fit.right.T - truth) < 1.25 * oracle


def test_error_bars_hold_on_new_measurements(generator):
    _, noisy, given = table(generator)
    entries = entries_of(noisy, given)
    fit = regularised.solve(entries, Settings())
    low, high = ErrorBars(fit, entries).interval(*(~given).nonzero())
    assert 0.87 < np.mean((low <= noisy[~given]) & (noisy[~given] <= high)) < 0.93
    actual = rms((fit.left @ fit.right.T - noisy)[~given])
    assert fit.uncertainty.expected_error == pytest.approx(actual, rel=0.1)
    assert fit.uncertainty.baseline_error == pytest.approx(np.hypot(2, 0.5), rel=0.15)


def test_thin_rows_are_shrunk_where_least_squares_overfits(generator):
    truth, noisy, given = table(generator, noise=1)
    given[:200] = generator.random((200, 200)) < 0.03
    plain = rf.complete(np.where(given, noisy, np.nan), method="least-squares", rank=6, warn=False)
    ours = rms((estimate(noisy, given) - truth)[:200])
    assert ours < 0.8 * truth.std()
    assert ours < 0.5 * rms((plain.left @ plain.right.T - truth)[:200])


@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e7), (-3, 100)])
def test_any_unit_gives_the_same_answer(scale, shift, generator):
    _, noisy, given = table(generator)
    converted = (estimate(scale * noisy + shift, given) - shift) / scale
    assert rms(converted - estimate(noisy, given)) < 0.03


@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
def test_lines_in_different_units_are_all_filled_well(sides, generator):
    truth, noisy, given = table(generator, noise=0.2)
    units = np.ones(given.shape)
    for side in sides:
        units *= np.expand_dims(10 ** generator.uniform(-3, 3, given.shape[side]), 1 - side)
    assert rms(estimate(units * noisy, given) / units - truth) < 0.2


def skewed(generator, shape=(4000, 500)):
    """A rank-6 table, and a mask as uneven as that of ratings."""
    left, right = (generator.standard_normal((size, 6)) for size in shape)
    chances = np.outer(*(generator.lognormal(0, 1.1, size) for size in shape))
    return left @ right.T / 6**0.5, generator.random(shape) < 0.07 * chances / chances.mean()


def test_many_zeros_are_not_taken_for_other_units(generator):
    truth, given = skewed(generator)
    values = np.maximum(truth - 1.5 + 0.2 * generator.standard_normal(truth.shape), 0)
    assert rms((estimate(values, given) - values)[~given]) < 1.1 * values.std()


def test_faint_noise_is_fitted_in_thin_rows_too(generator):
    truth, given = skewed(generator)
    errors = estimate(truth + 1e-3 * generator.standard_normal(truth.shape), given) - truth
    thin = (given.sum(axis=1) >= 12) & (given.sum(axis=1) < 30)
    assert np.median(np.abs(errors[thin])) < 1e-3


def test_weights_discount_noisy_entries(generator):
    truth, _, given = table(generator)
    spreads = generator.choice([0.2, 3.0], given.shape)
    noisy = truth + spreads * generator.standard_normal(given.shape)
    weighted, plain = estimate(noisy, given, spreads**-2), estimate(noisy, given)
    assert rms(weighted - truth) < 0.4 * rms(plain - truth)


def test_exact_entries_are_matched_or_handed_back(generator):
    truth, noisy, given = table(generator)
    assert rms(estimate(truth, given) - truth) < 1e-6
    assert regularised.noisy_fit(entries_of(truth, given), Settings()) is None
    assert regularised.noisy_fit(entries_of(noisy, given), Settings()).rank == 4


def test_a_given_rank_and_a_start_are_used(generator):
    truth, noisy, given = table(generator)
    entries, stages = entries_of(noisy, given), set()
    narrow = regularised.solve(entries, Settings(rank=2))
    assert (narrow.rank, narrow.left.shape[1]) == (2, 4)
    settings = Settings(start=narrow, progress=lambda step: stages.add(step.stage))
    again = regularised.solve(entries, settings)
    assert "trying rank 2" in stages
    assert rms(again.left @ again.right.T - truth) < 0.25


def test_a_spent_time_limit_is_reported(generator):
    _, noisy, given = table(generator)
    fit = regularised.solve(entries_of(noisy, given), Settings(deadline=time.monotonic()))
    assert fit.stop_reason is StopReason.TIME_LIMIT
    assert np.isfinite(fit.left @ fit.right.T).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (300, 2)])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_constant_tables_stay_within_their_values(shape, spread, generator):
    values = 5 + spread * generator.random(shape)
    given = generator.random(shape) < 0.7
    given[0, 0] = True
    assert np.abs(estimate(values, given) - 5 - spread / 2).max() <= spread + 1e-5


def test_empty_lines_get_the_spread_of_the_prior(generator):
    _, noisy, given = table(generator, noise=0.1)
    given[:40] = given[:, :20] = False
    entries = entries_of(noisy, given)
    fit = regularised.solve(entries, Settings())
    for block in (np.s_[:40, 20:], np.s_[40:, :20]):
        low, high = ErrorBars(fit, entries).interval(
            *(x[block].ravel() for x in np.indices(given.shape))
        )
        assert 0.8 < np.mean((low <= noisy[block].ravel()) & (noisy[block].ravel() <= high)) < 0.99
