import numpy as np
import pytest

import rankfill as rf
from rankfill.experiments.planted import Planted, planted


def acquired(table, budget, **options):
    asked = []

    def measure(rows, columns):
        asked.append((rows, columns))
        return table[rows, columns]

    fit = rf.acquire(measure, table.shape, budget, warn=False, **options)
    return fit, fit.summary()["details"], asked


def noisy(generator, shape=(40, 30), noise=0.1):
    truth = planted(shape, 2, generator)
    return truth.left @ truth.right.T + noise * generator.standard_normal(shape)


def error_left(fit, table):
    misses = fit.filled(fallback=True) - table
    return np.sqrt((misses**2).sum() / (table.size - len(fit.observations)))


@pytest.mark.parametrize(("rank", "oversampling"), [(3, 1.7), (None, 2.2)])
def test_a_power_law_matrix_is_recovered_down_to_its_smallest_rows(generator, rank, oversampling):
    truth = planted((100, 100), 3, generator, alpha=1)
    fit = rf.acquire(truth.measure, truth.shape, oversampling * 591, rank=rank, rounds=6)
    undo = np.c_[1.0:101]
    even = Planted(truth.left * undo, truth.right * undo)
    assert even.error(fit.left * undo, fit.right * undo) < 1e-4


@pytest.mark.parametrize("rank", [2, None])
def test_the_large_rows_of_a_noisy_power_law_are_found_early(generator, rank):
    truth = planted((100, 80), 2, generator, alpha=1)
    table = truth.left @ truth.right.T
    table += 0.1 * table.std() * generator.standard_normal(table.shape)
    fit = acquired(table, 800, rank=rank, rounds=5)[0]
    assert error_left(fit, table) < 0.25 * table.std()


@pytest.mark.parametrize("transposed", [False, True])
def test_a_factor_that_lives_in_one_line_is_found(generator, transposed):
    truth = planted((100, 100), 3, generator)
    truth.right[:, 2] = 10 * (np.arange(100) == 37)
    truth = Planted(truth.right, truth.left) if transposed else truth
    fit = rf.acquire(truth.measure, truth.shape, 2.5 * 591, rank=3, rounds=6)
    assert truth.error(fit.left, fit.right) < 1e-4


def test_it_beats_uniform_sampling_and_audits_its_error_fairly(generator):
    table = noisy(generator, (60, 50), 0.3)
    table[:5] *= 20
    fit, details, asked = acquired(table, 1200, rounds=4, audit_share=0.2)
    assert [len(rows) for rows, _ in asked] == [300] * 4
    assert details["acquire_stop"] == "budget spent"
    error = error_left(fit, table)
    assert error < 0.4 * error_left(acquired(table, 1200, strategy="uniform")[0], table)
    assert details["audited_error_low"] / 1.5 < error < details["audited_error_high"]
    assert error / 1.5 < fit.expected_error < 1.5 * error


def test_the_last_round_of_a_small_run_is_audited_on_its_own(generator):
    table = np.exp(noisy(generator))
    fit, details, _ = acquired(table, 280, rounds=4, transform="log")
    assert details["audit_cells"] in (31, 32)
    assert fit.expected_error <= details["audited_error_high"]


def test_it_stops_once_the_target_is_met(generator):
    table = noisy(generator)
    fit, details, _ = acquired(table, 1000, rounds=4, target_error=0.6, audit_share=0.2)
    assert details["acquire_stop"] == "target met"
    assert details["cells_asked"] < 1000
    assert error_left(fit, table) < 0.6


def test_it_gives_up_on_a_target_when_there_is_no_structure(generator):
    table = generator.standard_normal((30, 30))
    _, details, _ = acquired(table, 880, rounds=4, target_error=0.1, audit_share=0.3)
    assert details["acquire_stop"] == "no structure"
    assert details["cells_asked"] < 880


def test_it_stops_when_no_allowed_cell_is_left(generator):
    allowed = generator.random((8, 8)) < 0.7
    _, details, _ = acquired(noisy(generator, (8, 8)), 1000, rounds=2, allowed=allowed)
    assert (details["acquire_stop"], details["cells_asked"]) == ("nothing left", allowed.sum())


def test_the_budget_is_hard_and_nearly_all_of_it_is_used(generator):
    table, costs = noisy(generator, (20, 15)), generator.choice([0.5, 2, 7, 500], (20, 15))
    _, details, asked = acquired(table, 200, rounds=3, costs=costs)
    assert len(asked) == 3
    assert 193 < sum(costs[cells].sum() for cells in asked) == details["spent"] <= 200


def test_a_symmetric_table_is_asked_for_each_pair_once(generator):
    factors = generator.standard_normal((40, 2))
    table = factors @ factors.T
    fit, _, asked = acquired(table, 240, rounds=3, symmetric=True)
    assert len({frozenset(cell) for cells in asked for cell in zip(*cells, strict=True)}) == 240
    assert fit.filled() == pytest.approx(table, abs=1e-5)


@pytest.mark.parametrize("strategy", ["adaptive", "uniform"])
def test_of_a_mirrored_pair_the_allowed_cell_is_asked_for(strategy):
    lower = np.tri(12, dtype=bool)
    table = np.where(lower, np.outer(np.r_[1:13], np.r_[1:13]), np.nan)
    options = {"costs": np.where(lower, 1, np.nan)} if strategy == "adaptive" else {}
    details = acquired(
        table, 40, strategy=strategy, rounds=2, symmetric=True, allowed=lower, **options
    )[1]
    assert (details["cells_asked"], details["cells_failed"]) == (40, 0)


def test_rows_that_cannot_be_measured_do_not_swallow_the_budget(generator):
    table = noisy(generator, (30, 60), noise=0)
    table[:5] = np.nan
    _, details, _ = acquired(table, 600, rounds=6)
    assert details["cells_failed"] < 600 / 6 / 1.5


def test_a_target_needs_an_audit(generator):
    with pytest.raises(rf.InputError, match="audit_share"):
        acquired(noisy(generator), 100, target_error=1, audit_share=0)
