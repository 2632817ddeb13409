"""A fit's values cell by cell: blank where the entries say too little, and in the data's units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rankfill.api.methods import METHODS
from rankfill.api.problem import Problem
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.symmetry import symmetric_factors
from rankfill.core.uncertainty import Uncertainty
from rankfill.inference.diagnosis.blanks import Blanks
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict, root_mean_square
from rankfill.kernels.threads import using

if TYPE_CHECKING:
    from rankfill.inference.extend import RowModel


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

    @property
    def errors(self) -> tuple[float, float]:
        """The RMSE to expect of the fit and of row and column means, in the data's units."""
        held, scale = self.uncertainty, self.problem.scale
        if scale.transform is None or not len(held.held_out_actual):
            return float(held.expected_error), float(held.baseline_error)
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

    def strip(self, rows: Integers, fallback: bool) -> Floats:
        """The estimate in every column of these rows."""
        left, right = self.factors
        values = left[rows] @ right.T
        if self.blanks.exist and (blank := self.blanks.in_rows(rows)).any():
            if not fallback:
                values[blank] = np.nan
            elif self.guess is not self:
                left, right = self.guess.factors
                np.copyto(values, left[rows] @ right.T, where=blank)
        return self.problem.scale.backward(values)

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
        return ends
