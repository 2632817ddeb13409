"""Row and column effects plus factors, with learned priors and noise: the default at scale.

It reaches the entries through `Entries` alone, so it runs unchanged on a cluster.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.solvers.regularised.model import Data, Model, flat, swept
from rankfill.solvers.regularised.search import SETTLED, Search, Trial
from rankfill.solvers.regularised.units import Units, common_units, single_precision_scale
from rankfill.validation.calibration import HeldOut, calibrate
from rankfill.validation.trials import untried_uncertainty

OPTIONS = frozenset({"rank", "start", "weights"})

_RISK = 0.05  # A row that the hold-out empties falls back on its prior, so few need sparing.
_LEAST_HELD = 5
_MOST_HELD = 100_000


def solve(entries: Entries, settings: Settings) -> Fit:
    """Choose the rank and penalty on held-out cells, then fit all the entries."""
    scale = single_precision_scale(entries)
    data = Data.of(entries if scale == 1 else entries.scaled(scale))
    units = common_units(data.rows, data.columns)
    data = Data(
        replace(data.rows, entries=units.entries), replace(data.columns, entries=units.entries.T)
    )
    row_scales, column_scales = units.row_scales * scale, units.column_scales

    share = min(0.1, _MOST_HELD / entries.count)
    training, held = units.entries.hold_out(share, settings.seed, _RISK)
    if untried := held.count < _LEAST_HELD:
        training = held = units.entries  # Too few to spare: the priors alone hold the fit back.
    search = Search(Data.of(training), held.gathered(), settings)
    model = flat(
        search.training,
        units.row_centres,
        units.column_centres,
        units.variance,
        settings.tolerance or 1e-9,
    )
    effects = search.effects(model)
    best, penalty = search.penalty(search.factors(effects, _start(settings, units)))
    outcome = iterate(
        _final_steps(data, best, penalty),
        settings,
        stage="fitting all entries",
        tolerance=SETTLED,
        limit=100,
    )
    left, right = outcome.state.estimate()
    left, right = left / row_scales[:, None], right / column_scales[:, None]

    if untried:
        uncertainty = untried_uncertainty(entries.gathered())
    else:
        cells = search.held
        back = 1 / (row_scales[cells.rows] * column_scales[cells.columns])
        predictions = (back * search.predicted(trial.model) for trial in (best, effects))
        errors = HeldOut(cells.rows, cells.columns, back * cells.values, *predictions)
        hints = _line_hints(best.model, row_scales, column_scales)
        uncertainty = calibrate(errors, entries, left, right, line_hints=hints)
    return Fit(
        left,
        right,
        settings.rank or outcome.state.rank,
        outcome.stop_reason,
        outcome.iterations,
        details={"model": "regularised", "penalty_factor": penalty},
        uncertainty=uncertainty,
    )


def _line_hints(
    model: Model, row_scales: Floats, column_scales: Floats
) -> list[tuple[Floats, Floats]]:
    """The log of the error that the model expects in each row, and in each column."""
    rows, columns = (
        np.log(own.doubts + other.shares @ other.doubts + other.noise / own.precisions) / 2
        for own, other in ((model.rows, model.columns), (model.columns, model.rows))
    )
    rows, columns = rows - np.log(row_scales), columns - np.log(column_scales)
    return [(rows, 0 * columns), (0 * rows, columns)]


def _start(settings: Settings, units: Units) -> Floats | None:
    """The column factors of an earlier fit, with its effects taken out."""
    if settings.start is None:
        return None
    left = settings.start.left * units.row_scales[:, None]
    right = settings.start.right * units.column_scales[:, None]
    svd = factor_svd(left - left.mean(axis=0), right - right.mean(axis=0))
    axes = svd.right[:, svd.values > 1e-7 * svd.values.max(initial=0)]
    return axes if axes.size else None


def _final_steps(data: Data, trial: Trial, penalty: float) -> Iterator[Step[Model]]:
    model = trial.model
    while True:
        model, moved = swept(data, model, penalty=penalty)
        yield Step(model, moved / max(trial.error, model.noise, model.least_noise / SETTLED))
