import numpy as np
import pandas as pd
import pytest

import rankfill as rf
from rankfill.api.leverage import coherence, joint_incoherence
from rankfill.experiments.planted import planted


def by_definition(matrix, rank):
    u, _, vt = np.linalg.svd(matrix, full_matrices=False)
    return [(side[:, :rank] ** 2).sum(axis=1) * len(side) / rank for side in (u, vt.T)]


def test_a_matrix_its_factors_and_its_completion_agree(generator):
    truth = planted((40, 25), 3, generator, alpha=0.3)
    matrix = truth.left @ truth.right.T
    table = np.where(generator.random(matrix.shape) < 0.7, matrix, np.nan)
    fit = rf.complete(table, method="least-squares", rank=3)
    mu, nu = by_definition(matrix, 3)
    sources = matrix, matrix * 1e200, matrix.astype(np.float32), pd.DataFrame(matrix), fit
    for source in (*sources, (truth.left, truth.right)):
        for rank in (3, None, 5):
            scores = rf.leverage_scores(source, rank)
            assert np.append(*scores) == pytest.approx(np.append(mu, nu), abs=1e-4)
        assert coherence(source) == pytest.approx(max(mu.max(), nu.max()), rel=1e-4)
        assert joint_incoherence(source) == pytest.approx(joint_incoherence(matrix), rel=1e-4)


@pytest.mark.parametrize("noise", [0.1, 100.0])
def test_a_lower_rank_means_the_best_approximation(noise, generator):
    truth = planted((300, 260), 2, generator)
    matrix = truth.left @ truth.right.T + noise * generator.standard_normal(truth.shape)
    found = rf.leverage_scores(matrix, 2)
    assert np.append(*found) == pytest.approx(np.append(*by_definition(matrix, 2)), abs=1e-8)


def test_a_zero_matrix_favours_no_row():
    assert np.append(*rf.leverage_scores(np.zeros((3, 2)), 1)).tolist() == [1] * 5


@pytest.mark.parametrize(
    ("source", "rank", "cause"),
    [
        (np.array([[1, np.nan], [2, 3]]), 1, "rankfill.complete"),
        (np.ones((4, 2)), 3, "from 1 to 2"),
        ((np.ones((4, 2)), np.ones((2, 5))), 1, "same number of columns"),
        ((np.ones((4, 1)), np.full((2, 1), np.inf)), 1, "infinite"),
    ],
)
def test_bad_input_is_refused_by_cause(source, rank, cause):
    with pytest.raises(rf.InputError, match=cause):
        rf.leverage_scores(source, rank)
