"""The graph kernels against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.sparse import bmat, csr_array
from scipy.sparse.csgraph import connected_components

from rankfill.core.connectivity import groups
from rankfill.core.inputs import from_dense
from rankfill.inference.diagnosis.bodies import core
from rankfill.kernels.graph import SAMPLED, average_picks, sample_neighbours


def entries_of(mask):
    return from_dense(np.where(mask, 1.0, np.nan)).entries()


@pytest.mark.parametrize("share", [0, 0.01, 0.03, 0.06, 0.5])
def test_groups_are_the_connected_components(share, generator):
    mask = generator.random((40, 30)) < share
    total, rows, columns = groups(entries_of(mask))
    found, used = np.r_[rows, columns], np.r_[mask.any(axis=1), mask.any(axis=0)]
    expected = connected_components(bmat([[None, csr_array(mask)], [csr_array(mask.T), None]]))[1]
    assert np.array_equal(found < 0, ~used)
    found, expected = found[used], expected[used]
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)
    sizes = [mask[rows == group].sum() for group in range(total)]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(sizes) == mask.sum()


def test_sampled_neighbours_are_marked_entries_spread_evenly(generator):
    mask, columns = generator.random((400, 60)) < 0.6, np.arange(60) % 7 > 0
    pattern, picks = entries_of(mask).pattern, np.zeros((400, SAMPLED), np.uint32)
    sample_neighbours(pattern.starts, pattern.columns, np.ones(400, bool), columns, picks)
    assert np.take_along_axis(mask & columns, picks, 1).all()
    np.testing.assert_allclose(np.bincount(picks.ravel())[columns], picks.size / 51, rtol=0.35)
    values, means = generator.random(60), np.empty(400)
    average_picks(picks, values, means)
    np.testing.assert_allclose(means, values[picks].mean(axis=1))


@pytest.mark.parametrize("least", [1, 2, 3, 4, 9])
def test_core_is_what_repeated_peeling_leaves(least, generator):
    mask = generator.random((40, 30)) < 0.14
    left = mask.copy()
    for _ in range(70):
        left &= (left.sum(axis=1, keepdims=True) >= least) & (left.sum(axis=0) >= least)
    assert np.array_equal(core(entries_of(mask), least, least), np.r_[left.any(1), left.any(0)])
