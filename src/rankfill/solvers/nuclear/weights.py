"""The diagonal weights R and C of the weighted nuclear norm ‖R X C‖*."""

import numpy as np
from numpy.typing import ArrayLike

from rankfill.core.errors import InputError
from rankfill.core.settings import Settings
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries

NormWeights = tuple[Floats, Floats]

_SMOOTHING = 0.1
_WIDEST_RATIO = 1e12
_LARGEST = 1e50


def empirical_weights(entries: Entries, smoothing: float = _SMOOTHING) -> NormWeights:
    """The roots of each row's and column's count of entries, with a mean square of 1.

    The share `smoothing` of the entries is spread evenly first, so that an empty or thin row
    keeps a finite price (Foygel, Salakhutdinov, Shamir and Srebro, 2011).
    """
    rows, columns = (
        np.sqrt((1 - smoothing) * counts / counts.mean() + smoothing)
        for counts in (entries.row_counts, entries.column_counts)
    )
    return rows, columns


def chosen_weights(entries: Entries, settings: Settings) -> NormWeights | None:
    """The weights that the settings ask for, or None for the plain norm."""
    given = settings.row_weights is not None or settings.column_weights is not None
    if settings.weighting is None:
        if not given:
            return None
        return (
            checked_weights(settings.row_weights, entries.shape[0], "row"),
            checked_weights(settings.column_weights, entries.shape[1], "column"),
        )
    if settings.weighting != "empirical":
        raise InputError(f'weighting must be "empirical", not {settings.weighting!r}')
    if given:
        raise InputError("give either weighting or row_weights and column_weights, not both")
    return empirical_weights(entries)


def checked_weights(weights: ArrayLike | None, size: int, axis: str) -> Floats:
    """One positive weight for each row or column; all 1 if none are given."""
    if weights is None:
        return np.ones(size)
    try:
        numbers = np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{axis}_weights must be numbers") from None
    if numbers.shape != (size,):
        raise InputError(
            f"{axis}_weights needs one number for each of the {size} {axis}s, "
            f"and has the shape {numbers.shape}"
        )
    bad = np.flatnonzero(~(np.isfinite(numbers) & (numbers > 0)))
    if len(bad):
        raise InputError(
            f"{axis}_weights must be positive and finite, and is {numbers[bad[0]]:g} at "
            f"position {bad[0]}"
        )
    if not 1 / _LARGEST < numbers.max() < _LARGEST:
        raise InputError(f"{axis}_weights are too far from 1; divide them all by the largest")
    if numbers.max() > _WIDEST_RATIO * numbers.min():
        raise InputError(
            f"the largest of {axis}_weights is over {_WIDEST_RATIO:g} times the smallest, which "
            "is past what floating point can resolve; bring them closer"
        )
    return numbers
