import openpyxl
import pandas as pd
import pytest

import rankfill as rf
from rankfill.campaign.sheet import write_suggestions
from tests.campaign.lab import (
    COLUMNS,
    TRUTH,
    ask_lines,
    blank_table,
    cells,
    read_lines,
    stored,
    tell_lines,
    write_lines,
)


def test_a_sheet_has_its_six_columns_and_no_formula(campaign):
    batch, lines = ask_lines(campaign, TRUTH.size)
    assert list(lines[0]) == ["id", "row", "column", "value", "status", "note"]
    assert tuple(line["id"] for line in lines) == batch.ids
    assert {line["column"] for line in lines} == {*COLUMNS[:-1], "'=SUM(A1)"}


def test_labels_that_a_spreadsheet_rewrote_are_matched_through_the_id(campaign):
    rewritten = {"SEPT2": "02-Sep", "007": "7", "1.10": "1.1", "'=SUM(A1)": "#NAME?"}
    batch, lines = ask_lines(campaign, TRUTH.size)
    for line, cell in zip(lines, cells(batch), strict=True):
        line |= {"column": rewritten.get(line["column"], line["column"]), "value": TRUTH[cell]}
    tell_lines(campaign, lines)
    assert stored(campaign) == {cell: TRUTH[cell] for cell in cells(batch)}


def test_ids_and_values_alone_are_enough(campaign):
    batch = campaign.ask(1)
    tell_lines(campaign, [{"Value": 3, "ID": batch.ids[0].upper()}])
    assert stored(campaign) == {cells(batch)[0]: 3}


def test_a_sheet_that_was_sorted_in_part_is_refused(campaign):
    _, lines = ask_lines(campaign, 8)
    shifted = [x | {"id": y["id"], "value": 1} for x, y in zip(lines, lines[::-1], strict=True)]
    with pytest.raises(rf.InputError, match="stands for row drug"):
        tell_lines(campaign, shifted)


def test_the_sheet_of_a_twin_study_is_refused(start):
    first, second = start(), start()
    second.ask(1)
    _, (line,) = ask_lines(first, 1)
    with pytest.raises(rf.InputError, match="is not of this study"):
        tell_lines(second, [line | {"value": 1}])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"value": "failed"}, "belongs in the status column"),
        ({"value": "3", "status": "failed"}, "both a value and the status"),
        ({"status": "done"}, "the value is blank"),
        ({"value": "3", "status": "not sure"}, "the status is 'not sure'"),
        ({"value": "12 mg"}, "the value is .12 mg."),
        ({"value": "2%"}, "a sheet takes no percent or currency sign"),
        ({"value": "1,234"}, "--decimal"),
    ],
)
def test_a_doubtful_line_is_refused_with_its_remedy(campaign, typed, message):
    _, (line,) = ask_lines(campaign, 1)
    with pytest.raises(rf.InputError, match=f"line 2: .*{message}"):
        tell_lines(campaign, [line | typed])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_sheet_as_a_european_spreadsheet_saves_it(campaign, tmp_path, encoding):
    batch, (first, second) = ask_lines(campaign, 2)
    lines = [
        "Messungen für März;;;",
        "",
        "Id; Value ;Status;Note",
        f"{first['id']};-1,5;OK;schön",
        ";;;",
        f"{second['id']};n/a;;",
        "gezeichnet;;;",
    ]
    (tmp_path / "sheet.csv").write_bytes("\r\n".join(lines).encode(encoding))
    campaign.tell_sheet(tmp_path / "sheet.csv")
    assert stored(campaign) == {cells(batch)[0]: -1.5}
    assert campaign.history()[-1][-2:] == ("schön", "sheet.csv")


def test_sheets_are_written_as_the_table_was(start, tmp_path):
    (tmp_path / "table.csv").write_text("drug;x;y\na;1,5;\nb;2,5;3,5\n")
    campaign = start(rf.read(tmp_path / "table.csv"))
    campaign.write_measurements(tmp_path / "raw.csv")
    assert ";a;x;1,5;measured;" in (tmp_path / "raw.csv").read_text()


def test_a_label_that_the_code_page_lacks_can_be_added(start, tmp_path):
    (tmp_path / "table.csv").write_bytes("n,x,y\nä,1,\nb,2,3\n".encode("cp1252"))
    campaign = start(rf.read(tmp_path / "table.csv"))
    campaign.add(rows=["α"])
    assert campaign.outline.labels.dialect.encoding == "utf-8"


def test_a_sheet_tells_repeated_labels_apart(start, tmp_path):
    (tmp_path / "table.csv").write_text("n,a,a\nx,1,\ny,,2\n")
    campaign = start(rf.read(tmp_path / "table.csv"))
    _, lines = ask_lines(campaign, 2)
    tell_lines(campaign, [x | {"value": {"a": 3, "a (2)": 4}[x["column"]]} for x in lines])
    assert stored(campaign) == {(0, 0): 1, (0, 1): 4, (1, 0): 3, (1, 1): 2}


def test_a_sheet_that_cannot_be_read_is_not_written_over(campaign, tmp_path):
    (path := tmp_path / "sheet.csv").write_text("id,row,column,value\nr1c1,x,a,1,5\n")
    with pytest.raises(
        rf.InputError, match=r"may be a sheet that holds results.*line 2 has 5 cells"
    ):
        campaign.write_history(path)


def test_a_workbook_goes_out_and_comes_back(campaign, tmp_path):
    batch, path = campaign.ask(TRUTH.size), tmp_path / "sheet.xlsx"
    campaign.write_sheet(path)
    book = openpyxl.load_workbook(path)
    for line, cell in zip(book.active.iter_rows(min_row=2), cells(batch), strict=True):
        assert (line[2].value, line[2].data_type) == (COLUMNS[cell[1]], "s")
        line[3].value = TRUTH[cell] / 8
    book.save(path)
    campaign.tell_sheet(path)
    assert stored(campaign) == {cell: TRUTH[cell] / 8 for cell in cells(batch)}


def test_a_long_table_s_own_titles_serve_as_a_header(start):
    frame = pd.DataFrame({"drug": list("aab"), "dose": [1, 2, 1], "line": list("xyx"), "ic50": 1.0})
    campaign = start(rf.Observations.from_long(frame, ["drug", "dose"], "line", "ic50"))
    tell_lines(campaign, [{"line": "y", "ic50": 9, "dose": 1, "drug": "b"}])
    assert stored(campaign)[2, 1] == 9


def test_a_sheet_of_suggestions_can_be_told(campaign, tmp_path):
    batch = campaign.ask(1)
    write_suggestions(tmp_path / "next.csv", blank_table(), batch.rows, batch.columns)
    tell_lines(campaign, [read_lines(tmp_path / "next.csv")[0] | {"value": 2}])
    assert stored(campaign) == {cells(batch)[0]: 2}


def test_a_file_that_names_no_cells_gets_one_message(campaign):
    with pytest.raises(rf.InputError, match=r"told\.csv is not a sheet"):
        tell_lines(campaign, [{"well": "A1", "value": 1}])


def test_results_that_were_not_told_are_not_written_over(campaign, tmp_path):
    _, (line,) = ask_lines(campaign, 1)
    path = write_lines(tmp_path / "sheet.csv", [line | {"value": 1}])
    for write in campaign.write_sheet, campaign.write_measurements, campaign.write_history:
        with pytest.raises(rf.InputError, match="tell it first"):
            write(path)
    assert not stored(campaign)
    campaign.tell_sheet(path)
    assert campaign.write_sheet(path) == len(read_lines(path)) == 0


def test_nor_are_tables_and_studies(start, tmp_path):
    campaign, other = start(), start()
    table = write_lines(tmp_path / "long.csv", [{"row": "drug a", "column": "7", "value": 1}])
    campaign.tell_sheet(table)
    for path, message in (table, "not a sheet"), (other.path, "a study"), (campaign.path, "input"):
        with pytest.raises(rf.InputError, match=message):
            campaign.write_sheet(path)
