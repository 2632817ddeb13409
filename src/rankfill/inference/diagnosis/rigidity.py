"""Which cells of a generic matrix of a given rank a pattern of entries fixes.

A cell is fixed when no small motion of the factors changes it while keeping every entry: when its
row of the Jacobian lies in the span of the entries' rows. Only the pattern matters, so the test
runs on random factors.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rankfill.core.conjugate import conjugate_gradients
from rankfill.inference.diagnosis.bodies import core, rigid_body
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import apply_blocks, predict

# Motions start at unit size and are solved to 1e-13, which leaves a wide gap on either side.
_MOVES = 1e-6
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
            moving |= np.abs(predict(*flex, rows, columns)) > _MOVES
        return moving

    def flexing(self) -> tuple[Integers, Integers]:
        """The rows and the columns that the flexes move, those that move most first."""
        left, right = self.flexes[0]
        return _moved(left, right), _moved(right, left)


def degrees_of_freedom(shape: tuple[int, int], rank: int) -> int:
    """The number of free parameters in a matrix of this shape and rank."""
    return rank * (shape[0] + shape[1] - rank)


def determines(entries: LocalEntries, rank: int) -> bool:
    """Whether the pattern's Jacobian has full rank, so that it fixes every cell."""
    if entries.count < degrees_of_freedom(entries.shape, rank) or not core(entries, rank).all():
        return False
    return not find_slack(entries, rank).flexes


def find_slack(entries: LocalEntries, rank: int) -> Slack:
    """The cells that the pattern leaves open. Linear algebra runs only where it is in doubt."""
    # A dependent set of cells has more than `rank` in each of its lines, so nothing outside
    # the core is fixed, and nothing outside it helps to fix the rest.
    inside = core(entries, rank) > 0
    loose_rows, loose_columns = np.split(~inside, [entries.shape[0]])
    body = rigid_body(entries, rank, inside)
    if np.array_equal(body, inside):
        return Slack(loose_rows, loose_columns)
    # Holding a small body still would only slow the solve.
    free = inside & ~body if 2 * body.sum() > inside.sum() else inside
    rows, columns = entries.rows, entries.columns + entries.shape[0]
    doubtful = entries.subset(inside[rows] & inside[columns] & (free[rows] | free[columns]))
    doubtful = doubtful.with_weights(None)
    generator = np.random.default_rng(0)
    flex = _random_flex(doubtful, rank, inside, free, generator)
    if np.linalg.norm(_row_lengths(*flex)) < _SOME_MOVE:
        return Slack(loose_rows, loose_columns)
    # One flex passes through zero at a few open cells by chance; two together do not.
    second = _random_flex(doubtful, rank, inside, free, generator)
    return Slack(loose_rows, loose_columns, (flex, second))


def _random_flex(
    entries: LocalEntries, rank: int, inside: Mask, free: Mask, generator: np.random.Generator
) -> Flex:
    """dU Vᵀ + U dVᵀ for random U and V, and a random (dU, dV) that makes it 0 on the entries."""
    height, factors = entries.shape[0], generator.standard_normal((len(inside), rank))
    factors *= (inside / np.linalg.norm(factors, axis=1))[:, None]
    u, v = factors[:height], factors[height:]
    blocks = np.concatenate([entries.inverse_grams(v, 1e-3), entries.T.inverse_grams(u, 1e-3)])

    def flex(motion: Floats) -> Flex:
        return np.hstack([motion[:height], u]), np.hstack([v, motion[height:]])

    def strain(motion: Floats) -> Floats:
        left, right = flex(motion)
        forces = np.vstack(
            [entries.model_times(left, right, v), entries.T.model_times(right, left, u)]
        )
        return forces * free[:, None]

    push = generator.standard_normal(factors.shape) * free[:, None]
    relax = partial(apply_blocks, blocks)
    resisted = conjugate_gradients(strain, strain(push), relax, tolerance=1e-13, limit=_MOST_STEPS)
    return flex(push - resisted)


def _row_lengths(left: Floats, right: Floats) -> Floats:
    return np.linalg.norm(left @ np.linalg.qr(right, mode="r").T, axis=1)


def _moved(left: Floats, right: Floats) -> Integers:
    lengths = _row_lengths(left, right)
    return np.argsort(-lengths)[: np.count_nonzero(lengths > _MOVES)]
