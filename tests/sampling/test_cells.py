import numpy as np
import pytest
from scipy import sparse

from rankfill import InputError
from rankfill.sampling.cells import OpenCells, checked_cells, joined

MASK = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]], bool)


@pytest.mark.parametrize(
    "form",
    [
        MASK,
        MASK.tolist(),
        sparse.csr_array(MASK),
        MASK.nonzero(),
        ([0, 1], [1, 2]),
        [(1, 2), (0, 1), (1, 2)],
        {(1, 2), (0, 1)},
        np.argwhere(MASK),
    ],
)
def test_every_form_of_cells_means_the_same(form):
    rows, columns = joined(*OpenCells.of(MASK.shape, form).blocks())
    assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 2])


def test_two_pairs_are_not_taken_for_rows_and_columns():
    for pairs in ([(0, 2), (3, 1)], ((0, 2), (3, 1)), [[0, 2], [3, 1]]):
        rows, columns = checked_cells(pairs, MASK.shape, "allowed")
        assert (rows.tolist(), columns.tolist()) == ([0, 3], [2, 1])


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (MASK.T, r"shape \(3, 4\)"),
        (MASK.astype(int), "astype"),
        ([(0, 3)], "column position 3"),
        ([(-1, 0)], "row position -1"),
        ([("a", "b")], "pairs"),
        ([(0, 1), (2,)], "pairs"),
    ],
)
def test_bad_cells_are_refused_by_cause(form, cause):
    with pytest.raises(InputError, match=cause):
        checked_cells(form, MASK.shape, "allowed")


def test_an_empty_list_allows_nothing():
    assert OpenCells.of((3, 3), []).count == 0


def test_a_mirrored_pair_is_one_cell():
    cells = OpenCells.of((3, 3), symmetric=True).without([2], [0])
    assert cells.count == 5
    assert cells.contains([0, 0, 1], [2, 1, 0]).tolist() == [False, True, False]
