from contextlib import suppress
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankfill as rf
from rankfill.campaign.telling import REPEATS
from tests.campaign.lab import (
    TRUTH,
    ask_lines,
    blank_table,
    cells,
    read_lines,
    stored,
    tell_lines,
    unasked,
)


def test_a_differing_second_value_needs_a_choice(campaign):
    campaign.tell([0], [0], [4])
    assert not campaign.tell([0], [0], [4]).changed
    with pytest.raises(
        rf.InputError, match=r"item 1: row drug a, column EGFR is already 4.*replace"
    ):
        campaign.tell([1, 0], [1, 0], [9, 6])
    assert stored(campaign) == {(0, 0): 4}


def test_replicates_are_averaged_until_one_value_replaces_them(campaign):
    campaign.tell([0], [0], [4])
    assert campaign.tell([0, 0], [0, 0], [4, 10], repeat="replicate").replicated == 2
    assert stored(campaign) == {(0, 0): 6}
    assert (campaign.status().measured, campaign.status().spent) == (1, 3)
    campaign.tell([0], [0], [10], repeat="replace")
    assert stored(campaign) == {(0, 0): 10}


def test_replicates_of_the_first_table_keep_their_number(start):
    campaign = start(rf.Observations([0, 0], [0, 0], [1, 3], (2, 2)))
    campaign.tell([0], [0], [8], repeat="replicate")
    assert stored(campaign) == {(0, 0): 4}


def test_a_failure_is_paid_for_and_offered_again_only_on_request(campaign):
    failed = campaign.ask(1)
    campaign.tell(failed.rows, failed.columns, [np.nan])
    assert not campaign.tell(failed.rows, failed.columns, [np.nan]).changed
    status = campaign.status()
    assert (status.measured, status.pending, status.failed, status.spent) == (0, 0, 1, 1)
    assert len(campaign.ask(100)) == TRUTH.size - 1
    assert cells(campaign.ask(100, retry_failed=True)) == cells(failed)
    campaign.tell(failed.rows, failed.columns, [3])
    assert (campaign.status().measured, campaign.status().failed) == (1, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([8], [0], [1]), "row position 8 is outside"),
        (([0], [-1], [1]), "column position -1 is outside"),
        (([0, 1], [0, 1, 2], [1, 2]), "2 rows and 3 columns"),
        (([0, 1], [0, 1], [1]), "1 values for 2 cells"),
        (([0], [0], ["high"]), "real numbers"),
        (([0, 1], [0, 0], [1, np.inf]), "item 1: .*drug b.* is infinite"),
        (([0, 0], [0, 0], [1, 2]), "already 1"),
        (([0], [0], [1], "sum"), "repeat must be one of"),
    ],
)
def test_bad_results_store_nothing(campaign, arguments, message):
    with pytest.raises(rf.InputError, match=message):
        campaign.tell(*arguments)
    assert not campaign.history()


def test_values_that_no_fit_could_take_are_all_refused(start):
    campaign = start(transform="log", bounds=(None, 100))
    with pytest.raises(rf.InputError, match=r"(?s)2 bad items.*item 0.*above 0.*item 2.*bounds"):
        campaign.tell([0, 1, 2], [0, 0, 0], [0, 50, 101])


@pytest.mark.parametrize("repeat", ["error", "replace", "replicate"])
def test_an_older_sheet_never_undoes_a_correction(campaign, repeat):
    batch, (line,) = ask_lines(campaign, 1)
    old, new = [line | {"value": "5000"}], [line | {"value": "50"}]
    tell_lines(campaign, old)
    assert str(tell_lines(campaign, new)).endswith("5000 -> 50")
    assert tell_lines(campaign, old, repeat).outdated == ("line 2",)
    assert tell_lines(campaign, [line]).blank == 1
    assert stored(campaign) == {cells(batch)[0]: 50}


def test_nor_one_that_was_made_in_python(campaign):
    batch, (line,) = ask_lines(campaign, 1)
    campaign.tell(batch.rows, batch.columns, [5000])
    campaign.tell(batch.rows, batch.columns, [50], repeat="replace")
    assert not tell_lines(campaign, [line | {"value": "5000"}]).changed


def test_a_correction_can_be_taken_back_on_purpose_any_number_of_times(campaign):
    _, (line,) = ask_lines(campaign, 1)
    sheets = [[line | {"value": "1"}], [line | {"value": "2"}]]
    for turn in range(3, 7):
        sheets.append([line | {"value": 2 - turn % 2, "status": "replace", "note": f"try {turn}"}])
    for told, sheet in enumerate(sheets):
        tell_lines(campaign, sheet)
        assert not any(tell_lines(campaign, older).changed for older in sheets[:told])
        assert list(stored(campaign).values()) == [1 + told % 2]


def test_a_value_is_withdrawn_by_failing_it_and_not_by_cancelling(campaign):
    _, (line,) = ask_lines(campaign, 1)
    tell_lines(campaign, [line | {"value": "1"}])
    with pytest.raises(rf.InputError, match="to withdraw its value, mark it `failed`"):
        tell_lines(campaign, [line | {"status": "cancelled"}])
    tell_lines(campaign, [line | {"status": "failed"}])
    tell_lines(campaign, [line | {"value": "1"}])
    assert not stored(campaign)


def test_an_older_failure_or_cancellation_leaves_a_later_value(campaign):
    _, lines = ask_lines(campaign, 2)
    old = [lines[0] | {"status": "failed"}, lines[1] | {"status": "cancelled"}]
    tell_lines(campaign, old)
    tell_lines(campaign, [line | {"value": "3"} for line in lines])
    assert tell_lines(campaign, old).outdated == ("line 2", "line 3")
    assert list(stored(campaign).values()) == [3, 3]


def test_the_order_of_lines_does_not_matter(start):
    for order in list(permutations(range(4)))[::5]:
        campaign = start()
        _, (line,) = ask_lines(campaign, 1)
        again = line | {"status": "replicate"}
        lines = [line | {"value": 2}, *(again | {"value": value} for value in (2, 2, 10))]
        tell_lines(campaign, [lines[place] for place in order])
        assert list(stored(campaign).values()) == [4]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("second", [{}, {"id": ""}])
def test_a_sheet_may_not_contradict_itself(campaign, second, step):
    _, (line,) = ask_lines(campaign, 1)
    with pytest.raises(rf.InputError, match="put `replace` or `replicate` in its status"):
        tell_lines(campaign, [line | {"value": 1}, line | second | {"value": 2}][::step])


def test_cells_that_were_not_asked_for(campaign):
    assert tell_lines(campaign, [unasked(0, 2, 1), unasked(0, 3, 2)]).unasked == 2
    with pytest.raises(rf.InputError, match="column 007 is already 1"):
        tell_lines(campaign, [unasked(0, 2, 5)])
    tell_lines(campaign, [unasked(0, 2, 5)], "replicate")
    tell_lines(campaign, [unasked(0, 3, 7, status="replace")])
    assert stored(campaign) == {(0, 2): 3, (0, 3): 7}


def test_a_late_result_also_answers_a_newer_request(campaign):
    _, lines = ask_lines(campaign, 1)
    campaign.cancel()
    campaign.ask(100)
    tell_lines(campaign, [lines[0] | {"value": "2"}])
    status = campaign.status()
    assert (status.measured, status.pending, status.spent) == (1, TRUTH.size - 1, 1)


def test_notes_are_kept_and_an_older_one_does_not_come_back(campaign, tmp_path):
    _, (line,) = ask_lines(campaign, 1)
    for note in "thawing", "=on ice", "thawing":
        tell_lines(campaign, [line | {"note": note}])
    campaign.write_sheet(tmp_path / "again.csv")
    assert read_lines(tmp_path / "again.csv")[0]["note"] == "'=on ice"


def test_the_raw_measurements_can_be_edited_and_told(start, tmp_path):
    campaign, path = start(np.array([[0.1 + 0.2, 2], [np.nan, np.nan]])), tmp_path / "raw.csv"
    campaign.tell([0, 1], [1, 0], [4, np.nan], repeat="replicate")
    campaign.ask(1)
    campaign.write_measurements(path)
    assert not campaign.tell_sheet(path).changed
    lines = read_lines(path)
    assert [x["status"] for x in lines] == ["measured"] * 3 + ["failed", "pending"]
    lines[0]["value"], lines[2]["value"] = "0.3", "6"  # The first as a spreadsheet rounds it.
    assert tell_lines(campaign, lines).corrected == 1
    assert stored(campaign) == {(0, 0): 0.1 + 0.2, (0, 1): 4}


OUTCOMES = [{"status": "failed"}, {"status": "cancelled"}]
OUTCOMES += [{"value": x, "status": y} for x in "123" for y in ("", "replace", "replicate")]
EDITS = st.tuples(st.sampled_from(OUTCOMES), st.sampled_from([{}, {"id": ""}, {"note": "a"}]))
SHEETS = st.tuples(st.lists(EDITS, min_size=1, max_size=3), st.sampled_from(REPEATS))


@given(st.lists(SHEETS, min_size=2, max_size=5))
def test_no_accepted_sheet_changes_anything_when_it_is_told_again(tmp_path_factory, sheets):
    campaign = rf.Campaign.create(tmp_path_factory.mktemp("study") / "study.db", blank_table())
    (_, (line,)), accepted = ask_lines(campaign, 1), []
    for edits, repeat in sheets:
        lines = [line | outcome | extra for outcome, extra in edits]
        with suppress(rf.InputError):
            tell_lines(campaign, lines, repeat)
            accepted.append((lines, repeat))
    before = campaign.history()
    for lines, repeat in accepted:
        tell_lines(campaign, lines, repeat)
    assert campaign.history() == before
