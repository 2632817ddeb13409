"""`rankfill.diagnose`."""

from collections.abc import Callable, Sequence
from typing import Any

from rankfill.api.completion import Completion
from rankfill.api.methods import METHODS
from rankfill.api.options import checked_rank, whole
from rankfill.api.problem import pose
from rankfill.core.settings import Progress, Settings
from rankfill.inference.diagnosis.examine import examine
from rankfill.inference.diagnosis.record import Diagnosis
from rankfill.kernels.threads import using


def diagnose(
    data: Any,
    rank: int | None = None,
    *,
    labels: str | Sequence[str] | None = None,
    transform: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    symmetric: bool = False,
    suspects: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Diagnosis:
    """Whether these entries can determine the matrix, what is lacking, and what looks wrong.

    `data` and the options are as for `complete`; a `Completion` brings its own options and fit.
    By default the rank is the fit's. `suspects=False` skips the search for measured cells that
    look wrong, which costs a fit and is never made on a cluster.
    """
    with using(None if threads is None else whole("threads", threads, 1)):
        if isinstance(data, Completion):
            problem, fit = data.problem, data.fit
            if rank is None and METHODS[data.method].fixed_rank:
                rank = max(data.rank, 1)
        else:
            options = {"transform": transform, "bounds": bounds, "symmetric": symmetric}
            problem, fit = pose(data, "auto", labels, seed=seed, **options), None
        settings = Settings(
            rank=None if rank is None else checked_rank(rank, problem.table.shape),
            seed=problem.settings.seed,
            symmetric=problem.settings.symmetric,
            progress=progress,
        )
        suspects = suspects and problem.is_local
        return examine(problem.table, problem.entries, problem.scale, settings, fit, suspects)
