"""Fixed-rank fits under very uneven weights, where a few heavy cells mislead the first steps."""

from collections.abc import Callable
from dataclasses import replace

from rankfill.core.driver import out_of_time
from rankfill.core.fit import Fit
from rankfill.core.scaling import in_own_unit
from rankfill.core.settings import Settings
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries

_UNEVEN = 1e4


def best_of_two_starts(
    solve: Callable[[Entries, Settings], Fit], entries: Entries, settings: Settings
) -> Fit:
    """The solver's own fit or, if it is better, the one that starts from the fit without weights.

    Neither start serves alone: light cells may be wrong, or may be what ties the table together.
    """
    fit = solve(entries, settings)
    if not isinstance(entries, LocalEntries) or (weights := entries.weights) is None:
        return fit
    chosen = settings.start is not None or settings.max_iterations is not None
    if chosen or weights.max() <= _UNEVEN * weights.min() or out_of_time(settings):
        return fit
    plain = solve(entries.with_weights(None), replace(settings, rank=fit.rank))
    other = solve(entries, replace(settings, rank=fit.rank, start=plain))
    scaled, unit = in_own_unit(entries)
    first, second = (scaled.loss(each.left / unit, each.right) for each in (fit, other))
    return other if second < first else fit
