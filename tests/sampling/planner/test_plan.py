import numpy as np
import pytest
from scipy.stats import kstest

from rankfill import Observations
from rankfill.core.connectivity import groups
from rankfill.core.inputs import as_observations
from rankfill.sampling.planner.batch import Reason
from rankfill.sampling.planner.plan import plan, room
from rankfill.sampling.planner.rules import Costs, Rules

UNAUDITED = Rules(audit_share=0)


def empty(shape):
    return Observations([], [], [], shape).entries()


def entries_of(table):
    return as_observations(table).entries()


def noisy(generator, shape=(40, 30), share=0.4, noise=0.1):
    table = generator.standard_normal((shape[0], 2)) @ generator.standard_normal((2, shape[1]))
    table += noise * generator.standard_normal(shape)
    return np.where(generator.random(shape) < share, table, np.nan)


@pytest.mark.parametrize(
    ("shape", "count"), [((30, 30), 59), ((30, 30), 150), ((60, 8), 130), ((5, 200), 450)]
)
def test_an_empty_table_gets_a_balanced_connected_design(shape, count):
    batch = plan(empty(shape), count, Rules())
    design = Observations(batch.rows, batch.columns, np.ones(count), shape).entries()
    assert design.count == count
    assert groups(design).total == 1
    for counts in design.row_counts, design.column_counts:
        assert counts.min() >= 1
        assert np.ptp(counts) <= max(2, counts.mean() / 10)


def test_a_symmetric_design_is_balanced_over_items():
    batch = plan(empty((30, 30)), 90, Rules(symmetric=True))
    pairs = {frozenset(cell) for cell in zip(batch.rows, batch.columns, strict=True)}
    assert len(pairs) == 90
    assert np.ptp(np.bincount([item for pair in pairs for item in pair], minlength=30)) <= 2


def test_the_next_cell_joins_two_groups(generator):
    table = np.full((4, 4), np.nan)
    table[:2, :2], table[2:, 2:] = generator.random((2, 2, 2))
    batch = plan(entries_of(table), 1, Rules())
    assert (batch.rows[0] < 2) != (batch.columns[0] < 2)
    assert batch.reasons == (Reason.JOIN,)


def test_empty_and_thin_lines_are_repaired_first(generator):
    table = noisy(generator)
    table[7], table[:, 4] = np.nan, np.nan
    table[20, np.flatnonzero(np.isfinite(table[20]))[1:]] = np.nan
    batch = plan(entries_of(table), 8, UNAUDITED)
    assert set(batch.reasons[:2]) == {Reason.JOIN}
    assert (batch.rows == 7).sum() >= 3 and (batch.columns == 4).sum() >= 3
    assert (batch.rows == 20).sum() >= 2


def test_a_batch_is_spread_over_lines_that_are_alike(generator):
    batch = plan(entries_of(noisy(generator, (80, 80), 0.2)), 40, UNAUDITED)
    for lines in batch.rows, batch.columns:
        assert np.bincount(lines).max() < 40 / 3


def test_pending_cells_are_counted_on(generator):
    table = noisy(generator)
    table[7] = np.nan
    pending = np.full(15, 7), np.arange(15)
    assert 7 not in plan(entries_of(table), 3, UNAUDITED, pending=pending).rows


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_column_that_the_model_cannot_explain_is_followed_up(generator, noise):
    table = noisy(generator, (60, 50), 0.4, noise)
    table[:, 9] += 3 * generator.standard_normal(60)
    batch = plan(entries_of(table), 30, UNAUDITED)
    assert (batch.columns == 9).sum() >= 25


def test_large_rows_get_more_cells(generator):
    table = noisy(generator, noise=0.3)
    table[:4] *= 30
    assert (plan(entries_of(table), 40, UNAUDITED).rows < 4).mean() > 0.8


def test_a_line_that_keeps_failing_is_left_until_last(generator):
    table = noisy(generator)
    table[7] = np.nan
    failed = np.full(6, 7), np.arange(6)
    rules = Rules(forbidden=failed, audit_share=0)
    assert 7 not in plan(entries_of(table), 50, rules, failed=failed).rows
    everything = plan(entries_of(table), 10**6, rules, failed=failed)
    assert len(everything.rows) == np.isnan(table).sum() - 6


def test_cheaper_cells_win_where_they_teach_as_much(generator):
    costs = Costs(columns=np.where(np.arange(30) % 2, 1.0, 100.0))
    batch = plan(entries_of(noisy(generator)), 30, Rules(costs=costs, audit_share=0))
    assert (batch.costs == 1).mean() > 0.9


def test_audit_cells_are_uniform_among_those_left(generator):
    table = noisy(generator, (60, 60), 0.2)
    table[:5] *= 30
    batch = plan(entries_of(table), 1000, Rules(audit_share=0.4))
    assert batch.audit.sum() == 400
    left = np.isnan(table)
    left[batch.rows[~batch.audit], batch.columns[~batch.audit]] = False
    places = np.cumsum(left).reshape(left.shape)[batch.rows, batch.columns][batch.audit]
    assert kstest(places / left.sum(), "uniform").pvalue > 0.01
    assert np.isfinite([batch.predicted, batch.baseline]).all()


def test_batches_of_one_cell_get_their_audit_share_in_turn(generator):
    table, audited = noisy(generator, (12, 10), 0.5), 0
    for seed in range(10):
        batch = plan(entries_of(table), 1, Rules(audit_share=0.2), seed=seed)
        table[batch.rows, batch.columns] = 0.0
        audited += batch.audit.sum()
    assert audited == 2


def test_a_huge_grid_is_never_formed(generator):
    side = 100_000
    cells = generator.integers(side, size=(2, 500))
    table = Observations(*cells, generator.random(500), (side, side))
    prices = Costs(rows=np.r_[1e-9, np.ones(side - 1)])
    assert plan(table.entries(), 50, Rules(costs=prices, budget=20)).costs.sum() <= 20
    assert room(table.entries(), Rules()) == (side**2 - 500, True)


def test_room_tells_an_empty_purse_from_an_empty_list():
    entries, costs = empty((2, 2)), Costs(base=3)
    assert room(entries, Rules(costs=costs, budget=2)) == (4, False)
    assert room(entries, Rules(allowed=([0], [0])), pending=([0], [0])) == (0, False)
