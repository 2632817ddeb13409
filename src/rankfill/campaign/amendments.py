"""Changes to a running study's rules. Each is noted in its history."""

from dataclasses import replace
from typing import Any

from rankfill.api.options import between
from rankfill.api.rules import COST_OPTIONS, as_cells, as_costs, as_rules
from rankfill.campaign.ledger import State
from rankfill.campaign.setup import Setup
from rankfill.campaign.study import Study
from rankfill.core.errors import InputError
from rankfill.core.wording import counted
from rankfill.sampling.cells import Cells, joined

_SETTINGS = ("budget", "target_error", "allow", "forbid", *COST_OPTIONS)


def amend(study: Study, changes: dict[str, Any]) -> None:
    """Replace the settings that are not None; see `Campaign.configure`."""
    for name in changes.keys() - _SETTINGS:
        raise InputError(f"{name} cannot be changed; the settings are {', '.join(_SETTINGS)}")
    setup, table, notes = study.setup, study.setup.outline, []
    if (budget := changes.get("budget")) is not None:
        setup = setup.with_budget(as_rules(table, budget=budget).budget)
        notes.append(f"budget {budget:g}")
    if (target := changes.get("target_error")) is not None:
        checked = None if target == 0 else between("target_error", target, 0)
        setup = replace(setup, target_error=checked)
        notes.append(f"target error {target:g}")
    if (costs := as_costs(table, *map(changes.get, COST_OPTIONS))) is not None:
        setup = setup.with_rules(costs=costs)
        notes.append("new costs")
    if changes.get("allow") is not None:
        cells = as_cells(table, changes["allow"], "allow")
        allowed = setup.rules.allowed and joined(setup.rules.allowed, cells)
        setup = setup.with_rules(allowed=allowed, forbidden=_forbidden_but(setup, cells))
        notes.append(f"allowed {counted(len(cells[0]), 'cell')}")
    if changes.get("forbid") is not None:
        cells = as_cells(table, changes["forbid"], "forbid")
        setup = setup.with_rules(forbidden=joined(_forbidden_but(setup, cells), cells))
        notes.append(f"forbade {counted(len(cells[0]), 'cell')}")
        _cancel(study, cells)
    if notes:
        study.change(setup, ", ".join(notes))


def _forbidden_but(setup: Setup, cells: Cells) -> Cells:
    return setup.selected(setup.rules.forbidden or joined(), cells, among=False)


def _cancel(study: Study, cells: Cells) -> None:
    ledger = study.ledger
    rows, columns = study.setup.selected(ledger.cells(State.PENDING), cells, among=True)
    closed = set(zip(rows.tolist(), columns.tolist(), strict=True))
    ledger.cancel(one for one in ledger.pending() if (one.row, one.column) in closed)
