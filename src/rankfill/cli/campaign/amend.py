"""Changing a campaign's course: `reprint`, `cancel`, `add` and `configure`."""

from typing import Annotated

from typer import Option

from rankfill.cli.campaign.study import Study, TargetError, opened
from rankfill.cli.commands import Json, Output
from rankfill.cli.console import is_stdout, summarise
from rankfill.cli.reading import Reading
from rankfill.cli.rules import Prices
from rankfill.core.errors import InputError

Batch = Annotated[int | None, Option(metavar="N", help="Only this batch; by default, all.")]


def reprint(
    study: Study, output: Output = None, batch: Batch = None, as_json: Json = False
) -> None:
    """Write the pending cells again, with the same ids."""
    from rankfill.core.wording import counted

    count = opened(study).write_sheet(output, batch)
    text = f"Wrote {counted(count, 'pending cell')}."
    summarise(text, {"cells": count}, as_json=as_json, data_on_stdout=is_stdout(output))


def cancel(study: Study, batch: Batch = None, as_json: Json = False) -> None:
    """Withdraw the pending cells, and free their cost.

    They may be offered again, and a late result is still accepted.
    """
    from rankfill.core.wording import counted

    count = opened(study).cancel(batch)
    summarise(f"Cancelled {counted(count, 'pending cell')}.", {"cells": count}, as_json=as_json)


def add(
    study: Study,
    rows: Annotated[
        list[str] | None, Option("--row", metavar="LABEL", help="A new row. May be repeated.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option("--column", metavar="LABEL", help="A new column. May be repeated.")
    ] = None,
    cost: Annotated[
        float | None, Option(metavar="X", help="What each new cell costs, if the study has costs.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add rows or columns at the end of the table.

    Where rows or columns have no labels, give the number of new ones instead.
    """
    if not rows and not columns:
        raise InputError("name what to add, with --row LABEL or --column LABEL")
    campaign = opened(study)
    table = campaign.outline
    campaign.add(
        rows=_labels_or_count(rows, table.row_labels is not None),
        columns=_labels_or_count(columns, table.column_labels is not None),
        costs=cost,
    )
    status = campaign.status()
    summarise(status.counts_text, status.summary(), as_json=as_json)


def _labels_or_count(given: list[str] | None, labelled: bool) -> list[str] | int | None:
    if not given:
        return None
    labels = [label.strip() for label in given]
    return int(labels[0]) if not labelled and len(labels) == 1 and labels[0].isdecimal() else labels


def configure(
    study: Study,
    prices: Prices,
    reading: Reading,
    target_error: TargetError = None,
    forbid: Annotated[
        str | None, Option(metavar="CELLS", help="A file of row,column lines: never ask for these.")
    ] = None,
    allow: Annotated[
        str | None, Option(metavar="CELLS", help="The same, of cells that may now be asked for.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change the budget, costs, target or allowed cells.

    A budget of inf or a target of 0 means none. New costs replace all the old ones, for cells not
    yet asked for.
    """
    from rankfill.files.cells import read_cells

    campaign = opened(study)
    table = campaign.outline
    campaign.configure(
        target_error=target_error,
        allow=allow and read_cells(allow, table),
        forbid=forbid and read_cells(forbid, table),
        **prices.options(table, reading.options()),
    )
    status = campaign.status()
    summarise(str(status), status.summary(), as_json=as_json)
