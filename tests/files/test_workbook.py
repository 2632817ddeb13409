import io
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import rankfill as rf

ROWS = [["site", 2001, 2002], ["007", 1.5, 2], [datetime(2020, 1, 2), " 3 ", "#N/A"]]
TABLE = ["007", "2020-01-02"], ["2001", "2002"], [[1.5, 2], [3, None]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_table_under_titles_beside_a_sheet_of_notes(read, contents):
    rows = [["Results"], [], *([None, *row] for row in ROWS)]
    table = read(workbook(about=[["Made by us"]], data=rows))
    assert contents(table) == TABLE
    assert "the sheet 'data'" in table.notes[0]


def test_several_tables_need_a_choice(read, contents):
    content = workbook(old=[*ROWS, ["x", 1, 2]], new=ROWS)
    with pytest.raises(rf.InputError, match=r"'old', 'new' each hold a table.*--sheet"):
        read(content)
    assert contents(read(content, sheet="NEW")) == contents(read(content, sheet=2)) == TABLE
    with pytest.raises(rf.InputError, match="no sheet 'newer'; the sheets are 'old', 'new'"):
        read(content, sheet="newer")


def test_a_decimal_comma_concerns_only_numbers_typed_as_text(read, contents):
    content = workbook(data=[["n", "a", "b"], ["x", 1.234, "1,234"]])
    assert contents(read(content, decimal=","))[2] == [[1.234, 1.234]]


@pytest.mark.parametrize("levels", [[[2020, 2021], "ab"], ["xy", [1, 2]], ["xy", "uv", "ab"]])
def test_merged_headers_as_pandas_writes_them(read, contents, levels):
    columns = pd.MultiIndex.from_product(list(map(list, levels)))
    frame = pd.DataFrame(1.5, pd.Index(["p", "q"], name="site"), columns)
    frame.to_excel(file := io.BytesIO())
    names = [" / ".join(map(str, column)) for column in columns]
    assert contents(read(file.getvalue())) == (["p", "q"], names, frame.to_numpy().tolist())
    assert contents(read(frame.to_csv())) == contents(read(file.getvalue()))


def test_a_formula_gives_its_saved_result(read, contents):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for k, row in enumerate([["n", "a", "b"], ["x", 1, 2], ["y", 3]]):
            sheet.write_row(k, 0, row)
        sheet.write_formula(2, 2, "=B3*2", value=6)
    assert contents(read(file.getvalue()))[2] == [[1, 2], [3, 6]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(data=[*ROWS, ["x", "=1+1", 2]]), "B4 holds a formula that was never computed"),
        (workbook(data=[*ROWS, ["x", "#DIV/0!", 2]]), "line 4, column 2001 holds '#DIV/0!'"),
        (workbook(data=[*ROWS, ["x", datetime(2020, 3, 1), 2]]), "holds '2020-03-01'"),
        (workbook(data=[]), "empty"),
        (workbook(data=ROWS)[:-40], "damaged"),
    ],
    ids=range(5),
)
def test_faults_are_refused(read, content, message):
    with pytest.raises(rf.InputError, match=message):
        read(content)
