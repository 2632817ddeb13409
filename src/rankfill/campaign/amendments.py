"""Changes to a running study's rules. Each is noted in its history."""

from dataclasses import replace
from typing import Any

from rankfill.api.options import between
from rankfill.api.rules import as_costs, as_rules
from rankfill.campaign.ledger import State
from rankfill.campaign.study import Study
from rankfill.core.wording import counted
from rankfill.sampling.cells import Cells, joined


def forbid(study: Study, cells: Cells) -> None:
    """Close cells for good, and cancel those that are pending."""
    setup, ledger = study.setup, study.ledger
    earlier = setup.selected(setup.rules.forbidden or joined(), cells, among=False)
    note = f"forbade {counted(len(cells[0]), 'cell')}"
    study.change(setup.with_rules(forbidden=joined(earlier, cells)), note)
    rows, columns = setup.selected(ledger.cells(State.PENDING), cells, among=True)
    closed = set(zip(rows.tolist(), columns.tolist(), strict=True))
    ledger.cancel(one for one in ledger.pending() if (one.row, one.column) in closed)


def allow(study: Study, cells: Cells) -> None:
    """Open cells that were forbidden, or not among those allowed."""
    rules = study.setup.rules
    setup = study.setup.with_rules(
        allowed=rules.allowed and joined(rules.allowed, cells),
        forbidden=study.setup.selected(rules.forbidden or joined(), cells, among=False),
    )
    study.change(setup, f"allowed {counted(len(cells[0]), 'cell')}")


def configure(study: Study, budget: Any, target_error: Any, *costs: Any) -> None:
    """Replace the settings that are not None. `costs` are by cell, by row and by column."""
    setup, notes = study.setup, []
    if budget is not None:
        setup = setup.with_budget(as_rules(setup.outline, budget=budget).budget)
        notes.append(f"budget {budget:g}")
    if target_error is not None:
        target = None if target_error == 0 else between("target_error", target_error, 0)
        setup = replace(setup, target_error=target)
        notes.append(f"target error {target_error:g}")
    if (prices := as_costs(setup.outline, *costs)) is not None:
        setup = setup.with_rules(costs=prices)
        notes.append("new costs")
    if notes:
        study.change(setup, ", ".join(notes))
