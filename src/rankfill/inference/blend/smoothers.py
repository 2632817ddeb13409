"""Gaussian processes over a whole table, which follow what a low rank cannot.

Each has a precision that costs a few matrix products to apply. The missing cells' means minimise
that quadratic form, and conjugate gradients move them there from an earlier estimate, so stopping
early does no harm. At a known cell, the result is its mean given all the others.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, idct
from scipy.linalg import lapack

from rankfill.core.conjugate import Linear, conjugate_gradients
from rankfill.inference.blend.neighbourhoods import neighbourhoods
from rankfill.kernels.arrays import Floats, Mask

_SIMILAR_ROWS = 320
_TALL = 1500
_SERIES_ROWS = 64
_SHORT_SERIES = 400
_NUGGET = 3e-3
_STEPS = 20
# Of a spectrum: its geometric over its arithmetic mean, which is about 0.93 for shuffled columns.
_FLAT = 0.8


def by_similarity(table: Floats, known: Mask, start: Floats) -> Floats:
    """Cells are alike where their rows are alike and their columns are, as `start` has them."""
    if table.shape[1] > table.shape[0]:
        return by_similarity(table.T, known.T, start.T).T
    filled = np.where(known, table, start)
    points, result = _points(filled), np.empty_like(filled)
    most = _SIMILAR_ROWS
    if len(table) > _TALL:  # A group's cost is cubic in its rows, and few columns need few.
        most = min(10 * max(table.shape[1], 8), most)
    for rows in neighbourhoods(points, most):
        result[rows] = _similar_block(filled[rows], known[rows], points[rows])
    return result


def by_column_order(table: Floats, known: Mask, start: Floats) -> Floats:
    """Each row is a series along the columns, with a spectrum that it shares with similar rows."""
    filled = np.where(known, table, start)
    points, result = _points(filled), np.empty_like(filled)
    for rows in neighbourhoods(points, _SERIES_ROWS):
        result[rows] = _series_block(filled[rows], known[rows], points[rows])
    return result


def by_row_order(table: Floats, known: Mask, start: Floats) -> Floats:
    """`by_column_order` for series that run down the rows."""
    return by_column_order(table.T, known.T, start.T).T


def additive_part(filled: Floats) -> Floats:
    """A full table's mean plus its row effects plus its column effects."""
    return filled.mean(axis=0) + (filled.mean(axis=1, keepdims=True) - filled.mean())


def has_order(filled: Floats) -> bool:
    """Whether the rows look like series: they change slowly along the columns, or repeat."""
    if filled.shape[1] < 6:
        return False
    powers = dct(filled - additive_part(filled), norm="ortho")[:, 1:] ** 2 + np.float32(1e-12)
    spectrum = _blurred((powers / powers.mean(axis=1, keepdims=True)).mean(axis=0), 0.7)
    return bool(np.exp(np.log(spectrum).mean()) < _FLAT * spectrum.mean())


def _similar_block(filled: Floats, known: Mask, points: Floats) -> Floats:
    rows, columns = (_inverse(likeness(side)) for side in (points, points.T))
    effects, diagonal = additive_part(filled), np.outer(rows.diagonal(), columns.diagonal())
    return effects + _means(filled - effects, known, lambda cells: rows @ cells @ columns, diagonal)


def _series_block(filled: Floats, known: Mask, points: Floats) -> Floats:
    effects = additive_part(filled)
    centred = filled - effects
    forward, backward = _cosine_transforms(filled.shape[1])
    values, rows = np.linalg.eigh(likeness(points))
    powers = forward(rows.T @ centred) ** 2 + np.float32(1e-12)
    # One spectrum for all the rows' components, and then a smooth correction for each.
    variances = np.outer(values, _blurred((powers / values[:, None]).mean(axis=0), 0.7))
    variances *= _blurred(powers / variances, 3.0) + np.float32(0.2)
    precisions = 1 / (variances / powers.mean() + np.float32(1e-5))

    def times_precision(cells: Floats) -> Floats:
        return rows @ backward(forward(rows.T @ cells) * precisions)

    diagonal = rows**2 @ precisions.mean(axis=1, keepdims=True)
    return effects + _means(centred, known, times_precision, diagonal)


@lru_cache(maxsize=4)
def _cosine_transforms(size: int) -> tuple[Linear, Linear]:
    """To the spectra of rows and back. For short rows a matrix is several times the quicker."""
    if size > _SHORT_SERIES:
        return partial(dct, norm="ortho"), partial(idct, norm="ortho")
    basis = dct(np.eye(size, dtype=np.float32), norm="ortho")
    return lambda rows: rows @ basis, lambda spectra: spectra @ basis.T


def _blurred(values: Floats, width: float) -> Floats:
    """The values under a Gaussian filter along every axis, mirrored at the ends."""
    taps = np.exp(-((np.arange(-int(3 * width), int(3 * width) + 1) / width) ** 2) / 2)
    taps = (taps / taps.sum()).astype(np.float32)
    for _ in range(values.ndim):
        places = np.pad(np.arange(len(values)), len(taps) // 2, "symmetric")
        values = (sliding_window_view(values[places], len(taps), axis=0) @ taps).T
    return values


def _points(filled: Floats) -> Floats:
    # Half of the effects stay in the distances: level matters, but shape should too.
    return filled - additive_part(filled) / 2


def likeness(points: Floats) -> Floats:
    """exp(-distance / typical distance) between the points."""
    points = (points - points.mean(axis=0)).astype(np.float64)
    products = points @ points.T
    squares = products.diagonal()
    distances = (squares[:, None] + squares - 2 * products).astype(np.float32)
    np.sqrt(distances.clip(min=0, out=distances), out=distances)
    distances *= -1 / (np.sqrt(2 * squares.mean()) + 1e-12)
    kernel = np.exp(distances, out=distances)
    np.fill_diagonal(kernel, 1 + _NUGGET)
    return kernel


def _inverse(matrix: Floats) -> Floats:
    root = lapack.strtri(lapack.spotrf(matrix.T, lower=True)[0], lower=True)[0]
    return root.T @ root


def _means(filled: Floats, known: Mask, times_precision: Linear, diagonal: Floats) -> Floats:
    """The missing cells' means given the known ones, and each known cell's given all others."""
    scaling, pull = ~known / diagonal, -times_precision(filled)
    filled = filled + conjugate_gradients(
        times_precision, pull, lambda cells: cells * scaling, tolerance=0.01, limit=_STEPS
    )
    return filled - known * times_precision(filled) / diagonal
