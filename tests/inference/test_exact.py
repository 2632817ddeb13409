import numpy as np
import pytest

import rankfill as rf
from rankfill.core.settings import Settings
from rankfill.inference.exact import exact_completion
from tests.tables import entries_of, gap_error, hidden, low_rank, noisy


@pytest.mark.parametrize("offset", [1e5, 1e9])
def test_a_large_mean_does_not_make_noisy_entries_exact(generator, offset):
    truth = generator.normal(size=(40, 2)) @ generator.normal(size=(2, 20))
    fit = rf.complete(hidden(generator, offset + noisy(generator, truth)))
    assert not fit.details.get("exact")
    assert np.sqrt(np.mean((fit.filled() - offset - truth) ** 2)) < 0.2


def test_effects_beside_a_large_mean_are_exact(generator):
    truth = 1e6 + np.add.outer(generator.random(30), generator.random(20))
    np.testing.assert_allclose(rf.complete(hidden(generator, truth)).filled(), truth, rtol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_finding_held_out_zeros_does_not_make_a_fit_exact(seed):
    generator = np.random.default_rng(seed)
    truth = generator.normal(size=(60, 2)) @ generator.normal(size=(2, 40))
    fit = rf.complete(hidden(generator, np.maximum(truth - 2, 0)))
    assert not fit.details.get("exact")


@pytest.mark.parametrize("unit", [1, 1e9])
def test_columns_of_noise_beside_exact_ones_are_not_exact(unit, generator):
    truth = np.hstack([unit * low_rank(generator, (80, 10), 1), generator.normal(size=(80, 2))])
    table = hidden(generator, truth, 0.8)
    fit = rf.complete(table)
    assert not fit.details.get("exact")
    assert gap_error(fit.filled()[:, -2:], table[:, -2:], truth[:, -2:]) < 1.3


def test_a_column_of_noise_that_is_all_known_leaves_the_rest_exact(generator):
    truth = np.hstack([generator.normal(size=(60, 1)), low_rank(generator, rank=2)])
    table = np.hstack([truth[:, :1], hidden(generator, truth[:, 1:])])
    np.testing.assert_allclose(rf.complete(table).filled(), truth, atol=1e-6)


def test_rare_values_are_not_fitted_exactly_by_a_component_each(generator):
    truth = np.where(generator.random((40, 20)) < 0.01, 5.0, 3.0)
    table = hidden(generator, truth, 0.7)
    fit = rf.complete(table)
    assert not fit.details.get("exact")
    assert np.abs(fit.filled() - 3)[np.isnan(table)].max() < 1


def test_levels_that_dwarf_the_spread_hide_neither_noise_nor_structure(generator):
    truth = low_rank(generator, (100, 12), 2) + 10.0 ** generator.integers(0, 8, 12)
    table = hidden(generator, noisy(generator, truth), 0.8)
    fit = rf.complete(table)
    assert gap_error(fit.filled(), table, truth) < 0.2
    assert 0.1 < fit.expected_error < fit.baseline_error < 2


def test_a_few_zeros_and_ones_that_happen_to_add_up_are_not_exact():
    table = np.array([[0, 0, np.nan], [0, 0, 1], [np.nan, 0, 1], [1, np.nan, np.nan]])
    assert "row effect" not in str(rf.complete(table))


def test_a_smooth_function_is_exact_only_if_its_missing_cells_are():
    truth = 1 / (1 + np.add.outer(np.arange(30), np.arange(30)))
    table = hidden(np.random.default_rng(1), truth, 0.8)
    fit = exact_completion(entries_of(table), Settings())
    assert fit is None or gap_error(fit.left @ fit.right.T, table, truth) < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_thin_lines_add_no_components(seed):
    generator = np.random.default_rng(seed)
    truth = low_rank(generator, (400, 300))
    known = generator.random(truth.shape) < np.outer(
        *(0.15 * generator.lognormal(0, 1.3, side) for side in truth.shape)
    )
    fit = rf.complete(np.where(known, truth, np.nan), warn=False)
    assert (fit.rank, fit.details["exact"]) == (3, True)
    thick = np.ix_(known.sum(axis=1) > 8, known.sum(axis=0) > 8)
    np.testing.assert_allclose(fit.filled()[thick], truth[thick], atol=1e-6)
