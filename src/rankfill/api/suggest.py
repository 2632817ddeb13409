"""`rankfill.suggest`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rankfill.api.completion import Completion
from rankfill.api.options import check_options, whole
from rankfill.api.rules import as_cells, as_rules
from rankfill.core.errors import InputError
from rankfill.core.inputs import as_observations
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Settings
from rankfill.core.symmetry import paired
from rankfill.inference.auto import left_out
from rankfill.kernels.threads import using
from rankfill.sampling.cells import Cells, joined
from rankfill.sampling.planner.plan import Plan, plan
from rankfill.sampling.planner.rules import AUDIT_SHARE


def suggest(
    data: Any,
    count: int,
    *,
    allowed: Any = None,
    forbidden: Any = None,
    pending: Any = None,
    costs: Any = None,
    row_costs: Any = None,
    column_costs: Any = None,
    budget: float | None = None,
    target_rows: Any = None,
    symmetric: bool = False,
    rank: int | None = None,
    transform: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    audit_share: float | None = None,
    labels: str | Sequence[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Cells:
    """The `rows, columns` of the unmeasured cells most worth measuring, the most urgent first.

    Args:
        data: A table in any form that `complete` takes. It may be empty. A `Completion` stands
            for its measured cells.
        count: The number of cells; there are fewer when the limits below leave fewer.
        allowed: The only cells that may be chosen: a Boolean mask, a list of (row, column)
            pairs of positions or of text labels, or a tuple `(rows, columns)`.
        forbidden: Cells that may not be chosen, in the same forms.
        pending: Cells that are being measured. They are not chosen, and the batch counts on them.
        costs: A table or a dict with each cell's cost, or one cost a row, a column or for all
            cells. Cells are then chosen by what they teach for their cost.
        row_costs: A cost for each row, as a list or by label. It adds to the other costs.
        column_costs: The same for each column.
        budget: The most that the batch may cost.
        target_rows: Choose in these rows (positions or text labels), to predict the rest of them.
        symmetric: A cell and its mirror image are one cell.
        rank: The rank, if it is known.
        transform: Aim at the error of the "log", "log1p" or "logit" of the values.
        bounds: The least and greatest value, which "logit" needs unless they are 0 and 1.
        audit_share: The share of the batch, rounded down, that is drawn uniformly: by default
            a tenth, or none with `target_rows`.
        labels: The columns of a frame that hold row labels.
        seed: The same data and seed give the same cells.
        threads: By default every core.
    """
    if isinstance(data, Completion):
        data, symmetric = data.observations, symmetric or data.problem.settings.symmetric
    table = as_observations(data, labels=labels)
    batch = next_batch(
        table,
        count,
        pending=pending,
        transform=transform,
        bounds=bounds,
        audit_share=audit_share,
        seed=seed,
        threads=threads,
        allowed=allowed,
        forbidden=forbidden,
        costs=costs,
        row_costs=row_costs,
        column_costs=column_costs,
        budget=budget,
        symmetric=symmetric,
        target_rows=target_rows,
        rank=rank,
    )
    return batch.rows, batch.columns


def next_batch(
    table: Observations,
    count: int,
    *,
    pending: Any = None,
    transform: str | None = None,
    bounds: Any = None,
    audit_share: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    **limits: Any,
) -> Plan:
    """`suggest`, with each cell's cost and the reason for it. The `limits` go to `as_rules`."""
    count, seed = whole("count", count, 0), whole("seed", seed, 0)
    checked = check_options(table.shape, transform=transform, bounds=bounds, threads=threads)
    if limits.get("symmetric") and paired(table) is not table:
        raise InputError(
            "the rows and the columns of this long table list different items, so a position "
            "would not name one item; pass rankfill.complete(table, symmetric=True), and read the "
            "positions in the row_labels of its observations"
        )
    if audit_share is None:
        audit_share = AUDIT_SHARE if limits.get("target_rows") is None else 0.0
    rules = as_rules(table, audit_share=audit_share, **limits)
    # This batch stands alone, so no fraction of an audit cell is carried over to it.
    rules = replace(rules, audit_share=int(rules.audit_share * count + 1e-9) / max(count, 1))
    waiting = joined() if pending is None else as_cells(table, pending, "pending")
    scale = ValueScale.of(table, transform, checked.get("bounds"))
    entries = table.entries().with_values(scale.forward(table))
    with using(threads):
        # Their cells are taken, so they are planned around as if the values had not come yet.
        if (wild := left_out(entries, Settings(seed=seed))) is not None:
            waiting = joined(waiting, (entries.rows[wild], entries.columns[wild]))
            entries = entries.subset(~wild)
        return plan(entries, count, rules, pending=waiting, seed=seed, scale=scale)
