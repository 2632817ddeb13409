"""A problem and its fit as the record of a saved model, and back."""

from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from rankfill.api.distant import AbsentEntries, DistantObservations
from rankfill.api.estimate import Estimate
from rankfill.api.methods import check_method
from rankfill.api.problem import Problem
from rankfill.core.connectivity import Groups
from rankfill.core.fit import Fit, StopReason
from rankfill.core.labels import Labels
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Settings
from rankfill.core.uncertainty import Uncertainty
from rankfill.files.atomic import PathLike
from rankfill.files.model import reading_model, write_model
from rankfill.inference.diagnosis.blanks import Blanks
from rankfill.inference.diagnosis.rigidity import Slack


def save(estimate: Estimate, path: PathLike) -> None:
    """Write the measured cells, the options and the fit. Cells on a cluster stay there."""
    problem, fit, table = estimate.problem, estimate.fit, estimate.problem.observations
    uncertainty = _fields(estimate.uncertainty) if estimate.is_validated else None
    record = {
        "labels": table.labels.to_record(),
        "notes": table.notes,
        "method": problem.method,
        "settings": _fields(problem.settings),
        "scale": _fields(problem.scale),
        "fit": _fields(fit) | {"details": dict(fit.details), "uncertainty": uncertainty},
    }
    if problem.is_local:
        record["cells"] = {
            "row_counts": table.pattern.row_counts,
            "columns": table.columns,
            "values": table.values,
            "weights": table.weights,
            "counts": table.counts,
        }
    else:
        blanks = asdict(estimate.blanks)
        record["absent"] = {"count": len(table), "repeated": problem.repeated, "blanks": blanks}
    write_model(path, record)


def load(path: PathLike) -> Estimate:
    """Read what `save` wrote."""
    with reading_model(path) as record:
        fit, labels = _fit(record["fit"]), Labels.from_record(record["labels"])
        shape, notes = (len(fit.left), len(fit.right)), tuple(record["notes"])
        if absent := record.get("absent"):
            counts = absent["count"], absent["repeated"]
            table: Observations = DistantObservations(AbsentEntries(shape), labels, *counts, notes)
        else:
            table = _table(record["cells"], shape, labels).presented(None, notes)
        check_method(record["method"], [])
        settings, scale = Settings(**record["settings"]), ValueScale(**record["scale"])
        estimate = Estimate(Problem(table, record["method"], settings, scale), fit)
        if absent:
            vars(estimate)["blanks"] = _blanks(absent["blanks"])
        return estimate


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _fit(record: dict[str, Any]) -> Fit:
    if record["left"].shape[1:] != (record["right"].shape[1],):
        raise ValueError("its factors differ in width")
    uncertainty = record["uncertainty"] and Uncertainty(**record["uncertainty"])
    reason, notes = StopReason(record["stop_reason"]), tuple(record["notes"])
    return replace(Fit(**record), stop_reason=reason, notes=notes, uncertainty=uncertainty)


def _table(record: dict[str, Any], shape: tuple[int, int], labels: Labels) -> Observations:
    row_counts, columns = record["row_counts"], record["columns"]
    if row_counts.max() > len(columns) or row_counts.sum() != len(columns):
        raise ValueError("its cells are not as many as it declares")
    rows = np.repeat(np.arange(shape[0], dtype=np.int32), row_counts)
    table = Observations(
        rows, columns, record["values"], shape, weights=record["weights"], labels=labels
    )
    table.counts = record["counts"]
    return table


def _blanks(record: dict[str, Any]) -> Blanks:
    slack = record["slack"] and Slack(**record["slack"])
    return Blanks(Groups(*record["groups"]), record["rank"], slack, record["measured"])
