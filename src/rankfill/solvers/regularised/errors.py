"""Error bars for the regularised fit, from its held-out entries and from the model itself."""

from dataclasses import replace

import numpy as np

from rankfill.core.uncertainty import Uncertainty
from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.entries import Entries
from rankfill.solvers.regularised.model import Model
from rankfill.solvers.regularised.search import Search
from rankfill.solvers.regularised.side import Side
from rankfill.solvers.regularised.units import Units
from rankfill.validation.calibration import calibrate
from rankfill.validation.held import HeldOut

_FAR_LOG = 50


def error_bars(
    entries: Entries,
    factors: tuple[Floats, Floats],
    search: Search,
    units: Units,
    model: Model,
    effects: Model,
) -> Uncertainty:
    """The uncertainty of `factors`, given the `model` and the `effects` of the training entries."""
    cells = search.held
    back = units.originals(cells)
    predicted, baseline = back * search.predicted(model), back * search.predicted(effects)
    errors = HeldOut(cells.rows, cells.columns, back * cells.values, predicted, baseline)
    rows, columns = _log_errors(model.rows, model.columns), _log_errors(model.columns, model.rows)
    hints = [
        (rows - np.log(units.row_scales), 0 * columns),
        (0 * rows, columns - np.log(units.column_scales)),
    ]
    found = calibrate(errors, entries, *factors, line_hints=hints)
    # No held-out cell speaks for lines thinner than theirs, so there the model is believed, and
    # the curve goes on rising where it would level off.
    return replace(
        found,
        curve=np.hstack([found.curve[:, :-1], found.curve[:, -2:-1] + _FAR_LOG]),
        row_spreads=found.row_spreads + _beyond(rows, cells.rows),
        column_spreads=found.column_spreads + _beyond(columns, cells.columns),
    )


def _log_errors(own: Side, other: Side) -> Floats:
    """The log of the error that the model expects in each line of one side."""
    return np.log(own.doubts + other.shares @ other.doubts + other.noise / own.precisions) / 2


def _beyond(logs: Floats, tried: Integers) -> Floats:
    return np.maximum(logs - logs[tried].max(), 0)
