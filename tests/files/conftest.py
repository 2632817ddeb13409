import numpy as np
import pytest

import rankfill as rf


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file."""

    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rf.read(path, **options)

    return read


@pytest.fixture(scope="session")
def contents():
    """Gives a table's row labels, column labels and rows of values, with None for a gap."""

    def contents(table):
        values = np.full(table.shape, None)
        values[table.rows, table.columns] = table.values
        axes = table.row_labels, table.column_labels
        return *(None if x is None else list(x) for x in axes), values.tolist()

    return contents
