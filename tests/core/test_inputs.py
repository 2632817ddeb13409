import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import rankfill as rf
from rankfill.core.inputs import as_observations

NAN = np.nan
FULL = np.outer([1.0, 2.0, 3.0], [2.0, 0.0, 5.0])
GAPPY = np.where([[1, 1, 1], [1, 1, 0], [0, 1, 1]], FULL, NAN)


def filled(data, **options):
    return rf.complete(data, method="least-squares", rank=1, **options).filled()


def dense(table):
    values = np.full(table.shape, NAN)
    values[table.rows, table.columns] = table.values
    return values


@pytest.mark.parametrize(
    "data",
    [
        GAPPY,
        np.asfortranarray(GAPPY),
        GAPPY.astype(">f8"),
        np.repeat(GAPPY, 2, axis=1)[:, ::2],
        [[2, 0, 5], [4, 0, None], [NAN, 0, 15]],
        np.ma.masked_array(FULL.astype(int), np.isnan(GAPPY)),
        pd.DataFrame(GAPPY),
        pd.DataFrame(GAPPY).astype("Int64"),
        pd.DataFrame(GAPPY).astype(object),
        pl.DataFrame(GAPPY),
        pl.DataFrame(GAPPY, nan_to_null=True).lazy(),
    ],
)
def test_every_dense_kind_gives_the_same_cells(data):
    np.testing.assert_array_equal(dense(as_observations(data)), GAPPY)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr", "lil", "dok"])
def test_stored_zeros_are_measured(form):
    where = np.nonzero(~np.isnan(GAPPY))
    matrix = sparse.coo_array((GAPPY[where], where), GAPPY.shape)
    matrix = matrix.tobsr((1, 1)) if form == "bsr" else matrix.asformat(form)
    np.testing.assert_array_equal(dense(as_observations(matrix)), GAPPY)


def test_repeats_in_a_sparse_array_are_not_summed():
    matrix = sparse.coo_array(([4.0, 6.0], ([0, 0], [1, 1])), (2, 2))
    assert as_observations(matrix).values.tolist() == [5]
    assert matrix.data.tolist() == [4, 6]


def test_a_broken_sparse_array_reaches_no_kernel():
    matrix = sparse.csr_array(np.eye(3))
    matrix.indices[1] = 7
    with pytest.raises(rf.InputError, match="position 7"):
        as_observations(matrix)
    matrix.indptr[1] = 9
    with pytest.raises(rf.InputError):
        as_observations(matrix)


def test_arrays_come_back_in_their_type():
    assert filled(GAPPY.astype(np.float32)).dtype == np.float32
    assert isinstance(filled(np.ma.masked_invalid(GAPPY)), np.ma.MaskedArray)
    np.testing.assert_allclose(filled(GAPPY), FULL, atol=1e-6)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["z", "a", "z"], name="site"),
        pd.Index([30, 10, 20]),
        pd.date_range("2020-01-01", periods=3, tz="UTC"),
        pd.MultiIndex.from_tuples([("a", 2), ("a", 1), ("b", 1)], names=["p", "q"]),
    ],
)
def test_a_pandas_frame_keeps_its_labels_order_and_types(index):
    def frame(values):
        table = pd.DataFrame(values, index, pd.Index([2001, "x", "x"], name="test"))
        table.insert(1, "group", pd.Categorical(["u", "v", "u"]))
        return table.astype({2001: "Float32"})

    given = frame(GAPPY)
    pd.testing.assert_frame_equal(filled(given), frame(FULL), atol=1e-5)
    pd.testing.assert_frame_equal(given, frame(GAPPY))


def test_a_polars_frame_keeps_its_labels_and_order():
    def frame(values):
        table = pl.DataFrame(values, ["c", "b", "a"], nan_to_null=True)
        return table.insert_column(1, pl.Series("id", [7, 3, 5]))

    assert_frame_equal(filled(frame(GAPPY), labels="id"), frame(FULL), abs_tol=1e-5)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4.0, 3, 5], "timestamp": [7, 8, 9]},
            r"looks long.*from_long\(frame, 'user', 'item', 'rating'\)",
        ),
        ({"id": [7, 3, 5], "a": [1.5, None, 2.0], "b": [1.0, 2, 3]}, r"labels=\['id'\]"),
        ({"n": list("xyz"), "a": ["1.5", "oops", "2"], "b": [1.0, 2, 3]}, "row y, column a.*oops"),
        ({"a": ["1,5", None, "2,5"], "b": [1.0, 2, 3]}, "row 0, column a.*1,5"),
        ({"n": list("xyz"), "m": list("pqr")}, "no column of numbers"),
        ({"a": [], "b": []}, "empty"),
    ],
)
def test_doubtful_frames_are_refused(library, columns, message):
    with pytest.raises(rf.InputError, match=message):
        as_observations(library.DataFrame(columns))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("table.csv", r"rankfill.read\('table.csv'\)"),
        (np.zeros(3), "rows and columns"),
        (pd.Series([1.0, 2.0]), "rows and columns"),
        ([[1, 2], [3]], "regular array"),
        ({"a": [1, 2]}, "real numbers"),
        (pd.DataFrame({"a": [1j, 2], "b": [1, 2]}), "not complex"),
        (pl.DataFrame({"a": [[1], [2]], "b": [1, 2]}), "lists or records"),
        (None, "rows and columns"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(rf.InputError, match=message):
        as_observations(data)
