import numpy as np
import pytest

import rankfill as rf
from rankfill.experiments.paper import necessity, rows_first, trials, weighted
from rankfill.experiments.paper.trials import Setup
from rankfill.experiments.planted import planted

SEARCH = {"size": 60, "ratio": 1.3, "trials": 2, "seed": 0}


def test_the_matrix_is_a_power_law_of_unit_norm():
    drawn = Setup(50, 0.7, "uniform", 0).matrix(np.random.default_rng(1))
    u, v = np.random.default_rng(1).standard_normal((2, 50, 5))
    d = np.diag(np.arange(1.0, 51) ** -0.7)
    expected = d @ u @ v.T @ d
    assert np.allclose(drawn.left @ drawn.right.T, expected / np.linalg.norm(expected))


def test_a_trial_samples_the_cells_that_acquire_does_from_the_true_scores(generator):
    matrix = planted((30, 40), 2, generator, 0.5)
    ours = trials.sampled(matrix, "leveraged", 900, np.random.default_rng(3))
    options = {"scores": rf.leverage_scores((matrix.left, matrix.right)), "seed": 3}
    theirs = rf.acquire(matrix.measure, matrix.shape, 900, strategy="leveraged", **options)
    assert np.array_equal(ours.rows, theirs.observations.rows)
    assert np.array_equal(ours.columns, theirs.observations.columns)


def test_noise_has_the_stated_share_of_the_norm():
    matrix, table = Setup(60, 0.5, "uniform", 0, noise=0.2)._drawn(3600, 0)
    noise = table.values - matrix.measure(table.rows, table.columns)
    assert np.linalg.norm(noise) == pytest.approx(0.2, rel=0.05)


def test_the_ladder_runs_from_the_degrees_of_freedom_to_every_cell():
    counts = np.array(trials.ladder(500, 1.07))
    assert (counts[0], counts[-1]) == (4975, 250_000)
    assert np.allclose(counts[1:-1] / counts[:-2], 1.07, atol=1e-3)


def test_leveraged_sampling_needs_fewer_cells_than_uniform_on_a_coherent_matrix():
    leveraged, uniform = (
        trials.samples_needed(strategy=strategy, alpha=0.7, **SEARCH)[0]["samples"]
        for strategy in ("leveraged", "uniform")
    )
    assert leveraged < 0.7 * uniform


def test_weights_help_under_product_sampling():
    plain, weighed = (
        weighted.samples_needed(norm, 4, **SEARCH | {"size": 100, "ratio": 1.15})[0]["samples"]
        for norm in ("plain", "empirical weights")
    )
    assert weighed < plain


def test_as_many_whole_rows_as_the_rank_give_the_columns_scores():
    for record in rows_first.score_errors(size=60, alpha=1.0, trials=3, seed=0):
        assert (record["score_error"] < 1e-9) == (record["whole_rows"] >= trials.RANK)


@pytest.mark.parametrize("thinned", ["every cell", "smallest block only"])
def test_twins_are_common_at_theorem_6s_bound_and_vanish_far_above(thinned):
    at, above = (necessity.twin_rate(thinned, times, 100, 30, 0)[0]["rate"] for times in (1, 10))
    assert at >= 0.25
    assert above == 0
