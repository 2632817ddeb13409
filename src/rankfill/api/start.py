"""An earlier completion as the start of a new fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.fit import Fit
from rankfill.core.labels import Objects, label_text
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.kernels.arrays import Floats


def starting_fit(start: Any, table: Observations, scale: ValueScale) -> Fit:
    """The earlier fit, with its rows and columns where their labels now stand."""
    if not isinstance(fit := getattr(start, "fit", None), Fit):
        raise InputError(f"start must be an earlier Completion, not {type(start).__name__}")
    if (transform := start.problem.scale.transform) != scale.transform:
        raise InputError(f"start was fitted with transform={transform!r}; use the same, or none")
    left = _moved(fit.left, start.observations.row_labels, table.row_labels)
    right = _moved(fit.right, start.observations.column_labels, table.column_labels)
    if (len(left), len(right)) != table.shape:
        raise InputError(
            f"start is a fit of a {start.shape[0]:,} by {start.shape[1]:,} table, but this one is "
            f"{table.shape[0]:,} by {table.shape[1]:,}, and no labels match them up; leave it out"
        )
    if left is fit.left and right is fit.right:
        return fit
    return replace(fit, left=left, right=right, uncertainty=None)


def _moved(factor: Floats, old: Objects | None, new: Objects | None) -> Floats:
    """A line that the earlier table did not have starts as the mean of those that it had."""
    if old is None or new is None or np.array_equal(old, new):
        return factor
    # As text, so that a table read from a file matches the same one as a frame.
    places = {label_text(label): place for place, label in enumerate(old)}
    found = np.array([places.get(label_text(label), -1) for label in new])
    return np.vstack([factor, factor.mean(axis=0)])[found] if found.max() >= 0 else factor
