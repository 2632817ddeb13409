"""What `rankfill.complete` returns."""

from os import PathLike
from typing import TYPE_CHECKING, Any
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from rankfill.api import ranking, summary, tables, trust
from rankfill.api.estimate import Estimate
from rankfill.api.options import between, whole
from rankfill.api.problem import Problem
from rankfill.core.errors import InputError, RankfillWarning
from rankfill.core.fit import Fit, StopReason
from rankfill.core.observations import Observations, checked_positions
from rankfill.core.svd import factor_svd
from rankfill.core.uncertainty import Uncertainty
from rankfill.inference.diagnosis.blanks import Blanks
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.local import LocalEntries

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Completion:
    """A completed table.

    Cells about which the entries say too little are NaN, unless `fallback=True` asks for the best
    guess. Positions count from zero, and rows and columns broadcast against each other.
    """

    def __init__(self, problem: Problem, fit: Fit) -> None:
        self.problem = problem
        self.fit = fit
        self.estimate = Estimate(problem, fit)

    @property
    def observations(self) -> Observations:
        """The measured cells, as given."""
        return self.problem.observations

    @property
    def entries(self) -> LocalEntries:
        """The cells as the solver saw them: mirrored, transformed and weighted."""
        return self.problem.entries

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.observations.shape

    @property
    def method(self) -> str:
        """The name of the method."""
        return self.problem.method

    @property
    def left(self) -> Floats:
        """The estimate is `left @ right.T`, before a transform is undone or bounds applied."""
        return self.estimate.factors[0]

    @property
    def right(self) -> Floats:
        """See `left`."""
        return self.estimate.factors[1]

    @property
    def rank(self) -> int:
        """The chosen model's rank, which may be less than the factors' width."""
        return int(self.fit.rank)

    @property
    def converged(self) -> bool:
        """Whether the method met its own criterion, which does not mean that it recovered."""
        return self.fit.converged

    @property
    def stop_reason(self) -> StopReason:
        """Why the run ended."""
        return self.fit.stop_reason

    @property
    def details(self) -> dict[str, Any]:
        """The method's own figures, such as a duality gap."""
        return dict(self.fit.details)

    @property
    def blanks(self) -> Blanks:
        """The cells that have no estimate, and why."""
        return self.estimate.blanks

    @property
    def warnings(self) -> tuple[str, ...]:
        """What a user must know: that the run did not converge, or that cells stay blank."""
        return summary.warnings(self.estimate)

    @property
    def uncertainty(self) -> Uncertainty:
        """Held-out errors on the fitted scale. Most methods refit on first use to measure them."""
        return self.estimate.uncertainty

    @property
    def expected_error(self) -> float:
        """The RMSE to expect on the missing cells, in the data's units."""
        return trust.errors(self.estimate)[0]

    @property
    def baseline_error(self) -> float:
        """The RMSE to expect from row and column means alone."""
        return trust.errors(self.estimate)[1]

    def svd(self) -> tuple[Floats, Floats, Floats]:
        """`U, s, Vt` of `left @ right.T`; each column of U has its largest element positive."""
        left, values, right = factor_svd(self.left, self.right)
        return left, values, right.T

    def predict(self, rows: ArrayLike, columns: ArrayLike, fallback: bool = False) -> Floats:
        """The estimate at these positions, measured or not."""
        rows, columns, shape = self._cells(rows, columns)
        return self.estimate.cells(rows, columns, fallback).reshape(shape)[()]

    def at(self, row_labels: Any, column_labels: Any, fallback: bool = False) -> Floats:
        """The estimate at these labels."""
        return self.predict(*self.observations.locate(row_labels, column_labels), fallback)

    def filled(self, fallback: bool = False) -> Any:
        """The whole table, in the input's type, labels and order, with measured cells as given."""
        return self.observations.restore(tables.filled_table(self.estimate, fallback))

    def top(
        self,
        count: int,
        rows: ArrayLike | None = None,
        *,
        largest: bool = True,
        fallback: bool = False,
    ) -> tuple[Integers, Integers, Floats]:
        """`rows, columns, values` of each row's `count` best unmeasured cells, best first."""
        rows = np.arange(self.shape[0]) if rows is None else rows
        rows = checked_positions(rows, self.shape[0], "row").ravel()
        return ranking.top_cells(self.estimate, rows, whole("count", count, 1), largest, fallback)

    def interval(
        self, rows: ArrayLike, columns: ArrayLike, level: float = 0.9, fallback: bool = False
    ) -> tuple[Floats, Floats]:
        """`low, high`, which hold a new measurement of each cell with probability `level`."""
        rows, columns, shape = self._cells(rows, columns)
        level = between("level", level, 0, 1)
        low, high = trust.interval(self.estimate, rows, columns, level, fallback)
        return low.reshape(shape)[()], high.reshape(shape)[()]

    def sample(self, count: int, seed: int | None = None, fallback: bool = False) -> Any:
        """Joint draws of the filled table: one array (count, rows, columns), or a list of frames.

        The seed defaults to the fit's.
        """
        seed = self.problem.settings.seed if seed is None else whole("seed", seed, 0)
        draws = tables.drawn_tables(self.estimate, whole("count", count, 1), seed, fallback)
        first = self.observations.restore(draws[0])
        if type(first) is np.ndarray:
            return draws
        return [first, *map(self.observations.restore, draws[1:])]

    def extend(
        self, new_rows: Any, axis: int = 0, fallback: bool = False, *, labels: Any = None
    ) -> Any:
        """New, partly known rows (columns with `axis=1`) completed with no refit, in their type.

        They are matched to the table by label where both have labels. One row alone may be a flat
        list, a pandas Series or a dict.
        """
        return self._extended(new_rows, axis, labels, fallback, None)[0]

    def extend_interval(
        self,
        new_rows: Any,
        axis: int = 0,
        level: float = 0.9,
        fallback: bool = False,
        *,
        labels: Any = None,
    ) -> tuple[Any, Any]:
        """`low, high` for every cell of what `extend` gives, each in the same type."""
        low, high = self._extended(new_rows, axis, labels, fallback, between("level", level, 0, 1))
        return low, high

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit and the measured cells to a file that `rankfill.load` reads."""
        from rankfill.api.saving import save

        save(self.estimate, path)

    def summary(self) -> dict[str, Any]:
        """The main facts, ready for JSON. Errors are None until known; see `uncertainty`."""
        return summary.facts(self.estimate)

    def report(self, path: str | PathLike[str], title: str = "Completed table") -> None:
        """Write one self-contained HTML page about this completion."""
        from rankfill.api.report import write_report

        write_report(self, path, title)

    def plot(self, kind: str = "table") -> "Figure":
        """One of the report's plots: table, uncertainty, held-out, spectrum or leverage."""
        from rankfill.api.report import plot

        return plot(self, kind)

    def with_fit(self, fit: Fit) -> "Completion":
        """Another fit of the same problem."""
        return Completion(self.problem, fit)

    def __str__(self) -> str:
        return summary.text(self.summary())

    def __repr__(self) -> str:
        height, width = self.shape
        return (
            f"<Completion of {height} by {width}: {self.method}, rank {self.rank}, "
            f"{self.stop_reason}>"
        )

    def _repr_html_(self) -> str:
        from rankfill.api.report import summary_html

        return summary_html(self)

    def _extended(self, *arguments: Any) -> list[Any]:
        from rankfill.api.extension import extend

        extension = extend(self.estimate, *arguments)
        if extension.warning is not None:
            warn(extension.warning, RankfillWarning, stacklevel=3)
        return extension.tables

    def _cells(self, rows: Any, columns: Any) -> tuple[Integers, Integers, tuple[int, ...]]:
        rows = checked_positions(rows, self.shape[0], "row")
        columns = checked_positions(columns, self.shape[1], "column")
        try:
            rows, columns = np.broadcast_arrays(rows, columns)
        except ValueError:
            raise InputError(
                f"rows of shape {rows.shape} and columns of shape {columns.shape} do not pair up; "
                "give one row and one column for each cell"
            ) from None
        return rows.ravel(), columns.ravel(), rows.shape


def load(path: str | PathLike[str]) -> Completion:
    """A completion that `Completion.save` wrote. Nothing in the file is executed."""
    from rankfill.api import saving

    estimate = saving.load(path)
    completion = Completion(estimate.problem, estimate.fit)
    completion.estimate = estimate
    return completion
