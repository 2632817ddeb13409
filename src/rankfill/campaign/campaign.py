"""`rankfill.Campaign`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from rankfill.api.completion import Completion
from rankfill.api.options import whole
from rankfill.api.rules import as_rules
from rankfill.campaign import store
from rankfill.campaign.amendments import amend
from rankfill.campaign.batch import Batch, batch_of, pending_in
from rankfill.campaign.checks import checked_cells, checked_results, new_setup
from rankfill.campaign.growth import grown
from rankfill.campaign.intake import take
from rankfill.campaign.ledger import Event, Ledger
from rankfill.campaign.receipt import Receipt
from rankfill.campaign.setup import save_setup
from rankfill.campaign.status import Status
from rankfill.campaign.study import studying
from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations
from rankfill.core.observations import Observations
from rankfill.files.atomic import PathLike
from rankfill.files.options import ReadOptions


class Campaign:
    """A measuring campaign, kept in one file.

    The object holds only the path. Each call reads the file afresh and stores all of its change
    or none, so any number of processes may share a study.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()

    @classmethod
    def create(
        cls, path: PathLike, data: Any, *, labels: str | Sequence[str] | None = None, **options: Any
    ) -> Self:
        """Start a study from a table, which may be empty. An existing file is never overwritten.

        Args:
            path: The study's file.
            data: Whatever `rankfill.complete` takes.
            labels: The columns of a frame that hold row labels.
            **options: `allowed`, `forbidden`, `costs`, `row_costs`, `column_costs` and
                `audit_share` as for `rankfill.suggest`; the whole study's `budget`; the
                `target_error` at which to stop; and `method`, `rank`, `bounds`, `transform`,
                `symmetric`, `tolerance`, `threads` and `seed` as for `rankfill.complete`.
        """
        setup, observations = new_setup(as_observations(data, labels=labels), **options)
        with store.creating(Path(path)) as connection:
            save_setup(connection, setup)
            Ledger(connection).add_table(observations)
        return cls(path)

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """An existing study."""
        with store.opened(Path(path), write=False):
            return cls(path)

    def ask(
        self,
        count: int,
        *,
        allowed: Any = None,
        forbidden: Any = None,
        target_rows: Any = None,
        budget: float | None = None,
        retry_failed: bool = False,
    ) -> Batch:
        """Choose cells to measure and mark them pending; fewer if the rules or budget leave fewer.

        `allowed`, `forbidden`, `target_rows` and `budget` narrow this batch alone, as in
        `rankfill.suggest`. A cell whose measurement failed comes up again only with `retry_failed`.
        """
        count = whole("count", count, 0)
        limits = {"allowed": allowed, "forbidden": forbidden, "target_rows": target_rows}
        with studying(self.path, write=True) as study:
            setup, now = study.setup, study.snapshot(retry_failed=retry_failed)
            plan = now.narrowed(as_rules(setup.outline, budget=budget, **limits)).plan(count)
            study.ledger.add_batch(now.batch, plan, setup.oriented(plan.rows, plan.columns))
            asked = study.ledger.pending(now.batch)
        return batch_of(setup, asked, now.batch if asked else None)

    def tell(
        self, rows: ArrayLike, columns: ArrayLike, values: ArrayLike, repeat: str = "error"
    ) -> Receipt:
        """Store measurements, asked for or not: all of them, or on any error none.

        NaN is a failed measurement. The same value again changes nothing. Another value for a
        measured cell needs `repeat="replace"`, which corrects it, or `"replicate"`, which is
        averaged with it.
        """
        with studying(self.path, write=True) as study:
            return take(study, checked_results(study.setup, rows, columns, values), repeat)

    def tell_sheet(self, path: PathLike, repeat: str = "error", **reading: Any) -> Receipt:
        """Store a filled-in sheet: all of it, or none and an error that lists every bad line.

        `reading` takes `sheet`, `separator`, `decimal`, `encoding` and `missing`, as `read` does.
        """
        from rankfill.campaign.matching import take_sheet
        from rankfill.campaign.sheet import read_sheet
        from rankfill.files.source import source_name

        lines = read_sheet(path, self.outline.labels, ReadOptions.from_keywords(reading))
        if lines is None:
            raise InputError(
                f"{source_name(path)} is not a sheet: it needs a column named value, beside id or "
                "beside row and column. Give a wide table's results as one line a cell"
            )
        with studying(self.path, write=True, source=Path(path).name) as study:
            try:
                return take_sheet(study, lines, repeat)
            except InputError as error:
                raise InputError(f"{source_name(path)}: {error}") from None

    def write_sheet(self, path: PathLike | None, batch: Batch | int | None = None) -> int:
        """Write the pending cells of one batch, or of all, as a sheet, and give their number."""
        from rankfill.campaign.sheet import write_sheet

        self.check_output(path, sheets_only=True)
        with studying(self.path) as study:
            setup, pending = study.setup, pending_in(study, batch)
        write_sheet(path, setup, pending)
        return len(pending)

    def write_measurements(self, path: PathLike | None) -> int:
        """Write every attempt at a cell as a sheet, which can be edited and told; count them."""
        from rankfill.campaign.sheet import write_sheet

        self.check_output(path, sheets_only=True)
        with studying(self.path) as study:
            setup, attempts = study.setup, study.ledger.find()
        write_sheet(path, setup, attempts, states=True)
        return len(attempts)

    def write_history(self, path: PathLike | None) -> None:
        """Write the `history` as a table."""
        from rankfill.campaign.sheet import write_history

        self.check_output(path)
        with studying(self.path) as study:
            setup, events = study.setup, study.ledger.history()
        write_history(path, setup, events)

    def check_output(self, path: PathLike | None, *, sheets_only: bool = False) -> None:
        """Refuse to write over a study, or over a sheet with results that this one lacks."""
        from rankfill.campaign.overwriting import check_output

        check_output(self.path, path, sheets_only)

    def pending(self, batch: int | None = None) -> Batch:
        """The cells that await a result, in one batch or in all."""
        with studying(self.path) as study:
            return batch_of(study.setup, pending_in(study, batch), batch)

    def cancel(self, batch: Batch | int | None = None) -> int:
        """Withdraw the pending cells of one batch or of all, and give their number.

        Their cost is freed and they may be offered again. A late result is still accepted.
        """
        with studying(self.path, write=True) as study:
            study.ledger.cancel(pending := pending_in(study, batch))
        return len(pending)

    def forbid(self, rows: ArrayLike, columns: ArrayLike) -> None:
        """Never offer these cells, and cancel those that are pending."""
        self.configure(forbid=checked_cells(self.outline.shape, rows, columns))

    def configure(self, **changes: Any) -> None:
        """Change settings, all of them or none.

        `budget` and `target_error` are none when infinite and 0. `costs`, `row_costs` and
        `column_costs` replace all the old costs, for cells not yet asked for. `forbid` and `allow`
        close and open cells, given in any form that `allowed` takes.
        """
        with studying(self.path, write=True) as study:
            amend(study, changes)

    def add(self, *, rows: Any = None, columns: Any = None, costs: ArrayLike | None = None) -> None:
        """Add rows or columns at the end. A symmetric table gains both at once.

        Each lists the new labels, or is a count where the table has none. `costs`, which a study
        with costs by line or by cell needs, is the cost of a cell in each new line.
        """
        with studying(self.path, write=True) as study:
            setup = study.setup
            for axis, new in enumerate((rows, columns)):
                setup = setup if new is None else grown(setup, axis, new, costs)
            if setup is not study.setup:
                study.change(setup, "grown to {:,} by {:,}".format(*setup.outline.shape))

    @property
    def outline(self) -> Observations:
        """The table's shape and labels, with no cells."""
        with studying(self.path) as study:
            return study.setup.outline

    @property
    def observations(self) -> Observations:
        """The measured cells as they stand, with replicates averaged."""
        with studying(self.path) as study:
            return study.setup.outline.with_cells(*study.ledger.values())

    def fit(self, **options: Any) -> Completion:
        """Complete the table. Options of `rankfill.complete` replace the study's for this call."""
        with studying(self.path) as study:
            now = study.snapshot()
        if not len(now.observations):
            raise InputError("the study has no measurement yet; ask for a batch, and tell it")
        return now.fit(**options)

    def status(self) -> Status:
        """The cells measured and pending, the spend, the audited error, and whether to go on."""
        with studying(self.path) as study:
            return study.status(study.snapshot())

    def history(self) -> list[Event]:
        """Everything that has happened, oldest first. Corrected values stay in it."""
        with studying(self.path) as study:
            return study.ledger.history()

    def report(self, path: PathLike) -> Status:
        """Write the HTML report, with the error's trend and the cells to measure next."""
        from rankfill.campaign.report import write_report

        self.check_output(path)
        return write_report(self.path, path)

    def __repr__(self) -> str:
        return f"<Campaign at {self.path}>"
