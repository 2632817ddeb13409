import math

import numpy as np
import pytest

from rankfill.core.errors import InputError
from rankfill.core.leverage import factor_scores
from rankfill.core.settings import Settings
from rankfill.experiments.planted import planted, uniform_pattern
from rankfill.sampling import theory
from rankfill.solvers import nuclear


def bases(truth):
    u, _, vt = np.linalg.svd(truth.left @ truth.right.T)
    rank = truth.left.shape[1]
    return u[:, :rank], vt[:rank].T


def tangent_projector(u, v):
    """P_T on matrices flattened by row."""
    off_u, off_v = (np.eye(len(side)) - side @ side.T for side in (u, v))
    return np.eye(len(u) * len(v)) - np.kron(off_u, off_v)


def test_theorem_2_gives_back_the_constant_of_its_own_probabilities(generator):
    truth = planted((300, 200), 2, generator, alpha=0.8)
    mu, nu = factor_scores(truth.left, truth.right)
    probabilities = np.minimum(0.05 * (mu[:, None] + nu) * 2 * math.log(500) ** 2 / 200, 1)
    assert 0 < (probabilities == 1).mean() < 0.5
    factors = truth.left, truth.right
    assert theory.leveraged_constant(probabilities, *factors) == pytest.approx(0.05)
    assert theory.leveraged_constant(probabilities.mean(), *factors) < 0.005
    assert theory.leveraged_constant(1.0, *factors) == math.inf
    probabilities[-1, -1] = 1e-30
    assert theory.leveraged_constant(probabilities, *factors) == 0


def test_theorem_7_on_a_flat_matrix():
    # With μ₀ = r = 1 the sums run over all the weights.
    flat, weights = np.ones((4, 1)), np.array([3.0, 1, 1, 1])
    demand = (9 / 12 + 1 / 4) * math.log(4) ** 2
    constant = theory.weighted_constant(0.5, flat, flat, weights, np.ones(4))
    assert constant == pytest.approx(0.5 / demand)


def test_theorem_7_sums_only_the_smallest_weights():
    half, weights = np.array([[1.0], [1], [0], [0]]), np.array([4.0, 3, 2, 1])
    demand = 2 * 16 / 5 * math.log(4) ** 2
    constant = theory.weighted_constant(0.5, half, half, weights, weights)
    assert constant == pytest.approx(0.5 / demand)


def test_proposition_8_matches_dense_operators(generator):
    truth = planted((16, 13), 2, generator)
    probabilities = generator.uniform(0.6, 0.95, truth.shape)
    seen = generator.random(truth.shape) < probabilities
    u, v = bases(truth)
    projector, sampler = tangent_projector(u, v), np.diag((seen / probabilities).ravel())
    operator = projector @ sampler @ projector
    dual = sampler @ np.linalg.pinv(operator, 1e-10) @ (u @ v.T).ravel()
    normal = (dual - projector @ dual).reshape(truth.shape)

    rows, columns = (side[::-1] for side in np.nonzero(seen))
    for given in (probabilities, probabilities[rows, columns]):
        found = theory.proposition_8(truth.left, truth.right, rows, columns, given)
        assert found.isometry == pytest.approx(np.linalg.norm(operator - projector, 2), rel=1e-6)
        assert found.normal_norm == pytest.approx(np.linalg.norm(normal, 2), rel=1e-6)
        assert found.tangent_error < 1e-10
        assert not found.holds


def test_proposition_8_holds_with_every_cell(generator):
    truth = planted((9, 12), 2, generator)
    found = theory.proposition_8(truth.left, truth.right, *np.nonzero(np.ones((9, 12))), 1.0)
    assert found.holds
    assert max(found.isometry, found.normal_norm) < 1e-6


def test_certificates_are_valid_and_agree_with_recovery():
    outcomes = []
    for seed, count in enumerate(range(240, 520, 20)):
        generator = np.random.default_rng(seed)
        truth = planted((30, 26), 2, generator)
        cells = uniform_pattern(truth.shape, count, generator)
        certificate = theory.certify(truth.left, truth.right, *cells)
        fit = nuclear.solve(truth.observe(*cells).entries(), Settings())
        assert certificate.certified == (truth.error(fit.left, fit.right) < 1e-4)
        outcomes.append(certificate.certified)
        if certificate.certified:
            u, v = bases(truth)
            dual = np.zeros(truth.shape)
            dual[certificate.dual.rows, certificate.dual.columns] = certificate.dual.values
            inside = (tangent_projector(u, v) @ dual.ravel()).reshape(truth.shape)
            np.testing.assert_allclose(inside, u @ v.T, atol=1e-10)
            assert np.linalg.norm(dual - inside, 2) <= certificate.normal_norm + 1e-12
    assert 3 <= sum(outcomes) <= len(outcomes) - 3


def test_a_row_with_too_few_cells_is_not_injective(generator):
    truth = planted((20, 20), 2, generator)
    seen = np.ones((20, 20), bool)
    seen[3, 1:] = False
    certificate = theory.certify(truth.left, truth.right, *np.nonzero(seen))
    assert not certificate.injective
    assert not certificate.certified


def test_a_heavy_row_with_few_cells_is_injective_but_not_certified():
    left, seen = np.array([[30.0], [1], [1], [1]]), np.ones((4, 9), bool)
    seen[0, 1:] = False
    certificate = theory.certify(left, np.ones((9, 1)), *np.nonzero(seen))
    assert certificate.injective
    assert certificate.normal_norm > 2
    assert not certificate.certified


def test_a_norm_of_exactly_one_is_not_certified():
    # For rows (1, 1), (1, ?) the only Y has ‖P_T⊥ Y‖ = 1.
    ones = np.ones((2, 1))
    certificate = theory.certify(ones, ones, [0, 0, 1], [0, 1, 0])
    assert certificate.injective
    assert certificate.normal_norm == pytest.approx(1)
    assert not certificate.certified


def test_theorem_6_pair_agrees_on_the_cells_within_the_score_bounds():
    a, b = np.array([4, 4 / 3]), np.array([10, 10 / 9])
    left, right = theory.block_matrix(40, a, b)
    bounds = a[left.argmax(axis=1)], b[right.argmax(axis=1)]
    pairs = 0
    for seed in range(20):
        seen = np.random.default_rng(seed).random((40, 40)) < 0.6
        other = theory.indistinguishable(left, right, *np.nonzero(seen))
        assert (other is not None) == (not seen[:, :4].any(axis=1).all())
        if other is not None:
            pairs += 1
            difference = (other - left) @ right.T
            assert difference.any()
            assert not difference[seen].any()
            assert np.linalg.matrix_rank(other @ right.T) == 2
            for scores, bound in zip(factor_scores(other, right), bounds, strict=True):
                assert (scores <= bound + 1e-9).all()
    assert 0 < pairs < 20


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: theory.leveraged_constant(1.5, f, f), "between 0 and 1"),
        (lambda f: theory.leveraged_constant(np.ones((2, 2)), f, f), "do not fit"),
        (lambda f: theory.leveraged_constant(0.5, 0 * f, f), "zero"),
        (lambda f: theory.certify(f, f[:, :1], [0], [0]), "same number of columns"),
        (lambda f: theory.proposition_8(f, f, [0], [0], 0.0), "probability 0"),
        (lambda f: theory.block_matrix(20, [1, 1], [2, 2]), "sum of 1 / a"),
        (lambda f: theory.indistinguishable(f, f, [0], [0]), "block-diagonal"),
    ],
)
def test_bad_input_is_named(call, message, generator):
    with pytest.raises(InputError, match=message):
        call(generator.standard_normal((5, 2)))


def test_proposition_8_has_no_norm_without_a_certificate():
    measured = theory.proposition_8(np.ones((4, 1)), np.ones((3, 1)), [0, 1], [0, 1], 0.2)
    assert measured.normal_norm == np.inf and not measured.holds


@pytest.mark.parametrize(("size", "scores"), [(-4, [2, 2]), (8.5, [2, 2]), (8, ["two", "two"])])
def test_a_block_matrix_names_bad_input(size, scores):
    with pytest.raises(InputError):
        theory.block_matrix(size, scores, [2, 2])


def test_a_twin_needs_a_column_for_each_row():
    with pytest.raises(InputError, match="same length"):
        theory.indistinguishable(*theory.block_matrix(8, [2, 2], [2, 2]), [0, 1], [0])
