import numpy as np
import pytest

from rankfill.kernels.blocks import invert_blocks


@pytest.mark.parametrize("size", [1, 7, 19])
def test_blocks_agree_with_their_twin(size, generator):
    root = generator.standard_normal((size, size + 2))
    matrix, values = root @ root.T + np.eye(size), generator.standard_normal((12, size))
    mask = generator.random(values.shape) < 0.6
    mask[0], mask[1] = False, True
    solutions, diagonals, inverses = *np.zeros((2, 12, size)), np.zeros((size, size))
    for row, picked in enumerate(mask):
        inverse, across = np.linalg.inv(matrix[picked][:, picked]), matrix[~picked][:, picked]
        solutions[row, picked] = inverse @ values[row, picked]
        inverses[np.ix_(picked, picked)] += inverse
        diagonals[row, picked] = inverse.diagonal()
        diagonals[row, ~picked] = matrix.diagonal()[~picked] - np.diag(across @ inverse @ across.T)
    found = invert_blocks(matrix, mask, values, diagonals=True)
    for result, twin in zip(found, (solutions, inverses, diagonals), strict=True):
        np.testing.assert_allclose(result, twin, atol=1e-10)
    np.testing.assert_allclose(invert_blocks(matrix, mask, values).solutions, solutions, atol=1e-10)


def test_sizes_are_checked_before_the_kernel_runs():
    with pytest.raises(ValueError, match="do not fit"):
        invert_blocks(np.eye(3), np.ones((2, 4), bool), np.ones((2, 4)))
