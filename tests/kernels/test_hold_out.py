import numpy as np
import pytest

from rankfill.core.observations import Observations
from tests.kernels import twins


def dense(entries):
    return entries.times(np.eye(entries.shape[1]))


def test_split_matches_its_twin(generator):
    entries, values, weights = twins.random_entries(generator, (60, 50), 0.4, weighted=True)
    rows, columns = (generator.integers(2**32, size=n, dtype=np.uint32) for n in entries.shape)
    marked = np.outer(rows, columns) / 2**32 > 0.7
    kept, held = entries.split(rows, columns, 0.3)
    np.testing.assert_allclose(dense(held), values * weights * marked)
    np.testing.assert_allclose(dense(kept.T).T, values * weights * ~marked)


def test_a_hold_out_takes_its_share_by_mirrored_pairs_and_spares_thin_lines(generator):
    known = np.triu(generator.random((300, 300)) < np.linspace(0.005, 0.6, 300)[:, None])
    known[:20, 25:] = False
    known |= known.T
    entries = Observations(*np.nonzero(known), np.ones(known.sum()), known.shape).entries()
    kept, held = entries.hold_out(0.1, seed=3)
    assert held.count / entries.count == pytest.approx(0.1, abs=0.015)
    np.testing.assert_array_equal(dense(held), dense(held).T)
    thin = entries.row_counts < 4
    assert thin.any()
    np.testing.assert_array_equal(kept.row_counts[thin], entries.row_counts[thin])


def test_ridges_are_a_diagonal_prior_for_each_row(generator):
    entries = twins.random_entries(generator, (37, 50), 0.3)[0]
    right, ridges = generator.standard_normal((50, 5)), generator.uniform(1, 9, (37, 5))
    expected = entries.solve_rows(right, (1 + ridges[:, None, :]) * np.eye(5))
    np.testing.assert_allclose(entries.solve_rows(right, 1.0, ridges=ridges), expected)
