"""The models that are tried on one view of a table, each starting from those before it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rankfill.core.driver import Outcome, out_of_time
from rankfill.core.fit import StopReason
from rankfill.core.settings import Settings
from rankfill.inference.blend.gaussian import by_covariance, by_local_covariance, has_neighbourhoods
from rankfill.inference.blend.mirror import by_mirror, fixed_diagonal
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
from rankfill.solvers.bayes.sampler import Chain, Factors
from rankfill.validation.effects import shrunken_effects
from rankfill.validation.views import Scale, View

Estimate = Floats | Factors

MEANS, FACTORS, UNEVEN, SIMILARITY = "means", "factors", "uneven factors", "similarity"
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
    outcome = _sample_both(even, uneven, scale, settings, sampling)
    models = {FACTORS: even.factors(), UNEVEN: uneven.factors()}
    if settings.rank is None:
        models[MEANS] = shrunken_effects(scale.entries)
    values = interaction_values(*models[FACTORS])
    rank = settings.rank or visible_rank(values, entries, outcome.state.noise)
    estimates: dict[str, Estimate] = {name: scale.factors(*both) for name, both in models.items()}
    return Panel(estimates, rank, outcome.stop_reason, outcome.iterations)


def table_panel(entries: LocalEntries, view: View, settings: Settings, sampling: Sampling) -> Panel:
    """All the models, as whole tables."""
    if (diagonal := fixed_diagonal(entries)) is not None:
        entries = entries.subset(entries.rows != entries.columns)
    scale = Scale(view, entries)
    even, uneven = CellMoments(entries.shape), CellMoments(entries.shape)
    outcome = _sample_both(even, uneven, scale, settings, sampling)
    left, right = shrunken_effects(scale.entries)
    tables = {MEANS: left @ right.T, FACTORS: even.means(), UNEVEN: uneven.means()}
    variances = _add_smoothers(tables, scale.entries, settings)
    variances += [even.variances() + outcome.state.noise**2, uneven.variances()]
    estimates: dict[str, Estimate] = {}
    for name, table in tables.items():
        table = scale.table(table)
        if diagonal is not None:
            np.fill_diagonal(table, diagonal)
        estimates[name] = (table + table.T) / 2 if settings.symmetric else table
    hints = [scale.deviations(tables[SIMILARITY], np.sqrt(variance)) for variance in variances]
    rank = visible_rank(_interaction_values(tables[FACTORS]), entries, outcome.state.noise)
    return Panel(estimates, rank, outcome.stop_reason, outcome.iterations, hints)


def _sample_both(
    even: Keeper, uneven: Keeper, scale: Scale, settings: Settings, sampling: Sampling
) -> Outcome[Chain]:
    outcome = sample_into(even, scale.entries, settings, sampling, scale.start(settings.start))
    sample_uneven_into(uneven, outcome.state, settings, even.count)
    return outcome


def _add_smoothers(
    tables: dict[str, Floats], entries: LocalEntries, settings: Settings
) -> list[Floats]:
    """Add the models that refine the factors' estimates, and give their variances.

    One that does not suit the table, or comes after the time limit, leaves its start as it is.
    """
    table, known = _dense(entries, tables[FACTORS])
    height, width = entries.shape

    def refined(model: Callable[..., Floats], start: Floats, rounds: int = 1) -> Floats:
        for _ in range(rounds):
            start = start if out_of_time(settings) else model(table, known, start)
        return start

    similar = tables[SIMILARITY] = refined(by_similarity, tables[FACTORS], 2)
    tables["repeated similarity"] = refined(by_similarity, similar, 2)
    start = (tables[UNEVEN] + similar) / 2
    misfits = _misfits(table - start, known)
    if min(height, width) <= _WIDEST_COVARIANCE and not out_of_time(settings):
        tables["covariance"], variances = by_covariance(table, known, start)
    else:
        tables["covariance"], variances = start, misfits
    if has_neighbourhoods(entries.shape):
        tables["local covariance"] = refined(by_local_covariance, start)
    filled = np.where(known, table, start)
    tables["column order"] = refined(by_column_order, similar, 2 * has_order(filled))
    tables["row order"] = refined(by_row_order, similar, 2 * has_order(filled.T))
    if height == width and not settings.symmetric:
        tables["mirror"] = refined(by_mirror, similar)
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
