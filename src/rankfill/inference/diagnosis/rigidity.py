"""Which cells of a generic matrix of a given rank a pattern of entries fixes.

A cell is fixed when no small motion of the factors changes it while keeping every entry: when its
row of the Jacobian lies in the span of the entries' rows. Only the pattern matters, so the test
runs on random factors.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from rankfill.core.conjugate import conjugate_gradients
from rankfill.core.connectivity import cells_of
from rankfill.inference.diagnosis.bodies import ample_counts, core, grown, rigid_body
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern
from rankfill.kernels.products import apply_blocks, predict

# Motions start at unit size and are solved to 1e-13, which leaves a wide gap on either side.
MOVES = 1e-6
_SOME_MOVE = 1e-4
_MOST_STEPS = 5000

Flex = tuple[Floats, Floats]


@dataclass(frozen=True)
class Slack:
    """What a pattern leaves open at some rank.

    No missing cell of a loose row or column is fixed. Among the other cells, those that are not
    fixed are those where one of the `flexes`, each a pair of factors, is not zero.
    """

    loose_rows: Mask
    loose_columns: Mask
    flexes: tuple[Flex, ...] = ()

    def moves(self, rows: Integers, columns: Integers) -> Mask:
        """Which of these cells are open, unless they are measured themselves."""
        moving = self.loose_rows[rows] | self.loose_columns[columns]
        for flex in self.flexes:
            moving |= np.abs(predict(*flex, rows, columns)) > MOVES
        return moving

    def flexing(self) -> tuple[Integers, Integers]:
        """The rows and the columns that the flexes move, those that move most first."""
        left, right = self.flexes[0]
        return _moved(left, right), _moved(right, left)


def degrees_of_freedom(shape: tuple[int, int], rank: int) -> int:
    """The number of free parameters in a matrix of this shape and rank."""
    return rank * (shape[0] + shape[1] - rank)


def determines(entries: Entries, rank: int) -> bool:
    """Whether the pattern's Jacobian has full rank, so that it fixes every cell."""
    if entries.count < degrees_of_freedom(entries.shape, rank):
        return False
    return bool(core(entries, rank, rank).all()) and not find_slack(entries, rank).flexes


def find_slack(entries: Entries, rank: int) -> Slack:
    """The cells that the pattern leaves open. Linear algebra runs only where it is in doubt."""
    # A dependent set of cells has more than `rank` in each of its lines, so nothing outside
    # the core is fixed, and nothing outside it helps to fix the rest.
    height, inside = entries.shape[0], core(entries, rank, rank)
    loose = ~inside[:height], ~inside[height:]
    if not inside.any() or np.array_equal(body := rigid_body(entries, rank, inside), inside):
        return Slack(*loose)
    if 2 * body.sum() <= inside.sum():
        # The thin fringe makes the solve slow, so the dense middle is tested on its own first.
        middle = core(entries, *ample_counts(entries, rank))
        middle = middle if middle.any() else core(entries, rank + 1, rank + 1)
        smaller = 0 < middle.sum() < inside.sum()
        if smaller and next(_flexes(entries, rank, middle, middle), None) is None:
            body = grown(entries, middle, rank)
    # Holding a small body still would only slow the solve.
    free = inside & ~body if 2 * body.sum() > inside.sum() else inside
    # One flex passes through zero at a few open cells by chance; two together do not.
    return Slack(*loose, tuple(islice(_flexes(entries, rank, inside, free), 2)))


def _flexes(entries: Entries, rank: int, inside: Mask, free: Mask) -> Iterator[Flex]:
    """Random flexes of the sub-table `inside` that move only `free` nodes; none if it is rigid."""
    if not free.any():
        return
    height, generator = entries.shape[0], np.random.default_rng(0)
    doubtful, nodes = _around(entries, free)
    while True:
        factors, motion = generator.standard_normal((2, len(inside), rank))
        factors *= (inside / np.linalg.norm(factors, axis=1))[:, None]
        motion *= free[:, None]
        # Most patterns are rigid, which the first, rougher solve shows.
        for tolerance in 1e-7, 1e-6:
            resisted = _resisted(doubtful, factors[nodes], motion[nodes], free[nodes], tolerance)
            motion[nodes] -= resisted
            flex = _flex(factors, motion, height)
            if np.linalg.norm(row_lengths(*flex)) < _SOME_MOVE * math.sqrt(min(entries.shape)):
                return
        yield flex


def _around(entries: Entries, free: Mask) -> tuple[Entries, Integers]:
    """The entries of the free nodes, as a table of only the nodes that they touch, and those."""
    if not isinstance(entries, LocalEntries):
        return entries, np.arange(len(free))
    if 2 * free.sum() > len(free):
        return entries.with_weights(None), np.arange(len(free))
    rows, columns = np.divmod(cells_of(entries, free), entries.shape[1])
    (row_nodes, rows), (column_nodes, columns) = (
        np.unique(lines, return_inverse=True) for lines in (rows, columns)
    )
    shape = len(row_nodes), len(column_nodes)
    pattern = Pattern(shape, rows.searchsorted(np.arange(shape[0] + 1)), columns)
    nodes = np.concatenate([row_nodes, column_nodes + entries.shape[0]])
    return LocalEntries(pattern, np.zeros(len(rows))), nodes


def _resisted(
    entries: Entries, factors: Floats, push: Floats, free: Mask, tolerance: float
) -> Floats:
    """The part of a push on the free factors that the entries resist."""
    height = entries.shape[0]
    u, v = factors[:height], factors[height:]
    blocks = np.concatenate([entries.inverse_grams(v, 1e-3), entries.T.inverse_grams(u, 1e-3)])

    def strain(motion: Floats) -> Floats:
        left, right = _flex(factors, motion, height)
        forces = np.vstack(
            [entries.model_times(left, right, v), entries.T.model_times(right, left, u)]
        )
        return forces * free[:, None]

    relax = partial(apply_blocks, blocks)
    return conjugate_gradients(strain, strain(push), relax, tolerance=tolerance, limit=_MOST_STEPS)


def _flex(factors: Floats, motion: Floats, height: int) -> Flex:
    """The factors of dU Vᵀ + U dVᵀ."""
    return (
        np.hstack([motion[:height], factors[:height]]),
        np.hstack([factors[height:], motion[height:]]),
    )


def row_lengths(left: Floats, right: Floats) -> Floats:
    """The length of each row of `left @ right.T`, accurate even where it is next to zero."""
    return np.hypot.reduce(left @ np.transpose(np.linalg.qr(right, mode="r")), axis=1, initial=0)


def _moved(left: Floats, right: Floats) -> Integers:
    lengths = row_lengths(left, right)
    return np.argsort(-lengths)[: np.count_nonzero(lengths > MOVES)]
