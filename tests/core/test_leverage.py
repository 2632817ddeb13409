import numpy as np
import pytest

from rankfill.core import leverage
from rankfill.core.svd import factor_svd
from rankfill.experiments.planted import planted


def test_scores_are_the_diagonals_of_the_projections(generator):
    matrix = planted((30, 20), 3, generator, alpha=0.7)
    mu, nu = leverage.factor_scores(matrix.left, matrix.right)
    for scores, factor in ((mu, matrix.left), (nu, matrix.right)):
        projection = factor @ np.linalg.pinv(factor)
        assert scores == pytest.approx(np.diag(projection) * len(factor) / 3)


def test_repeated_components_do_not_count(generator):
    matrix = planted((30, 20), 2, generator)
    doubled = leverage.factor_scores(np.tile(matrix.left, 2), np.tile(matrix.right, 2))
    assert doubled[0] == pytest.approx(leverage.factor_scores(matrix.left, matrix.right)[0])


def test_the_extremes_of_coherence():
    flat, spike = (
        factor_svd(np.ones((8, 1)), np.ones((5, 1))),
        factor_svd(np.eye(8, 1), np.eye(5, 1)),
    )
    assert (leverage.coherence(flat), leverage.joint_incoherence(flat)) == pytest.approx((1, 1))
    assert (leverage.coherence(spike), leverage.joint_incoherence(spike)) == pytest.approx((8, 40))


@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_joint_incoherence_skips_no_large_cell(alpha, generator, monkeypatch):
    monkeypatch.setattr(leverage, "_BLOCK_CELLS", 100)
    matrix = planted((90, 70), 4, generator, alpha)
    svd = factor_svd(matrix.left, matrix.right)
    expected = np.abs(svd.left @ svd.right.T).max() ** 2 * 90 * 70 / 4
    assert leverage.joint_incoherence(svd) == pytest.approx(expected)
