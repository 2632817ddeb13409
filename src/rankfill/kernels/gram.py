"""The Gram pass: each row's normal equations, solved a vector of rows at a time.

A small Cholesky solve is a chain of dependent steps, so one row alone leaves the processor idle.
The rows of a batch are therefore transposed into lanes: in `system`, the vector at
`(a * stride + b) * lanes` holds element (a, b) of every row's matrix, and row `rank + 1` holds
the right-hand sides.
"""

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.compile import frozen, kernel, subroutine
from rankfill.kernels.crew import claim
from rankfill.kernels.entries import RowSystems, Want
from rankfill.kernels.pattern import Pattern
from rankfill.kernels.threads import share_rows
from rankfill.kernels.tiles import TILE_HEIGHT, add_tile
from rankfill.kernels.vectors import (
    aligned_zeros,
    gather,
    inverse_root,
    lanes_of,
    load,
    padded,
    padded_table,
    scatter,
    splat,
    store,
    transpose,
)

# Entries summed at a time: their rows stay in the first cache from one tile to the next.
_BLOCK = 192
_SOLUTION, _INVERSE, _EQUATIONS = map(int, Want)


def gram_pass(
    pattern: Pattern, values: Floats, weights: Floats | None, systems: RowSystems, want: Want
) -> tuple[Floats, Floats]:
    """See `Entries.gram_pass`."""
    systems.check(pattern.shape)
    dtype, height, rank = values.dtype, pattern.shape[0], systems.right.shape[1]
    matrices, vectors = systems.results(height, want)
    if not rank:
        return matrices, vectors
    plain = weights is None and systems.offsets is None and systems.column_weights is None
    stride, lanes = padded(rank if plain else rank + 2, dtype), padded(1, dtype)
    table = padded_table(systems.right, stride, dtype)
    if not plain:
        table[:-1, rank] = 0 if systems.offsets is None else systems.offsets
        table[:-1, rank + 1] = 1 if systems.column_weights is None else systems.column_weights
    nothing = frozen((), dtype)
    fixed = (
        *pattern.spans,
        pattern.columns,
        frozen(values),
        frozen(1 if weights is None else weights, dtype),
        table.reshape(-1),
        stride,
        rank,
        0 if plain else rank,
        *(
            nothing if term is None else frozen(term, dtype)
            for term in (systems.prior, systems.shift, systems.row_weights, systems.noise)
        ),
        nothing if systems.ridges is None else frozen(systems.ridges, dtype),
        systems.pivot_floor,
        int(want),
        matrices.reshape(-1),
        vectors.reshape(-1),
    )
    size = (rank + 2) * stride * lanes

    def task(cuts: Integers, board: Integers) -> None:
        scratch = aligned_zeros(2 * size, dtype)
        _gram_rows(board, cuts, *fixed, scratch[:size], scratch[size:])

    share_rows(task, pattern.starts, 1 + rank * stride / lanes / 12, 30 + rank**3 / lanes / 4)
    return matrices, vectors


@kernel
def _gram_rows(
    board: Integers,
    cuts: Integers,
    starts: Integers,
    stops: Integers,
    columns: Integers,
    values: Floats,
    weights: Floats,
    table: Floats,
    stride: int,
    rank: int,
    extras: int,
    prior: Floats,
    shift: Floats,
    row_weights: Floats,
    noise: Floats,
    ridges: Floats,
    pivot_floor: float,
    want: int,
    matrices: Floats,
    vectors: Floats,
    sums: Floats,
    system: Floats,
) -> None:
    lanes = lanes_of(table)
    square, each, side = rank * rank, (rank + 2) * stride, (rank + 1) * stride
    weight_step, end = int(len(weights) > 1), len(columns) - 1
    while True:
        part = claim(board)
        if part >= len(cuts) - 1:
            return
        first, last = cuts[part], cuts[part + 1]
        for batch in range(first, last, lanes):
            count = min(lanes, last - batch)
            for lane in range(count):
                start, stop = starts[batch + lane], stops[batch + lane]
                # An empty row runs one empty block, which clears its sums.
                for block in range(start, max(stop, start + 1), _BLOCK):
                    for left in range(0, rank, lanes):
                        for top in range(left, rank, TILE_HEIGHT):
                            add_tile(
                                table, stride, columns, values, weights, weight_step, extras,
                                block, min(block + _BLOCK, stop), end,
                                top, min(TILE_HEIGHT, rank - top), left,
                                sums, lane * each + top * stride + left, lane * each + side + left,
                                block == start,
                            )  # fmt: skip

            scale = gather(row_weights, batch, 1, count) if len(row_weights) else splat(table, 1.0)
            for a in range(rank + 1):
                line = side if a == rank else a * stride
                for left in range(0, min(a + 1, rank), lanes):
                    transpose(sums, line + left, each, system, (line + left) * lanes)
                terms, size, skip = (shift, rank, 0) if a == rank else (prior, square, a * rank)
                for b in range(min(a + 1, rank)):
                    element = load(system, (line + b) * lanes) * scale
                    if len(terms) > size:
                        element += gather(terms, batch * size + skip + b, size, count)
                    elif len(terms):
                        element += splat(table, terms[skip + b])
                    if a == b and len(ridges):
                        element += gather(ridges, batch * rank + a, rank, count)
                    store(system, (line + b) * lanes, element)

            if want == _EQUATIONS:
                for a in range(rank):
                    for b in range(rank):
                        element = load(system, (max(a, b) * stride + min(a, b)) * lanes)
                        scatter(matrices, batch * square + a * rank + b, square, count, element)
            else:
                _factorise(system, stride, rank, pivot_floor)
            if want == _INVERSE:
                for unit in range(rank):
                    for a in range(rank):
                        store(system, (side + a) * lanes, splat(table, 1.0 if a == unit else 0.0))
                    _substitute(system, stride, rank, noise, batch, count - count)
                    for a in range(rank):
                        element = load(system, (side + a) * lanes)
                        scatter(matrices, batch * square + unit * rank + a, square, count, element)
                continue
            if want == _SOLUTION:
                _substitute(system, stride, rank, noise, batch, count if len(noise) else 0)
            for a in range(rank):
                scatter(vectors, batch * rank + a, rank, count, load(system, (side + a) * lanes))


@subroutine
def _factorise(system: Floats, stride: int, rank: int, pivot_floor: float) -> None:
    """Cholesky in place, with inverses on the diagonal. A pivot lost to rounding becomes zero."""
    lanes = lanes_of(system)
    line = stride * lanes
    for b in range(rank):
        inverse = splat(system, 0.0)
        for a in range(b, rank):
            original = load(system, a * line + b * lanes)
            element = original
            for k in range(0, b * lanes, lanes):
                element -= load(system, a * line + k) * load(system, b * line + k)
            if a == b:
                inverse = inverse_root(element, original * splat(system, pivot_floor))
            store(system, a * line + b * lanes, inverse if a == b else element * inverse)


@subroutine
def _substitute(
    system: Floats, stride: int, rank: int, noise: Floats, batch: int, noisy_rows: int
) -> None:
    """Solve in place. Noise added between the two triangular solves makes a posterior draw."""
    lanes = lanes_of(system)
    line = stride * lanes
    side = (rank + 1) * line
    for a in range(rank):
        element = load(system, side + a * lanes)
        for k in range(0, a * lanes, lanes):
            element -= load(system, a * line + k) * load(system, side + k)
        store(system, side + a * lanes, element * load(system, a * line + a * lanes))
    for a in range(rank - 1, -1, -1):
        element = load(system, side + a * lanes)
        if noisy_rows:
            element += gather(noise, batch * rank + a, rank, noisy_rows)
        for k in range(rank - 1, a, -1):
            element -= load(system, k * line + a * lanes) * load(system, side + k * lanes)
        store(system, side + a * lanes, element * load(system, a * line + a * lanes))
