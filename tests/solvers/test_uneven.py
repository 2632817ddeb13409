import numpy as np
import pytest

import rankfill as rf


@pytest.fixture
def tables(generator):
    truth = generator.standard_normal((30, 2)) @ generator.standard_normal((2, 20))
    return truth, np.where(generator.random(truth.shape) < 0.6, truth, np.nan)


@pytest.mark.parametrize("method", ["least-squares", "optspace"])
def test_weights_of_every_size_leave_an_exact_table_exact(tables, method):
    (truth, table), generator = tables, np.random.default_rng(5)
    generator.standard_normal(truth.shape)
    weights = 10 ** generator.uniform(-4, 4, truth.shape)
    fit = rf.complete(table, method=method, rank=2, weights=weights)
    np.testing.assert_allclose(fit.filled(), truth, atol=1e-6)


def test_wrong_cells_of_little_weight_do_no_harm(tables, generator):
    truth, table = tables
    wrong = generator.random(truth.shape) < 0.1
    weights = np.where(wrong, 1e-12, 1)
    fit = rf.complete(table + 100 * wrong, method="least-squares", rank=2, weights=weights)
    np.testing.assert_allclose(fit.left @ fit.right.T, truth, atol=1e-5)


def test_weights_whose_sum_overflows(tables):
    truth, table = tables
    fit = rf.complete(table, method="least-squares", rank=2, weights=np.full(truth.shape, 1e307))
    np.testing.assert_allclose(fit.filled(), truth, atol=1e-6)
