"""The measurements of a study and their history, within one transaction.

A measurement is one attempt at one cell. Its row in `measurements` holds its present state, and
every change to it adds a row to `history`, where nothing is ever altered.
"""

import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from itertools import repeat
from typing import NamedTuple

import numpy as np

from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats, Integers
from rankfill.sampling.cells import Cells
from rankfill.sampling.planner.audit import Audit
from rankfill.sampling.planner.plan import Plan


class State(StrEnum):
    """Where a measurement stands."""

    PENDING = "pending"
    MEASURED = "measured"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REPLACED = "replaced"  # One of a cell's replicates, when a single value replaced them all.


class Measurement(NamedTuple):
    """One attempt at a cell. Only one that is measured has a value.

    A symmetric table's cell is stored above the diagonal, and `flipped` if asked for below it.
    """

    number: int
    row: int
    column: int
    state: str
    value: float | None
    note: str
    flipped: bool = False

    @property
    def shown(self) -> tuple[int, int]:
        """The row and the column as they were asked for."""
        return (self.column, self.row) if self.flipped else (self.row, self.column)


class Event(NamedTuple):
    """One step of the history. A change of settings has no measurement and no cell."""

    time: str
    event: str
    number: int | None
    row: int | None
    column: int | None
    value: float | None
    note: str
    source: str


class Ledger:
    """Reads and changes measurements. Each change is logged with the time and its `source`."""

    def __init__(self, connection: sqlite3.Connection, source: str = "") -> None:
        self._connection = connection
        self._source = source
        self._time = datetime.now(UTC).isoformat(timespec="seconds")

    def add_table(self, observations: Observations) -> None:
        """Store the first table, at no cost. Its replicates come as a mean of `repeats`."""
        counts = observations.counts
        self._connection.executemany(
            "INSERT INTO measurements (row, column, value, repeats, state) "
            "VALUES (?, ?, ?, ?, 'measured')",
            zip(
                observations.rows.tolist(),
                observations.columns.tolist(),
                observations.values.tolist(),
                [1] * len(observations) if counts is None else counts.tolist(),
                strict=True,
            ),
        )
        self._connection.execute(
            "INSERT INTO history (time, event, number, value) "
            "SELECT ?, 'given', number, value FROM measurements",
            (self._time,),
        )

    def add_batch(self, batch: int, plan: Plan, cells: Cells) -> None:
        """Store a plan's `cells` as pending, with what was predicted for them."""
        flipped = cells[0] != plan.rows
        fields = (*cells, flipped, plan.costs, plan.audit, plan.predicted, plan.baseline)
        self._connection.executemany(
            "INSERT INTO measurements (batch, row, column, flipped, cost, audit, predicted, "
            "baseline, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'pending')",
            zip(repeat(batch), *(field.tolist() for field in fields)),
        )
        self._connection.execute(
            "INSERT INTO history (time, event, number, note) "
            "SELECT ?, 'asked', number, ? FROM measurements WHERE batch = ?",
            (self._time, f"batch {batch}", batch),
        )

    def add(self, row: int, column: int, cost: float) -> Measurement:
        """Open a measurement that was not asked for."""
        cursor = self._connection.execute(
            "INSERT INTO measurements (row, column, cost, state) VALUES (?, ?, ?, 'pending')",
            (row, column, cost),
        )
        return Measurement(cursor.lastrowid or 0, row, column, State.PENDING, None, "")

    def change(
        self, old: Measurement, event: str, state: str, value: float | None = None, note: str = ""
    ) -> None:
        """Give a measurement a new state and value."""
        self._connection.execute(
            "UPDATE measurements SET state = ?, value = ?, note = ?, repeats = iif(?, repeats, 1) "
            "WHERE number = ?",
            (state, value, note or old.note, value == old.value, old.number),
        )
        self.log(event, note, old.number, value)

    def cancel(self, pending: Iterable[Measurement]) -> None:
        """Withdraw requests."""
        for request in pending:
            self.change(request, "cancelled", State.CANCELLED)

    def log(
        self, event: str, note: str, number: int | None = None, value: float | None = None
    ) -> None:
        """Add a step to the history."""
        self._connection.execute(
            "INSERT INTO history (time, event, number, value, note, source) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            (self._time, event, number, value, note, self._source),
        )

    def remember(self, line: str) -> bool:
        """Note that a sheet's line has been told, and say whether it is new."""
        statement = "INSERT OR IGNORE INTO told_lines VALUES (?)"
        return bool(self._connection.execute(statement, (line,)).rowcount)

    def find(self, where: str = "1", *arguments: object) -> list[Measurement]:
        """The measurements that meet an SQL condition, oldest first."""
        found = self._connection.execute(
            "SELECT number, row, column, state, value, note, flipped FROM measurements "
            f"WHERE {where} ORDER BY number",
            arguments,
        )
        return list(map(Measurement._make, found))

    def at(self, row: int, column: int) -> list[Measurement]:
        """Every attempt at a cell, oldest first."""
        return self.find("row = ? AND column = ?", row, column)

    def pending(self, batch: int | None = None) -> list[Measurement]:
        """What is pending, in one batch or in all."""
        if batch is None:
            return self.find("state = 'pending'")
        return self.find("state = 'pending' AND batch = ?", batch)

    def history(self, where: str = "1", *arguments: object) -> list[Event]:
        """The steps that meet an SQL condition, oldest first."""
        found = self._connection.execute(
            "SELECT time, event, number, row, column, history.value, history.note, source "
            f"FROM history LEFT JOIN measurements USING (number) WHERE {where} ORDER BY step",
            arguments,
        )
        return list(map(Event._make, found))

    def history_of(self, attempts: Iterable[Measurement]) -> list[Event]:
        """All that has happened to these measurements."""
        return [event for one in attempts for event in self.history("number = ?", one.number)]

    def values(self) -> tuple[Integers, Integers, Floats]:
        """The rows, columns and values measured, with each replicate on its own."""
        found = self._array("row, column, value, repeats", "state = 'measured'", "i4,i4,f8,i4")
        rows, columns, values, repeats = (found[f"f{field}"] for field in range(4))
        return rows.repeat(repeats), columns.repeat(repeats), values.repeat(repeats)

    def cells(self, state: State) -> Cells:
        """The cells whose best attempt is in this state: measured, then pending, then failed."""
        found = self._array(
            "DISTINCT row, column",
            f"state = '{state}' AND NOT EXISTS (SELECT 1 FROM measurements AS other "
            "WHERE (other.row, other.column) = (measurements.row, measurements.column) "
            f"AND other.state IN ('measured', 'pending') AND other.state != '{state}')",
            "i4,i4",
        )
        return found["f0"], found["f1"]

    def audit(self) -> Audit:
        """The cells that were predicted and have since been measured."""
        found = self._array(
            "batch, audit, predicted, baseline, value",
            "batch IS NOT NULL AND state = 'measured' AND predicted IS NOT NULL",
            "i8,?,f8,f8,f8",
        )
        return Audit(*(found[f"f{field}"] for field in range(5)))

    def costs(self) -> tuple[float, float]:
        """What has been spent, and what the pending cells will cost."""
        return self._connection.execute(
            "SELECT total(cost) FILTER (WHERE state NOT IN ('pending', 'cancelled')), "
            "total(cost) FILTER (WHERE state = 'pending') FROM measurements"
        ).fetchone()

    def last_batch(self, state: State | None = None) -> int:
        """The number of the latest batch, or of the latest with a cell in this state; else 0."""
        statement = (
            "SELECT max(batch) FROM measurements "
            "WHERE batch IS NOT NULL AND state = coalesce(?, state)"
        )
        return self._connection.execute(statement, (state,)).fetchone()[0] or 0

    def _array(self, fields: str, where: str, types: str) -> np.ndarray:
        found = self._connection.execute(f"SELECT {fields} FROM measurements WHERE {where}")
        return np.fromiter(found, types)
