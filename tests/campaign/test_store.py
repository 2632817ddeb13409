import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rankfill as rf
from rankfill.campaign.store import SCHEMA_VERSION
from tests.campaign.lab import TRUTH, cells, stored, tell_lines

STUDIES = Path(__file__).with_name("studies")


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_study_of_every_version_goes_on(tmp_path, version):
    campaign = rf.Campaign.open(shutil.copy(STUDIES / f"version-{version}.db", tmp_path))
    status = campaign.status()
    assert (status.measured, status.pending, status.failed) == (4, 1, 1)
    assert (status.spent, status.budget, status.target_error) == (10, 100, 0.5)
    assert stored(campaign) == {(0, 0): 1, (0, 1): 2, (1, 0): 3, (1, 1): 6}
    assert [x.value for x in campaign.history() if (x.row, x.column) == (1, 1)] == [600, 6]
    assert tell_lines(campaign, [{"row": "b", "column": "y", "value": 600}]).outdated
    tell_lines(campaign, [{"id": campaign.pending().ids[0], "value": 5}])
    assert sorted(cells(campaign.ask(9))) == [(1, 2), (2, 1)]
    assert campaign.fit(method="least-squares", rank=1, warn=False).at("c", "y") == pytest.approx(
        10
    )


def test_an_existing_file_is_never_overwritten(campaign, tmp_path):
    (tmp_path / "notes.txt").write_text("x")
    for path in campaign.path, tmp_path / "notes.txt":
        before = path.read_bytes()
        with pytest.raises(rf.InputError, match="already exists"):
            rf.Campaign.create(path, TRUTH)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no such study"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("a,b\n1,2\n" * 99), "not a rankfill study"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged or cut short"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "not a rankfill study"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "version 99.*upgrade"),
    ],
)
def test_what_is_no_study_is_refused(campaign, spoil, message):
    spoil(campaign.path)
    with pytest.raises(rf.InputError, match=message):
        rf.Campaign.open(campaign.path)


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)


def test_a_study_is_one_file_under_any_name(tmp_path):
    path = tmp_path / "50% of #1 é.db"
    rf.Campaign.create(path, TRUTH).tell([0], [0], [7], repeat="replace")
    assert list(tmp_path.iterdir()) == [path]
    assert stored(rf.Campaign.open(path.rename(tmp_path / "moved")))[0, 0] == 7
