"""`rankfill.complete`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from rankfill.api.completion import Completion
from rankfill.api.options import whole
from rankfill.api.problem import pose
from rankfill.core.errors import RankfillWarning
from rankfill.core.settings import Progress
from rankfill.kernels.threads import using


def complete(
    data: Any,
    *,
    method: str = "auto",
    rank: int | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    threads: int | None = None,
    labels: str | Sequence[str] | None = None,
    weights: Any = None,
    bounds: tuple[float | None, float | None] | None = None,
    transform: str | None = None,
    symmetric: bool = False,
    start: Completion | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    warn: bool = True,
    **method_options: Any,
) -> Completion:
    """Estimate the missing cells of a table that is close to low-rank.

    Args:
        data: An array with NaN for missing cells, a masked or sparse array, a pandas, Polars or
            Dask frame, or `Observations`. It is never modified.
        method: "auto", "least-squares", "optspace", "nuclear", "bayes", "svt", "fpca" or "admira".
        rank: By default the method finds it.
        seed: The same data, seed and thread count give the same result.
        tolerance: The relative accuracy at which to stop; each method has its own default.
        threads: By default every core.
        labels: The columns of a frame that hold row labels.
        weights: A table of the same shape with the precision of each measured cell.
        bounds: The least and greatest value of any cell; None leaves a side open.
        transform: Fit the "log", "log1p" or "logit" of the values, and undo it afterwards.
        symmetric: A cell and its mirror image are one cell.
        start: An earlier completion to continue from: of this shape, or matched by labels.
        time_limit: Seconds after which to return the fit so far.
        max_iterations: Replaces the method's own cap.
        progress: Called with a `Progress` record after each step.
        warn: Whether to issue the result's `warnings`.
        **method_options: `penalty`, `noise`, `row_weights`, `column_weights` or `weighting`.

    Raises:
        InputError: The data or an option cannot be used, or the method does not take the option.
    """
    with using(None if threads is None else whole("threads", threads, 1)):
        problem = pose(
            data,
            method,
            labels,
            rank=rank,
            seed=seed,
            tolerance=tolerance,
            threads=threads,
            weights=weights,
            bounds=bounds,
            transform=transform,
            symmetric=symmetric,
            start=start,
            time_limit=time_limit,
            max_iterations=max_iterations,
            progress=progress,
            warn=warn,
            **method_options,
        )
        completion = Completion(problem.finished(), problem.solve())
        messages = completion.warnings  # Now, while a cluster's entries are still there.
        for message in messages if warn else ():
            warnings.warn(message, RankfillWarning, stacklevel=2)
    return completion
