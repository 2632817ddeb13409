"""The "adaptive" strategy of `rankfill.acquire`: the planner, round after round."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankfill.api.complete import complete
from rankfill.api.completion import Completion
from rankfill.api.options import between
from rankfill.api.rules import as_rules
from rankfill.core.fit import Fit
from rankfill.core.scale import ValueScale, checked_bounds
from rankfill.kernels.arrays import Floats
from rankfill.kernels.threads import using
from rankfill.sampling.cells import joined
from rankfill.sampling.planner.audit import (
    ENOUGH_CELLS,
    HEAVIER,
    Audit,
    AuditedError,
    Verdict,
    audited_error,
    deciding_share,
    is_near_target,
    verdict,
)
from rankfill.sampling.planner.plan import Plan, plan, room
from rankfill.sampling.planner.rules import AUDIT_SHARE, Rules
from rankfill.sampling.survey import Ending, Survey


def run(
    survey: Survey,
    generator: np.random.Generator,
    *,
    rank: int | None = None,
    costs: Any = None,
    row_costs: Any = None,
    column_costs: Any = None,
    target_rows: Any = None,
    target_error: float | None = None,
    audit_share: float = AUDIT_SHARE,
    transform: str | None = None,
    bounds: Any = None,
    threads: int | None = None,
) -> Ending:
    """Spend the budget in equal rounds. With costs, the budget is what the cells may cost.

    With `target_error` it stops early, once the audit shows that the default method meets that
    RMSE or that the table has no structure.
    """
    symmetric = survey.open.symmetric
    rules = as_rules(
        survey.known,
        costs=costs,
        row_costs=row_costs,
        column_costs=column_costs,
        symmetric=symmetric,
        target_rows=target_rows,
        rank=rank,
        audit_share=audit_share,
    )
    if target_error is not None:
        target_error = between("target_error", target_error, 0)
        between("with a target_error, audit_share", audit_share, 0)
    bounds = None if bounds is None else checked_bounds(bounds)
    options = {"rank": rank, "transform": transform, "bounds": bounds, "symmetric": symmetric}
    audit = Audit(np.empty(0, np.int64), np.empty(0, bool), *np.empty((3, 0)))
    spent, size = 0.0, 0
    while True:
        table, limits = survey.observations(), _within(survey, rules)
        scale = ValueScale.of(table, transform, bounds)
        entries = table.entries().with_values(scale.forward(table))
        left, affordable = room(entries, limits)
        ending = verdict(
            audit,
            shape=survey.shape,
            measured=len(table) * (1 + symmetric),
            cells_left=left,
            affordable=affordable and survey.rounds_left > 0,
            target_error=target_error,
        )
        if ending is not Verdict.GO_ON and (target_error or ending is not Verdict.NO_STRUCTURE):
            break
        seed = int(generator.integers(2**31))
        if size and (survey.rounds_left == 1 or is_near_target(audit, target_error)):
            limits = replace(limits, audit_share=deciding_share(audit_share, size))
        with using(threads):
            ask = partial(plan, entries, failed=table.failed, seed=seed, scale=scale)
            batch = _round(ask, limits, left, survey.rounds_left)
        if not (size := len(batch.rows)):
            ending = Verdict.BUDGET_SPENT
            break
        # The default method is slower than the planner's model, so it predicts only the audit
        # cells that may count in the figure reported.
        audited = np.count_nonzero(batch.audit)
        is_late = audited * HEAVIER * (survey.rounds_left - 1) < ENOUGH_CELLS
        if audited and (target_error or is_late):
            fit = complete(table, seed=seed, threads=threads, warn=False, **options)
            batch = replace(batch, predicted=fit.predict(batch.rows, batch.columns, fallback=True))
        cost = float(batch.costs.sum())
        values = survey.measure(batch.rows, batch.columns, cost)
        audit, spent = _extended(audit, batch, values), spent + cost
    result = _ending(ending, spent, audited_error(audit))
    return result if target_rows is None else replace(result, audited=None)


def audited_fit(completion: Completion, audited: AuditedError | None) -> Fit:
    """The fit, with its expected error brought down toward the audit's.

    That error is held out from cells chosen for being hard, and so errs high. The audit is fair,
    but lags by a batch and often meets none of the largest misses, so the two are averaged.
    """
    fit = completion.fit
    if audited is None or audited.cells < ENOUGH_CELLS or completion.method != "auto":
        return fit
    if fit.details.get("exact") or not (own := completion.expected_error) > audited.error:
        return fit
    held = completion.uncertainty
    # As ratios, since under a transform the record is not in the data's units.
    share = math.sqrt(audited.error / own * min(audited.high / own, 1))
    baseline = held.baseline_error * audited.baseline / (completion.baseline_error or 1.0)
    held = replace(held, expected_error=share * held.expected_error, baseline_error=baseline)
    return replace(fit, uncertainty=held)


def _round(ask: Callable[[int, Rules], Plan], rules: Rules, left: int, rounds: int) -> Plan:
    """A batch for one round's share of the budget, or of the cells `left` if those are fewer."""
    assert rules.budget is not None
    if rules.costs is None:
        return ask(math.ceil(min(int(rules.budget), left) / rounds), replace(rules, budget=None))
    batch = ask(left, replace(rules, budget=rules.budget / rounds))
    return batch if len(batch.rows) else ask(1, rules)


def _within(survey: Survey, rules: Rules) -> Rules:
    """The rules, held to the survey's open cells and budget."""
    cells, budget = survey.open, max(survey.budget_left, 0)
    if cells.listed:
        allowed = joined(*cells.blocks())
        if cells.symmetric:
            allowed = survey.sides.among(*joined(allowed, allowed[::-1]))
        return replace(rules, allowed=allowed, budget=budget)
    return replace(rules, forbidden=np.divmod(cells.keys, cells.shape[1]), budget=budget)


def _extended(audit: Audit, batch: Plan, values: Floats) -> Audit:
    number = np.full(len(values), audit.batches.max(initial=0) + 1)
    fields = number, batch.audit, batch.predicted, batch.baseline, values
    return Audit(*map(np.append, vars(audit).values(), fields))


def _ending(ending: Verdict, spent: float, latest: AuditedError | None) -> Ending:
    details: dict[str, float | int] = {"spent": spent}
    notes = [f"Stopped measuring: {ending.advice}."]
    if latest is not None:
        details |= {
            "audited_error": latest.error,
            "audited_error_low": latest.low,
            "audited_error_high": latest.high,
            "audit_cells": latest.cells,
        }
        notes.append(
            f"On the last {latest.cells:,} audit cells, predicted before they were measured, the "
            f"RMSE was {latest.error:.3g} ({latest.low:.3g} to {latest.high:.3g})."
        )
    return Ending(ending.value, details, tuple(notes), latest)
