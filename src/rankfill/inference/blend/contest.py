"""Running every view's panel of models on the folds and on all the entries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rankfill.core.driver import out_of_time, with_share_of_time
from rankfill.core.fit import StopReason
from rankfill.core.settings import Progress, Settings
from rankfill.inference.blend.panels import Panel, estimate_at, factor_panel, table_panel
from rankfill.inference.blend.weighing import Errors, weigh
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.threads import run_tasks, thread_count
from rankfill.solvers.bayes.run import Sampling
from rankfill.validation.folds import Fold
from rankfill.validation.units import Units
from rankfill.validation.views import View

Model = tuple[View, str]

_PARALLEL = 25_000  # Smaller panels are mostly Python, and threads only get in each other's way.
_ENOUGH_TO_DROP = 400  # Held-out cells on which a view can be given up.
_LEAST_VIEW_WEIGHT = 0.1
_FIRST_FOLD_TIME = 0.4  # Of a time limit.


@dataclass
class Contest:
    """The panels of one run. A fold's keep their held-out cells alone, unless they are factors."""

    entries: LocalEntries
    settings: Settings
    units: Units
    folds: list[Fold]
    views: list[View]
    sampling: Sampling
    dense: bool
    size: int  # A panel's cost, in cells of a dense table.
    stop_reason: StopReason = StopReason.CONVERGED
    finals: dict[View, Panel] = field(default_factory=dict)
    trials: dict[tuple[int, View], Panel] = field(default_factory=dict)

    def run(self) -> None:
        """Try all views on the first fold, and the useful ones on the rest and on everything."""
        first = [(0, view) for view in self.views] if self.folds else []
        if len(first) > 1:
            self._run_jobs(first)
            first = []
            if len(self.folds[0].held) >= _ENOUGH_TO_DROP:
                self.views = self._useful_views()
        later = [(fold, view) for fold in (None, *range(1, len(self.folds))) for view in self.views]
        self._run_jobs([*first, *later])
        done = [
            fold
            for fold in range(len(self.folds))
            if all((fold, view) in self.trials for view in self.views)
        ]
        # Folds are tried in order, so those that the time limit left out are the last.
        self.folds = self.folds[: len(done)]

    @property
    def models(self) -> list[Model]:
        """Every view's models, in the order of the columns of `predictions`."""
        panels = self.finals or {view: self.trials[0, view] for view in self.views}
        return [(view, name) for view in self.views for name in panels[view].estimates]

    def predictions(self, fold: int) -> Floats:
        """What each model predicts for the cells that a fold holds out, (cells, models)."""
        held = self.folds[fold].held
        cells = self.entries.rows[held], self.entries.columns[held]
        estimates = (self.trials[fold, view].estimate(name) for view, name in self.models)
        return np.column_stack(
            [estimate if self.dense else estimate_at(estimate, *cells) for estimate in estimates]
        )

    def errors(self, folds: int) -> Errors:
        """Each model's errors on the first `folds`."""
        entries, used = self.entries, self.folds[:folds]
        held = np.concatenate([fold.held for fold in used])
        return Errors(
            np.vstack([self.predictions(fold) for fold in range(folds)])
            - entries.values[held, None],
            (entries.rows, entries.columns)[self.units.axis][held],
            np.concatenate([fold.copied for fold in used]) & self.dense,
            np.ones(len(held)) if entries.weights is None else entries.weights[held],
            self.units,
        )

    def _useful_views(self) -> list[View]:
        values, owners = weigh(self.errors(1)).values, np.array([view for view, _ in self.models])
        return [
            view
            for view in self.views
            if values[:, :, owners == view].sum(axis=2).max() > _LEAST_VIEW_WEIGHT
        ]

    def _run_jobs(self, jobs: Sequence[tuple[int | None, View]]) -> None:
        """In batches, so that progress is reported from the caller's thread."""
        settings, total = self.settings, (len(self.folds) + 1) * len(self.views)
        at_once = thread_count() if self.size > _PARALLEL else 1
        for at in range(0, len(jobs), at_once):
            batch = jobs[at : at + at_once]
            panels = run_tasks([partial(self._panel, *job) for job in batch])
            for (fold, view), panel in zip(batch, panels, strict=True):
                reason = StopReason.TIME_LIMIT if panel is None else panel.stop_reason
                if reason is not StopReason.CONVERGED:
                    self.stop_reason = reason
                if panel is not None and fold is None:
                    self.finals[view] = panel
                elif panel is not None and fold is not None:
                    self.trials[fold, view] = panel
            if settings.progress is not None:
                done = len(self.finals) + sum(view in self.views for _, view in self.trials)
                settings.progress(Progress("trying models", done, total))

    def _panel(self, fold: int | None, view: View) -> Panel | None:
        settings = replace(self.settings, progress=None)
        make = table_panel if self.dense else factor_panel
        if fold is None:
            # A table's hints at its errors must come about just as they did on the folds.
            draws = (self.sampling.draws or 1) * (1 if self.dense else 2)
            sampling = replace(self.sampling, draws=draws)
            return _marked(make(self.entries, view, settings, sampling), settings)
        settings = replace(settings, start=None)  # It has seen the held-out cells.
        if fold == 0:
            settings = with_share_of_time(settings, _FIRST_FOLD_TIME)
        if fold and out_of_time(settings):
            return None
        panel = _marked(make(self.folds[fold].training, view, settings, self.sampling), settings)
        if fold and panel.stop_reason is StopReason.TIME_LIMIT:
            return None
        if not self.dense:
            return panel
        held = self.folds[fold].held
        cells = self.entries.rows[held], self.entries.columns[held]
        estimates = {name: estimate_at(table, *cells) for name, table in panel.estimates.items()}
        return replace(
            panel, estimates=dict(estimates), hints=[hint[cells] for hint in panel.hints]
        )


def _marked(panel: Panel, settings: Settings) -> Panel:
    return replace(panel, stop_reason=StopReason.TIME_LIMIT) if out_of_time(settings) else panel
