"""`rankfill check`."""

from typing import Annotated

import typer

from rankfill.cli.commands import Json, Table, command, new_app
from rankfill.cli.console import progress_bar, say, show, summarise
from rankfill.cli.fitting import Knowledge
from rankfill.cli.reading import Reading

app = new_app()


@command(app)
def check(
    table: Table,
    knowledge: Knowledge,
    reading: Reading,
    suspects: Annotated[
        bool, typer.Option(help="Look for measured cells that seem wrong, which costs a fit.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Say whether a table's cells can determine it, and what is lacking.

    It finds empty and thin rows and columns, groups that no cell joins, too few cells for the
    rank, rows unlike the rest, and measured cells that look wrong. Each finding says what to do.
    The exit status is 0 whatever is found, and 2 if the table cannot be read.
    """
    from rankfill.api.diagnose import diagnose
    from rankfill.core.wording import capitalised
    from rankfill.files.source import naming

    data = reading.read(table)
    with progress_bar() as progress, naming(table):
        diagnosis = diagnose(data, suspects=suspects, progress=progress, **knowledge.options())
    if as_json:
        summarise("", diagnosis.summary() | {"read": list(data.notes)}, as_json=True)
        return
    for note in data.notes:
        say(capitalised(note))
    show(str(diagnosis))
