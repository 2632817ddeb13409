import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rankfill import InputError
from rankfill.sampling import cells as cells_module
from rankfill.sampling import draws
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.draws import draw_leveraged, draw_uniform, draw_weighted, pick
from rankfill.sampling.weights import Weights, magnitude, product, summed


def counted(shape, cells):
    counts = np.zeros(shape, int)
    np.add.at(counts, cells, 1)
    return counts


def follows(counts, weights):
    """A chi-square test that independent draws fell in proportion to the weights."""
    live = weights > 0
    expected = weights[live] / weights.sum() * counts.sum()
    return not counts[~live].any() and stats.chisquare(counts[live], expected).pvalue > 1e-3


def some_weights(kind, shape, generator):
    """Weights, and the same as a dense array worked out independently."""
    a, b = (np.arange(1.0, size + 1) ** -0.8 for size in shape)
    if kind == "summed":
        return summed(a, b), a[:, None] + b
    if kind == "product":
        return product(a, b), np.outer(a, b)
    left, right = (side[:, None] * generator.standard_normal((len(side), 2)) for side in (a, b))
    power = {"l1": 1, "l2": 2}[kind]
    return magnitude(left, right, power), np.abs(left @ right.T) ** power


KINDS = ["summed", "product", "l1", "l2"]


@given(
    shape=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    count=st.integers(0, 1000),
    restricted=st.booleans(),
    symmetric=st.booleans(),
    kind=st.sampled_from([*KINDS, "uniform"]),
)
def test_draws_are_distinct_open_and_exact_in_count(shape, count, restricted, symmetric, kind):
    generator = np.random.default_rng(count)
    shape = (shape[0], shape[0]) if symmetric else shape
    allowed = generator.random(shape) < (0.6 if restricted else 2)
    taken = generator.random(shape) < 0.3
    cells = OpenCells.of(shape, allowed if restricted else None, symmetric=symmetric)
    cells = cells.without(*taken.nonzero())
    free = np.triu((allowed | allowed.T) & ~(taken | taken.T)) if symmetric else allowed & ~taken
    if kind == "uniform":
        drawn = draw_uniform(cells, count, generator)
    else:
        drawn = draw_weighted(cells, some_weights(kind, shape, generator)[0], count, generator)
    assert cells.count == free.sum()
    assert len(drawn[0]) == min(count, free.sum())
    assert (counted(shape, drawn) <= free).all()


@pytest.mark.parametrize("restricted", [False, True])
def test_uniform_draws_are_uniform(restricted, generator):
    shape = (5, 7)
    free = generator.random(shape) < 0.7
    cells = OpenCells.of(shape, free) if restricted else OpenCells.of(shape)
    cells = cells.without(*(~free).nonzero())
    counts = sum(counted(shape, draw_uniform(cells, 1, generator)) for _ in range(2000))
    assert follows(counts, free * 1.0)


def test_two_draws_follow_the_law_of_drawing_one_after_another(generator):
    weights = np.array([5.0, 2.0, 0.0, 1.0])
    law, counts = np.zeros((4, 4)), np.zeros((4, 4), int)
    for first, second in itertools.permutations(range(4), 2):
        law[first, second] = weights[first] * weights[second] / (weights.sum() - weights[first])
    for _ in range(3000):
        counts[tuple(pick(weights, 2, generator))] += 1
    assert follows(counts, law)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("restricted", [False, True])
def test_weighted_draws_match_numpy_on_the_dense_grid(kind, restricted, generator):
    shape, count, trials = (40, 50), 150, 150
    weights, dense = some_weights(kind, shape, generator)
    free = np.ones(shape, bool)
    free[0, ::2] = False
    cells = OpenCells.of(shape, free if restricted else None).without(*(~free).nonzero())
    shares = (dense * free).ravel() / dense[free].sum()
    ours, theirs = np.zeros((2, dense.size))
    for _ in range(trials):
        ours += counted(shape, draw_weighted(cells, weights, count, generator)).ravel()
        theirs[generator.choice(dense.size, count, replace=False, p=shares)] += 1
    # Cells are pooled by weight, so that the light ones are tested too.
    pools = np.array_split(np.argsort(shares), 20)
    table = np.array([[side[pool].sum() for pool in pools] for side in (ours, theirs)])
    assert stats.chi2_contingency(table[:, table.sum(axis=0) > 20]).pvalue > 1e-3
    assert np.abs(ours - theirs).max() < 5 * np.sqrt(trials / 2)


def test_the_order_is_that_of_drawing(generator):
    shape = (20, 30)
    weights, dense = some_weights("product", shape, generator)
    counts = np.zeros(shape[0], int)
    for _ in range(400):
        counts[draw_weighted(OpenCells.of(shape), weights, 20, generator)[0][0]] += 1
    assert follows(counts, dense.sum(axis=1))


def test_a_useless_bound_still_gives_the_right_cells(generator, monkeypatch):
    monkeypatch.setattr(draws, "BLOCK_CELLS", 10)
    monkeypatch.setattr(cells_module, "BLOCK_CELLS", 1000)
    diagonal = Weights(np.ones(200), np.ones(200), np.multiply, lambda i, j: 1.0 * (i == j))
    rows, columns = draw_weighted(OpenCells.of((200, 200)), diagonal, 50, generator)
    assert (rows == columns).all()
    assert len(set(rows)) == 50


@pytest.mark.parametrize("rest", [0.0, 1e-30])
def test_a_huge_grid_is_never_formed_even_when_the_heavy_cells_run_out(rest, generator):
    size = 100_000
    scores = np.full(size, rest)
    scores[7] = size
    cells = OpenCells.of((size, size))
    tracemalloc.start()
    rows, columns = draw_weighted(cells, summed(scores, scores), 250_000, generator)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert cells.without(rows, columns).count == size**2 - 250_000
    assert ((rows == 7) | (columns == 7))[: 2 * size - 1].all()


def test_theorem_2_draws_have_the_stated_probabilities(generator):
    mu, nu = np.array([4.0, 0.5, 0.25, 0.25, 0.0]), np.array([0.0, 2.5, 1.0, 0.5, 0.1, 1.9])
    chances = np.minimum(0.15 * (mu[:, None] + nu) * 2 * np.log(11) ** 2 / 5, 1)
    trials = np.array(
        [counted((5, 6), draw_leveraged(mu, nu, 2, 0.15, generator)) for _ in range(1000)]
    )
    spread = np.sqrt(chances * (1 - chances))
    assert (np.abs(trials.mean(axis=0) - chances) <= 4 * spread / np.sqrt(1000)).all()
    # Independent cells: the count varies as much as the cells do together.
    assert trials.sum(axis=(1, 2)).var() == pytest.approx((spread**2).sum(), rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 1], [[1, 1]], 1, 0.1), "shapes"),
        (([], [1], 1, 0.1), "shapes"),
        (([1, np.nan], [1, 1], 1, 0.1), "finite"),
        (([1, 1], [1, 1], 3, 0.1), "from 1 to 2"),
        (([1, 1], [1, 1], 1, -1), "above 0"),
    ],
)
def test_theorem_2_draws_refuse_bad_input_by_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        draw_leveraged(*arguments)


def test_weights_over_many_orders_of_magnitude_do_not_form_the_grid(generator, monkeypatch):
    monkeypatch.setattr(draws, "_race_all", lambda *_: pytest.fail("every cell was formed"))
    size = 100_000
    sizes = np.full(size, 1e-60)
    sizes[:400] = np.geomspace(1, 1e-50, 400)
    weights = magnitude(np.sqrt(sizes)[:, None], np.sqrt(sizes)[:, None], 2)
    rows, columns = draw_weighted(OpenCells.of((size, size)), weights, 50_000, generator)
    assert len(rows) == 50_000
    assert np.mean((rows < 400) & (columns < 400)) > 0.99
