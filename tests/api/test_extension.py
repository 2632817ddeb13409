"""New rows and columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankfill as rf

_ = np.nan


@pytest.fixture(scope="module")
def fit():
    table = pd.DataFrame(np.outer([1.0, 2, 3, 4, 5], [1, 2, 3]), list("vwxyz"), list("abc"))
    return rf.complete(table, method="least-squares", rank=1)


def test_new_rows_come_back_in_their_own_type_and_order(fit):
    frame = fit.extend(pd.DataFrame({"c": [30, _], "a": [_, 7], "b": _}, ["p", "q"]))
    assert (list(frame.index), list(frame.columns)) == (["p", "q"], ["c", "a", "b"])
    np.testing.assert_allclose(frame, [[30, 10, 20], [21, 7, 14]], rtol=1e-6)
    polars = fit.extend(pl.DataFrame({"name": ["p"], "a": [10], "b": [None], "c": [None]}))
    assert polars.row(0) == ("p", 10, pytest.approx(20), pytest.approx(30))
    np.testing.assert_allclose(fit.extend([10, _, _]), [10, 20, 30], rtol=1e-6)


def test_columns_left_out_are_added(fit):
    assert fit.extend({"b": 20}) == pytest.approx({"a": 10, "b": 20, "c": 30})
    series = fit.extend(pd.Series({"c": 3.0}, name="p"))
    assert (series.name, series.to_dict()) == ("p", pytest.approx({"a": 1, "b": 2, "c": 3}))
    assert fit.extend(pd.DataFrame({"b": [4.0]})).iloc[0].tolist() == pytest.approx([2, 4, 6])


def test_a_line_of_a_frame_keeps_its_label():
    frame = pd.DataFrame({"name": list("xyz"), "a": [1, 2, 3.0], "b": [2, 4, _]})
    filled = rf.complete(frame, method="least-squares", rank=1).extend(frame.iloc[2])
    assert filled.to_dict() == {"name": "z", "a": 3, "b": pytest.approx(6)}


def test_a_long_table_is_extended_by_a_long_frame():
    lines = pl.DataFrame({"user": list("xxyy"), "item": list("abab"), "score": [1, 2, 2, 4]})
    table = rf.Observations.from_long(lines, "user", "item", "score")
    new = pl.DataFrame({"user": ["z"], "item": ["b"], "score": [6.0]})
    filled = rf.complete(table, method="least-squares", rank=1).extend(new)
    assert filled.row(0, named=True) == {"user": "z", "a": pytest.approx(3), "b": 6}


def test_a_large_table_teaches_through_a_sample_of_its_rows(generator, monkeypatch):
    monkeypatch.setattr("rankfill.api.estimate._LEARNED_ENTRIES", 100)
    table = generator.standard_normal((901, 2)) @ generator.standard_normal((2, 6))
    fit = rf.complete(table[1:], method="least-squares", rank=2)
    np.testing.assert_allclose(fit.extend([*table[0, :3], _, _, _]), table[0], atol=1e-4)


def test_new_columns(fit):
    filled = fit.extend(pd.DataFrame({"d": [_, 20]}, ["z", "w"]), axis=1)
    assert filled["d"].to_dict() == pytest.approx({"v": 10, "w": 20, "x": 30, "y": 40, "z": 50})


@pytest.mark.parametrize(
    ("new", "axis", "message"),
    [
        ([[1, _]], 0, "has 3 columns and the new cells have 2"),
        ([[1, _, _]], 1, "has 5 rows and the new cells have 1"),
        ({"d": 1}, 0, "no column is labelled 'd'"),
        ([[np.inf, _, _]], 0, "infinite"),
        ([[1, _, _]], 2, "axis must be"),
    ],
)
def test_new_cells_that_do_not_fit_are_refused(fit, new, axis, message):
    with pytest.raises(rf.InputError, match=message):
        fit.extend(new, axis)


def test_an_empty_new_row_stays_blank_unless_a_guess_is_asked_for(fit):
    with pytest.warns(rf.RankfillWarning, match="row 1"):
        filled = fit.extend([[10, _, _], [_, _, _]])
    assert np.isnan(filled).tolist() == [[False] * 3, [True] * 3]
    np.testing.assert_allclose(fit.extend([_, _, _], fallback=True), [3, 6, 9], rtol=0.2)


def test_intervals_of_new_rows_are_honest(generator):
    table = generator.standard_normal((250, 3)) @ generator.standard_normal((3, 25))
    table += 0.2 * generator.standard_normal(table.shape)
    given = np.where(generator.random(table.shape) < 0.6, table, _)
    fit, missing = rf.complete(given[:150]), np.isnan(given[150:])
    low, high = fit.extend_interval(given[150:])
    assert np.sqrt(np.mean((fit.extend(given[150:]) - table[150:])[missing] ** 2)) < 0.3
    assert 0.84 < ((low <= table[150:]) & (table[150:] <= high))[missing].mean() < 0.96


def test_new_rows_keep_a_sum_that_no_low_rank_expresses(generator):
    shares = generator.dirichlet(np.ones(5), 260).round(3)
    fit = rf.complete(np.where(generator.random((200, 5)) < 0.9, shares[:200], np.nan))
    new = np.where(np.arange(5) == 2, np.nan, shares[200:])
    assert np.abs(fit.extend(new) - shares[200:]).max() < 0.05
