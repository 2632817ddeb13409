import numpy as np
import pytest

from rankfill.kernels import pattern as pattern_module
from rankfill.kernels import sorting
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import sort_entries
from rankfill.kernels.threads import using

SHAPES = [(1, 1), (1, 900), (900, 1), (40, 30), (3000, 700), (5, 2**26), (70_000, 70_000)]


@pytest.fixture(params=["cached", "in buckets"], autouse=True)
def route(request, monkeypatch):
    """Sends small inputs down the route of huge ones too."""
    if request.param == "in buckets":
        for name, size in (
            ("_CACHED", 0),
            ("_BUCKET", 64),
            ("_LEAST_PART", 50),
            ("_MOST_PART", 500),
        ):
            monkeypatch.setattr(sorting, name, size)
        monkeypatch.setattr(pattern_module, "_MOST_KEPT_ORDER", 0)
    with using(2):
        yield


def skewed(shape, generator, dtype=np.float64, count=5000):
    rows, columns = (((size - 1) * generator.random(count) ** 4).round() for size in shape)
    return rows.astype(int), columns.astype(int), generator.standard_normal(count).astype(dtype)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sorting_averages_repeats_as_numpy_does(shape, dtype, generator):
    rows, columns, values = skewed(shape, generator, dtype)
    cells, places, repeats = np.unique(
        rows * shape[1] + columns, return_inverse=True, return_counts=True
    )
    pattern, means, counts = sort_entries(rows, columns, values, shape)
    assert np.array_equal(pattern.rows * np.int64(shape[1]) + pattern.columns, cells)
    assert np.array_equal(counts, repeats)
    assert means.dtype == dtype
    assert np.allclose(means, np.bincount(places, values) / repeats, atol=1e-6)


def test_equal_replicates_stay_exact():
    _, means, counts = sort_entries(np.zeros(3, int), np.zeros(3, int), np.full(3, 0.1), (1, 1))
    assert (means.tolist(), counts.tolist()) == ([0.1], [3])


def test_distinct_cells_have_no_counts_and_leave_the_input_alone(generator):
    rows, columns = np.divmod(
        generator.permutation(
            6000,
        ).astype(np.int32),
        1000,
    )
    values = rows * 1000.0 + columns
    _, ordered, counts = sort_entries(rows, columns, values, (6, 1000))
    assert counts is None
    assert np.array_equal(ordered, np.arange(6000))
    assert np.array_equal(values, rows * 1000.0 + columns)


@pytest.mark.parametrize("shape", SHAPES[:5] + SHAPES[6:])
def test_transposing_carries_any_values_along(shape, generator):
    entries = LocalEntries(*sort_entries(*skewed(shape, generator), shape)[:2])
    order = np.argsort(entries.columns, kind="stable")
    assert np.array_equal(entries.column_counts, np.bincount(entries.columns, minlength=shape[1]))
    for source in (entries, entries.with_values(entries.values.astype(np.float32) + 1)):
        assert np.array_equal(source.T.rows, source.columns[order])
        assert np.array_equal(source.T.columns, source.rows[order])
        assert np.array_equal(source.T.values, source.values[order])


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_subset_keeps_the_marked_cells(share, generator):
    pattern = sort_entries(*skewed((3000, 700), generator), (3000, 700))[0]
    keep = generator.random(len(pattern.columns)) < share
    assert np.array_equal(pattern.subset(keep).rows, pattern.rows[keep])
    assert np.array_equal(pattern.subset(keep).columns, pattern.columns[keep])


@pytest.mark.parametrize("columns", [3.0, np.linspace(1, 2, 700)])
def test_scaling_multiplies_by_the_row_and_the_column(columns, generator):
    entries = LocalEntries(*sort_entries(*skewed((3000, 700), generator), (3000, 700))[:2])
    rows = generator.random(3000)
    factors = np.outer(rows, np.broadcast_to(columns, 700))[entries.rows, entries.columns]
    assert np.allclose(entries.scaled(rows, columns).values, entries.values * factors)


def test_cells_are_found_by_position(generator):
    pattern = sort_entries(*skewed((300, 70), generator, count=500), (300, 70))[0]
    expected = np.full((300, 70), -1)
    expected[pattern.rows, pattern.columns] = np.arange(len(pattern.columns))
    assert np.array_equal(pattern.find(*np.indices((300, 70))), expected)
