"""`rankfill suggest`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rankfill.cli.commands import Json, Output, Table, command, new_app
from rankfill.cli.console import is_stdout, summarise
from rankfill.cli.fitting import Knowledge
from rankfill.cli.reading import Reading
from rankfill.cli.rules import AuditShare, Count, Permits, Prices, TargetRows, target_positions

if TYPE_CHECKING:
    from rankfill.sampling.planner.plan import Plan

app = new_app()


@command(app)
def suggest(
    table: Table,
    count: Count,
    permits: Permits,
    prices: Prices,
    knowledge: Knowledge,
    reading: Reading,
    output: Output = None,
    target_rows: TargetRows = None,
    pending: Annotated[
        str | None,
        Option(metavar="CELLS", help="Cells that are being measured, such as an earlier sheet."),
    ] = None,
    audit_share: AuditShare = None,
    as_json: Json = False,
) -> None:
    """Write a sheet of the cells most worth measuring next, the most urgent first.

    TABLE may be empty but for its labels. Nothing is remembered between runs: for that, and for an
    audited error, use `rankfill campaign`.
    """
    from rankfill.api.suggest import next_batch
    from rankfill.campaign.overwriting import check_unfilled
    from rankfill.campaign.sheet import write_suggestions
    from rankfill.core.symmetry import paired
    from rankfill.files.atomic import check_outputs
    from rankfill.files.cells import read_cells

    check_outputs([output], [table, pending, *permits.files, *prices.files])
    check_unfilled(output)
    observations = reading.read(table)
    observations = paired(observations) if knowledge.symmetric else observations
    money = prices.options(observations, reading.options())
    batch = next_batch(
        observations,
        count,
        pending=None if pending is None else read_cells(pending, observations),
        target_rows=target_positions(target_rows, observations),
        audit_share=audit_share,
        **permits.options(observations),
        **money,
        **knowledge.options(),
    )
    write_suggestions(output, observations, batch.rows, batch.columns)
    facts = _facts(batch, count, observations.notes)
    text = _text(facts, priced=bool(money))
    summarise(text, facts, as_json=as_json, data_on_stdout=is_stdout(output))


def _facts(batch: "Plan", count: int, notes: tuple[str, ...]) -> dict[str, Any]:
    return {
        "cells": len(batch.rows),
        "wanted": count,
        "cost": float(batch.costs.sum()),
        "reasons": Counter(map(str, batch.reasons)),
        "notes": list(notes),
    }


def _text(facts: dict[str, Any], priced: bool) -> str:
    from rankfill.core.wording import capitalised, counted

    head = f"Suggested {counted(facts['cells'], 'cell')}"
    head += f" at a cost of {facts['cost']:,.10g}." if priced else "."
    lines = [f"{capitalised(note)}." for note in facts["notes"]] + [head]
    lines += [f"{count:7,} {reason}" for reason, count in facts["reasons"].items()]
    if facts["cells"] < facts["wanted"]:
        lines.append(f"No other cell is unmeasured{', affordable' * priced} and allowed.")
    return "\n".join(lines)
