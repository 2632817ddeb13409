"""Random cells without replacement, in time and memory that follow the count, not the grid.

A weighted draw is a race: each cell rings after an exponential wait with its weight as the rate,
and the first to ring win. That is the same as drawing one cell after another, each in proportion
to its weight among those left. On a large grid, only cells that may ring early are ever formed.
"""

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.sampling.cells import BLOCK_CELLS, Cells, OpenCells, joined
from rankfill.sampling.weights import Weights, summed, theorem_probabilities

_OCTAVES = 256  # Squared rows of a spiky matrix's singular vectors span well over 100.


def draw_uniform(cells: OpenCells, count: int, generator: np.random.Generator) -> Cells:
    """`count` distinct open cells (all of them if fewer are left), in random order."""
    count = min(count, cells.count)
    if cells.symmetric and not cells.listed:
        ones = np.ones(cells.shape[0])
        return draw_weighted(cells, summed(ones, ones), count, generator)
    places = generator.choice(cells.count, count, replace=False)
    if cells.listed:
        return np.divmod(cells.keys[places], cells.shape[1])
    open_before = cells.keys - np.arange(len(cells.keys))
    return np.divmod(places + np.searchsorted(open_before, places, side="right"), cells.shape[1])


def draw_weighted(
    cells: OpenCells, weights: Weights, count: int, generator: np.random.Generator
) -> Cells:
    """`count` distinct open cells (all of them if fewer are left), in the order drawn.

    Each is drawn in proportion to its weight among those left. Cells of weight zero come last,
    uniformly.
    """
    count = min(count, cells.count)
    if count <= 0:
        return joined()
    race = _race_all if cells.listed else _race_early
    winners = race(cells, weights, count, generator)
    if missing := count - len(winners[0]):
        return joined(winners, draw_uniform(cells.without(*winners), missing, generator))
    return winners


def draw_independent(
    cells: OpenCells, probabilities: Weights, generator: np.random.Generator
) -> Cells:
    """Each open cell independently, with its weight (at most 1) as the probability."""
    tiles = _Tiles(probabilities)
    rows, columns, levels = tiles.candidates(tiles.bounds.clip(max=1.0), generator)
    keep = (levels < probabilities.at(rows, columns)) & cells.contains(rows, columns)
    return rows[keep], columns[keep]


def draw_leveraged(
    mu: Floats, nu: Floats, rank: int, constant: float, seed: int | np.random.Generator = 0
) -> Cells:
    """Theorem 2's independent draws from the leverage scores, with c₀ = `constant`."""
    probabilities = theorem_probabilities(mu, nu, rank, constant)
    grid = OpenCells.of((len(mu), len(nu)))
    return draw_independent(grid, probabilities, np.random.default_rng(seed))


def pick(weights: Floats, count: int, generator: np.random.Generator) -> Integers:
    """Positions of a weighted draw from a list; fewer than `count` if the rest weigh nothing."""
    return _earliest(_waits(generator.random(len(weights)), weights), count)


def _race_all(
    cells: OpenCells, weights: Weights, count: int, generator: np.random.Generator
) -> Cells:
    """Give every open cell its wait, keeping only the leaders in memory."""
    leaders, waits = joined(), np.empty(0)
    for block in cells.blocks():
        rows, columns = joined(leaders, block)
        waits = np.append(waits, _waits(generator.random(len(block[0])), weights.at(*block)))
        first = _earliest(waits, count)
        leaders, waits = (rows[first], columns[first]), waits[first]
    return leaders


def _race_early(
    cells: OpenCells, weights: Weights, count: int, generator: np.random.Generator
) -> Cells:
    """Run the race in ever longer spells. Waits have no memory, so each spell starts afresh."""
    tiles, winners = _Tiles(weights), joined()
    affordable = 16 * (count + len(cells.keys) + BLOCK_CELLS)
    effort = 2 * count + 64
    while (missing := count - len(winners[0])) > 0:
        if effort > affordable:  # The bound is too loose to help.
            return joined(winners, _race_all(cells, weights, missing, generator))
        chances, spell = tiles.spell(effort)
        rows, columns, levels = tiles.candidates(chances, generator)
        waits = _waits(levels, weights.at(rows, columns))
        waits[(waits >= spell) | ~cells.contains(rows, columns)] = np.inf
        first = _earliest(waits, missing)
        winners = joined(winners, (rows[first], columns[first]))
        if spell == np.inf or len(first) == missing:
            break
        cells = cells.without(rows[first], columns[first])
        effort *= 2
    return winners


class _Tiles:
    """The grid cut into tiles, within which the rows' and the columns' sizes vary twofold."""

    def __init__(self, weights: Weights) -> None:
        self.rows, row_tops = _octaves(weights.row_sizes)
        self.columns, column_tops = _octaves(weights.column_sizes)
        self.areas = np.outer(list(map(len, self.rows)), list(map(len, self.columns)))
        self.bounds = weights.bound(row_tops[:, None], column_tops[None, :])

    def spell(self, effort: int) -> tuple[Floats, float]:
        """A time within which about `effort` cells may ring, and each tile's chance of that."""
        live = self.bounds > 1e-200 * self.bounds.max()
        if 2 * effort >= self.areas[live].sum():
            return live.astype(float), np.inf
        spell = effort / float((self.areas * self.bounds).sum())
        while True:
            chances = -np.expm1(-spell * self.bounds)
            ringing = float((self.areas * chances).sum())
            if ringing >= 0.9 * effort:
                return chances, spell
            spell *= max(1.25, effort / ringing)

    def candidates(
        self, chances: Floats, generator: np.random.Generator
    ) -> tuple[Integers, Integers, Floats]:
        """The cells whose own uniform level in [0, 1) is under their tile's chance, with it."""
        counts = generator.binomial(self.areas, chances)
        parts = []
        for tile in zip(*counts.nonzero(), strict=True):
            rows, columns = self.rows[tile[0]], self.columns[tile[1]]
            places = generator.choice(self.areas[tile], counts[tile], replace=False, shuffle=False)
            parts.append((rows[places // len(columns)], columns[places % len(columns)]))
        levels = generator.random(counts.sum()) * np.repeat(chances, counts.ravel())
        return *joined(*parts), levels


def _octaves(sizes: Floats) -> tuple[list[Integers], Floats]:
    """Positions grouped by the power of two of their size, and each group's largest size."""
    depth = np.frexp(sizes.max())[1] - np.frexp(sizes)[1]
    depth = np.where(sizes > 0, depth.clip(max=_OCTAVES), _OCTAVES + 1).astype(np.int16)
    order = np.argsort(depth, kind="stable")
    groups: list[Integers] = [*np.split(order, np.flatnonzero(np.diff(depth[order])) + 1)]
    return groups, np.array([sizes[group].max() for group in groups], float)


def _waits(levels: Floats, rates: Floats) -> Floats:
    """Exponential waits from uniform levels; endless at rate zero."""
    with np.errstate(over="ignore"):
        return np.divide(-np.log1p(-levels), rates, np.full(len(rates), np.inf), where=rates > 0)


def _earliest(waits: Floats, count: int) -> Integers:
    first = np.argpartition(waits, count)[:count] if count < len(waits) else np.arange(len(waits))
    first = first[np.isfinite(waits[first])]
    return first[np.argsort(waits[first])]
