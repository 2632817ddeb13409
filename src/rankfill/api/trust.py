"""How far an estimate can be trusted, in the data's units."""

import math
from statistics import NormalDist

import numpy as np

from rankfill.api.estimate import Estimate
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.products import predict, root_mean_square
from rankfill.kernels.threads import using

_PROBED_CELLS = 100_000


def errors(estimate: Estimate) -> tuple[float, float]:
    """The RMSE to expect of the fit, and of row and column means."""
    held, problem, scale = estimate.uncertainty, estimate.problem, estimate.problem.scale
    expected, baseline = float(held.expected_error), float(held.baseline_error)
    if scale.transform is not None and len(held.held_out_actual):
        actual = scale.backward(held.held_out_actual)
        # The sample is of held-out cells; the missing ones may be harder by a known factor.
        on_sample = root_mean_square(held.held_out_predicted - held.held_out_actual)
        harder = expected / on_sample if on_sample else 1.0
        expected = harder * root_mean_square(scale.backward(held.held_out_predicted) - actual)
        baseline = root_mean_square(scale.backward(held.held_out_baseline) - actual)
    elif scale.transform is not None:
        values = problem.entries.values[:: 1 + problem.entries.count // _PROBED_CELLS]
        expected, baseline = scale.spread(values, expected), scale.spread(values, baseline)
    return math.hypot(expected, _doubted_error(estimate)), baseline


def interval(
    estimate: Estimate, rows: Integers, columns: Integers, level: float, fallback: bool
) -> Floats:
    """The low and the high ends, (2, cells), for new measurements of a flat list of cells."""
    ends = np.full((2, len(rows)), np.nan)
    with using(estimate.problem.threads):
        blank = estimate.blanks.at(rows, columns)
        for cells in ~blank, blank & fallback:
            if cells.any():
                source = estimate.guess if blank[cells][0] else estimate
                where = rows[cells], columns[cells]
                ends[:, cells] = _ends(source, *where, level, _least_errors(estimate, *where))
    scale = estimate.problem.scale
    ends = scale.backward(ends)
    if scale.transform == "logit":  # Cells at a bound were fitted this far inside it.
        inside = scale.margin * (scale.high - scale.low)
        ends[0, ends[0] <= scale.low + inside] = scale.low
        ends[1, ends[1] >= scale.high - inside] = scale.high
    return ends


def draws(estimate: Estimate, count: int, seed: int, fallback: bool) -> Floats:
    """Joint draws (count, rows, columns) of a new measurement of each cell, on the fitted scale."""
    generator, every = np.random.default_rng(seed), np.arange(estimate.problem.table.shape[0])

    def widened(source: Estimate, unsure: Mask) -> Floats:
        drawn, (rows, columns) = source.error_bars.sample(count, generator), np.nonzero(unsure)
        own = source.error_bars.deviations(rows, columns)
        excess = np.maximum(_least_errors(estimate, rows, columns) / own - 1, 0)
        middles = predict(source.fit.left, source.fit.right, rows, columns)
        drawn[:, unsure] += excess * (drawn[:, unsure] - middles)
        return drawn

    with using(estimate.problem.threads):
        blank, doubts = estimate.blanks.in_rows(every), estimate.doubts
        drawn = widened(estimate, ~blank & (doubts is not None and doubts.cells.in_rows(every)))
        if blank.any():
            guesses = widened(estimate.guess, blank) if fallback else np.nan
            np.copyto(drawn, guesses, where=blank)
    return drawn


def _ends(
    estimate: Estimate, rows: Integers, columns: Integers, level: float, least: Floats
) -> Floats:
    ends = np.array(estimate.error_bars.interval(rows, columns, level))
    if estimate.problem.settings.symmetric:
        ends = (ends + np.array(estimate.error_bars.interval(columns, rows, level))) / 2
    if len(at := np.flatnonzero(least)):
        middles = predict(*estimate.factors, rows[at], columns[at])
        reach = NormalDist().inv_cdf((1 + level) / 2) * least[at]
        ends[0, at] = np.minimum(ends[0, at], middles - reach)
        ends[1, at] = np.maximum(ends[1, at], middles + reach)
    return ends


def _least_errors(estimate: Estimate, rows: Integers, columns: Integers) -> Floats:
    """A floor on the standard error of cells for which no held-out cell can speak."""
    least, blanks = np.zeros(len(rows)), estimate.blanks
    if (doubts := estimate.doubts) is not None:
        least[doubts.cells.at(rows, columns)] = doubts.deviation
    if (blank := blanks.at(rows, columns)).any():
        least[blank] = estimate.guess.variation.of_guesses(blanks, rows[blank], columns[blank])
    return least


def _doubted_error(estimate: Estimate) -> float:
    """What the cells that its entries leave open add to the RMSE of an exact fit."""
    if not estimate.fit.details.get("exact") or (doubts := estimate.doubts) is None:
        return 0.0
    problem = estimate.problem
    cells = math.prod(problem.table.shape)
    probed = np.random.default_rng(0).choice(cells, min(cells, _PROBED_CELLS), replace=False)
    rows, columns = np.divmod(probed, problem.table.shape[1])
    doubted = doubts.cells.at(rows, columns) & ~estimate.blanks.at(rows, columns)
    middles = predict(*estimate.factors, rows[doubted], columns[doubted])
    share = min(doubted.mean() * cells / max(cells - problem.measured, 1), 1)
    return problem.scale.spread(middles, doubts.deviation) * math.sqrt(share)
