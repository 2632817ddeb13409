"""`rankfill reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from rankfill.cli.commands import Json, Seed, command, new_app
from rankfill.cli.console import progress_bar, summarise

app = new_app()

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FIGURE]...",
        help="By default all. From the paper: figure-1, figure-2, figure-3, figure-4, weighted, "
        "corollary-4, theorem-6. From the slides: recovery, noisy, trimming, projection, rank, "
        "time, spike.",
    ),
]
Folder = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write; made if missing.")
]
Quick = Annotated[
    bool, typer.Option("--quick", help="Small matrices and few trials: minutes, not an hour.")
]
Trials = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Trials for each point, in place of each figure's own."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use. By default one a core.")
]


@command(app)
def reproduce(
    output: Folder,
    figures: Names = None,
    quick: Quick = False,
    trials: Trials = None,
    workers: Workers = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run the experiments of the two papers, and write each as a CSV table and a PNG picture.

    Finished work is kept in the folder, so the same command resumes an interrupted run.
    """
    from rankfill.api.options import whole
    from rankfill.experiments import catalogue, runner
    from rankfill.experiments.experiment import Effort

    experiments = catalogue.named(figures or [])
    effort = Effort(quick, whole("--seed", seed, 0), trials)
    with progress_bar() as progress:
        paths = runner.reproduce(experiments, output, effort, workers=workers, progress=progress)
    sizes = "small sizes" if quick else "the papers' sizes"
    summarise(
        f"Wrote {', '.join(experiments)} at {sizes} into {output}, each as CSV and PNG.",
        {"files": sorted(map(str, paths)), "quick": quick, "seed": seed},
        as_json=as_json,
    )
