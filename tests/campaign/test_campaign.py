import numpy as np
import pandas as pd
import pytest

import rankfill as rf
from tests.campaign.lab import COLUMNS, ROWS, TRUTH, cells, measure, read_lines, stored


def test_a_frame_comes_back_as_it_went_in(start):
    frame = pd.DataFrame(TRUTH, pd.Index(ROWS, name="drug"), COLUMNS)
    campaign = start(frame.where(frame > 1000))
    for _ in range(3):
        measure(campaign, 10)
    filled = rf.Campaign.open(campaign.path).fit().filled()
    pd.testing.assert_frame_equal(filled, frame, rtol=1e-6)


def test_the_seed_decides_the_cells(start):
    assert cells(start(seed=1).ask(8)) == cells(start(seed=1).ask(8)) != cells(start(seed=2).ask(8))


def test_a_batch_names_its_cells(campaign):
    batch = campaign.ask(3)
    assert batch.row_labels == tuple(ROWS[row] for row in batch.rows)
    assert batch.column_labels == tuple(COLUMNS[column] for column in batch.columns)


def test_the_smallest_steps_run_to_the_end(start):
    campaign = start(np.full((2, 3), np.nan), audit_share=0.5)
    assert len({cells(measure(campaign, 1))[0] for _ in range(6)}) == 6
    assert not measure(campaign, 1)
    assert (campaign.status().verdict, campaign.status().batches) == ("nothing left", 6)


def test_cancelling_frees_the_cells_and_their_cost(start):
    campaign = start(budget=10)
    first, second = campaign.ask(4), campaign.ask(100)
    assert (len(second), campaign.status().committed) == (6, 10)
    assert campaign.cancel(first) == 4
    assert campaign.pending().ids == second.ids
    assert len(campaign.ask(100)) == 4
    assert (campaign.cancel(2), campaign.cancel(), campaign.cancel()) == (6, 4, 0)
    with pytest.raises(rf.InputError, match="no batch 4"):
        campaign.cancel(4)


def test_a_reprint_has_what_is_still_pending(campaign, tmp_path):
    batch = campaign.ask(3)
    campaign.ask(2)
    campaign.tell(batch.rows[1], batch.columns[1], 1)
    campaign.write_sheet(tmp_path / "again.csv", 1)
    assert tuple(line["id"] for line in read_lines(tmp_path / "again.csv")) == batch.ids[::2]


def test_one_batch_can_be_narrowed_but_not_widened(start):
    campaign = start(allowed=TRUTH < 30, budget=20)
    measure(campaign, 10)
    assert set(campaign.ask(2, target_rows=["drug a"]).rows) == {0}
    assert all(20 < TRUTH[cell] < 30 for cell in cells(campaign.ask(2, allowed=TRUTH > 20)))
    assert len(campaign.ask(9, budget=1)) == 1
    assert len(campaign.ask(99, budget=99)) == 5


def test_settings_can_be_changed(start):
    campaign = start(allowed=[(0, 0), (1, 1)], forbidden=[(1, 1)], budget=1)
    assert cells(campaign.ask(9)) == [(0, 0)]
    campaign.configure(budget=np.inf, allow=[(1, 1), (2, 2)], forbid=[("drug a", "EGFR")], costs=4)
    assert sorted(cells(campaign.ask(9))) == sorted(cells(campaign.pending())) == [(1, 1), (2, 2)]
    assert (campaign.status().budget, campaign.status().committed) == (None, 8)
    with pytest.raises(rf.InputError, match="target_error"):
        campaign.configure(budget=3, target_error=-1)
    with pytest.raises(rf.InputError, match="rank cannot be changed"):
        campaign.configure(rank=2)
    assert campaign.status().budget is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bugdet": 1}, "no option bugdet"),
        ({"budget": -1}, "budget"),
        ({"rank": 7}, "from 1 to 6"),
        ({"method": "magic"}, "magic"),
        ({"symmetric": True}, "square"),
        ({"bounds": (0, 5)}, "outside the bounds"),
    ],
)
def test_bad_options_leave_no_file(tmp_path, options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.Campaign.create(tmp_path / "study.db", TRUTH, **options)
    assert not list(tmp_path.iterdir())


def test_there_is_no_fit_without_a_measurement(campaign):
    with pytest.raises(rf.InputError, match="no measurement yet"):
        campaign.fit()


def test_a_mirrored_pair_is_one_cell(start):
    table = np.full((4, 4), np.nan)
    table[0, 1] = table[1, 0] = table[3, 2] = 2
    campaign = start(table, symmetric=True)
    campaign.tell([1], [0], [4], repeat="replicate")
    assert stored(campaign) == {(0, 1): 3, (2, 3): 2}
    batch = campaign.ask(100)
    assert len({frozenset(cell) for cell in cells(batch)}) == len(batch) == 8
    campaign.tell(batch.columns, batch.rows, batch.rows + batch.columns + 1.0)
    fit = campaign.fit()
    assert not campaign.pending()
    assert len(fit.observations) == 16
    assert np.array_equal(fit.filled(), fit.filled().T)


def test_new_rows_and_columns_are_measured_first(start):
    campaign = start(pd.DataFrame(TRUTH, ROWS, COLUMNS))
    campaign.add(rows=["drug z"], columns="KRAS")
    batch = measure(campaign, 4, np.outer(np.arange(1, 10), [2, 3, 5, 7, 11, 13, 17]))
    assert "drug z" in batch.row_labels
    assert "KRAS" in batch.column_labels
    assert campaign.fit().at("drug z", "KRAS") == pytest.approx(9 * 17)


def test_new_rows_keep_label_columns_in_step(start):
    frame = pd.DataFrame({"drug": list("aab"), "form": list("xyx"), "p": 1.0, "q": 2.0})
    campaign = start(frame, labels=["drug", "form"])
    campaign.add(rows=[("b", "y"), "c / x"])
    filled = campaign.fit(warn=False).filled()
    assert (list(filled["drug"]), list(filled["form"])) == (list("aabbc"), list("xyxyx"))


def test_a_table_without_labels_grows_by_a_count(start):
    campaign = start(np.ones((2, 2)), symmetric=True, allowed=[(0, 0)])
    campaign.add(rows=1)
    assert sorted(map(sorted, cells(campaign.ask(9)))) == [[0, 2], [1, 2], [2, 2]]


@pytest.mark.parametrize("prices", [{"costs": np.ones(TRUTH.shape)}, {"row_costs": np.ones(8)}])
def test_new_rows_need_a_price_where_others_have_one(start, prices):
    campaign = start(TRUTH, **prices)
    with pytest.raises(rf.InputError, match="give the cost"):
        campaign.add(rows=1)
    campaign.add(rows=1, costs=5)
    assert (len(campaign.ask(9)), campaign.status().committed) == (6, 30)


@pytest.mark.parametrize("rows", [["new", "drug a"], ["new", "new"], [" "], [], 2])
def test_bad_new_labels_add_nothing(campaign, rows):
    with pytest.raises(rf.InputError, match="label"):
        campaign.add(rows=rows)
    assert campaign.outline.shape == TRUTH.shape
