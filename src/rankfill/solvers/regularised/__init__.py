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
from rankfill.solvers.regularised.errors import error_bars
from rankfill.solvers.regularised.model import Data, Model, flat, swept
from rankfill.solvers.regularised.search import SETTLED, Search, Trial
from rankfill.solvers.regularised.units import Units, possible_units
from rankfill.validation.trials import untried_uncertainty

OPTIONS = frozenset({"rank", "start", "weights"})

_RISK = 0.05  # A row that the hold-out empties falls back on its prior, so few need sparing.
_LEAST_HELD = 5
_MOST_HELD = 100_000
_TOLERANCE = 1e-9
_LITTLE_NOISE = 1e-2
_TRIAL_SWEEPS = 6


def solve(entries: Entries, settings: Settings) -> Fit:
    """Choose the rank and penalty on held-out cells, then fit all the entries."""
    return _best_run(entries, settings, settings.tolerance or _TOLERANCE).finished()


def noisy_fit(entries: Entries, settings: Settings) -> Fit | None:
    """The same fit, or None as soon as the entries show too little noise to rule out none."""
    run = _best_run(entries, settings, _LITTLE_NOISE)
    model = run.best.model
    return None if model.noise < 4 * model.least_noise else run.finished()


def _best_run(entries: Entries, settings: Settings, tolerance: float) -> "_Run":
    """The run in the units that predict best. The less likely ones get a few sweeps first."""
    candidates = possible_units(entries)
    best = _Run(entries, next(candidates), settings, tolerance)
    brief = replace(settings, max_iterations=_TRIAL_SWEEPS)
    for units in candidates:
        if _Run(entries, units, brief, tolerance).misfit() < best.misfit():
            best = _Run(entries, units, settings, tolerance)
    return best


class _Run:
    """The model with the best rank, where noise below `tolerance` of the spread counts as none."""

    def __init__(
        self, entries: Entries, units: Units, settings: Settings, tolerance: float
    ) -> None:
        self.entries, self.units, self.settings = entries, units, settings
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

    def misfit(self) -> float:
        """The held-out mean square error times the median error, which sees the small lines."""
        held = self.search.held
        back = self.units.originals(held) / self.entries.typical_size
        errors = back * (self.search.predicted(self.best.model) - held.values)
        return float(np.mean(errors**2) * np.median(np.abs(errors)))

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
        if self.untried:
            uncertainty = untried_uncertainty(self.entries.gathered())
        else:
            trials = best.model, self.effects.model
            uncertainty = error_bars(self.entries, (left, right), self.search, units, *trials)
        return Fit(
            left,
            right,
            self.settings.rank or outcome.state.rank,
            outcome.stop_reason,
            outcome.iterations,
            details={"model": "regularised", "penalty_factor": penalty},
            uncertainty=uncertainty,
        )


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
