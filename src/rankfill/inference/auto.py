"""The default method: exact where the entries allow it, and otherwise chosen on held-out cells."""

from rankfill.core.driver import with_share_of_time
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.inference import large
from rankfill.inference.exact import exact_completion
from rankfill.inference.verdict import with_wild_note
from rankfill.kernels.arrays import Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.validation.wild import wild_entries

OPTIONS = frozenset({"rank", "start", "weights"})

MOST_BLENDED = 2_000_000  # Entries.
_LINE_COST = 40  # The sampler spends as long on a row or column as on so many entries.


def solve(entries: Entries, settings: Settings) -> Fit:
    """Complete the table with no settings needed."""
    if not isinstance(entries, LocalEntries):
        return large.solve(entries, settings)
    wild, exact = _screened(entries, settings)
    if wild is None:
        return exact or _fit(entries, settings)
    return with_wild_note(_fit(entries.subset(~wild), settings), int(wild.sum()))


def left_out(entries: LocalEntries, settings: Settings) -> Mask | None:
    """The wild values that the fit leaves out, if there are any."""
    return _screened(entries, settings)[0]


def is_too_large_to_blend(entries: Entries) -> bool:
    """Whether noisy entries get one model alone."""
    return entries.count + _LINE_COST * sum(entries.shape) > MOST_BLENDED


def _screened(entries: LocalEntries, settings: Settings) -> tuple[Mask | None, Fit | None]:
    """Any wild values, or in their place the exact fit which shows that they are no slips."""
    wild = wild_entries(entries, settings.symmetric)
    exact = None if wild is None else _exact_fit(entries, settings)
    return (None if exact else wild), exact


def _fit(entries: LocalEntries, settings: Settings) -> Fit:
    if entries.count > MOST_BLENDED:
        return large.solve(entries, settings)
    if (exact := _exact_fit(entries, settings)) is not None:
        return exact
    if is_too_large_to_blend(entries):
        return large.noisy_fit(entries, settings)
    from rankfill.inference.blend.method import blend

    return blend(entries, settings)


def _exact_fit(entries: LocalEntries, settings: Settings) -> Fit | None:
    if entries.count > MOST_BLENDED:
        return None
    if entries.weights is not None:  # They change no exact fit, and only make it harder to find.
        entries = entries.with_weights(None)
    return exact_completion(entries, with_share_of_time(settings, 0.5))
