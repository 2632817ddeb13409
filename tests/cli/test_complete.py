import csv
import io
import json
import re
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import rankfill as rf
from rankfill.cli.app import run

EXAMPLE = Path(__file__).parents[2] / "examples" / "fertility.csv"
WIDE = "name,code,p,q,r\nz,007,1.00,2e0,3\n=a,x,2.0,NA,6\nm,y,,6.000000000000000000001,9\n"
EXACT = "--method least-squares --rank 1"


@pytest.fixture
def complete(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with t.csv, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(WIDE)

    def complete(words, status=0):
        found, printed = run(["complete", *words.split()]), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return complete


def lines(text):
    return list(csv.reader(io.StringIO(text)))


def test_the_example_needs_no_options(complete):
    Path("f.csv").write_bytes(EXAMPLE.read_bytes())
    said = complete("f.csv -o out.csv --intervals ends.csv").err
    given, filled = (np.array(lines(Path(x).read_text())) for x in ("f.csv", "out.csv"))
    assert (filled[given != ""] == given[given != ""]).all()
    ends = pl.read_csv("ends.csv")
    assert len(ends) == np.count_nonzero(filled != given) > 500
    assert ((ends["low"] < ends["value"]) & (ends["value"] < ends["high"])).all()
    for fact in "Country Code", "rank", "Expected error", "2012 and 2013", "Wrote out.csv":
        assert fact in said


def test_measured_cells_keep_their_text(complete):
    assert complete(f"t.csv {EXACT} --digits 4").out == (
        WIDE.replace("NA", "4").replace(",,", ",3,").replace("=a", "'=a")
    )


def test_further_gaps_as_a_list(complete):
    Path("g.csv").write_text("n,p,q,r\nx,1,-99,3\ny,2,4,n.d.\n")
    out = complete(f"g.csv {EXACT} --digits 3 --missing -99,n.d.").out
    assert out == "n,p,q,r\nx,1,2,3\ny,2,4,6\n"


def test_a_european_file_comes_back_european(complete):
    Path("e.csv").write_bytes("n;p;q\nä;2;3,0\nb;3;\n".encode("cp1252"))
    complete(f"e.csv {EXACT} --digits 3 -o out.csv")
    assert Path("out.csv").read_bytes() == "n;p;q\nä;2;3,0\nb;3;4,5\n".encode("cp1252")


def test_long_from_standard_input_comes_back_long_or_as_asked(complete, monkeypatch):
    for flag, expected in (
        ("", "who,what,n y,q,2.0 y,p,3.0 x,q,3.0 x,p,4.5"),
        (
            "--to wide",
            "who,q,p y,2.0,3.0 x,3.0,4.5",
        ),
    ):
        content = io.BytesIO(b"who,what,n\ny,q,2\ny,p,3\nx,q,3\n")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(content))
        assert complete(f"- {EXACT} --digits 3 {flag}").out.split() == expected.split()


def test_a_workbook_keeps_its_types_and_shades_what_was_filled(complete):
    book = openpyxl.Workbook()
    rows = [["site", 2001, "2002", 2003], [datetime(2020, 1, 2), 0.1, 0.2, None], ["7", 1, 2, 3]]
    for row in [*rows, [8, 2, 4, 6]]:
        book.active.append(row)
    book.save("t.xlsx")
    complete(f"t.xlsx {EXACT} --digits 3 -o out.xlsx")
    table, ends = openpyxl.load_workbook("out.xlsx").worksheets
    rows[1][3] = 0.3
    assert list(map(list, table.values)) == [*rows, [8, 2, 4, 6]]
    assert [x.coordinate for row in table for x in row if x.fill.fill_type] == ["D2"]
    header, (*cell, low, high) = ends.values
    assert (header, cell) == (("row", "column", "value", "low", "high"), [rows[1][0], 2003, 0.3])
    assert low <= 0.3 <= high
    assert len(rf.read("out.xlsx")) == 9


def test_decimal_commas_typed_into_a_workbook_give_plain_text(complete):
    book = openpyxl.Workbook()
    for row in ["n", "p", "q"], ["x", "0,5", 1], ["y", "1,5", None]:
        book.active.append(row)
    book.save("t.xlsx")
    assert complete(f"t.xlsx {EXACT} --digits 3").out == "n,p,q\nx,0.5,1.0\ny,1.5,3.0\n"


def test_listed_cells_and_each_rows_best(complete):
    Path("cells.csv").write_text("column,row\np,m\nq,=a\n")
    listed = complete(f"t.csv {EXACT} --digits 3 --at cells.csv --intervals ends.csv").out
    assert listed == "row,column,value\nm,p,3.0\n'=a,q,4.0\n"
    assert [x[:3] for x in lines(Path("ends.csv").read_text())] == lines(listed)
    Path("u.csv").write_text("n,p,q,r\nx,1,2,3\ny,2,,\n")
    assert complete(f"u.csv {EXACT} --digits 3 --top 1").out.split()[1:] == ["y,r,6.0"]
    assert complete(f"u.csv {EXACT} --digits 3 --top 1 --lowest").out.split()[1:] == ["y,q,4.0"]


@pytest.mark.parametrize("header", ["", "which,what\n"])
def test_listed_cells_need_no_header(complete, header):
    Path("cells.csv").write_text(header + "m,p\n")
    assert complete(f"t.csv {EXACT} --digits 3 --at cells.csv").out.split()[1:] == ["m,p,3.0"]


def test_listed_cells_of_a_symmetric_long_table(complete):
    Path("s.csv").write_text("row,column,value\nb,a,2\nc,a,3\na,a,1\nb,b,4\nc,c,9\n")
    Path("cells.csv").write_text("row,column\nb,c\na,c\n")
    out = complete(f"s.csv {EXACT} --symmetric --digits 3 --at cells.csv").out
    assert out.split()[1:] == ["b,c,6.0", "a,c,3.0"]


def test_a_huge_sparse_table_is_never_written_whole(complete):
    ids = np.arange(30_000)
    pl.DataFrame({"row": ids, "column": ids, "value": 1.0}).write_parquet("huge.parquet")
    said = complete("huge.parquet -o out.csv", 2).err
    assert "--at" in said and "--top" in said
    assert not Path("out.csv").exists()


def test_blank_cells_stay_blank_unless_a_guess_is_wanted(complete):
    Path("t.csv").write_text(WIDE + "empty,w,,,\n")
    printed = complete(f"t.csv {EXACT}")
    assert printed.out.endswith("empty,w,,,\n") and "row empty" in printed.err
    assert all(lines(complete(f"t.csv {EXACT} --fallback").out)[-1])


def test_the_summary_as_json_never_mixes_with_the_data(complete):
    facts = json.loads(complete(f"t.csv {EXACT} --json -o out.csv").out)
    assert (facts["rank"], facts["measured"], facts["written"]) == (1, 7, ["out.csv"])
    printed = complete(f"t.csv {EXACT} --json")
    assert json.loads(printed.err)["converged"] and printed.out.startswith("name")


def test_an_unfinished_fit_is_written_with_status_3_and_can_be_continued(complete, generator):
    matrix = generator.normal(size=(30, 3)) @ generator.normal(size=(3, 20))
    np.save("m.npy", np.where(generator.random(matrix.shape) < 0.6, matrix, np.nan))
    words = "m.npy --method optspace --rank 3 -o out.npy --save model"
    assert "not converged" in complete(f"{words} --max-iterations 1", 3).err
    assert not rf.load("model").converged
    complete(f"{words} --start model")
    np.testing.assert_allclose(np.load("out.npy"), matrix, atol=1e-5)


def test_a_table_too_large_to_write_is_still_saved(complete):
    rows = np.repeat(np.arange(11_000), 2)
    columns = np.where(np.arange(len(rows)) % 2, rows + 1, 0)
    pl.DataFrame({"row": rows, "column": columns, "value": 1.0 + rows % 7}).write_csv("huge.csv")
    assert "--save" in complete(f"huge.csv {EXACT}", 2).err
    printed = complete(f"huge.csv {EXACT} --save model")
    assert not printed.out and "too large to write" in printed.err
    assert rf.load("model").shape == (11_000, 11_001)


def test_flags_are_the_python_options(complete):
    Path("w.csv").write_text("name,code,r,q,p\nm,y,3,2,1\n=a,x,1,1,1\nz,007,1,5,1\n")
    Path("rows.csv").write_text("name,weight\nm,3\nz,1\n=a,2\n")
    Path("columns.csv").write_text("1\n2\n1\n")
    complete(
        "t.csv -o out.npy --method nuclear --penalty 0.05 --transform log --bounds 0, --seed 3 "
        "--weights w.csv --row-weights rows.csv --column-weights columns.csv --threads 1"
    )
    options = {"method": "nuclear", "penalty": 0.05, "transform": "log", "bounds": (0, None)}
    options |= {"row_weights": [1, 2, 3], "column_weights": [1, 2, 1], "seed": 3}
    fit = rf.complete(rf.read("t.csv"), weights=[[1, 5, 1], [1, 1, 1], [1, 2, 3]], **options)
    np.testing.assert_allclose(np.load("out.npy"), fit.filled()[:, 2:].to_numpy())


def test_a_folder_on_a_cluster_gives_listed_cells(complete):
    Path("parts").mkdir()
    cells = {"user": [5, 5, 9], "item": ["q", "p", "q"], "rating": [2.0, 3.0, 3.0]}
    for k, part in enumerate(pl.DataFrame(cells).iter_slices(2)):
        part.write_parquet(f"parts/{k}.parquet")
    Path("cells.csv").write_text("user,item\n9,p\n")
    out = complete(f"parts --workers 1 {EXACT} --digits 3 --at cells.csv").out
    assert out == "user,item,rating\n9,p,4.5\n"


def test_the_report_is_named_after_the_table(complete):
    complete(f"t.csv {EXACT} -o out.csv --report page.html")
    assert "t.csv" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nothing.csv", "nothing.csv cannot be read: no such file"),
        ("t.csv -o ./t.csv", "over the input"),
        ("t.csv --intervals t.csv", "over the input"),
        ("t.csv --save t.csv", "over the input"),
        ("t.csv -o a.csv --intervals a.csv", "two outputs"),
        ("t.csv -o nowhere/a.csv", "folder nowhere does not exist"),
        ("t.csv -o a.xls", "the formats written are"),
        ("t.csv --top 1 -o a.npy", "cannot hold labels"),
        ("t.csv --top 1 --at t.csv", "either --at or --top"),
        ("t.csv --report a.pdf", "is a web page"),
        ("t.csv --top 0", "--top must be"),
        ("t.csv --level 90", "--level must be"),
        ("t.csv --at t.csv", "line 2: the table has no column '007'"),
        ("t.csv --rank 4", "t.csv: the rank .* from 1 to 3"),
        ("t.csv --method magic", "no method 'magic'"),
        ("t.csv --noise 1", "does not take noise"),
        ("t.csv --bounds 5", "--bounds is LOW,HIGH"),
        ("t.csv --bounds 0,5", "row m, column q|row =a, column r"),
        ("t.csv --missing 99,0", "one number or two"),
        ("t.csv --wide --long", "either --wide or --long"),
        ("t.csv --start t.csv", "t.csv"),
        ("t.csv --workers 2", "folder of Parquet files"),
    ],
)
def test_bad_input_gets_one_message_and_nothing_is_written(complete, words, message):
    printed = complete(words, 2)
    assert (printed.out, printed.err.count("Error: ")) == ("", 1)
    assert re.search(message, printed.err)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
    assert Path("t.csv").read_text() == WIDE
