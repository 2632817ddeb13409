import csv
import json

import pytest

from rankfill.cli.app import run

TABLE = "model,read,write,count\nant,1,2,\nbee,2,,6\ncat,,6,9\nnew,,,\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(TABLE)
    return tmp_path


def suggested(capsys, *flags):
    assert run(["suggest", "table.csv", *flags]) == 0
    lines = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    return [(line["row"], line["column"]) for line in lines]


def test_the_sheet_starts_with_the_empty_row(folder, capsys):
    assert run(["suggest", "table.csv", "-n", "99", "-o", "next.csv", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["cells"] == sum(facts["reasons"].values()) == 6
    header, first, *rest = (folder / "next.csv").read_text().splitlines()
    assert header == "id,row,column,value,status,note"
    assert (first.split(",")[1], len(rest)) == ("new", 5)


def test_an_earlier_sheet_is_taken_as_pending(folder, capsys):
    run(["suggest", "table.csv", "-n", "4", "-o", "first.csv"])
    later = suggested(capsys, "-n", "9", "--pending", "first.csv")
    assert len(later) == 2
    assert all(",".join(cell) not in (folder / "first.csv").read_text() for cell in later)


def test_a_sheet_that_has_been_filled_in_is_not_written_over(folder, capsys):
    command, sheet = ["suggest", "table.csv", "-n", "2", "-o", "next.csv"], folder / "next.csv"
    assert [run(command), run(command)] == [0, 0]
    sheet.write_text(filled := sheet.read_text().replace(",,,", ",3,,", 1))
    assert run(command) == 2
    assert "holds results" in capsys.readouterr().err
    assert sheet.read_text() == filled


def test_limits_are_read_from_files(folder, capsys):
    (folder / "no.csv").write_text("row,column\nnew,read\n")
    (folder / "prices.csv").write_text("task,cost\ncount,9\nread,2\nwrite,3\n")
    flags = "--target-row", "new", "--forbidden", "no.csv", "--column-costs", "prices.csv"
    assert suggested(capsys, "-n", "3", *flags, "--budget", "5") == [("new", "write")]
    assert suggested(capsys, "-n", "3", "--allowed", "no.csv") == [("new", "read")]


def test_costs_are_a_table_or_one_number(folder, capsys):
    (folder / "costs.csv").write_text("model,count,read,write\nnew,1,7,7\nant,7,7,7\n")
    assert suggested(capsys, "-n", "3", "--costs", "costs.csv", "--budget", "2") == [
        ("new", "count")
    ]
    assert len(suggested(capsys, "-n", "9", "--costs", "0.1", "--budget", "0.3")) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target-row", "dog"], "no row 'dog'"),
        (["-o", "table.csv"], "write over the input"),
        (["--allowed", "absent.csv"], "absent.csv"),
        (["--symmetric"], "square"),
    ],
)
def test_bad_input_is_refused_with_one_message(folder, capsys, flags, message):
    assert run(["suggest", "table.csv", "-n", "2", *flags]) == 2
    assert message in capsys.readouterr().err
    assert (folder / "table.csv").read_text() == TABLE
