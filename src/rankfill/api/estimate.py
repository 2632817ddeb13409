"""A fit's values cell by cell: blank where the entries say too little, and in the data's units."""

from dataclasses import dataclass, replace
from functools import cached_property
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
from rankfill.inference.diagnosis.doubts import Doubts, Variation, find_doubts
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.kernels.threads import using

if TYPE_CHECKING:
    from rankfill.inference.extend import RowModel
    from rankfill.inference.intervals import ErrorBars

# The distribution of a large table's rows is learned from a sample of about this size.
_LEARNED_ENTRIES = 2_000_000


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
    def variation(self) -> Variation:
        """How much the estimate varies along each row and column."""
        return Variation.of(*self.factors)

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

    @cached_property
    def error_bars(self) -> "ErrorBars":
        """Intervals and draws on the fitted scale."""
        from rankfill.inference.intervals import ErrorBars

        return ErrorBars(replace(self.fit, uncertainty=self.uncertainty), self.problem.entries)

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

    def _learn_rows(self, fit: Fit, entries: LocalEntries) -> "RowModel":
        from rankfill.inference.extend import learn_rows
        from rankfill.validation.folds import some_rows

        any_rank = "models" in fit.details and self.problem.settings.rank is None
        with using(self.problem.threads):
            return learn_rows(fit, some_rows(entries, _LEARNED_ENTRIES), any_rank)
