"""The innermost loop: a tile of one row's Gram matrix, held in registers over its entries."""

from itertools import product
from typing import Any

from numba.core import cgutils

from rankfill.kernels.vectors import CONTRACT, INDEX, LOOKAHEAD, Emitter, instruction

# Twelve sums, the right-hand side and two operands fit in sixteen registers.
TILE_HEIGHT = 12


@instruction("none")
def add_tile(
    emit: Emitter,
    table: Any,
    stride: Any,
    columns: Any,
    values: Any,
    weights: Any,
    weight_step: Any,
    extras: Any,
    first: Any,
    last: Any,
    end: Any,
    top: Any,
    height: Any,
    left: Any,
    sums: Any,
    sums_at: Any,
    right_side_at: Any,
    fresh: Any,
) -> None:
    """Sum over the entries `first` to `last`, with y the row of `table` for an entry's column.

    Row k of the tile, at `sums[sums_at + k * stride]`, gains w y[top + k] y[left : left + lanes]
    for k below `height` rounded up to even; the right-hand side gains w v y[left : left + lanes]
    where `top` equals `left`. `fresh` overwrites. If `extras` is positive, y[extras] is an offset
    of v and y[extras + 1] a factor of w; otherwise w is 1. Entries up to `end` are prefetched.
    """
    builder = emit.builder

    def row_of(entry: Any) -> Any:
        return emit.at(table, builder.zext(builder.load(emit.at(columns, entry)), INDEX), stride)

    def add_to(address: Any, vector: Any) -> None:
        earlier = emit.part(emit.load(address), vector.type.count)
        emit.store(address, builder.select(fresh, vector, builder.fadd(vector, earlier)))

    def emit_loop(size: int, weighted: bool, diagonal: bool) -> None:
        # On the diagonal, the first rows end within half a vector, and b is summed too.
        half = emit.lanes // 2 if diagonal and emit.lanes >= 8 else 0
        widths = [half if k < half else emit.lanes for k in range(size)] + [emit.lanes] * diagonal
        totals = [cgutils.alloca_once_value(builder, emit.part(emit.zero, w)) for w in widths]
        with cgutils.for_range(builder, last, start=first) as loop:
            ahead = emit.least(builder.add(loop.index, INDEX(LOOKAHEAD)), end)
            emit.prefetch(emit.at(row_of(ahead), bottom))
            row = row_of(loop.index)
            vector = emit.load(emit.at(row, left))
            value = builder.load(emit.at(values, loop.index))
            if weighted:
                value = builder.fsub(value, builder.load(emit.at(row, extras)))
                weight = builder.fmul(
                    builder.load(emit.at(weights, loop.index, weight_step)),
                    builder.load(emit.at(emit.at(row, extras), 1)),
                )
                vector = builder.fmul(vector, emit.splat(weight))
            numbers = [builder.load(emit.at(emit.at(row, top), k)) for k in range(size)]
            for total, width, number in zip(totals, widths, [*numbers, value], strict=False):
                factors = emit.part(vector, width), emit.part(emit.splat(number), width)
                term = builder.fmul(*factors, flags=CONTRACT)
                builder.store(builder.fadd(builder.load(total), term, flags=CONTRACT), total)
        for k in range(size):
            add_to(emit.at(emit.at(sums, sums_at), k, stride), builder.load(totals[k]))
        if diagonal:
            add_to(emit.at(sums, right_side_at), builder.load(totals[size]))

    bottom = builder.add(top, builder.sub(height, INDEX(1)))
    even = builder.and_(builder.add(height, INDEX(1)), INDEX(-2))
    variant = builder.add(even, builder.zext(builder.icmp_signed(">", extras, INDEX(0)), INDEX))
    variant = builder.select(builder.icmp_signed("==", top, left), variant, builder.neg(variant))
    done = builder.append_basic_block()
    switch = builder.switch(variant, done)
    for case, diagonal in product(range(2, TILE_HEIGHT + 2), (False, True)):
        block = builder.append_basic_block()
        switch.add_case(INDEX(case if diagonal else -case), block)
        builder.position_at_end(block)
        emit_loop(case & -2, bool(case & 1), diagonal)
        builder.branch(done)
    builder.position_at_end(done)
