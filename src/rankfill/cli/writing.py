"""The flags that say what `rankfill complete` writes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rankfill.cli.commands import Output
from rankfill.cli.console import is_stdout
from rankfill.core.errors import InputError

if TYPE_CHECKING:
    from rankfill.api.completion import Completion
    from rankfill.api.export import Export
    from rankfill.core.observations import Observations


@dataclass(frozen=True)
class Writing:
    """Which results are wanted, and where."""

    HEADING = "Writing"

    output: Output = None
    intervals: Annotated[
        str | None, Option(metavar="FILE", help="Write each filled cell's low and high end.")
    ] = None
    level: Annotated[
        float, Option(metavar="P", help="The share of new measurements that intervals hold.")
    ] = 0.9
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Write a page with a verdict and plots.")
    ] = None
    save: Annotated[
        str | None, Option(metavar="MODEL", help="Save the fit, for --start or rankfill.load.")
    ] = None
    at: Annotated[
        str | None, Option(metavar="CELLS", help="Write only the cells listed in this file.")
    ] = None
    top: Annotated[
        int | None, Option(metavar="K", help="Write only each row's K highest unmeasured cells.")
    ] = None
    lowest: Annotated[bool, Option("--lowest", help="With --top: the lowest instead.")] = False
    to: Annotated[
        str | None,
        Option(metavar="wide|long", help="The layout to write; by default, the input's."),
    ] = None
    digits: Annotated[
        int | None, Option(metavar="N", help="Round filled cells to N significant digits.")
    ] = None
    fallback: Annotated[
        bool, Option("--fallback", help="Guess the cells that the data say nothing about.")
    ] = False

    @property
    def written(self) -> list[str]:
        """The files asked for."""
        paths = self.output, self.intervals, self.report, self.save
        return [path for path in paths if path is not None and not is_stdout(path)]

    @property
    def uses_stdout(self) -> bool:
        """Whether the main result goes to standard output."""
        return is_stdout(self.output)

    def check(self, inputs: list[str | None], start: str | None) -> None:
        """Refuse what is wrong whatever the table holds."""
        from rankfill.api.options import between, whole
        from rankfill.files.atomic import check_outputs
        from rankfill.files.output.write import check_labelled, output_format

        between("--level", self.level, 0, 1)
        for flag, count in ("--top", self.top), ("--digits", self.digits):
            if count is not None:
                whole(flag, count, 1)
        listing = self.at is not None or self.top is not None
        faults = {
            "give either --at or --top": self.at is not None and self.top is not None,
            "--lowest goes with --top": self.lowest and self.top is None,
            f"--to is wide or long, not {self.to!r}": self.to not in (None, "wide", "long"),
            "--at and --top write a list of cells; leave out --to": listing and self.to == "wide",
            "--save and --report need the name of a file": any(
                is_stdout(path) for path in (self.save, self.report) if path is not None
            ),
            "the table goes to standard output already; give it a file with -o": (
                self.uses_stdout and self.intervals is not None and is_stdout(self.intervals)
            ),
            "only one file can come from standard input": [*inputs, self.at].count("-") > 1,
        }
        for message in filter(faults.get, faults):
            raise InputError(message)
        (check_labelled if listing else output_format)(self.output)
        check_labelled(self.intervals)
        check_outputs([self.output, self.intervals, self.report, self.save], [*inputs, self.at])
        check_outputs([self.output, self.intervals, self.report], [start])
        if self.report is not None:
            from rankfill.api.report import check_page

            check_page(self.report)

    def prepare(self, table: "Observations", name: str) -> Callable[["Completion"], list[str]]:
        """Refuse what is wrong for this table, and give the function that writes its completion."""
        from rankfill.api.export import Export

        write_cells = self._choose_cells(table)

        def write(completion: "Completion") -> list[str]:
            if self.save is not None:  # First, so that no later fault can lose a long fit.
                completion.save(self.save)
            how = self.intervals, self.level, self.fallback, self.digits
            notes = write_cells(Export(completion, self.output, *how))
            if self.report is not None:
                from rankfill.api.report import write_report

                write_report(completion, self.report, "Table" if name == "-" else Path(name).name)
            return notes

        return write

    def _choose_cells(self, table: "Observations") -> Callable[["Export"], list[str]]:
        from rankfill.api.export import Export, check_table, is_too_large
        from rankfill.files.cells import read_cells

        if self.at is not None:
            rows, columns = read_cells(self.at, table)
            return partial(Export.listed, rows=rows, columns=columns)
        if self.top is not None:
            return partial(Export.top, count=self.top, largest=not self.lowest)
        unasked = self.output is None and self.intervals is None and (self.save or self.report)
        if unasked and is_too_large(table.shape, len(table)):
            return lambda _: ["The whole table is too large to write; use --at or --top."]
        long = table.labels.long if self.to is None else self.to == "long"
        check_table(table.shape, len(table), self.output, long)
        return partial(Export.table, long=long)
