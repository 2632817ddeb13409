import json
from pathlib import Path

import pytest

from rankfill.cli.app import run
from tests.campaign.lab import read_lines, write_lines

TABLE = "item,kind,x,y,z\nc,p,1,2,3\na,q,2,4,\nb,p,,,9\nd,q,4,,\n"
SIZES = {"c": 1, "a": 2, "b": 3, "d": 4, "x": 1, "y": 2, "z": 3}


@pytest.fixture
def campaign(tmp_path, monkeypatch, capsys):
    """Runs an action on a new study, and gives its standard output and error."""

    def act(action, *arguments, status=0):
        assert run(["campaign", action, "study.db", *arguments]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text(TABLE)
    act("new", "table.csv", "--budget", "20", "--method", "least-squares", "--rank", "1")
    return act


def status(campaign):
    return json.loads(campaign("status", "--json").out)


def test_a_round_from_table_to_table(campaign):
    assert "Asked for 2 cells as batch 1" in campaign("ask", "-n", "2", "-o", "sheet.csv").err
    first, second = read_lines(Path("sheet.csv"))
    write_lines(
        Path("sheet.csv"), [first | {"value": SIZES[first["row"]] * SIZES[first["column"]]}]
    )
    assert campaign("tell", "sheet.csv").err == "Stored: 1 measured.\nStill pending: 1 cell.\n"
    assert "8 cells measured (67%), 1 pending" in campaign("status").out
    assert campaign("reprint").out.splitlines()[1].startswith(second["id"])
    campaign("export", "-o", "filled.csv", "--intervals", "intervals.csv")
    filled = read_lines(Path("filled.csv"))
    assert [line["item"] + line["kind"] for line in filled] == ["cp", "aq", "bp", "dq"]
    assert [float(line["z"]) for line in filled] == pytest.approx([3, 6, 9, 12])
    assert len(read_lines(Path("intervals.csv"))) == 4
    assert len(campaign("export", "--raw").out.splitlines()) == 1 + 9
    assert campaign("history").out.splitlines()[-1].endswith(",sheet.csv")


def test_json_keeps_clear_of_a_sheet_on_standard_output(campaign):
    sheet, summary = campaign("ask", "-n", "9", "--json")
    assert len(sheet.splitlines()) == 1 + json.loads(summary)["cells"] == 6


def test_a_study_is_amended(campaign):
    Path("cells.csv").write_text("row,column\ne,x\n")
    Path("costs.csv").write_text("column,cost\nx,1\ny,2\nz,3\nw,10\n")
    campaign("ask", "-n", "2")
    assert "Cancelled 2" in campaign("cancel", "--batch", "1").err
    assert "5 rows by 4 columns" in campaign("add", "--row", "e", "--column", "w").err
    campaign("configure", "--forbid", "cells.csv", "--column-costs", "costs.csv", "--budget", "9")
    asked = campaign("ask", "-n", "9", "--target-row", "e").out.splitlines()[1:]
    assert sorted(line.split(",", 1)[1] for line in asked) == ["e,y,,,", "e,z,,,"]
    assert (status(campaign)["committed"], status(campaign)["budget"]) == (5, 9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["new", "table.csv"], "study.db already exists"),
        (["ask", "-n", "-1"], "count must be"),
        (["ask", "-n", "2", "-o", "table.csv"], "is not a sheet"),
        (["ask", "-n", "2", "-o", "study.db"], "would write over"),
        (["ask", "-n", "2", "-o", "nowhere/sheet.csv"], "does not exist"),
        (["ask", "-n", "2", "-o", "sheet.npy"], "sheet.npy"),
        (["tell", "table.csv"], "table.csv is not a sheet"),
        (["tell", "absent.csv"], "absent.csv cannot be read"),
        (["export", "-o", "study.db"], "would write over"),
        (["export", "--raw", "--fallback"], "takes only -o"),
        (["status", "--report", "study.db"], "would write over"),
        (["add"], "name what to add"),
        (["add", "--row", "e", "--column", "x"], "already a column"),
    ],
)
def test_a_refusal_changes_nothing(campaign, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in campaign(*arguments, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_batch_whose_sheet_could_not_be_written_can_be_reprinted(campaign):
    assert "reprint --batch 1" in campaign("ask", "-n", "2", "-o", "/dev/full", status=2).err
    assert len(campaign("reprint", "--batch", "1").out.splitlines()) == 3
