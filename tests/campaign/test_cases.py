"""Small campaigns on which other tools fail."""

import numpy as np
import pytest

import rankfill as rf
from tests.campaign.lab import TRUTH, ask_lines, cells, measure, stored, tell_lines


def test_a_restart_changes_nothing(start):
    unbroken, restarted = start(), start()
    for _ in range(3):
        assert cells(measure(unbroken, 4)) == cells(measure(rf.Campaign.open(restarted.path), 4))


def test_two_asks_do_not_overlap(campaign):
    measure(campaign, 16)
    assert len({*cells(campaign.ask(10)), *cells(campaign.ask(10))}) == 20


def test_a_forbidden_cell_is_never_offered(start):
    twin, campaign = start(), start()
    wanted = cells(twin.ask(1))[0]
    campaign.forbid(*wanted)
    offered = cells(measure(campaign, 10)) + cells(rf.Campaign.open(campaign.path).ask(100))
    assert len(offered) == TRUTH.size - 1
    assert wanted not in offered


def test_a_correction_is_fitted_and_both_values_are_remembered(start):
    campaign = start(np.array([[1, 10], [5, np.nan], [2, np.nan]]))
    campaign.tell([1], [1], [5000])
    campaign.tell([1], [1], [50], repeat="replace")
    filled = campaign.fit(method="least-squares", rank=1).filled()
    assert filled[1:, 1] == pytest.approx([50, 20])
    assert [x.value for x in campaign.history() if (x.row, x.column) == (1, 1)] == [5000, 50]


def test_a_cell_beyond_the_budget_is_never_asked_for(start):
    table = np.array([[1, 2, 3], [np.nan] * 3])
    campaign = start(table, costs=[[1, 1, 1], [2, 3, 9]], budget=5)
    assert sorted(cells(measure(campaign, 3))) == [(1, 0), (1, 1)]
    assert not campaign.ask(3)
    assert (campaign.status().spent, campaign.status().verdict) == (5, "budget spent")


@pytest.mark.parametrize("repeat", ["error", "replace", "replicate"])
def test_the_same_sheet_twice_changes_nothing(campaign, repeat):
    _, lines = ask_lines(campaign, 5)
    lines[0] |= {"value": "1.5", "note": "cloudy"}
    lines[1] |= {"status": "failed"}
    lines[2] |= {"status": "cancelled"}
    lines[3] |= {"id": "", "value": "4"}
    lines.append(lines[0] | {"value": "1.7", "status": "replicate"})
    assert tell_lines(campaign, lines, repeat).changed
    before = campaign.path.read_bytes()
    assert not tell_lines(campaign, lines, repeat).changed
    assert campaign.path.read_bytes() == before


def test_a_sorted_partial_sheet_with_extra_columns(campaign):
    batch, lines = ask_lines(campaign, 4)
    for line, value in zip(lines, ["0", "", "2.5", " "], strict=True):
        line["value"] = value
    tell_lines(campaign, [{"plate": "P1", **line, "operator": "7"} for line in reversed(lines)])
    first, second, third, fourth = cells(batch)
    assert stored(campaign) == {first: 0, third: 2.5}
    assert cells(campaign.pending()) == [second, fourth]


def test_a_bound_is_refused_by_name(campaign):
    _, (line,) = ask_lines(campaign, 1)
    with pytest.raises(rf.InputError, match=r"line 2: the value is '<10', which is a bound"):
        tell_lines(campaign, [line | {"value": "<10"}])
    assert not stored(campaign)


def test_every_bad_line_is_listed_and_nothing_is_stored(campaign):
    _, lines = ask_lines(campaign, 5)
    for line, value in zip(lines, ["1", "abc", "3", "inf", "5"], strict=True):
        line["value"] = value
    lines[4] |= {"id": "", "row": "no such drug"}
    before = campaign.path.read_bytes()
    with pytest.raises(rf.InputError) as refusal:
        tell_lines(campaign, lines)
    lead, *faults = str(refusal.value).splitlines()
    assert "told.csv: nothing was stored, because of 3 bad lines" in lead
    assert [fault.split(":")[0].strip() for fault in faults] == ["line 3", "line 5", "line 6"]
    assert campaign.path.read_bytes() == before
