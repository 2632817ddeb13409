import io

import numpy as np
import pytest
from scipy.io import mmwrite

import rankfill as rf

BANNER = "%%MatrixMarket matrix coordinate real general\n"


def npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


def test_listed_entries_are_measured_zeros_included(read, contents):
    text = BANNER + "% a comment\r\n\r\n 2  3 2\r\n1 1 0\r\n\r\n2\t3 -1.5e1"
    assert contents(read(text))[2] == [[0, None, None], [None, None, -15]]


@pytest.mark.parametrize(
    ("symmetry", "sign"), [("general", 2), ("symmetric", 1), ("skew-symmetric", -1)]
)
def test_arrays_read_as_scipy_writes_them(read, contents, generator, symmetry, sign):
    matrix = generator.integers(1, 99, (4, 4))
    matrix = matrix + sign * matrix.T
    mmwrite(file := io.BytesIO(), matrix, symmetry=symmetry)
    assert contents(read(file.getvalue()))[2] == matrix.tolist()


def test_a_listed_triangle_is_mirrored(read, contents):
    text = BANNER.replace("general", "skew-symmetric") + "2 2 1\n2 1 3\n"
    assert contents(read(text))[2] == [[None, -3], [3, None]]


def test_npy(read, contents):
    assert contents(read(npy([[1, np.nan], [99, 0]]), missing=99))[2] == [[1, None], [None, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BANNER.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "complex numbers"),
        (BANNER.replace("real", "pattern") + "1 1 1\n1 1\n", "no values"),
        (BANNER + "2 2 1\n1 1 3,5\n", "line 3 holds '1 1 3,5'"),
        (BANNER + "2 2 2\n1 1 3\n", "declares 2 entries but holds 1"),
        (BANNER + "2 2 1\n0 1 3\n", "rows run from 1 to 2"),
        (BANNER + "2 -2 1\n1 1 3\n", "whole numbers"),
        (BANNER, "whole numbers"),
        (npy(np.zeros((9, 9)))[:200], "cut short"),
        (npy(np.zeros(3)), "rows and columns"),
        (npy(np.array([[{}]]), allow_pickle=True), "holds objects"),
        (npy(np.ones((2, 2), complex)), "real numbers"),
    ],
    ids=range(11),
)
def test_faults_are_refused(read, content, message):
    with pytest.raises(rf.InputError, match=message):
        read(content)
