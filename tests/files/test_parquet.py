import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankfill as rf

LONG = pl.DataFrame({"user": [7, 7, 2], "item": list("qpq"), "rating": np.float32([4, 3, 5])})
TABLE = [2, 7], ["q", "p"], [[5, None], [4, 3]]


def test_a_long_file_keeps_its_types(tmp_path, contents):
    LONG.write_parquet(tmp_path / "a[1]")
    table = rf.read(tmp_path / "a[1]")
    assert contents(table) == TABLE
    assert table.values.dtype == np.float32


def test_streamed_columns_give_the_same_table_and_faults(tmp_path, contents, monkeypatch):
    monkeypatch.setattr("rankfill.files.parquet._LEAST_STREAMED", 0)
    LONG.write_parquet(path := tmp_path / "t.parquet", row_group_size=1)
    assert contents(rf.read(path)) == TABLE
    LONG.with_columns(user=pl.Series([7, None, 2])).write_parquet(path)
    with pytest.raises(rf.InputError, match="line 2 has no user"):
        rf.read(path)


def test_a_folder_is_one_table(tmp_path, contents):
    with pytest.raises(rf.InputError, match=r"no .parquet files"):
        rf.read(tmp_path)
    for k, part in enumerate(LONG.iter_slices(2)):
        part.write_parquet(tmp_path / f"part{k}.parquet")
    assert contents(rf.read(tmp_path)) == TABLE


@pytest.mark.parametrize("index", [["x", "y"], [17, 4]])
def test_a_pandas_index_labels_the_rows(read, contents, index):
    frame = pd.DataFrame({"a": [1.5, 3], "b": [2, None]}, index)
    assert contents(read(frame.to_parquet())) == (index, ["a", "b"], [[1.5, 2], [3, None]])


def test_a_named_pandas_index_is_no_data(read):
    frame = pd.DataFrame({"a": [1.5, 3], "b": [2, None]}, pd.Index([0.1, 0.3], name="dose"))
    assert list(read(frame.to_parquet()).row_labels) == [0.1, 0.3]


def test_the_index_of_a_filtered_long_frame_is_not_used(read, contents):
    frame = pd.DataFrame(LONG.to_dict(as_series=False), [5, 9, 11]).set_axis(list("ijv"), axis=1)
    frame["i"] = frame["i"].astype(str)
    assert contents(read(frame.to_parquet()))[2] == TABLE[2]


def test_a_cut_file_is_refused(read):
    with pytest.raises(rf.InputError, match="cannot be read as Parquet"):
        read(pd.DataFrame({"a": [1.5]}).to_parquet()[:-20])
