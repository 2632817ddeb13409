"""The options of `complete`: what each does, and how a wrong one is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_array
from scipy.special import expit

import rankfill as rf

_ = np.nan
TABLE = np.array([[1, 2, 3], [2, _, 6], [3, 6, 9], [4, 8, _]])
EXACT = {"method": "least-squares", "rank": 2}


@pytest.fixture
def planted(generator):
    truth = generator.standard_normal((30, 2)) @ generator.standard_normal((2, 20))
    return truth, generator.random(truth.shape) < 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "als"}, "there is no method 'als'; choose from"),
        ({"rnak": 2}, "did you mean rank"),
        ({"rank": 0}, "from 1 to 3"),
        ({"rank": True}, "from 1 to 3"),
        ({"rank": 1.5}, "from 1 to 3"),
        ({"seed": -1}, "seed must be"),
        ({"threads": 0}, "threads must be"),
        ({"tolerance": 0}, "between 0 and 1"),
        ({"time_limit": _}, "time_limit must be"),
        ({"progress": True}, "must be a function"),
        ({"symmetric": "yes"}, "True or False"),
        ({"symmetric": True}, "square table"),
        ({"penalty": 1.0}, 'does not take penalty; leave it out, or use "nuclear"'),
        ({"method": "nuclear", "rank": 1}, "does not take rank"),
        ({"method": "nuclear", "row_weights": [1, 2]}, "list of 4 positive"),
        ({"bounds": (5, 1)}, "low below high"),
        ({"bounds": (0, 8)}, "row 2, column 2 is 9, outside the bounds"),
        ({"transform": "sqrt"}, "one of log"),
        ({"transform": "logit"}, "row 0, column 1 is 2, outside the bounds 0 to 1"),
        ({"transform": "logit", "bounds": (0, None)}, "needs both bounds"),
        ({"weights": np.ones((2, 2))}, "table of 4 by 3"),
        ({"weights": -np.ones((4, 3))}, "row 0, column 0 has the weight -1"),
        ({"weights": np.zeros((4, 3))}, "every weight is zero"),
        ({"start": TABLE}, "earlier Completion"),
        ({"labels": "name"}, "columns of a frame"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[:24],
)
def test_a_wrong_option_is_refused_by_name(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.complete(TABLE, **options)


def test_a_table_with_no_cell_is_refused():
    with pytest.raises(rf.InputError, match="no measured cell"):
        rf.complete(np.full((3, 3), _))


def test_the_log_of_zero_is_refused_with_a_way_out():
    with pytest.raises(rf.InputError, match=r"row 0, column 0 is 0.*log1p"):
        rf.complete(TABLE - 1, transform="log")


@pytest.mark.parametrize(
    ("options", "undo"),
    [
        ({"transform": "log"}, np.exp),
        ({"transform": "log1p"}, np.expm1),
        ({"transform": "logit"}, expit),
        ({"transform": "logit", "bounds": (10, 30)}, lambda x: 10 + 20 * expit(x)),
    ],
)
def test_a_transform_is_fitted_and_undone(planted, options, undo):
    truth, given = planted
    fit = rf.complete(np.where(given, undo(truth), _), **EXACT, **options)
    np.testing.assert_allclose(fit.left @ fit.right.T, truth, atol=1e-6)
    np.testing.assert_allclose(fit.filled(), undo(truth), rtol=1e-6, atol=1e-6)
    assert np.array_equal(fit.filled()[given], undo(truth)[given])


def test_errors_under_a_transform_are_in_the_units_of_the_data(planted, generator):
    truth, given = planted
    table = 1000 * np.exp(0.3 * truth + 0.05 * generator.standard_normal(truth.shape))
    fit = rf.complete(np.where(given, table, _), method="least-squares", rank=3, transform="log")
    error = np.sqrt(np.mean((fit.filled() - table)[~given] ** 2))
    low, high = fit.interval(*np.nonzero(~given))
    assert error / 1.6 < fit.expected_error < 1.6 * error
    assert np.mean((low <= table[~given]) & (table[~given] <= high)) > 0.8


def test_cells_at_a_bound_have_a_logit(planted):
    truth, given = planted
    table = np.where(given, (100 * expit(2 * truth)).round(), _)
    fit = rf.complete(table, transform="logit", bounds=(0, 100), **EXACT)
    assert np.abs(fit.filled() - 100 * expit(2 * truth)).mean() < 2
    assert "just inside" in str(fit)


def test_bounds_hold_for_everything_that_is_given_out(planted, generator):
    truth, given = planted
    table = np.where(given & (np.abs(truth) < 1.5), truth + generator.normal(0, 0.05, (30, 20)), _)
    fit = rf.complete(table.clip(-1.5, 1.5), bounds=(-1.5, 1.5), **EXACT)
    cells = np.indices(truth.shape)
    assert np.abs(fit.left @ fit.right.T).max() > 2
    for values in fit.filled(), fit.predict(*cells), fit.interval(*cells), fit.sample(2):
        assert np.abs(values).max() == 1.5
    assert fit.top(1)[2].max() == np.abs(fit.extend(table.clip(-1.5, 1.5))).max() == 1.5


def test_a_long_symmetric_table_gets_one_list_of_labels():
    sizes = dict(zip("abcde", [1.0, 2, 3, 4, 5], strict=True))
    pairs = ["ab", "ac", "bc", "bd", "ce", "de", "ae"]
    lines = [(one, other, sizes[one] * sizes[other]) for one, other in pairs]
    table = rf.Observations.from_long(pd.DataFrame(lines, columns=["row", "column", "value"]))
    fit = rf.complete(table, symmetric=True, method="least-squares", rank=1)
    filled = fit.filled()
    assert list(filled.index) == list(filled.columns)
    assert fit.at("d", "a") == pytest.approx(4) == fit.at("a", "d")
    assert filled.loc["e", "a"] == 5


def test_mirrored_cells_that_differ_are_averaged_and_reported():
    table = np.array([[1, 2, 3], [4, 4, 6], [3, 6, _]])
    fit = rf.complete(table, symmetric=True, method="least-squares", rank=1)
    assert fit.filled()[0, 1] == fit.filled()[1, 0] == 3
    assert "1 mirrored pair" in str(fit)


def test_weights_match_their_cells_in_every_form(planted):
    truth, given = planted
    weights = np.ones(truth.shape)
    weights[tuple(np.argwhere(given)[7])] = 0
    names = [f"c{k}" for k in range(20)]
    frame = pd.DataFrame(np.where(given, truth + 50 * (weights == 0), _), columns=names)
    rows, columns = np.nonzero(given)
    for form in (
        weights,
        weights[given],
        coo_array((weights[given], (rows, columns)), shape=truth.shape),
        pd.DataFrame(weights, columns=names).iloc[::-1, ::-1],
        pl.DataFrame(weights, names),
    ):
        fit = rf.complete(frame, weights=form, **EXACT)
        np.testing.assert_allclose(fit.left @ fit.right.T, truth, atol=1e-6)
        assert np.array_equal(fit.filled().to_numpy()[given], frame.to_numpy()[given])


def test_a_list_of_weights_follows_the_order_of_the_cells(planted, generator):
    truth, given = planted
    rows, columns = generator.permutation(np.argwhere(given)).T
    weights = (np.arange(len(rows)) > 2) * 1.0
    cells = rows, columns, truth[rows, columns] + 50 * (weights == 0), truth.shape
    fit = rf.complete(rf.Observations(*cells, weights=weights), **EXACT)
    np.testing.assert_allclose(fit.left @ fit.right.T, truth, atol=1e-6)
    with pytest.raises(rf.InputError, match="out of order"):
        rf.complete(rf.Observations(*cells), weights=weights, **EXACT)


def test_a_start_saves_steps(planted):
    truth, given = planted
    table = np.where(given, truth, _)
    first = rf.complete(table, **EXACT)
    assert rf.complete(table, start=first, **EXACT).fit.iterations < first.fit.iterations
    with pytest.raises(rf.InputError, match="transform=None"):
        rf.complete(np.exp(table), transform="log", start=first, **EXACT)


def test_a_start_follows_its_labels_into_a_grown_table(planted):
    truth, given = planted
    frame = pd.DataFrame(np.where(given, truth, _)).add_prefix("r", axis=0).add_prefix("c")
    first = rf.complete(frame.iloc[:27, :19], **EXACT)
    grown = frame.iloc[::-1, ::-1]
    again = rf.complete(grown, start=first, max_iterations=4, warn=False, **EXACT)
    np.testing.assert_allclose(again.filled(), truth[::-1, ::-1], atol=0.05)
    with pytest.raises(rf.InputError, match="27 by 19"):
        rf.complete(grown.to_numpy(), start=first, **EXACT)


def test_a_series_of_row_weights_is_matched_by_label(generator):
    frame = pd.DataFrame(generator.normal(size=(6, 4)), list("abcdef"), list("wxyz"))
    frame.iloc[1, 2] = frame.iloc[4, 0] = np.nan
    weights = pd.Series(np.arange(1.0, 7), frame.index)
    fits = [
        rf.complete(frame, method="nuclear", penalty=0.5, row_weights=given).filled()
        for given in (weights.to_numpy(), weights[::-1])
    ]
    np.testing.assert_array_equal(*fits)
