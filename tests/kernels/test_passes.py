import numpy as np
import pytest

from rankfill.kernels.products import apply_blocks, predict, root_mean_square
from tests.kernels import twins

SHAPE = (37, 430)
every_rank = pytest.mark.parametrize("rank", [1, 2, 5, 8, 10, 13, 15, 16, 17, 33])
every_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def assert_close(actual, expected, dtype):
    assert actual.dtype == dtype
    tolerance = 1000 * np.finfo(dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@every_rank
@every_precision
@pytest.mark.parametrize("general", [False, True])
def test_gram_pass_matches_its_twin(generator, rank, dtype, general):
    entries, values, weights = twins.random_entries(generator, SHAPE, 0.3, weighted=general)
    right = generator.standard_normal((SHAPE[1], rank)).astype(dtype)
    prior, terms = 2 * np.eye(rank), {}
    if general:
        roots = generator.standard_normal((SHAPE[0], rank, rank))
        prior = prior + roots @ roots.transpose(0, 2, 1)
        terms = {
            "shift": generator.standard_normal((SHAPE[0], rank)),
            "offsets": generator.standard_normal(SHAPE[1]),
            "row_weights": generator.uniform(0.5, 2, SHAPE[0]),
            "column_weights": generator.uniform(0.5, 2, SHAPE[1]),
        }
    grams, sides = twins.normal_equations(values, weights, right.astype(float), prior, **terms)
    mean = np.linalg.solve(grams, sides[..., None])[..., 0]
    noise = generator.standard_normal(mean.shape)
    spread = np.linalg.solve(np.linalg.cholesky(grams).transpose(0, 2, 1), noise[..., None])

    actual_grams, actual_sides = entries.normal_equations(right, prior, **terms)
    assert_close(actual_grams, grams, dtype)
    assert_close(actual_sides, sides, dtype)
    assert_close(entries.solve_rows(right, prior, **terms), mean, dtype)
    assert_close(entries.inverse_grams(right, prior, **terms), np.linalg.inv(grams), dtype)
    draw = entries.solve_rows(right, prior, noise=noise, **terms)
    assert_close(draw, mean + spread[..., 0], dtype)


def test_a_singular_row_is_fitted_with_finite_numbers(generator):
    entries, _, _ = twins.random_entries(generator, (40, 30), 0.05)
    right = generator.standard_normal((30, 6))
    left = entries.solve_rows(right)
    assert np.abs(left).max() < 1e6
    assert entries.row_losses(left, right)[entries.row_counts <= 6].max() < 1e-16


@every_precision
@pytest.mark.parametrize(("rank", "width"), [(0, 3), (4, 0), (1, 1), (10, 10), (17, 40)])
@pytest.mark.parametrize("weighted", [False, True])
def test_product_pass_matches_its_twin(generator, rank, width, dtype, weighted):
    entries, values, weights = twins.random_entries(generator, SHAPE, 0.3, weighted)
    left, right, other = (
        generator.standard_normal(shape).astype(dtype)
        for shape in [(SHAPE[0], rank), (SHAPE[1], rank), (SHAPE[1], width)]
    )
    column_weights = generator.uniform(0.5, 2, SHAPE[1]) if weighted else None
    actual = entries.product_pass(left, right, other, 0.5, column_weights)
    expected = twins.product(
        values, weights, left, right, other, 0.5, 1.0 if column_weights is None else column_weights
    )
    for one, twin in zip(actual, expected, strict=True):
        assert_close(one, twin, dtype)


def test_derived_entries_keep_cells_values_and_weights_together(generator):
    entries, values, weights = twins.random_entries(generator, (30, 20), 0.4, weighted=True)
    rows, columns, unit = generator.random(30), generator.random(20), np.eye(30)
    assert entries.T.T is entries
    np.testing.assert_allclose(entries.T.times(unit), (values * weights).T)
    scaled = entries.scaled(rows, columns)
    np.testing.assert_allclose(scaled.T.times(unit), (values * weights * np.outer(rows, columns)).T)
    positive = entries.subset(entries.values > 0)
    np.testing.assert_allclose(positive.T.times(unit), (values * weights).clip(0).T)


@every_rank
def test_predict_matches_the_dense_product(generator, rank):
    left, right = generator.standard_normal((9, rank)), generator.standard_normal((7, rank))
    rows, columns = generator.integers(9, size=50), generator.integers(7, size=50)
    np.testing.assert_allclose(predict(left, right, rows, columns), (left @ right.T)[rows, columns])


def test_wrong_sizes_never_reach_a_kernel(generator):
    entries, _, _ = twins.random_entries(generator, (5, 4), 0.5)
    with pytest.raises(ValueError, match="shape"):
        entries.solve_rows(np.ones((3, 2)))
    with pytest.raises(ValueError, match="shape"):
        entries.times(np.ones((5, 2)))
    with pytest.raises(IndexError):
        predict(np.ones((5, 1)), np.ones((4, 1)), np.array([0]), np.array([4]))


def test_apply_blocks(generator):
    matrices, vectors = generator.random((6, 3, 3)), generator.random((6, 3))
    expected = [matrix @ vector for matrix, vector in zip(matrices, vectors, strict=True)]
    np.testing.assert_allclose(apply_blocks(matrices, vectors), expected)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_root_mean_square_in_any_units(unit):
    assert root_mean_square(np.array([1.0, -7.0]) * unit) / unit == pytest.approx(5)
