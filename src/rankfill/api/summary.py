"""A completion in words and figures."""

import math
from typing import Any

import numpy as np

from rankfill.api.estimate import Estimate
from rankfill.api.trust import errors
from rankfill.core.wording import capitalised, counted


def warnings(estimate: Estimate) -> tuple[str, ...]:
    """One message if the run did not converge, and one if cells stay blank."""
    messages, reason = [], estimate.fit.stop_reason
    if not estimate.fit.converged:
        messages.append(f"the fit has not converged ({reason}): {reason.advice}")
    if estimate.blanks.exist:
        causes = "; ".join(estimate.blanks.causes(estimate.problem.observations))
        messages.append(
            f"some cells stay blank: {causes}. Measure more cells there, or ask for the best "
            "guess with fallback=True (--fallback)"
        )
    return tuple(messages)


def facts(estimate: Estimate) -> dict[str, Any]:
    """Plain values only, with None for whatever is unknown or not finite."""
    problem, fit, groups = estimate.problem, estimate.fit, estimate.blanks.groups
    height, width = problem.observations.shape
    expected, baseline = errors(estimate) if estimate.is_validated else (None, None)
    return _plain(
        {
            "method": problem.method,
            "rows": height,
            "columns": width,
            "measured": problem.measured,
            "repeated_cells": problem.repeated,
            "rank": fit.rank,
            "converged": fit.converged,
            "stop_reason": str(fit.stop_reason),
            "iterations": fit.iterations,
            "expected_error": expected,
            "baseline_error": baseline,
            "empty_rows": np.count_nonzero(groups.rows < 0),
            "empty_columns": np.count_nonzero(groups.columns < 0),
            "groups": groups.total,
            "details": dict(fit.details),
            "notes": [*problem.notes(), *fit.notes, *_doubts(estimate)],
            "warnings": list(warnings(estimate)),
        }
    )


def text(facts: dict[str, Any]) -> str:
    """The `facts` as a few lines."""
    share = facts["measured"] / (facts["rows"] * facts["columns"])
    lines = [
        f"{counted(facts['rows'], 'row')} by {counted(facts['columns'], 'column')}, "
        f"{counted(facts['measured'], 'cell')} measured ({100 * share:.3g}%)",
        f"Method {facts['method']}, rank {facts['rank']}: {facts['stop_reason']}",
    ]
    if facts["details"].get("exact"):
        lines.append("The measured cells are exactly low-rank.")
    if facts["expected_error"] is not None:
        line = f"Expected error (RMSE) {facts['expected_error']:.3g}"
        if facts["baseline_error"] is not None:
            line += f", against {facts['baseline_error']:.3g} from row and column means"
        lines.append(line)
    # The notes already say in words what the flags say.
    details = [_detail(*item) for item in facts["details"].items() if not isinstance(item[1], bool)]
    if details:
        lines.append(f"Details: {', '.join(details)}")
    lines += map(capitalised, facts["notes"])
    return "\n".join(lines + [f"Warning: {message}" for message in facts["warnings"]])


def _doubts(estimate: Estimate) -> list[str]:
    if not estimate.fit.details.get("exact") or estimate.doubts is None:
        return []
    causes = "; ".join(estimate.doubts.cells.rank_causes(estimate.problem.observations))
    return [f"Some filled cells are guesses, with wide intervals: {causes}."] if causes else []


def _detail(name: str, value: Any) -> str:
    return f"{name.replace('_', ' ')} {format(value, '.3g' if isinstance(value, float) else '')}"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
