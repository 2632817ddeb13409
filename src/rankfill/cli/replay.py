"""`rankfill replay`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rankfill.cli.commands import Json, Table, command, new_app
from rankfill.cli.console import is_stdout, progress_bar, summarise
from rankfill.cli.fitting import Knowledge
from rankfill.cli.reading import Reading

_PICTURES = (".png", ".svg", ".pdf")

app = new_app()


@command(app)
def replay(
    table: Table,
    knowledge: Knowledge,
    reading: Reading,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .png, .svg or .pdf for the plot, or a table for its numbers. By default the "
            "numbers go to standard output.",
        ),
    ] = None,
    share: Annotated[
        float, Option(metavar="X", help="The share of the known cells to measure.")
    ] = 0.3,
    rounds: Annotated[int, Option(metavar="N", help="The number of batches.")] = 10,
    trials: Annotated[int, Option(metavar="N", help="The number of runs to average.")] = 3,
    as_json: Json = False,
) -> None:
    """Hide a table that is already known, and measure it again in three ways.

    It gives the error against the cells measured, for the planner beside uniform and two-phase
    sampling, so that you can see the gain on your own past data.
    """
    from rankfill.api import replay as api
    from rankfill.core.errors import import_extra
    from rankfill.files.atomic import check_outputs, replacing
    from rankfill.files.output.write import output_format, write_records

    check_outputs([output], [table])
    picture = output if Path(output or "").suffix.lower() in _PICTURES else None
    if picture:
        import_extra("matplotlib", "report")
    else:
        output_format(output)  # An unknown one is refused before the work.
    observations = reading.read(table)
    with progress_bar() as bar:
        result = api.replay(
            observations, share, rounds=rounds, trials=trials, progress=bar, **knowledge.options()
        )
    facts = result.summary()
    if picture:
        with replacing(picture) as path:
            result.plot().savefig(path, dpi=150)
    else:
        write_records(
            output, {"cells": facts["cells"], **facts["errors"]}, observations.labels.dialect
        )
    summarise(str(result), facts, as_json=as_json, data_on_stdout=is_stdout(output))
