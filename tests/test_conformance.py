"""What every method promises."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

import rankfill as rf
from rankfill.api.methods import METHODS

RANK = 2
EXACT = ("auto", "least-squares", "optspace")
BASELINES = ("svt", "fpca", "admira")
# The error over the whole matrix that each method reaches, by default, on exact entries.
ERRORS = dict.fromkeys(EXACT, 1e-7) | {"nuclear": 1e-4, "bayes": 0.02, "fpca": 0.01}
BASELINE_ERROR = 1e-3

generator = np.random.default_rng(1)
TRUTH = generator.standard_normal((40, RANK)) @ generator.standard_normal((RANK, 30))
GIVEN = generator.random(TRUTH.shape) < 0.7
NOISY = TRUTH + 0.1 * generator.standard_normal(TRUTH.shape)


def hidden(table):
    return np.where(GIVEN, table, np.nan)


def distance(estimate, reference):
    return np.linalg.norm(estimate - reference) / np.linalg.norm(reference)


@dataclass(frozen=True)
class Solver:
    method: str

    def __call__(self, table, **options):
        if self.is_told_the_rank:
            options.setdefault("rank", RANK)
        if self.method == "fpca":  # Its default takes thousands of steps.
            options.setdefault("tolerance", 1e-3)
        return rf.complete(table, method=self.method, **options)

    @property
    def is_told_the_rank(self):
        return self.method not in ("auto", "bayes", "nuclear")

    @property
    def error(self):
        return ERRORS.get(self.method, BASELINE_ERROR)

    def needs(self, option):
        if option not in METHODS[self.method].options:
            pytest.skip(f"{self.method} takes no {option}")


@cache
def reference(solver):
    return solver(hidden(TRUTH))


def on_noise(solver, **options):
    """The baselines seek a matrix that agrees with the entries, and find none of low rank."""
    cap = {"max_iterations": 150} if solver.method in BASELINES else {}
    noise = {"noise": 0.1, "tolerance": 1e-3} if solver.method == "nuclear" else {}
    return solver(hidden(NOISY), warn=False, **cap, **noise, **options)


def estimate(fit):
    return fit.left @ fit.right.T


@pytest.fixture(params=METHODS)
def solver(request):
    return Solver(request.param)


def test_recovers_a_planted_matrix(solver):
    fit = reference(solver)
    assert fit.converged
    assert fit.stop_reason == "converged"
    assert distance(estimate(fit), TRUTH) < solver.error
    assert fit.left.dtype == fit.right.dtype == np.float64
    assert RANK <= fit.rank <= fit.left.shape[1]
    assert np.array_equal(fit.filled()[GIVEN], TRUTH[GIVEN])


def test_the_input_is_neither_modified_nor_kept(solver):
    table = hidden(TRUTH)
    fit = solver(table, max_iterations=2, warn=False)
    assert np.array_equal(table, hidden(TRUTH), equal_nan=True)
    table[:] = 0
    assert np.array_equal(fit.filled()[GIVEN], TRUTH[GIVEN])


def test_a_saved_fit_comes_back_the_same(solver, tmp_path):
    reference(solver).save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    assert np.array_equal(loaded.filled(), reference(solver).filled())
    assert loaded.summary() == reference(solver).summary()


def test_new_rows_are_completed(solver):
    new = np.array([[1.0, 1], [1, -2]]) @ TRUTH[:2]
    filled = reference(solver).extend(np.where(GIVEN[:2], new, np.nan))
    assert distance(filled, new) < max(10 * solver.error, 1e-3)


def test_finds_the_rank(solver):
    fit = solver(hidden(TRUTH), rank=None)
    assert distance(estimate(fit), TRUTH) < solver.error
    assert fit.rank == RANK or solver.method not in EXACT


def test_a_loose_tolerance_keeps_its_promise(solver):
    tolerance = 1e-5 if solver.method in EXACT else 0.2 if solver.method == "bayes" else 1e-2
    fit = solver(hidden(TRUTH), tolerance=tolerance)
    assert fit.converged
    assert distance(estimate(fit), TRUTH) < (1e-4 if solver.method in EXACT else 0.1)


def test_permuting_permutes_the_answer(solver, generator):
    order = np.ix_(*map(generator.permutation, TRUTH.shape))
    moved = estimate(solver(hidden(TRUTH)[order]))
    assert distance(moved, estimate(reference(solver))[order]) < 2 * solver.error


def test_transposing_transposes_the_answer(solver):
    moved = estimate(solver(hidden(TRUTH).T))
    assert distance(moved.T, estimate(reference(solver))) < 2 * solver.error


@pytest.mark.parametrize("unit", [1e-30, -1e30])
def test_units_do_not_matter(solver, unit):
    moved = estimate(solver(hidden(TRUTH) * unit))
    assert distance(moved / unit, estimate(reference(solver))) < 2 * solver.error


def test_noisy_entries_give_a_repeatable_answer(solver):
    first, second = (on_noise(solver, seed=3, threads=2) for _ in range(2))
    assert np.array_equal(first.left, second.left)
    assert np.array_equal(first.right, second.right)
    assert distance(estimate(first), TRUTH) < (0.5 if solver.method == "fpca" else 0.15)


@pytest.mark.parametrize(
    ("option", "reason"),
    [({"max_iterations": 1}, "iteration limit"), ({"time_limit": 1e-9}, "time limit")],
)
def test_a_run_that_hits_a_cap_says_so(solver, option, reason):
    with pytest.warns(rf.RankfillWarning, match=f"not converged .{reason}"):
        fit = solver(hidden(NOISY), **option)
    assert not fit.converged
    assert fit.stop_reason == reason
    assert np.isfinite(fit.filled()).all()


def test_progress_is_reported_and_may_interrupt(solver):
    def interrupt(step):
        assert step.stage
        assert step.step >= 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solver(hidden(NOISY), progress=interrupt)


def test_empty_lines_stay_blank_and_spoil_nothing(solver):
    table = np.insert(np.insert(hidden(TRUTH), 3, np.nan, axis=0), 5, np.nan, axis=1)
    with pytest.warns(rf.RankfillWarning, match="row 3 and column 5") as caught:
        fit = solver(table)
    filled = fit.filled()
    assert len(caught) == 1
    assert np.isnan(filled).sum() == sum(table.shape) - 1
    assert distance(np.delete(np.delete(filled, 3, 0), 5, 1), TRUTH) < solver.error
    assert np.isfinite(fit.filled(fallback=True)).all()


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_table_is_filled_with_its_constant(solver, value):
    rank = {"rank": 1} if solver.is_told_the_rank else {}
    filled = solver(hidden(np.full(TRUTH.shape, value)), **rank).filled()
    np.testing.assert_allclose(filled, value, rtol=10 * solver.error, atol=solver.error)


@pytest.mark.parametrize("table", [[[2.0]], [[1.0, 2.0, 3.0]], [[1.0], [2.0]]], ids=str)
def test_the_smallest_tables_come_back_whole(solver, table):
    assert solver(table, rank=None, warn=False).filled().tolist() == table


def test_weights_discount_bad_cells(solver):
    solver.needs("weights")
    bad = np.random.default_rng(2).random(TRUTH.shape) < 0.05
    noise = {"noise": 0.1} if solver.method == "nuclear" else {}
    fit = solver(hidden(NOISY + 10 * bad), weights=np.where(bad, 1e-4, 1.0), **noise)
    assert distance(estimate(fit), TRUTH) < 0.15


def test_starts_from_an_earlier_fit(solver):
    solver.needs("start")
    earlier = solver(hidden(NOISY), max_iterations=2, warn=False)
    assert distance(estimate(solver(hidden(TRUTH), start=earlier)), TRUTH) < solver.error


def test_error_bars_are_honest(solver):
    fit = on_noise(solver)
    rows, columns = np.nonzero(~GIVEN)
    low, high = fit.interval(rows, columns)
    error = np.sqrt(np.mean((fit.predict(rows, columns) - NOISY[~GIVEN]) ** 2))
    assert 0.8 < np.mean((low <= NOISY[~GIVEN]) & (NOISY[~GIVEN] <= high)) < 0.98
    assert error / 1.5 < fit.expected_error < 1.5 * error
    assert fit.baseline_error > 1.5 * fit.expected_error
