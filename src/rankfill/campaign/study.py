"""A study as it stands within one transaction, and what follows from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np

from rankfill.api.adaptive import audited_fit
from rankfill.api.complete import complete
from rankfill.api.completion import Completion
from rankfill.campaign import store
from rankfill.campaign.ledger import Ledger, State
from rankfill.campaign.setup import Setup, load_setup, save_setup
from rankfill.campaign.status import Status
from rankfill.core.observations import Observations
from rankfill.core.symmetry import mirrored
from rankfill.kernels.threads import using
from rankfill.sampling.cells import Cells, joined
from rankfill.sampling.planner.audit import (
    AuditedError,
    audited_error,
    deciding_share,
    error_trend,
    is_near_target,
    verdict,
)
from rankfill.sampling.planner.plan import Plan, plan, room
from rankfill.sampling.planner.rules import Rules


@dataclass(frozen=True)
class Study:
    """The settings and the measurements."""

    connection: Connection
    setup: Setup
    ledger: Ledger

    def change(self, setup: Setup, note: str) -> None:
        """Store other settings, and say in the history what changed."""
        save_setup(self.connection, setup)
        self.ledger.log("settings", note)

    def snapshot(self, *, retry_failed: bool = False) -> "Snapshot":
        """What planning and fitting need, which outlives the transaction."""
        ledger, rules = self.ledger, self.setup.rules
        failed = joined() if retry_failed else ledger.cells(State.FAILED)
        spent, committed = ledger.costs()
        rules = replace(
            rules,
            forbidden=joined(rules.forbidden or joined(), failed),
            budget=None if rules.budget is None else max(rules.budget - spent - committed, 0.0),
        )
        observations = self.setup.outline.with_cells(*ledger.values())
        audited = audited_error(audit := ledger.audit())
        return Snapshot(
            self.setup,
            observations,
            rules,
            ledger.cells(State.PENDING),
            failed,
            ledger.last_batch() + 1,
            audited if audited and audited.batch == ledger.last_batch(State.MEASURED) else None,
            is_near_target(audit, self.setup.target_error),
        )

    def status(self, now: "Snapshot") -> Status:
        """Where the study stands. It takes no fit."""
        audit, table, setup = self.ledger.audit(), now.observations, self.setup
        left, affordable = room(table.entries(), now.rules, now.pending)
        spent, committed = self.ledger.costs()
        return Status(
            *table.shape,
            measured=len(table),
            pending=len(now.pending[0]),
            failed=len(now.failed[0]),
            left=int(left),
            batches=now.batch - 1,
            spent=spent,
            committed=committed,
            budget=setup.rules.budget,
            target_error=setup.target_error,
            trend=tuple(error_trend(audit)),
            verdict=verdict(
                audit,
                shape=table.shape,
                measured=len(table) * (1 + setup.rules.symmetric),
                cells_left=left,
                affordable=affordable,
                target_error=setup.target_error,
            ),
            symmetric=setup.rules.symmetric,
        )


@contextmanager
def studying(path: Path, *, write: bool = False, source: str = "") -> Iterator[Study]:
    """One transaction on a study. Writers take turns; readers go on beside a writer."""
    with store.opened(path, write=write) as connection:
        yield Study(connection, load_setup(connection), Ledger(connection, source))


@dataclass(frozen=True)
class Snapshot:
    """The cells measured, pending and failed, and the rules and the number of the next batch."""

    setup: Setup
    observations: Observations
    rules: Rules
    pending: Cells
    failed: Cells
    batch: int
    audited: AuditedError | None  # Unless later batches went without an audit.
    near_target: bool

    def fit(self, **options: Any) -> Completion:
        """The completion under the study's options, or under these in their place."""
        # Both cells of a mirrored pair count as measured, whichever was asked for.
        table = mirrored(self.observations) if self.rules.symmetric else self.observations
        completion = complete(table, **(self.setup.options | options))
        if options.keys() - {"warn", "progress", "threads"}:
            return completion
        return completion.with_fit(audited_fit(completion, self.audited))

    @cached_property
    def completion(self) -> Completion:
        """The study's own fit."""
        return self.fit(warn=False)

    def narrowed(self, only: Rules) -> "Snapshot":
        """Further limits on one batch. Cells from part of the table cannot audit all of it."""
        rules, allowed = self.rules, only.allowed
        if only.budget is not None and (rules.budget is None or only.budget < rules.budget):
            rules = replace(rules, budget=only.budget)
        if allowed is not None and rules.allowed is not None:
            allowed = self.setup.selected(allowed, rules.allowed, among=True)
        whole = allowed is None and only.target_rows is None
        rules = replace(
            rules,
            allowed=allowed or rules.allowed,
            forbidden=joined(rules.forbidden or joined(), only.forbidden or joined()),
            target_rows=only.target_rows,
            audit_share=rules.audit_share if whole else 0.0,
        )
        return replace(self, rules=rules)

    def plan(self, count: int) -> Plan:
        """The next batch. Its audit cells are predicted by the fit that would be exported now."""
        table, scale = self.observations, self.setup.scale(self.observations)
        seed = np.random.SeedSequence([self.setup.options["seed"], self.batch]).generate_state(1)
        entries = table.entries().with_values(scale.forward(table))
        rules = self.rules
        if self.near_target:
            rules = replace(rules, audit_share=deciding_share(rules.audit_share, count))
        with using(self.setup.options.get("threads")):
            batch = plan(
                entries,
                count,
                rules,
                pending=self.pending,
                failed=self.failed,
                seed=int(seed[0]),
                scale=scale,
            )
        if not batch.audit.any():
            return batch
        predicted = self.completion.predict(batch.rows, batch.columns, fallback=True)
        return replace(batch, predicted=predicted)
