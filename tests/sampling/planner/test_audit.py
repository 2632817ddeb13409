from dataclasses import replace

import numpy as np
import pytest

from rankfill.core.inputs import as_observations
from rankfill.sampling.planner.audit import (
    Audit,
    Verdict,
    audited_error,
    baseline,
    error_trend,
    verdict,
)


def audit_of(*batches, baseline=10.0):
    """Batches of cells whose value is 0, and whose predictions miss by these amounts."""
    misses = np.concatenate(batches).astype(float)
    numbers = np.repeat(np.arange(len(batches)), list(map(len, batches)))
    ones = np.ones(len(misses))
    return Audit(numbers, ones > 0, misses, baseline * ones, 0 * ones)


def test_the_error_pools_the_latest_batches_until_they_hold_enough_cells():
    audit = audit_of([9] * 40, [4] * 20, [3] * 20)
    assert [one.cells for one in error_trend(audit)] == [40, 60, 40]
    assert audited_error(audit).error == pytest.approx(np.sqrt(12.5))
    assert audited_error(audit).baseline == pytest.approx(10)


def test_cells_without_a_prediction_are_left_out():
    assert audited_error(audit_of([np.nan, np.nan, 1])) is None
    assert audited_error(audit_of([np.nan, 2, -2])).error == pytest.approx(2)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_the_confidence_interval_covers_the_true_error(generator, size):
    found = [audited_error(audit_of(size * generator.standard_normal(40))) for _ in range(200)]
    assert 0.86 <= np.mean([one.low < size < one.high for one in found]) <= 0.98


def test_the_interval_allows_for_large_misses_that_the_audit_cells_did_not_meet(generator):
    covered = []
    for _ in range(200):
        audit = audit_of(generator.standard_normal(400) * np.exp(generator.standard_normal(400)))
        found = audited_error(replace(audit, drawn=np.arange(400) < 40))
        assert found.cells == 40
        covered.append(found.high > np.e)  # The root mean square of such misses.
    assert np.mean(covered) > 0.7


@pytest.mark.parametrize(
    ("audit", "state", "expected"),
    [
        (audit_of([1] * 40), {"target_error": 2}, Verdict.TARGET_MET),
        (audit_of([1] * 40), {"target_error": 1.05}, Verdict.GO_ON),
        (audit_of([1] * 10), {"target_error": 5}, Verdict.GO_ON),
        (audit_of([1] * 40), {"affordable": False}, Verdict.BUDGET_SPENT),
        (audit_of([1] * 40), {"affordable": False, "cells_left": 0}, Verdict.NOTHING_LEFT),
        (audit_of([10] * 40), {}, Verdict.NO_STRUCTURE),
        (audit_of([10] * 40), {"measured": 500}, Verdict.GO_ON),
        (audit_of([1] * 100, [1] * 100, [10] * 40), {}, Verdict.GO_ON),
    ],
)
def test_verdicts(audit, state, expected):
    usual = {"shape": (100, 100), "measured": 4000, "cells_left": 6000, "affordable": True}
    assert verdict(audit, **usual | state) is expected


@pytest.mark.parametrize("effects", [np.zeros((1, 1)), np.c_[0:20], np.r_[0:20][None]])
def test_the_baseline_is_the_kind_of_mean_that_fits(generator, effects):
    means = np.broadcast_to(5.0 * effects, (20, 20))
    entries = as_observations(means + generator.standard_normal((20, 20))).entries()
    found = baseline(entries, entries.rows, entries.columns)
    assert np.abs(found - means.ravel()).max() < (0.8 if effects.any() else 0.15)
