"""The Gram pass on the GPU: each segment's sums in small tiles, then each row's solve.

A system is a packed lower triangle, with the right-hand side as its line `rank`. Its element
(a, b) for every row lies in line `_at(a, b)` of an array, so that threads read side by side.
"""

import math
from typing import Any

from numba import cuda

from rankfill.kernels.cuda.grid import gpu_kernel
from rankfill.kernels.entries import Want

_TILE = 4
_SOLUTION, _INVERSE, _EQUATIONS = map(int, Want)


def element_count(rank: int) -> int:
    """The numbers in one row's system."""
    return rank * (rank + 3) // 2


def tile_count(rank: int) -> int:
    """The tiles that cover it."""
    return math.comb(rank // _TILE + 2, 2)


@cuda.jit(device=True)
def _at(a: int, b: int) -> int:
    return a * (a + 1) // 2 + b


@gpu_kernel
def sum_tiles(
    edges: Any,
    columns: Any,
    values: Any,
    weights: Any,
    right: Any,
    offsets: Any,
    column_weights: Any,
    rank: int,
    parts: Any,
) -> None:
    """A thread holds one tile of one segment in registers."""
    tiles = _at(rank // _TILE + 1, 0)
    sums = cuda.local.array((_TILE, _TILE), right.dtype)
    across = cuda.local.array(_TILE, right.dtype)
    for item in range(cuda.grid(1), tiles * parts.shape[1], cuda.gridsize(1)):
        segment, tile = item // tiles, item % tiles
        band = int((math.sqrt(8.0 * tile + 2) - 1) / 2)
        top, left = _TILE * band, _TILE * (tile - _at(band, 0))
        for a in range(_TILE):
            for b in range(_TILE):
                sums[a, b] = 0
        for e in range(edges[segment], edges[segment + 1]):
            column, value = columns[e], values[e]
            if len(offsets):
                value -= offsets[column]
            for b in range(_TILE):
                across[b] = right[column * rank + min(left + b, rank - 1)]
                if len(weights):
                    across[b] *= weights[e]
                if len(column_weights):
                    across[b] *= column_weights[column]
            for a in range(_TILE):
                down = right[column * rank + top + a] if top + a < rank else value
                for b in range(_TILE):
                    sums[a, b] += down * across[b]
        for a in range(_TILE):
            for b in range(_TILE):
                if top + a <= rank and left + b <= min(top + a, rank - 1):
                    parts[_at(top + a, left + b), segment] = sums[a, b]


@gpu_kernel
def solve(
    systems: Any,
    rank: int,
    prior: Any,
    shift: Any,
    row_weights: Any,
    noise: Any,
    ridges: Any,
    pivot_floor: float,
    want: int,
    matrices: Any,
    vectors: Any,
) -> None:
    """A thread completes one row's system, and gives what is wanted of it."""
    square, side = rank * rank, _at(rank, 0)
    for row in range(cuda.grid(1), systems.shape[1], cuda.gridsize(1)):
        system = systems[:, row]
        for k in range(len(system) if len(row_weights) else 0):
            system[k] *= row_weights[row]
        for a in range(rank):
            for b in range(a + 1):
                system[_at(a, b)] += prior[
                    (row * square if len(prior) > square else 0) + a * rank + b
                ]
            if len(ridges):
                system[_at(a, a)] += ridges[row * rank + a]
            if len(shift):
                system[side + a] += shift[(row * rank if len(shift) > rank else 0) + a]
        if want != _EQUATIONS:
            _factorise(system, rank, pivot_floor)
        if want == _SOLUTION:
            _substitute(system, rank, noise[row * rank : (row + 1) * rank])
        for a in range(rank):
            if want == _INVERSE:
                for b in range(rank):
                    system[side + b] = 1 if a == b else 0
                _substitute(system, rank, noise[:0])
            else:
                vectors[row * rank + a] = system[side + a]
            for b in range(0 if want == _SOLUTION else rank):
                source = side + b if want == _INVERSE else _at(max(a, b), min(a, b))
                matrices[row * square + a * rank + b] = system[source]


@cuda.jit(device=True)
def _factorise(system: Any, rank: int, pivot_floor: float) -> None:
    """Cholesky in place, with inverses on the diagonal. A pivot lost to rounding becomes zero."""
    for a in range(rank):
        for b in range(a + 1):
            element = original = system[_at(a, b)]
            for k in range(b):
                element -= system[_at(a, k)] * system[_at(b, k)]
            if b < a:
                system[_at(a, b)] = element * system[_at(b, b)]
            else:
                lost = element <= original * pivot_floor
                system[_at(a, a)] = 0 if lost else 1 / math.sqrt(element)


@cuda.jit(device=True)
def _substitute(system: Any, rank: int, noise: Any) -> None:
    side = _at(rank, 0)
    for a in range(rank):
        element = system[side + a]
        for k in range(a):
            element -= system[_at(a, k)] * system[side + k]
        system[side + a] = element * system[_at(a, a)]
    for a in range(rank - 1, -1, -1):
        element = system[side + a]
        if len(noise):
            element += noise[a]
        for k in range(a + 1, rank):
            element -= system[_at(k, a)] * system[side + k]
        system[side + a] = element * system[_at(a, a)]
