from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankfill as rf

pytestmark = pytest.mark.parametrize("library", [pd, pl])
from_long = rf.Observations.from_long


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        (["z", "a", "z"], ["z", "a"]),
        ([30, 4, 30], [4, 30]),
        ([2**60, -5, 2**60], [-5, 2**60]),
        (["30", "04", "30"], ["04", "30"]),
        ([30.0, 4.0, 30.0], [4.0, 30.0]),
        ([2.5, 0.5, 2.5], [2.5, 0.5]),
        ([date(2021, 1, 1), date(2020, 1, 1), date(2021, 1, 1)], None),
    ],
)
def test_labels_keep_their_order_but_whole_numbers_are_sorted(library, given, labels):
    table = from_long(library.DataFrame({"row": given, "column": list("ppq"), "value": [1, 2, 3]}))
    assert list(table.row_labels) == (labels or given[:2])
    by_value = table.rows[np.argsort(table.values)]
    assert list(table.row_labels[by_value]) == given


def test_a_long_frame_comes_back_wide_in_its_library(library):
    frame = library.DataFrame({"who": list("yyx"), "what": list("qpq"), "n": [2, 3, 3]})
    fit = rf.complete(from_long(frame, "who", "what", "n"), method="least-squares", rank=1)
    assert isinstance(fit.filled(), library.DataFrame)
    assert list(fit.filled()["p"]) == pytest.approx([3, 4.5])
    assert fit.at("x", "p") == pytest.approx(4.5)


def test_repeats_that_differ_elsewhere_need_a_choice(library):
    frame = library.DataFrame(
        {"row": list("aab"), "column": list("ppp"), "year": [1, 2, 1], "value": [4, 6, 1]}
    )
    with pytest.raises(rf.InputError, match=r"row a, column p .* year 1 and 2"):
        from_long(frame)
    assert from_long(frame, average_repeats=True).values.tolist() == [5, 1]
    assert list(from_long(frame, column=["column", "year"]).column_labels) == [("p", 1), ("p", 2)]


def test_a_late_differing_repeat_is_found(library):
    rows = np.repeat(np.arange(1500), 2)
    lines = {"row": rows, "column": rows % 3, "value": rows * 1.0, "run": np.zeros(3000, int)}
    assert len(from_long(library.DataFrame(lines))) == 1500
    lines["run"][-1] = 1
    with pytest.raises(rf.InputError, match="row 1499"):
        from_long(library.DataFrame(lines))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "line 1 has no row"),
        ({"row": "nothing"}, "no column has the name 'nothing'"),
        ({"row": "column"}, "different columns"),
    ],
)
def test_bad_roles_and_blank_labels_are_refused(library, options, message):
    frame = library.DataFrame({"row": [1, None], "column": [1, 2], "value": [1, 2]})
    with pytest.raises(rf.InputError, match=message):
        from_long(frame, **options)
