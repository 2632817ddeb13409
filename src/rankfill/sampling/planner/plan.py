"""The planner: from the entries so far to the next batch. It keeps no state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rankfill.core.freedom import used_freedom
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Settings
from rankfill.core.symmetry import mirrored
from rankfill.inference import auto
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.sampling.cells import Cells, joined
from rankfill.sampling.draws import draw_uniform
from rankfill.sampling.planner.audit import baseline
from rankfill.sampling.planner.balance import join, spread
from rankfill.sampling.planner.batch import Batch, Reason, spendable
from rankfill.sampling.planner.market import Market, chosen
from rankfill.sampling.planner.model import Model, exact_model, fit_model
from rankfill.sampling.planner.picks import Teacher
from rankfill.sampling.planner.rules import Rules
from rankfill.solvers.least_squares import exact_fit

_OVERSAMPLING = 1.5  # With fewer entries a degree of freedom, an exact fit is slow to find.
_FLOOR_SHARE = 1.2  # The floors of all rows and columns add up to this many times the entries.
_MANY = 100_000  # Cells in one batch.


@dataclass(frozen=True)
class Plan:
    """The cells to measure, the most urgent first, with what was expected of them beforehand.

    `baseline` is the prediction of row or column means. Both are NaN while the table is empty.
    """

    rows: Integers
    columns: Integers
    audit: Mask
    predicted: Floats
    baseline: Floats
    costs: Floats
    reasons: tuple[Reason, ...]


def plan(
    entries: LocalEntries,
    count: int,
    rules: Rules,
    *,
    pending: Cells | None = None,
    failed: Cells | None = None,
    seed: int = 0,
    scale: ValueScale = ValueScale(),  # noqa: B008
) -> Plan:
    """Choose `count` cells; fewer if the rules or the budget leave fewer.

    `pending` cells have been asked for already, and the plan counts on them. `failed` cells gave
    no value; a row or column in which most do is left until last. If the entries are transformed,
    `scale` takes the predictions back to the data's units.
    """
    entries = entries.with_weights(None)
    if rules.symmetric:
        given = Observations(entries.rows, entries.columns, entries.values, entries.shape)
        entries = mirrored(given).entries()
    generator = np.random.default_rng(seed)
    batch = Batch(entries, rules, joined(pending or joined()), generator)
    batch.write_off(failed or joined())
    count = min(count, batch.open.count)
    if 0 < batch.market.lowest_price < np.inf:
        count = int(min(count, batch.money / batch.market.lowest_price))
    if count > _MANY:  # One cheap cell on a large grid must not let the work grow without bound.
        count = min(count, _MANY + 8 * batch.within_means(count))
    model = _model(entries, rules.rank, seed) if entries.count and count else None
    _fill(batch, count, model)
    rows, columns = batch.market.oriented(*joined(*(cells for cells, _ in batch.parts)))
    reasons = tuple(reason for cells, reason in batch.parts for _ in cells[0])
    predicted = np.full(len(rows), np.nan) if model is None else model.predict(rows, columns)
    return Plan(
        rows,
        columns,
        np.array([reason is Reason.AUDIT for reason in reasons], bool),
        scale.backward(predicted),
        scale.backward(baseline(entries, rows, columns)),
        batch.market.prices(rows, columns),
        reasons,
    )


def room(entries: LocalEntries, rules: Rules, pending: Cells | None = None) -> tuple[int, bool]:
    """How many cells may still be asked for, and whether the budget pays for any of them."""
    closed = joined((entries.rows, entries.columns), pending or joined())
    market = Market(entries.shape, rules, closed)
    if np.isinf(market.lowest_price):
        return 0, False
    return market.open.count, market.lowest_price <= spendable(rules.budget)


def _fill(batch: Batch, count: int, model: Model | None) -> None:
    """Joins first, then the model's picks or an empty table's even design, then the audit."""
    rules = batch.rules
    if rules.target_rows is None or model is None:
        join(batch, count)
    audited = min(_audit_count(batch, count), count - batch.size)
    saved = rules.audit_share * batch.money if audited and np.isfinite(batch.money) else 0.0
    batch.money -= saved
    grow: Callable[[int], None] = partial(spread, batch)
    if model is not None:
        grow = Teacher(model, batch, _floors(batch, model)).teach
    grow(count - audited)
    batch.money += saved
    _audit(batch, audited)
    grow(count)
    batch.write_off(joined())
    grow(count)


def _audit_count(batch: Batch, count: int) -> int:
    """The audit's share, carried over from batch to batch so that small ones get theirs too."""
    if not batch.entries.count:
        return 0
    asked = int(batch.counts[0].sum()) // (1 + batch.rules.symmetric)
    share = batch.rules.audit_share
    return int(share * count + (share * asked) % 1 + 1e-9)


def _audit(batch: Batch, count: int) -> None:
    """Draw from the cells that the batch leaves, as it is their error that matters."""
    cells = draw_uniform(batch.open, count, batch.generator)
    # Passing over a dear cell for a later one would tilt the draw toward cheap cells.
    bill = np.cumsum(np.nan_to_num(batch.market.prices(*cells), posinf=0.0))
    batch.take(chosen(cells, bill <= batch.money), count, Reason.AUDIT)


def _floors(batch: Batch, model: Model) -> tuple[int, int]:
    """The counts under which a row, and a column, is too thin to be fitted, however small it is."""
    rank = batch.rules.rank or model.rank
    if batch.rules.target_rows is not None:
        return (0 if batch.rules.symmetric else rank + 1), 0
    floor = min(rank + 2, int(_FLOOR_SHARE * batch.counts[0].sum() / sum(batch.shape)))
    return floor, floor


def _model(entries: LocalEntries, rank: int | None, seed: int) -> Model:
    """It takes the default method's route up to the blend, and so never much more time."""
    settings = Settings(rank, seed)
    fit = None
    if auto.is_too_large_to_blend(entries):
        fit = auto.solve(entries, settings)
        if not fit.details.get("exact"):
            return fit_model(entries, rank, seed, start=fit)
    elif rank is None or entries.count > _OVERSAMPLING * used_freedom(entries, rank):
        fit = exact_fit(entries, settings)
    model = exact_model(entries, fit) if fit and fit.rank else None
    return model or fit_model(entries, rank, seed)
