"""Small inputs on which other tools have failed their users."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.sparse import coo_array

import rankfill as rf

_ = np.nan
RANK_ONE = {"method": "least-squares", "rank": 1}
both_methods = pytest.mark.parametrize("options", [RANK_ONE, {}], ids=["least-squares", "auto"])


def dense(filled):
    return np.asarray(filled, float)


@pytest.mark.parametrize(
    "table",
    [
        np.array([[1, 0], [2, _]]),
        coo_array(([1, 0, 2], ([0, 0, 1], [0, 1, 0]))),
        rf.Observations.from_long(
            pd.DataFrame({"r": list("aab"), "c": list("xyx"), "v": [1, 0, 2]}), "r", "c", "v"
        ),
    ],
    ids=["dense", "sparse", "long"],
)
def test_a_zero_is_a_measurement(table):
    fit = rf.complete(table, **RANK_ONE)
    assert len(fit.observations) == 3
    assert dense(fit.filled())[1, 1] == pytest.approx(0, abs=1e-7)


def test_integers_are_filled_with_fractions():
    table = np.ma.array([[2, 3], [3, 0]], mask=[[0, 0], [0, 1]])
    assert rf.complete(table, **RANK_ONE).filled()[1, 1] == pytest.approx(4.5)


@both_methods
@pytest.mark.parametrize("flip", [False, True])
def test_a_blank_line_stays_blank_and_is_named(options, flip):
    table = pd.DataFrame(np.outer([1.0, 2, 3, 4], [1, _, 3]), list("wxyz"), list("abc"))
    table.loc["x", "c"] = _
    table = table.T if flip else table
    with pytest.warns(rf.RankfillWarning, match="row b" if flip else "column b") as caught:
        filled = rf.complete(table, **options).filled()
    filled = filled.T if flip else filled
    assert len(caught) == 1
    assert filled.shape == (4, 3)
    assert filled["b"].isna().all()
    assert filled[["a", "c"]].notna().all().all()


@both_methods
def test_cells_between_two_groups_stay_blank(options):
    inside = block_diag(np.ones((2, 2)), np.ones((2, 2))) > 0
    table = np.where(inside, np.outer([1, 2, 3, 4], [2, 1, 4, 3]), _)
    with pytest.warns(rf.RankfillWarning, match="2 groups"):
        fit = rf.complete(table, **options)
    assert np.array_equal(fit.filled(), table, equal_nan=True)
    assert rf.diagnose(table).groups == 2
    assert np.isfinite(fit.filled(fallback=True)).all()
    rows, columns = rf.suggest(table, 1)
    table[rows, columns] = 1.0
    assert rf.diagnose(table).groups == 1


@both_methods
def test_rows_of_one_value_leave_the_error_finite(options, generator):
    table = np.outer(generator.uniform(1, 2, 30), generator.uniform(1, 2, 6))
    table += 0.01 * generator.standard_normal(table.shape)
    table[10:] = np.where(np.eye(6)[np.arange(20) % 6], table[10:], _)
    fit = rf.complete(table, **options)
    assert 0 < fit.expected_error < 0.3
    assert np.isfinite(fit.filled()).all()


@both_methods
def test_names_keep_their_order(options):
    table = pd.DataFrame([[1, 2, 3], [2, _, 6], [3, 6, 9]], ["z", "a", "m"], ["q", "b", "k"])
    filled = rf.complete(table, **options).filled()
    assert list(filled.index) == ["z", "a", "m"]
    assert list(filled.columns) == ["q", "b", "k"]
    assert filled.loc["m", "b"] == 6


@both_methods
def test_an_infinite_cell_is_named(options):
    table = pd.DataFrame([[1, np.inf], [2, _]], ["a", "b"], ["x", "y"])
    with pytest.raises(rf.InputError, match="row a, column y is infinite"):
        rf.complete(table, **options)


@both_methods
def test_too_high_a_rank_gets_the_allowed_range(options):
    with pytest.raises(rf.InputError, match="from 1 to 2"):
        rf.complete(np.ones((10, 2)), **options | {"rank": 3})


@pytest.mark.parametrize(("shape", "share"), [((30, 20), 0.5), ((6, 5), 0.8)])
def test_effects_alone_are_filled_exactly(shape, share, generator):
    truth = np.add.outer(generator.normal(10, 3, shape[0]), generator.normal(0, 2, shape[1]))
    missing = generator.random(shape) > share
    fit = rf.complete(np.where(missing, _, truth))
    np.testing.assert_allclose(fit.filled(), truth, atol=1e-5)
    low, high = fit.interval(*np.nonzero(missing))
    assert ((low <= truth[missing]) & (truth[missing] <= high) & (high - low < 0.01)).all()


def thin_row(truth):
    open_cells = np.zeros(truth.shape, bool)
    open_cells[0, 1:] = True
    return open_cells, "fewer in row 0"


def joined_blocks(truth):
    open_cells = block_diag(np.ones((10, 10)), np.ones((10, 10))) == 0
    open_cells[0, 10] = False
    return open_cells, "too few entries tie the table together"


@pytest.mark.parametrize("pattern", [thin_row, joined_blocks])
def test_undetermined_cells_are_blank_or_have_wide_intervals(pattern, generator):
    truth = generator.standard_normal((20, 2)) @ generator.standard_normal((2, 20))
    open_cells, cause = pattern(truth)
    table = np.where(open_cells, _, truth)
    table[5, 6] = _
    with pytest.warns(rf.RankfillWarning, match=cause):
        filled = rf.complete(table, method="least-squares", rank=2).filled()
    assert np.array_equal(np.isnan(filled), open_cells)
    assert filled[5, 6] == pytest.approx(truth[5, 6], abs=1e-6)

    fit = rf.complete(table)
    low, high = fit.interval(*np.nonzero(open_cells))
    assert np.median(high - low) > 0.5 * truth.std()
    assert np.median(high - low) > 5 * np.ptp(fit.interval(5, 6))
    assert np.mean((low <= truth[open_cells]) & (truth[open_cells] <= high)) > 0.6


def test_a_table_with_no_best_fit_does_not_converge():
    with pytest.warns(rf.RankfillWarning, match="not converged"):
        fit = rf.complete([[0, 1], [1, _]], **RANK_ONE)
    assert not fit.converged
    default = rf.complete([[0, 1], [1, _]], warn=False)
    assert not default.converged or abs(default.predict(1, 1)) < 10


def test_ratings_are_never_completed_as_a_wide_table(generator):
    users, items = np.divmod(generator.choice(200, 60, replace=False), 20)
    frame = pd.DataFrame({"user": users, "item": items, "rating": generator.integers(1, 6, 60)})
    with pytest.raises(rf.InputError, match="from_long"):
        rf.complete(frame.assign(timestamp=generator.integers(10**9, 2 * 10**9, 60)))


@pytest.mark.parametrize("method", ["least-squares", "auto"])
def test_svd_is_in_order_and_rebuilds_the_fit(method, generator):
    u, v = (np.linalg.qr(generator.standard_normal((size, 3)))[0] for size in (30, 20))
    table = np.where(generator.random((30, 20)) < 0.8, u * [3, 9, 1] @ v.T, _)
    fit = rf.complete(table, method=method, rank=3)
    left, values, right = fit.svd()
    np.testing.assert_allclose(values, [9, 3, 1], rtol=1e-6)
    np.testing.assert_allclose(left * values @ right, fit.left @ fit.right.T, atol=1e-12)
    assert (left.max(axis=0) >= -left.min(axis=0)).all()


@both_methods
@pytest.mark.parametrize("flip", [False, True])
def test_a_long_table_needs_no_square_array(options, flip, generator):
    truth = np.outer(generator.uniform(1, 2, 100_000), generator.uniform(1, 2, 20))
    table = np.where(generator.random(truth.shape).argsort(axis=1) < 5, truth, _)
    table, truth = (table.T, truth.T) if flip else (table, truth)
    rf.complete(table[:200, :200], **options)  # Loads the kernels before memory is traced.
    tracemalloc.start()
    try:
        filled = rf.complete(table, **options).filled()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * table.nbytes
    assert np.abs(filled - truth).max() < 1e-4


@both_methods
def test_a_new_row_is_completed_with_no_refit(options):
    fit = rf.complete(np.outer([1, 2, 3, 4, 5], [1, 2, 3]), **options)
    left = fit.left.copy()
    np.testing.assert_allclose(fit.extend([[10, _, _]]), [[10, 20, 30]], rtol=1e-6)
    assert np.array_equal(fit.left, left)


@both_methods
def test_an_integer_is_not_a_text_label(options):
    fit = rf.complete(pd.DataFrame([[1, 2], [2, _]], ["0", "1"], ["x", "y"]), **options)
    with pytest.raises(rf.InputError, match="no row is labelled 1"):
        fit.at([1], ["y"])


@both_methods
def test_a_symmetric_table_stays_exactly_symmetric(options, generator):
    side = generator.uniform(1, 2, 9)
    noise = 0.01 * generator.standard_normal((9, 9))
    table = np.outer(side, side) + (noise + noise.T)
    table[1, 2] = table[3, 4] = table[4, 3] = _
    filled = rf.complete(table, symmetric=True, **options).filled()
    assert np.array_equal(filled, filled.T)
    assert filled[1, 2] == table[2, 1]
    assert filled[3, 4] == pytest.approx(side[3] * side[4], abs=0.1)


@both_methods
def test_a_repeated_cell_is_averaged_and_reported(options):
    table = rf.Observations([0, 0, 0, 1], [0, 0, 1, 0], [4, 6, 10, 1], (2, 2))
    fit = rf.complete(table, **options)
    assert fit.filled()[0, 0] == 5
    assert fit.summary()["repeated_cells"] == 1
    assert "replicates in 1 repeated cell" in str(fit)
