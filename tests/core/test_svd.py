import numpy as np
import pytest

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.svd import basis_and_core, factor_svd, truncated_svd
from tests.kernels import twins


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("condition", [1, 8, 1e4, np.inf])
def test_a_basis_is_orthonormal_at_any_condition(generator, dtype, condition):
    block = generator.standard_normal((200, 4)) * [1, 1, 1, 1 / condition]
    block = (block @ np.linalg.qr(generator.standard_normal((4, 4)))[0]).astype(dtype)
    basis, core = basis_and_core(block)
    close = 500 * np.finfo(dtype).eps
    np.testing.assert_allclose(basis.T @ basis, np.eye(4), atol=close)
    np.testing.assert_allclose(basis @ core, block, atol=close)


def test_factor_svd_matches_the_dense_one_whatever_the_signs(generator):
    left, right = generator.standard_normal((30, 4)), generator.standard_normal((20, 4))
    svd = factor_svd(left, right)
    np.testing.assert_allclose(svd.values, np.linalg.svdvals(left @ right.T)[:4])
    np.testing.assert_allclose(svd.left * svd.values @ svd.right.T, left @ right.T, atol=1e-12)
    np.testing.assert_allclose(factor_svd(-left[:, ::-1], -right[:, ::-1]).left, svd.left)


def test_truncated_svd_matches_the_dense_one(generator):
    entries, values, _ = twins.random_entries(generator, (60, 40), 0.3)
    svd = truncated_svd(entries, 3, generator)
    np.testing.assert_allclose(svd.values, np.linalg.svdvals(values)[:3], rtol=1e-8)


def test_conjugate_gradients_solve_a_definite_system(generator):
    root, target = generator.standard_normal((12, 8)), generator.standard_normal(8)
    matrix = root.T @ root
    solution = conjugate_gradients(
        matrix.dot, target, lambda residual: residual / matrix.diagonal(), tolerance=1e-12, limit=30
    )
    np.testing.assert_allclose(matrix @ solution, target)
