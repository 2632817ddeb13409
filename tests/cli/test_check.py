"""`rankfill check`."""

import json

import pytest

from rankfill.cli.app import run


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("name,a,b,c\nw,1.5,3,\nx,,,\ny,3,6,9\nz,2,,6\n")
    return str(path)


def test_findings_go_to_standard_output(table, capsys):
    assert run(["check", table, "--rank", "1"]) == 0
    output = capsys.readouterr().out
    assert "Problem: Nothing is measured in row x.\n  Measure at least 1 cell" in output


def test_json_names_the_rows(table, capsys):
    assert run(["check", table, "--rank", "1", "--json", "--no-suspects"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["determined"], facts["empty_rows"], facts["row_names"]) == (
        False,
        [1],
        {"1": "x"},
    )


def test_bad_input_gets_one_message(table, capsys):
    assert run(["check", table, "--rank", "9"]) == 2
    assert "from 1 to 3" in capsys.readouterr().err
