"""`rankfill complete`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rankfill.cli.commands import Json, Status, Table, command, new_app
from rankfill.cli.console import is_stdout, progress_bar, summarise
from rankfill.cli.fitting import Fitting
from rankfill.cli.reading import Reading
from rankfill.cli.writing import Writing
from rankfill.core.errors import InputError

if TYPE_CHECKING:
    from rankfill.api.completion import Completion
    from rankfill.cluster.table import ClusterTable
    from rankfill.core.observations import Observations

# Up to this many cells, a method with no held-out error of its own is run again to measure one.
_QUICK_TO_VALIDATE = 20_000

app = new_app()


@command(app)
def complete(
    table: Table,
    writing: Writing,
    fitting: Fitting,
    reading: Reading,
    as_json: Json = False,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Fit a folder of Parquet files on this Dask cluster."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="The same, on a cluster started here.")
    ] = None,
) -> None:
    """Fill the missing cells of a table.

    No option is needed: the layout, the model and the rank are found from the data, and the
    summary says what was found. The exit status is 2 for bad input, and 3 if the result was
    written but has not converged.
    """
    from rankfill.api.complete import complete
    from rankfill.core.observations import Observations
    from rankfill.core.symmetry import paired
    from rankfill.files.source import naming

    writing.check([table, *fitting.files], fitting.start)
    with _opened(table, reading, scheduler, workers) as data:
        if fitting.symmetric and isinstance(data, Observations):
            with naming(table):
                data = paired(data)  # Now, because it moves the positions that --at refers to.
        outline = data if isinstance(data, Observations) else _outline(data)
        write = writing.prepare(outline, table)
        options = fitting.options_for(outline, reading.options())
        with progress_bar() as progress, naming(table):
            completion = complete(data, progress=progress, warn=False, **options)
            if fitting.time_limit is None:
                _validate(completion)
        notes = write(completion)
        summarise_completion(completion, data.notes, notes, writing, as_json)
    if not completion.converged:
        raise typer.Exit(Status.NOT_CONVERGED)


@contextmanager
def _opened(
    table: str, reading: Reading, scheduler: str | None, workers: int | None
) -> Iterator[Any]:
    """The table: in this process, or on a cluster that lasts as long as the context."""
    if scheduler is None and workers is None:
        yield reading.read(table)
        return
    from rankfill.cluster.connection import connect
    from rankfill.cluster.table import read_folder
    from rankfill.files.parquet import long_columns
    from rankfill.files.source import naming

    names = long_columns(table, reading.options())
    with connect(scheduler, workers):
        with naming(table):
            data = read_folder(table, *names, average_repeats=reading.average_repeats)
        yield data


def _outline(table: "ClusterTable") -> "Observations":
    from rankfill.api.distant import DistantObservations

    held = table.entries
    return DistantObservations(held, table.labels, held.count, table.repeated, table.notes)


def _validate(completion: "Completion") -> None:
    if completion.converged and completion.problem.measured <= _QUICK_TO_VALIDATE:
        with suppress(InputError):  # Too few cells to hold any out.
            _ = completion.uncertainty


def summarise_completion(
    completion: "Completion", read: tuple[str, ...], notes: list[str], writing: Writing, json: bool
) -> None:
    """How the table was `read`, the fit's facts, further notes, and the files written."""
    from rankfill.api.summary import text
    from rankfill.core.wording import capitalised

    facts = completion.summary()
    facts["notes"] = [note for note in facts["notes"] if note not in read] + notes
    if facts["expected_error"] is None and not completion.estimate.is_validated:
        facts["notes"].append("The held-out error was not measured; --intervals or --report would.")
    lines = [*map(capitalised, read), text(facts)]
    if writing.written:
        lines.append(f"Wrote {', '.join(writing.written)}")
    facts |= {"read": list(read), "written": writing.written}
    on_stdout = writing.uses_stdout or is_stdout(writing.intervals or "")
    summarise("\n".join(lines), facts, as_json=json, data_on_stdout=on_stdout)
