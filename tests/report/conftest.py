import numpy as np
import pytest

import rankfill as rf

ROWS = [
    "</script><img src=x onerror=alert(1)>",
    "$\\frac$",
    "東京",
    "a\x07b",
    "{{ 7 * 7 }}",
    "<u>empty",
]
COLUMNS = ["<!--", '"><b>', "&amp;", "plain"]


@pytest.fixture(scope="package")
def fit():
    """A table with awkward labels, two gaps and an empty row."""
    table = np.outer(np.arange(1.0, 7), [10, 20, 15, 40])
    table += np.random.default_rng(0).normal(size=table.shape).round(1)
    table[0, 1] = table[2, 3] = table[5] = np.nan
    rows, columns = np.indices(table.shape).reshape(2, -1)
    labels = {"row_labels": ROWS, "column_labels": COLUMNS}
    observations = rf.Observations(rows, columns, table.ravel(), table.shape, **labels)
    return rf.complete(observations, warn=False)


@pytest.fixture(scope="package")
def page(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    fit.report(path, title="<i>my</i> table")
    return path
