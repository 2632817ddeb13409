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
from rankfill.core.uncertainty import Uncertainty
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries
from rankfill.solvers.regularised.model import Data, Model, flat, swept
from rankfill.solvers.regularised.search import SETTLED, Search, Trial
from rankfill.solvers.regularised.side import Side
from rankfill.solvers.regularised.units import Units, common_units
from rankfill.validation.calibration import calibrate
from rankfill.validation.held import HeldOut
from rankfill.validation.trials import untried_uncertainty

OPTIONS = frozenset({"rank", "start", "weights"})

_RISK = 0.05  # A row that the hold-out empties falls back on its prior, so few need sparing.
_LEAST_HELD = 5
_MOST_HELD = 100_000
_TOLERANCE = 1e-9
_LITTLE_NOISE = 1e-2
_FAR_LOG = 50


def solve(entries: Entries, settings: Settings) -> Fit:
    """Choose the rank and penalty on held-out cells, then fit all the entries."""
    return _Run(entries, settings, settings.tolerance or _TOLERANCE).finished()


def noisy_fit(entries: Entries, settings: Settings) -> Fit | None:
    """The same fit, or None as soon as the entries show too little noise to rule out none."""
    run = _Run(entries, settings, _LITTLE_NOISE)
    model = run.best.model
    return None if model.noise < 4 * model.least_noise else run.finished()


class _Run:
    """The model with the best rank, where noise below `tolerance` of the spread counts as none."""

    def __init__(self, entries: Entries, settings: Settings, tolerance: float) -> None:
        self.entries, self.settings = entries, settings
        self.units = units = common_units(entries)
        share = min(0.1, _MOST_HELD / entries.count)
        whole = units.data.rows.entries
        training, held = whole.hold_out(share, settings.seed, _RISK)
        self.untried = held.count < _LEAST_HELD
        if self.untried:
            training = held = whole  # Too few to spare: the priors alone hold the fit back.
        self.search = search = Search(Data.of(training), held.gathered(), settings)
        centres = units.row_centres, units.column_centres
        self.effects = search.effects(flat(search.training, *centres, units.variance, tolerance))
        self.best = search.factors(self.effects, _start(settings, units))

    def finished(self) -> Fit:
        """Choose the penalty, fit all the entries, and calibrate the error bars."""
        units = self.units
        best, penalty = self.search.penalty(self.best)
        outcome = iterate(
            _final_steps(units.data, best, penalty),
            self.settings,
            stage="fitting all entries",
            tolerance=SETTLED,
            limit=100,
        )
        left, right = outcome.state.estimate()
        left, right = left / units.row_scales[:, None], right / units.column_scales[:, None]
        return Fit(
            left,
            right,
            self.settings.rank or outcome.state.rank,
            outcome.stop_reason,
            outcome.iterations,
            details={"model": "regularised", "penalty_factor": penalty},
            uncertainty=self._uncertainty(best, left, right),
        )

    def _uncertainty(self, best: Trial, left: Floats, right: Floats) -> Uncertainty:
        if self.untried:
            return untried_uncertainty(self.entries.gathered())
        search, cells = self.search, self.search.held
        row_scales, column_scales = self.units.row_scales, self.units.column_scales
        back = 1 / (row_scales[cells.rows] * column_scales[cells.columns])
        predictions = (back * search.predicted(trial.model) for trial in (best, self.effects))
        errors = HeldOut(cells.rows, cells.columns, back * cells.values, *predictions)
        model = best.model
        rows, columns = (
            _log_errors(model.rows, model.columns),
            _log_errors(model.columns, model.rows),
        )
        hints = [
            (rows - np.log(row_scales), 0 * columns),
            (0 * rows, columns - np.log(column_scales)),
        ]
        found = calibrate(errors, self.entries, left, right, line_hints=hints)
        # No held-out cell speaks for lines thinner than theirs, so there the model is believed.
        return replace(
            found,
            curve=np.hstack([found.curve[:, :-1], found.curve[:, -2:-1] + _FAR_LOG]),
            row_spreads=found.row_spreads + _beyond(rows, cells.rows),
            column_spreads=found.column_spreads + _beyond(columns, cells.columns),
        )


def _log_errors(own: Side, other: Side) -> Floats:
    """The log of the error that the model expects in each line of one side."""
    return np.log(own.doubts + other.shares @ other.doubts + other.noise / own.precisions) / 2


def _beyond(logs: Floats, tried: Integers) -> Floats:
    return np.maximum(logs - logs[tried].max(), 0)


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
