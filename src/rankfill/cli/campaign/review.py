"""Reading a campaign: `status`, `export` and `history`."""

from dataclasses import replace
from typing import Annotated

import typer
from typer import Option

from rankfill.cli.campaign.study import Study, opened
from rankfill.cli.commands import Json, Output, Status
from rankfill.cli.console import progress_bar, say, show, summarise
from rankfill.cli.writing import Writing
from rankfill.core.errors import InputError


def status(
    study: Study,
    report: Annotated[
        str | None,
        Option(metavar="FILE.html", help="Write a page with the trend and the next cells."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say where the study stands, and whether to go on."""
    campaign = opened(study)
    now = campaign.status() if report is None else campaign.report(report)
    if as_json:
        summarise("", now.summary(), as_json=True)
        return
    show(str(now))
    if report is not None:
        say(f"Wrote {report}")


def export(
    study: Study,
    writing: Writing,
    raw: Annotated[
        bool, Option("--raw", help="Write the measurements instead, as a sheet that can be told.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the filled table, or the raw measurements."""
    from rankfill.cli.complete import summarise_completion
    from rankfill.core.wording import counted

    campaign = opened(study)
    if raw:
        if replace(writing, output=None) != Writing():
            raise InputError("--raw writes the measurements as they are, and takes only -o")
        count = campaign.write_measurements(writing.output)
        text = f"Wrote {counted(count, 'line')}."
        summarise(text, {"lines": count}, as_json=as_json, data_on_stdout=writing.uses_stdout)
        return
    writing.check([study], None)
    for path in writing.written:
        campaign.check_output(path)
    write = writing.prepare(campaign.observations, study)
    with progress_bar() as progress:
        completion = campaign.fit(progress=progress, warn=False)
    summarise_completion(completion, (), write(completion), writing, as_json)
    if not completion.converged:
        raise typer.Exit(Status.NOT_CONVERGED)


def history(study: Study, output: Output = None) -> None:
    """Write all that has happened, oldest first. Corrected values stay in it."""
    opened(study).write_history(output)
