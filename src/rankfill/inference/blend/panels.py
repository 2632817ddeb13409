"""The models that are tried on one view of a table, each starting from those before it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.driver import Outcome, out_of_time
from rankfill.core.fit import StopReason
from rankfill.core.settings import Settings
from rankfill.inference.blend.gaussian import by_covariance, by_local_covariance, has_neighbourhoods
from rankfill.inference.blend.mirror import by_mirror, fixed_diagonal
from rankfill.inference.blend.sharp import sharp_fit
from rankfill.inference.blend.smoothers import (
    additive_part,
    by_column_order,
    by_row_order,
    by_similarity,
    has_order,
)
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.solvers.bayes.average import CellMoments, FactorMean
from rankfill.solvers.bayes.run import (
    Keeper,
    Sampling,
    interaction_values,
    sample_into,
    sample_uneven_into,
    visible_rank,
)
from rankfill.solvers.bayes.sampler import Chain
from rankfill.validation.effects import shrunken_effects
from rankfill.validation.views import Scale, View

Estimate = Floats | Factors

MEANS, FACTORS, UNEVEN, SIMILARITY = "means", "factors", "uneven factors", "similarity"
SHARP = "least squares"
_WIDEST_COVARIANCE = 300
_FAINT = 0.1  # Of a full weight: smoothers take no notice of such a cell.


@dataclass(frozen=True)
class Panel:
    """Estimates by name, and tables of standard deviations that hint at their errors."""

    estimates: dict[str, Estimate]
    rank: int
    stop_reason: StopReason
    iterations: int
    hints: list[Floats] = field(default_factory=list)

    def estimate(self, name: str) -> Estimate:
        """For a model that was left out, as unsuited or late, the one that it would refine."""
        stand_in = FACTORS if name == SHARP or SIMILARITY not in self.estimates else SIMILARITY
        return self.estimates.get(name, self.estimates[stand_in])


def estimate_at(estimate: Estimate, rows: Integers, columns: Integers) -> Floats:
    """The estimate of these cells."""
    if isinstance(estimate, tuple):
        return predict(*estimate, rows, columns)
    return estimate[rows, columns]


def factor_panel(
    entries: LocalEntries, view: View, settings: Settings, sampling: Sampling
) -> Panel:
    """The models that form no rows by columns array."""
    scale = Scale(view, entries)
    even, uneven = FactorMean(settings.rank), FactorMean(settings.rank)
    outcome, noise, sharp = _fit_factors(entries, scale, (even, uneven), settings, sampling)
    models = {FACTORS: even.factors(), UNEVEN: uneven.factors()}
    if settings.rank is None:
        models[MEANS] = shrunken_effects(scale.entries)
    rank = settings.rank or visible_rank(interaction_values(*models[FACTORS]), entries, noise)
    estimates: dict[str, Estimate] = {name: scale.factors(*both) for name, both in models.items()}
    if sharp is not None:
        estimates[SHARP] = sharp
    return Panel(estimates, rank, outcome.stop_reason, outcome.iterations)


def table_panel(entries: LocalEntries, view: View, settings: Settings, sampling: Sampling) -> Panel:
    """All the models that suit the table, as whole tables."""
    if (diagonal := fixed_diagonal(entries)) is not None:
        entries = entries.subset(entries.rows != entries.columns)
    scale = Scale(view, entries)
    even, uneven = CellMoments(entries.shape), CellMoments(entries.shape)
    outcome, noise, sharp = _fit_factors(entries, scale, (even, uneven), settings, sampling)
    left, right = shrunken_effects(scale.entries)
    tables = {MEANS: left @ right.T, FACTORS: even.means(), UNEVEN: uneven.means()}
    variances = _add_smoothers(tables, scale.entries, settings)
    variances += [even.variances() + noise**2, uneven.variances()]
    hints = [scale.deviations(tables[SIMILARITY], np.sqrt(variance)) for variance in variances]
    rank = visible_rank(_interaction_values(tables[FACTORS]), entries, noise)

    tables = {name: scale.table(table) for name, table in tables.items()}
    if sharp is not None:
        tables[SHARP] = sharp[0] @ sharp[1].T
    for table in tables.values():
        if diagonal is not None:
            np.fill_diagonal(table, diagonal)
        if settings.symmetric:
            table[:] = (table + table.T) / 2
    return Panel(dict(tables), rank, outcome.stop_reason, outcome.iterations, hints)


def _fit_factors(
    entries: LocalEntries,
    scale: Scale,
    keepers: tuple[Keeper, Keeper],
    settings: Settings,
    sampling: Sampling,
) -> tuple[Outcome[Chain], float, Factors | None]:
    """Draw under even noise and then uneven. Also give the even noise, and any least squares."""
    outcome = sample_into(
        keepers[0], scale.entries, settings, sampling, scale.start(settings.start)
    )
    chain, noise = outcome.state, outcome.state.noise
    sharp = sharp_fit(entries, scale, chain, settings)
    sample_uneven_into(keepers[1], chain, settings, keepers[0].count)
    return outcome, noise, sharp


def _add_smoothers(
    tables: dict[str, Floats], entries: LocalEntries, settings: Settings
) -> list[Floats]:
    """Add the models that refine the factors' estimates, and give their variances."""
    table, known = _dense(entries, tables[FACTORS])
    height, width = entries.shape

    def refined(model: Callable[..., Floats], start: Floats, rounds: int = 1) -> Floats:
        for _ in range(rounds):
            start = start if out_of_time(settings) else model(table, known, start)
        return start

    similar = tables[SIMILARITY] = refined(by_similarity, tables[FACTORS], 2)
    tables["repeated similarity"] = refined(by_similarity, similar, 2)
    start = (tables[UNEVEN] + similar) / 2
    variances = misfits = _misfits(table - start, known)
    if min(height, width) <= _WIDEST_COVARIANCE and not out_of_time(settings):
        tables["covariance"], variances = by_covariance(table, known, start)
        if has_neighbourhoods(entries.shape):
            tables["local covariance"] = refined(by_local_covariance, start)
    filled = np.where(known, table, start)
    if has_order(filled):
        tables["column order"] = refined(by_column_order, similar, 2)
    if has_order(filled.T):
        tables["row order"] = refined(by_row_order, similar, 2)
    square = height == width and not settings.symmetric and not out_of_time(settings)
    if square and (mirrored := by_mirror(table, known, similar)) is not None:
        tables["mirror"] = mirrored
    return [misfits, variances]


def _interaction_values(table: Floats) -> Floats:
    table = (table - additive_part(table)).astype(np.float64)
    gram = table.T @ table if len(table) > table.shape[1] else table @ table.T
    return np.sqrt(np.linalg.eigvalsh(gram).clip(min=0))


def _dense(entries: LocalEntries, start: Floats) -> tuple[Floats, Mask]:
    """The entries as a table. Smoothers pass through cells, so light ones move toward `start`."""
    cells = entries.rows, entries.columns
    table, known = start.copy(), np.zeros(entries.shape, bool)
    if entries.weights is None:
        table[cells], known[cells] = entries.values, True
        return table, known
    shares = entries.weights / np.quantile(entries.weights, 0.75)
    table[cells] += np.sqrt(shares.clip(max=1)) * (entries.values - start[cells])
    known[cells] = shares > _FAINT
    return table, known


def _misfits(residuals: Floats, known: Mask) -> Floats:
    """The squared residual to expect in each cell, from those in its row and its column."""
    sizes = np.abs(residuals) * known
    usual = sizes.sum() / known.sum() + 1e-9
    rows = ((sizes.sum(axis=1) + usual) / (known.sum(axis=1) + 1))[:, None]
    columns = ((sizes / rows).sum(axis=0) + 1) / (known.sum(axis=0) + 1)
    return (rows * columns) ** 2
