"""What a study is about: its table's outline, its rules and how it is fitted."""

import json
import math
import re
import secrets
import sqlite3
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np

from rankfill.core.labels import Labels
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.sampling.cells import Cells
from rankfill.sampling.planner.rules import Costs, Rules

# Without vowels, no spreadsheet takes an id's tag for a month.
_LETTERS = "bcdfghjkmnpqrstvwxz"
STUDY_ID = re.compile(f"([{_LETTERS}]{{4}})-([0-9]{{1,15}})")


def new_tag() -> str:
    """The start of a study's ids. It is not seeded: two assays of one layout must differ."""
    return "".join(secrets.choice(_LETTERS) for _ in range(4))


@dataclass(frozen=True)
class Setup:
    """A study's settings.

    `outline` is the table with no cells. `rules.budget` is the whole study's. `options` are
    those of `complete`, and their seed with a batch's number is that batch's random state.
    """

    tag: str
    outline: Observations
    rules: Rules
    options: dict[str, Any]
    target_error: float | None = None

    def id(self, number: int) -> str:
        """A measurement's id on a sheet."""
        return f"{self.tag}-{number}"

    def scale(self, observations: Observations) -> ValueScale:
        """The scale on which these cells are fitted."""
        return ValueScale.of(
            observations, self.options.get("transform"), self.options.get("bounds")
        )

    def oriented(self, rows: Any, columns: Any) -> Cells:
        """Cells as they are stored: in a symmetric table, on or above the diagonal."""
        if self.rules.symmetric:
            return np.minimum(rows, columns), np.maximum(rows, columns)
        return rows, columns

    def selected(self, cells: Cells, others: Cells, *, among: bool) -> Cells:
        """Those of `cells` that are `among` the others, or those that are not."""
        keys, other_keys = (
            np.ravel_multi_index(self.oriented(*some), self.outline.shape)
            for some in (cells, others)
        )
        kept = np.isin(keys, other_keys, invert=not among)
        return cells[0][kept], cells[1][kept]

    def cost(self, row: int, column: int) -> float:
        """What a cell that was not asked for counts against the budget."""
        if self.rules.costs is None:
            return 1.0
        rows, columns = (
            ([row, column], [column, row]) if self.rules.symmetric else ([row], [column])
        )
        cost = self.rules.costs.of(np.array(rows), np.array(columns)).min()
        return float(cost) if np.isfinite(cost) else 0.0

    def with_rules(self, **changes: Any) -> "Setup":
        """The same study under other rules."""
        return replace(self, rules=replace(self.rules, **changes))

    def with_budget(self, budget: float | None) -> "Setup":
        """The same study with another budget, of which an infinite one is none."""
        return self.with_rules(budget=None if budget == math.inf else budget)


def save_setup(connection: sqlite3.Connection, setup: Setup) -> None:
    """Store the settings, as JSON and as arrays in NumPy's format."""
    rules, costs = setup.rules, setup.rules.costs
    settings = {
        "tag": setup.tag,
        "shape": setup.outline.shape,
        "labels": setup.outline.labels.to_record(),
        "options": setup.options,
        "target_error": setup.target_error,
        "budget": rules.budget,
        "audit_share": rules.audit_share,
        "base_cost": None if costs is None else costs.base,
    }
    arrays: dict[str, Any] = {"allowed": rules.allowed, "forbidden": rules.forbidden}
    if costs is not None:
        arrays |= {
            "row_costs": costs.rows,
            "column_costs": costs.columns,
            "priced_cells": costs.cells,
            "cell_costs": costs.values,
        }
    connection.executemany(
        "REPLACE INTO settings VALUES (?, ?)",
        ((name, json.dumps(value)) for name, value in settings.items()),
    )
    connection.execute("DELETE FROM arrays")
    for name, array in arrays.items():
        if array is not None:
            np.save(npy := BytesIO(), array, allow_pickle=False)
            connection.execute("INSERT INTO arrays VALUES (?, ?)", (name, npy.getvalue()))


def load_setup(connection: sqlite3.Connection) -> Setup:
    """The inverse of `save_setup`."""
    settings = {
        name: json.loads(value) for name, value in connection.execute("SELECT * FROM settings")
    }
    arrays = {
        name: np.load(BytesIO(npy), allow_pickle=False)
        for name, npy in connection.execute("SELECT * FROM arrays")
    }

    def cells(name: str) -> Cells | None:
        return (arrays[name][0], arrays[name][1]) if name in arrays else None

    costs, options = None, settings["options"]
    if settings["base_cost"] is not None:
        lines = arrays.get("row_costs"), arrays.get("column_costs")
        costs = Costs(
            settings["base_cost"], *lines, cells("priced_cells"), arrays.get("cell_costs")
        )
    rules = Rules(
        allowed=cells("allowed"),
        forbidden=cells("forbidden"),
        costs=costs,
        budget=settings["budget"],
        symmetric=options["symmetric"],
        rank=options.get("rank"),
        audit_share=settings["audit_share"],
    )
    labels = Labels.from_record(settings["labels"])
    outline = Observations([], [], [], settings["shape"], labels=labels)
    return Setup(settings["tag"], outline, rules, options, settings["target_error"])
