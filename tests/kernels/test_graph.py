"""The graph kernels against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.sparse import bmat, csr_array
from scipy.sparse.csgraph import connected_components

from rankfill.core.connectivity import groups
from rankfill.core.inputs import from_dense
from rankfill.inference.diagnosis.bodies import core
from rankfill.kernels.graph import walk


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


def test_walk_is_a_product_with_the_pattern(generator):
    mask = generator.random((20, 15)) < 0.3
    pattern, there = entries_of(mask).pattern, np.zeros(15)
    shares, here = generator.random(20), generator.random(15)
    walk(pattern.starts, pattern.columns, shares, here, there)
    np.testing.assert_allclose(there, mask.T @ (shares * (mask @ here)))


@pytest.mark.parametrize("least", [1, 2, 3, 4, 9])
def test_core_is_what_repeated_peeling_leaves(least, generator):
    mask = generator.random((40, 30)) < 0.14
    left = mask.copy()
    for _ in range(70):
        left &= (left.sum(axis=1, keepdims=True) >= least) & (left.sum(axis=0) >= least)
    assert np.array_equal(core(entries_of(mask), least), np.r_[left.sum(1), left.sum(0)])
