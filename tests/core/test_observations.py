import json
from datetime import date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankfill import InputError, Observations
from rankfill.core.labels import Dialect, Labels, as_objects

CELLS = st.tuples(st.integers(0, 4), st.integers(0, 3), st.floats(-1e6, 1e6))


@given(st.lists(CELLS, min_size=1, max_size=40))
def test_cells_are_sorted_and_replicates_averaged(cells):
    groups = {}
    for row, column, value in cells:
        groups.setdefault((row, column), []).append(value)
    table = Observations(*zip(*cells, strict=True), (5, 4))
    assert list(zip(table.rows, table.columns, strict=True)) == sorted(groups)
    assert table.values == pytest.approx([np.mean(groups[x]) for x in sorted(groups)], abs=1e-6)
    counts = np.ones(len(table)) if table.counts is None else table.counts
    assert counts.tolist() == [len(groups[cell]) for cell in sorted(groups)]


def test_replicates_are_weighed():
    table = Observations([0, 0, 1], [0, 0, 0], [4, 8, 1], (2, 1), weights=[3, 1, 2])
    assert (table.values.tolist(), table.weights.tolist()) == ([5, 1], [4, 2])


def test_later_changes_to_the_input_do_not_reach_it():
    rows, columns, values = np.int32([0, 1]), np.int32([0, 1]), np.array([1.0, 2.0])
    table = Observations(rows, columns, values, (2, 2))
    rows[0], columns[0], values[0] = 1, 1, 9
    assert (table.rows[0], table.columns[0], table.values[0]) == (0, 0, 1)
    with pytest.raises(ValueError, match="read-only"):
        table.values[0] = 9


@pytest.mark.parametrize(
    ("rows", "columns", "values", "shape", "message"),
    [
        ([2], [0], [1], (2, 2), "row position 2 is outside 0 to 1"),
        ([0], [-1], [1], (2, 2), "column position -1"),
        ([2**32], [0], [1], (2, 2), "outside"),
        ([0.5], [0], [1], (2, 2), "whole numbers"),
        (["a"], [0], [1], (2, 2), "whole numbers"),
        ([0, 1], [0], [1], (2, 2), "one length"),
        ([0], [1], [np.inf], (2, 2), "row 0, column 1 is infinite"),
        ([0], [0], [1j], (2, 2), "real numbers"),
        ([0], [0], ["x"], (2, 2), "real numbers"),
        ([0], [0], [1], (2,), "two whole numbers"),
        ([], [], [], (0, 2), "needs a row"),
        ([0], [0], [1], (10**12, 2), "past the limit"),
    ],
)
def test_bad_cells_are_refused(rows, columns, values, shape, message):
    with pytest.raises(InputError, match=message):
        Observations(rows, columns, values, shape)


def test_labels_are_found_exactly():
    table = Observations(
        [0], [0], [1], (3, 2), row_labels=["b", "a", "b"], column_labels=["1", "2"]
    )
    assert [x.tolist() for x in table.locate(["a"], ["2", "1"])] == [[1], [1, 0]]
    with pytest.raises(InputError, match="no column is labelled 1; did you mean '1'"):
        table.locate("a", 1)
    with pytest.raises(InputError, match="several rows"):
        table.locate("b", "1")


def test_labels_survive_json():
    rows = as_objects([("a", 1), ("b", date(2020, 1, 2)), (None, datetime(2020, 1, 2, 3))])
    labels = Labels(rows, as_objects([1.5, "x"]), ("p", "q"), dialect=Dialect(";", ",", True))
    back = Labels.from_record(json.loads(json.dumps(labels.to_record())))
    assert (list(back.rows), list(back.columns)) == (list(rows), [1.5, "x"])
    assert (back.row_titles, back.dialect) == (("p", "q"), labels.dialect)
