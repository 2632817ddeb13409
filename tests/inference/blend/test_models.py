import numpy as np
import pytest

from rankfill.inference.blend.gaussian import by_covariance, by_local_covariance, condition
from rankfill.inference.blend.mirror import by_mirror, fixed_diagonal
from rankfill.inference.blend.neighbourhoods import neighbourhoods
from rankfill.inference.blend.smoothers import by_column_order, by_similarity, has_order
from tests.tables import curves, entries_of, hidden, low_rank, noisy, rms


def posed(generator, truth, share=0.7):
    """The table, its known cells, and column means to start from."""
    known = generator.random(truth.shape) < share
    start = np.broadcast_to((truth * known).sum(axis=0) / known.sum(axis=0), truth.shape)
    return (truth * known).astype(np.float32), known, start.astype(np.float32)


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_conditioning_by_either_block_gives_the_normal_s_conditional(share, generator):
    root = generator.standard_normal((9, 12))
    covariance, known = root @ root.T, generator.random((20, 9)) < share
    values = generator.standard_normal(known.shape) * known
    filled = condition(covariance, known, values, False)[0]
    for row, seen, found in zip(values, known, filled, strict=True):
        expected = covariance[:, seen] @ np.linalg.solve(covariance[seen][:, seen], row[seen])
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_the_covariance_sees_columns_that_repeat_each_other(generator):
    truth = np.tile(generator.standard_normal((400, 6)), 2)
    table, known, start = posed(generator, truth, 0.9)
    means, variances = by_covariance(table, known, start)
    twinned = ~known & np.roll(known, 6, axis=1)
    assert rms((means - truth)[twinned]) < 0.1
    assert variances[twinned].mean() < 0.1 * variances[~known & ~twinned].mean()


def test_local_covariances_follow_groups_with_their_own_slopes(generator):
    sides = np.repeat(np.arange(6.0), 100)[:, None]
    slopes = np.repeat(generator.standard_normal((6, 7)), 100, axis=0)
    truth = noisy(generator, 4 * sides + slopes * generator.standard_normal((600, 1)))
    table, known, _ = posed(generator, truth)
    start = np.broadcast_to(4 * sides, truth.shape).astype(np.float32)
    whole = rms((by_covariance(table, known, start)[0] - truth)[~known])
    assert rms((by_local_covariance(table, known, start) - truth)[~known]) < 0.7 * whole


@pytest.mark.parametrize("shape", [(60, 60), (700, 25), (25, 700)])
def test_similarity_follows_a_table_of_high_rank(shape, generator):
    truth = np.abs(np.subtract.outer(*(generator.random(side) for side in shape)))
    table, known, estimate = posed(generator, truth)
    for _ in range(4):
        estimate = by_similarity(table, known, estimate)
    assert rms((estimate - truth)[~known]) < 0.15 * truth.std()


@pytest.mark.parametrize("width", [40, 500])
def test_order_is_found_and_used(width, generator):
    truth = np.cumsum(generator.standard_normal((20, width)), axis=1)
    table, known, estimate = posed(generator, truth, 0.8)
    for _ in range(4):
        estimate = by_column_order(table, known, estimate)
    assert rms((estimate - truth)[~known]) < 1.1
    assert has_order(truth)
    assert has_order(curves(generator))
    assert not has_order(noisy(generator, low_rank(generator, (100, width), 10)))


def test_mirror_images_are_used_only_where_they_agree(generator):
    half = generator.standard_normal((40, 40))
    truth = half + half.T
    table, known, start = posed(generator, truth)
    reflected = ~known & known.T
    assert rms((by_mirror(table, known, 0 * start) - truth)[reflected]) < 1e-5
    assert by_mirror(*posed(generator, half)) is None


def test_a_diagonal_is_fixed_only_if_it_stands_out(generator):
    table = generator.random((12, 12))
    assert fixed_diagonal(entries_of(table)) is None
    np.fill_diagonal(table, 1)
    assert fixed_diagonal(entries_of(hidden(generator, table))) == 1
    assert fixed_diagonal(entries_of(np.where(table < 0.1, 0.0, 1.0))) is None


def test_neighbourhoods_part_the_rows_and_keep_clusters_whole(generator):
    cluster = generator.permutation(np.arange(120) % 4)
    groups = neighbourhoods(noisy(generator, np.outer(cluster, np.ones(5))), 30)
    assert sorted(np.concatenate(groups)) == list(range(120))
    assert [len(set(cluster[group])) for group in groups] == [1] * 4
