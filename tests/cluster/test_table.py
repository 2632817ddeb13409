import pandas as pd
import pytest

import rankfill as rf

dd = pytest.importorskip("dask.dataframe")


def test_with_no_client_a_dask_frame_is_read_as_any_long_frame():
    frame = pd.DataFrame({"row": list("aab"), "column": list("xyx"), "value": [2.0, 3, 3]})
    fit = rf.complete(dd.from_pandas(frame, 2), method="least-squares", rank=1)
    assert fit.at("b", "y") == pytest.approx(4.5)


def test_a_frame_without_the_three_columns_is_refused():
    frame = dd.from_pandas(pd.DataFrame({"user": [1], "column": [2], "value": [3.0]}), 1)
    with pytest.raises(rf.InputError, match="no column has the name 'row'"):
        rf.complete(frame)
