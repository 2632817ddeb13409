"""Blank cells against the rank of the Jacobian, computed densely."""

import numpy as np
import pytest
from scipy.linalg import block_diag, null_space

from rankfill.core.inputs import from_dense
from rankfill.inference.diagnosis import rigidity
from rankfill.inference.diagnosis.blanks import find_blanks


def entries_of(mask):
    return from_dense(np.where(mask, 1.0, np.nan)).entries()


def open_cells(mask, rank):
    generator = np.random.default_rng(99)
    u, v = (generator.standard_normal((size, rank)) for size in mask.shape)
    by_u = np.einsum("ik,jr->ijkr", np.eye(len(u)), v).reshape(*mask.shape, -1)
    by_v = np.einsum("jk,ir->ijkr", np.eye(len(v)), u).reshape(*mask.shape, -1)
    jacobian = np.concatenate([by_u, by_v], axis=2)
    return np.linalg.norm(jacobian @ null_space(jacobian[mask], rcond=1e-11), axis=2) > 1e-7


def check(mask, rank):
    entries, expected = entries_of(mask), open_cells(mask, rank)
    blanks = find_blanks(entries, rank)
    assert np.array_equal(blanks.in_rows(np.arange(len(mask))), expected)
    assert blanks.exist == expected.any()
    assert rigidity.determines(entries, rank) == (not expected.any())
    return expected.any()


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_random_patterns_around_the_limit(rank, generator):
    shares = np.linspace(0.7, 2.6, 25) * rank * (26 - rank) / 168
    outcomes = {check(generator.random((14, 12)) < share, rank) for share in shares}
    assert outcomes == {True, False}


@pytest.mark.parametrize("joints", range(7))
def test_two_blocks_need_rank_squared_cells_between_them(joints):
    mask = block_diag(np.ones((8, 8)), np.ones((7, 7))) > 0
    mask[np.arange(joints), 8 + np.arange(joints)] = True
    assert check(mask, 2) == (joints < 4)


@pytest.mark.parametrize("rank", [2, 5])
def test_blocks_hinged_on_one_line_too_few_each_way(rank):
    mask = np.zeros((3 * rank + 1,) * 2, bool)
    mask[: 2 * rank, : 2 * rank] = mask[rank + 1 :, rank + 1 :] = True
    assert check(mask, rank)


def test_entries_in_thin_lines_do_not_help_the_rest():
    mask = np.zeros((8, 8), bool)
    mask[:5, :5] = mask[5, [0, 5]] = mask[6, [5, 6]] = mask[7, [0, 1]] = mask[[0, 7], 7] = True
    assert check(mask, 2)


def test_usual_patterns_need_no_linear_algebra(generator, monkeypatch):
    monkeypatch.setattr(rigidity, "_resisted", None)
    uniform = generator.random((400, 300)) < 0.15
    uniform[0, 3:], uniform[0, :3] = False, True
    band = np.abs(np.subtract.outer(np.arange(600) / 2, np.arange(300))) < 4
    tall = generator.random((3000, 20)).argsort(axis=1) < 4
    for mask in uniform, band, tall, tall.T:
        assert rigidity.determines(entries_of(mask), 3)


def test_a_large_pattern_near_the_limit_has_no_false_blanks(generator):
    mask = generator.random((300, 300)).argsort(axis=1) < 5
    mask |= generator.random((300, 300)).argsort(axis=0) < 5
    assert rigidity.determines(entries_of(mask), 4)
    assert not rigidity.determines(
        entries_of(block_diag(mask, mask) | np.eye(600, k=585, dtype=bool)), 4
    )
