"""A fit's values cell by cell: blank where the entries say too little, and in the data's units."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from rankfill.api.methods import METHODS
from rankfill.api.problem import Problem
from rankfill.core.errors import InputError
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.symmetry import symmetric_factors
from rankfill.core.uncertainty import Uncertainty
from rankfill.inference.diagnosis.blanks import Blanks
from rankfill.inference.diagnosis.doubts import Doubts, find_doubts
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict, root_mean_square
from rankfill.kernels.threads import using

if TYPE_CHECKING:
    from rankfill.inference.extend import RowModel

_PROBED_CELLS = 100_000


@dataclass(frozen=True)
class Estimate:
    """A fit of a problem. What is costly to know is worked out on first use."""

    problem: Problem
    fit: Fit

    @cached_property
    def factors(self) -> tuple[Floats, Floats]:
        """The fit's factors, made symmetric if the table is."""
        left, right = self.fit.left, self.fit.right
        return symmetric_factors(left, right) if self.problem.settings.symmetric else (left, right)

    @cached_property
    def blanks(self) -> Blanks:
        """The cells that have no estimate."""
        with using(self.problem.threads):
            return self.problem.blanks(self.fit)

    @cached_property
    def doubts(self) -> Doubts | None:
        """The cells that have an estimate although the entries leave them open."""
        if METHODS[self.problem.method].fixed_rank or not self.problem.is_local:
            return None
        with using(self.problem.threads):
            return find_doubts(self.problem.entries, self.fit)

    @cached_property
    def guess(self) -> "Estimate":
        """The estimate that stands in at blank cells.

        A fit without priors is arbitrary there, so a model with row and column effects is fitted.
        """
        if self.problem.method in ("auto", "bayes") and not self.fit.details.get("exact"):
            return self
        from rankfill.solvers import regularised

        settings = self.problem.settings
        settings = Settings(seed=settings.seed, symmetric=settings.symmetric)
        with using(self.problem.threads):
            return Estimate(self.problem, regularised.solve(self.problem.entries, settings))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """The fit's own uncertainty, or one measured by running the method again on folds."""
        if self.fit.uncertainty is not None:
            return self.fit.uncertainty
        if not self.problem.is_local:
            raise InputError('on a cluster only method "auto" has error bars; fit it with that')
        from rankfill.inference.intervals import held_out_uncertainty

        problem = self.problem
        with using(problem.threads):
            return held_out_uncertainty(
                METHODS[problem.method].solve, problem.entries, problem.settings, self.fit
            )

    @property
    def is_validated(self) -> bool:
        """Whether `uncertainty` is at hand without a refit."""
        return self.fit.uncertainty is not None or "uncertainty" in vars(self)

    @property
    def validated(self) -> Fit:
        """The fit with its uncertainty."""
        return replace(self.fit, uncertainty=self.uncertainty)

    @cached_property
    def errors(self) -> tuple[float, float]:
        """The RMSE to expect of the fit and of row and column means, in the data's units."""
        held, scale = self.uncertainty, self.problem.scale
        if scale.transform is None or not len(held.held_out_actual):
            expected, baseline = map(self._in_units, (held.expected_error, held.baseline_error))
            return math.hypot(expected, self._doubted_error()), baseline
        actual = scale.backward(held.held_out_actual)
        expected, baseline = (
            root_mean_square(scale.backward(estimates) - actual)
            for estimates in (held.held_out_predicted, held.held_out_baseline)
        )
        # The sample is of held-out cells; the missing ones may be harder by a known factor.
        on_sample = root_mean_square(held.held_out_predicted - held.held_out_actual)
        return expected * (held.expected_error / on_sample if on_sample else 1.0), baseline

    @cached_property
    def row_model(self) -> "RowModel":
        """The distribution of the fit's rows, from which new ones are completed."""
        return self._learn_rows(self.fit, self.problem.entries)

    @cached_property
    def column_model(self) -> "RowModel":
        """The same for columns."""
        fit = replace(self.fit, left=self.fit.right, right=self.fit.left, uncertainty=None)
        return self._learn_rows(fit, self.problem.entries.T)

    def cells(self, rows: Integers, columns: Integers, fallback: bool) -> Floats:
        """The estimate at a flat list of cells."""
        with using(self.problem.threads):
            values = predict(*self.factors, rows, columns)
            if self.blanks.exist and (blank := self.blanks.at(rows, columns)).any():
                values[blank] = (
                    predict(*self.guess.factors, rows[blank], columns[blank])
                    if fallback
                    else np.nan
                )
        return self.problem.scale.backward(values)

    def strip(
        self, rows: Integers, fallback: bool, out: Floats | None = None, gap: float = np.nan
    ) -> Floats:
        """The estimate in every column of these rows, still on the fitted scale; `gap` if blank."""
        left, right = self.factors
        values = np.matmul(left[rows], right.T, out=out)
        if self.blanks.exist and not (fallback and self.guess is self):
            blank = self.blanks.in_rows(rows)
            if not fallback:
                np.copyto(values, gap, where=blank)
            elif blank.any():
                left, right = self.guess.factors
                np.copyto(values, left[rows] @ right.T, where=blank)
        return values

    def doubted(self, rows: Integers, columns: Integers) -> Mask:
        """Which of these cells are among the `doubts`, and not blank."""
        if self.doubts is None:
            return np.zeros(len(rows), bool)
        return self.doubts.cells.at(rows, columns) & ~self.blanks.at(rows, columns)

    def interval(self, rows: Integers, columns: Integers, level: float, fallback: bool) -> Floats:
        """The low and the high ends, (2, cells), for new measurements of a flat list of cells."""
        blank = self.blanks.at(rows, columns)
        ends = np.full((2, len(rows)), np.nan)
        if not blank.all():
            ends[:, ~blank] = self._ends(rows[~blank], columns[~blank], level)
        if fallback and blank.any():
            ends[:, blank] = self.guess._ends(rows[blank], columns[blank], level)
        return self.problem.scale.backward(ends)

    def _learn_rows(self, fit: Fit, entries: LocalEntries) -> "RowModel":
        from rankfill.inference.extend import learn_rows

        with using(self.problem.threads):
            return learn_rows(fit, entries)

    def _ends(self, rows: Integers, columns: Integers, level: float) -> Floats:
        from rankfill.inference.intervals import interval

        fit, entries = self.validated, self.problem.entries
        with using(self.problem.threads):
            ends = np.array(interval(fit, entries, rows, columns, level))
            if self.problem.settings.symmetric:
                ends = (ends + np.array(interval(fit, entries, columns, rows, level))) / 2
        if self.doubts is not None and (doubted := self.doubted(rows, columns)).any():
            middles = predict(*self.factors, rows[doubted], columns[doubted])
            reach = NormalDist().inv_cdf((1 + level) / 2) * self.doubts.deviation
            ends[0, doubted] = np.minimum(ends[0, doubted], middles - reach)
            ends[1, doubted] = np.maximum(ends[1, doubted], middles + reach)
        return ends

    def _in_units(self, error: float) -> float:
        """An error on the fitted scale, as it shows around the measured values."""
        if self.problem.scale.transform is None:
            return float(error)
        values = self.problem.entries.values
        return self.problem.scale.spread(values[:: 1 + len(values) // _PROBED_CELLS], error)

    def _doubted_error(self) -> float:
        """What the doubted cells add to the RMSE of an exact fit, in the data's units."""
        if not self.fit.details.get("exact") or self.doubts is None:
            return 0.0
        height, width = self.problem.table.shape
        cells = height * width
        probed = np.random.default_rng(0).choice(cells, min(cells, _PROBED_CELLS), replace=False)
        rows, columns = np.divmod(probed, width)
        doubted = self.doubted(rows, columns)
        middles = predict(*self.factors, rows[doubted], columns[doubted])
        share = doubted.mean() * cells / max(cells - self.problem.measured, 1)
        return self.problem.scale.spread(middles, self.doubts.deviation) * math.sqrt(min(share, 1))
