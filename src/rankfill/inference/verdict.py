"""What the held-out cells say about a table, in words."""

from dataclasses import replace

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.wording import counted
from rankfill.inference.intervals import uncertainty_of
from rankfill.kernels.arrays import Floats
from rankfill.validation.gaps import Gaps

_FEW_HELD = 20
_LEAST_GAIN = 0.02  # Of the squared error of row and column means.


def with_verdict(
    fit: Fit, gaps: Gaps | None, errors: Floats | None = None, untried: bool = False
) -> Fit:
    """The fit with notes on gaps that are not random, and on a table with no structure.

    `errors` (cells, 2) are the held-out errors of the fit and of row and column means; by default
    those in the fit's uncertainty. `untried` says that no held-out cell stood for the long gaps.
    """
    held = uncertainty_of(fit)
    details, notes = dict(fit.details), list(fit.notes)
    if gaps is not None:
        details["random_gaps"] = gaps.random
    if gaps is not None and not gaps.random:
        allowance = (
            "come from scattered cells, and may be far too narrow there"
            if untried
            else "allow for that, but not for cells that are missing because of their values"
        )
        notes.append(
            f"The gaps are not random: about {gaps.share:.0%} of the missing cells lie in blocks, "
            f"runs or thin rows and columns. The error bars {allowance}."
        )
    if held.held_out_count < _FEW_HELD:
        notes.append("Too few cells could be held out to test the fit: the error bars are rough.")
    else:
        if errors is None:
            estimates = np.column_stack([held.held_out_predicted, held.held_out_baseline])
            errors = (estimates - held.held_out_actual[:, None]) / (held.baseline_error or 1.0)
        details["structure"] = _is_better(*errors.T)
        if not details["structure"]:
            notes.append(
                "The table shows no low-rank structure to use: on held-out cells, the fit does "
                "no better than row and column means."
            )
    return replace(fit, details=details, notes=tuple(notes))


def with_wild_note(fit: Fit, count: int) -> Fit:
    """The fit with a note on the values that it left out."""
    note = (
        f"The fit and its error bars leave out {counted(count, 'value')} far apart from all the "
        "others, as a slip or a code for missing would be. rankfill check names such cells."
    )
    details = {**fit.details, "values_left_out": count}
    return replace(fit, details=details, notes=(*fit.notes, note))


def _is_better(own: Floats, other: Floats) -> bool:
    """Whether the gain is of note, and twice its standard error."""
    gains = other**2 - own**2
    needed = max(_LEAST_GAIN * np.mean(other**2), 2 * gains.std() / np.sqrt(len(gains)))
    return bool(gains.mean() > needed)
