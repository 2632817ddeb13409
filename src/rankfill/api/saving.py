"""A problem and its fit as the record of a saved model, and back."""

from dataclasses import fields
from typing import Any

import numpy as np

from rankfill.api.estimate import Estimate
from rankfill.api.methods import check_method
from rankfill.api.problem import Problem
from rankfill.core.fit import Fit, StopReason
from rankfill.core.labels import Labels
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Settings
from rankfill.core.uncertainty import Uncertainty
from rankfill.files.atomic import PathLike
from rankfill.files.model import reading_model, write_model


def save(estimate: Estimate, path: PathLike) -> None:
    """Write the measured cells, the options and the fit."""
    problem, fit = estimate.problem, estimate.fit
    table = problem.observations if problem.settings.symmetric else problem.table
    uncertainty = _fields(estimate.uncertainty) if estimate.is_validated else None
    record = {
        "table": {
            "row_counts": table.pattern.row_counts,
            "columns": table.columns,
            "values": table.values,
            "weights": table.weights,
            "counts": table.counts,
            "labels": table.labels.to_record(),
            "notes": table.notes,
        },
        "method": problem.method,
        "settings": _fields(problem.settings),
        "scale": _fields(problem.scale),
        "fit": _fields(fit) | {"details": dict(fit.details), "uncertainty": uncertainty},
    }
    write_model(path, record)


def load(path: PathLike) -> tuple[Problem, Fit]:
    """Read what `save` wrote."""
    with reading_model(path) as record:
        fit = _fit(record["fit"])
        table = _table(record["table"], (len(fit.left), len(fit.right)))
        check_method(record["method"], [])
        settings, scale = Settings(**record["settings"]), ValueScale(**record["scale"])
        return Problem(table, record["method"], settings, scale), fit


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _fit(record: dict[str, Any]) -> Fit:
    if record["left"].shape[1:] != (record["right"].shape[1],):
        raise ValueError("its factors differ in width")
    uncertainty = record["uncertainty"] and Uncertainty(**record["uncertainty"])
    reason, notes = StopReason(record["stop_reason"]), tuple(record["notes"])
    return Fit(**record | {"stop_reason": reason, "notes": notes, "uncertainty": uncertainty})


def _table(record: dict[str, Any], shape: tuple[int, int]) -> Observations:
    row_counts, columns = record["row_counts"], record["columns"]
    if row_counts.max() > len(columns) or row_counts.sum() != len(columns):
        raise ValueError("its cells are not as many as it declares")
    rows = np.repeat(np.arange(shape[0], dtype=np.int32), row_counts)
    labels = Labels.from_record(record["labels"])
    table = Observations(
        rows, columns, record["values"], shape, weights=record["weights"], labels=labels
    )
    table.counts = record["counts"]
    return table.presented(None, record["notes"])
