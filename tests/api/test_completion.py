"""What a `Completion` gives out."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.linalg import block_diag
from scipy.sparse import csr_array

import rankfill as rf
from rankfill.api.problem import pose
from rankfill.core.fit import Fit, StopReason

_ = np.nan
RANK_ONE = {"method": "least-squares", "rank": 1}
TRUTH = np.outer([1.0, 2, 3], [1, 2, 4])
TABLE = np.where(np.eye(3), _, TRUTH)


@pytest.fixture(scope="module")
def noisy():
    """A table with an empty row, its truth, and its fit."""
    generator = np.random.default_rng(3)
    truth = generator.standard_normal((50, 2)) @ generator.standard_normal((2, 130))
    table = truth + 0.1 * generator.standard_normal(truth.shape)
    table[generator.random(truth.shape) < 0.6] = table[4] = _
    return table, truth, rf.complete(table, method="least-squares", rank=2, warn=False)


@pytest.mark.parametrize(
    ("given", "kind", "dtype"),
    [
        (TABLE.tolist(), np.ndarray, np.float64),
        (TABLE.astype(np.float32), np.ndarray, np.float32),
        (np.ma.masked_invalid(TABLE), np.ma.MaskedArray, np.float64),
        (csr_array(np.nan_to_num(TABLE)), np.ndarray, np.float64),
        (pd.DataFrame(TABLE, list("xyz"), list("abc")), pd.DataFrame, np.float64),
        (pl.DataFrame(TABLE, list("abc")), pl.DataFrame, np.float64),
    ],
    ids=["lists", "float32", "masked", "sparse", "pandas", "polars"],
)
def test_filled_has_the_type_of_the_input(given, kind, dtype):
    filled = rf.complete(given, **RANK_ONE).filled()
    assert type(filled) is kind
    assert np.asarray(filled).dtype == dtype
    np.testing.assert_allclose(np.asarray(filled), TRUTH, rtol=1e-6)


def test_positions_broadcast_and_are_checked():
    fit = rf.complete(TABLE, **RANK_ONE)
    assert fit.predict(1, 1) == pytest.approx(4)
    np.testing.assert_allclose(fit.predict([[0], [2]], [0, 1, 2]), TRUTH[::2])
    assert fit.predict([], []).shape == (0,)
    for rows, columns, message in (
        ([3], [0], "row position 3 is outside"),
        ([0], [-1], "column position -1"),
        ([0.5], [0], "whole numbers"),
        ([0, 1], [0, 1, 2], "do not pair up"),
    ):
        with pytest.raises(rf.InputError, match=message):
            fit.predict(rows, columns)


def test_cells_are_found_by_label():
    fit = rf.complete(pd.DataFrame(TABLE, list("zyx"), [30, 10, 20]), **RANK_ONE)
    np.testing.assert_allclose(fit.at(["x", "y"], [20, 10]), [12, 4])
    with pytest.raises(rf.InputError, match="no column is labelled 0"):
        fit.at("x", 0)


def test_a_blank_row_has_a_guess_on_request(noisy):
    _, truth, fit = noisy
    assert np.isnan([fit.predict(4, 0), *fit.interval(4, 0), fit.sample(1)[0, 4, 0]]).all()
    columns = np.arange(130)
    low, high = fit.interval(4, columns, fallback=True)
    np.testing.assert_allclose(fit.predict(4, columns, True), fit.filled(fallback=True)[4])
    assert np.median(high - low) > truth.std()
    spreads = fit.sample(30, fallback=True)[:, 4].std(axis=0)
    assert np.median(spreads / (high - low)) == pytest.approx(1 / 3.3, rel=0.3)


def test_intervals_nest_by_level(noisy):
    fit = noisy[2]
    ends = [fit.interval(0, np.arange(130), level) for level in (0.5, 0.99)]
    assert (np.diff([ends[1][0], *ends[0], ends[1][1]], axis=0) > 0).all()
    with pytest.raises(rf.InputError, match="between 0 and 1"):
        fit.interval(0, 0, 90)


def test_draws_keep_measured_cells_and_spread_as_the_intervals_do(noisy):
    table, _, fit = noisy
    draws, known = fit.sample(30), ~np.isnan(table)
    assert (draws[:, known] == table[known]).all()
    assert np.array_equal(draws, fit.sample(30), equal_nan=True)
    assert not np.array_equal(draws[0], fit.sample(1, seed=1)[0], equal_nan=True)
    rows, columns = np.nonzero(~known & known.any(axis=1, keepdims=True))
    low, high = fit.interval(rows, columns)
    inside = (low <= draws[:, rows, columns]) & (draws[:, rows, columns] <= high)
    assert inside.mean() == pytest.approx(0.9, abs=0.02)


def test_draws_of_a_frame_are_frames():
    draws = rf.complete(pd.DataFrame(TABLE, list("xyz"), list("abc"))).sample(2)
    assert [list(draw.index) for draw in draws] == [list("xyz")] * 2


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("count", [1, 3, 40, 500])
def test_top_is_the_head_of_each_sorted_row(noisy, count, largest):
    table, _, fit = noisy
    scores = np.where(np.isnan(table), fit.filled(), np.nan)
    order = np.argsort(-scores if largest else scores, axis=1)[:, :count]
    wanted = np.take_along_axis(scores, order, 1)
    real = ~np.isnan(wanted)
    rows, columns, values = fit.top(count, largest=largest)
    assert np.array_equal(rows, np.nonzero(real)[0])
    assert np.array_equal(columns, order[real])
    np.testing.assert_allclose(values, wanted[real])


def test_a_huge_table_is_ranked_in_bounded_memory_and_never_filled():
    size = 400_000
    rows, columns = np.r_[np.arange(size), [0] * size], np.r_[[0] * size, np.arange(size)]
    problem = pose(rf.Observations(rows, columns, columns, (size, size)), threads=1)
    factors = np.ones((size, 1)), np.arange(size)[:, None] * 1.0
    fit = rf.Completion(problem, Fit(*factors, 1, StopReason.CONVERGED))
    with pytest.raises(rf.InputError, match=r"predict.*top"):
        fit.filled()
    tracemalloc.start()
    try:
        found = fit.top(2, np.arange(60))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found[1].tolist() == [size - 1, size - 2] * 59
    assert peak < 40e6


def test_an_exact_fit_owns_up_to_its_guesses(generator):
    truth = generator.standard_normal((20, 2)) @ generator.standard_normal((2, 20))
    known = block_diag(np.ones((10, 10)), np.ones((10, 10))) > 0
    known[0, 10] = True
    fit = rf.complete(np.where(known, truth, _))
    error = np.sqrt(np.mean((fit.filled() - truth)[~known] ** 2))
    assert error / 2 < fit.expected_error < 2 * truth.std()
    assert fit.sample(20).std(axis=0)[~known].min() > error / 5
    assert "too few entries tie the table together" in str(fit)


def test_the_summary_is_plain_data_and_labels_stay_text():
    frame = pd.DataFrame(np.vstack([TABLE, [_] * 3]), ["x", "y", "z", "<b>"], list("abc"))
    fit = rf.complete(frame, warn=False, **RANK_ONE)
    facts = json.loads(json.dumps(fit.summary(), allow_nan=False))
    assert (facts["measured"], facts["empty_rows"], facts["rank"]) == (6, 1, 1)
    assert "nothing is measured in row <b>" in str(fit)
    assert "&lt;b&gt;" in fit._repr_html_()
    assert "<b>" not in fit._repr_html_()
    assert repr(fit) == "<Completion of 4 by 3: least-squares, rank 1, converged>"


def test_a_completion_can_be_sent_to_another_process():
    frame = pd.DataFrame(TABLE, list("xyz"), list("abc"))
    fit = rf.complete(frame, progress=lambda step: None, **RANK_ONE)
    assert pickle.loads(pickle.dumps(fit)).filled().equals(fit.filled())
