"""The round of a campaign: `new`, then `ask` and `tell` in turn."""

from typing import Annotated

from typer import Argument, Option

from rankfill.cli.campaign.study import Study, TargetError, opened
from rankfill.cli.commands import Json, Output, Table
from rankfill.cli.console import is_stdout, summarise
from rankfill.cli.fitting import Modelling
from rankfill.cli.reading import Reading, Spelling
from rankfill.cli.rules import AuditShare, Count, Permits, Prices, TargetRows, target_positions
from rankfill.core.errors import InputError


def new(
    study: Study,
    table: Table,
    permits: Permits,
    prices: Prices,
    modelling: Modelling,
    reading: Reading,
    target_error: TargetError = None,
    audit_share: AuditShare = None,
    as_json: Json = False,
) -> None:
    """Start a study from a table.

    TABLE may be empty but for its labels. The options hold for the whole study. An existing file is
    never overwritten.
    """
    from rankfill.campaign.campaign import Campaign
    from rankfill.campaign.store import check_new
    from rankfill.core.symmetry import paired
    from rankfill.core.wording import capitalised

    check_new(study)
    observations = reading.read(table)
    observations = paired(observations) if modelling.symmetric else observations
    status = Campaign.create(
        study,
        observations,
        target_error=target_error,
        audit_share=audit_share,
        **permits.options(observations),
        **prices.options(observations, reading.options()),
        **modelling.options(),
    ).status()
    lines = [f"{capitalised(note)}." for note in observations.notes]
    lines += [f"Started {study}. {status.counts_text}"]
    summarise("\n".join(lines), status.summary() | {"read": observations.notes}, as_json=as_json)


def ask(
    study: Study,
    count: Count,
    permits: Permits,
    output: Output = None,
    target_rows: TargetRows = None,
    budget: Annotated[
        float | None, Option(metavar="X", help="The most that this batch may cost.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Also offer cells whose measurement failed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a sheet of the cells to measure next.

    They stay pending until they are told or cancelled. The options narrow this batch alone.
    """
    from rankfill.core.wording import counted
    from rankfill.files.atomic import check_outputs
    from rankfill.files.output.write import check_labelled

    campaign = opened(study)
    check_labelled(output)
    check_outputs([output], permits.files)
    campaign.check_output(output, sheets_only=True)
    table = campaign.outline
    batch = campaign.ask(
        count,
        target_rows=target_positions(target_rows, table),
        budget=budget,
        retry_failed=retry_failed,
        **permits.options(table),
    )
    # The batch is stored first, so that no sheet ever holds ids that the study does not know.
    try:
        campaign.write_sheet(output, batch)
    except (InputError, OSError) as error:
        if batch.number is None:
            raise
        raise InputError(
            f"{error}. The batch is stored: get its sheet with `rankfill campaign reprint "
            f"--batch {batch.number}`"
        ) from error
    status = campaign.status()
    lines = [
        f"Asked for {counted(len(batch), 'cell')}"
        + (f" as batch {batch.number}." if batch else ".")
    ]
    if earlier := status.pending - len(batch):
        lines.append(f"Still pending from earlier batches: {counted(earlier, 'cell')}.")
    if status.stop:
        lines.append(status.advice)
    elif len(batch) < count:
        lines.append("No other cell is open within this batch's limits.")
    facts = {
        "batch": batch.number,
        "cells": len(batch),
        "wanted": count,
        "status": status.summary(),
    }
    summarise("\n".join(lines), facts, as_json=as_json, data_on_stdout=is_stdout(output))


def tell(
    study: Study,
    filled: Annotated[
        str, Argument(metavar="SHEET", help="A sheet with results, as CSV or .xlsx.")
    ],
    spelling: Spelling,
    repeat: Annotated[
        str,
        Option(
            metavar="error|replace|replicate",
            help="What a second value for a measured cell means, where its status does not say.",
        ),
    ] = "error",
    as_json: Json = False,
) -> None:
    """Store the results on a sheet.

    If any line is bad, all the bad ones are listed and nothing is stored. The sheet may be partial
    or sorted, and have further columns. A line with no id is matched by its labels, and need not
    have been asked for. A blank value stays pending, and a changed value under the same id is a
    correction. The status may be failed, cancelled, replicate or replace. Telling a sheet again
    changes nothing.
    """
    from rankfill.core.wording import counted

    campaign = opened(study)
    receipt = campaign.tell_sheet(filled, repeat, **vars(spelling.options()))
    pending = len(campaign.pending())
    text = str(receipt) + (f"\nStill pending: {counted(pending, 'cell')}." if pending else "")
    summarise(text, receipt.summary() | {"pending": pending}, as_json=as_json)
