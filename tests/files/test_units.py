import numpy as np
import pytest

import rankfill as rf
from rankfill.files.output.filled import FilledTable, write_table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.5%", "-3%", "0"], [12.5, -3, 0]),
        (["12,5 %", "7\xa0%", "NA"], [12.5, 7, None]),
        (["$1,200", "-$950", "$1,20,000"], [1200, -950, 120000]),
        ([" $ 1,200.50 ", " $ (3.25)", " $ -   "], [1200.5, -3.25, 0]),
        (["($5)", "$-2", "$7"], [-5, -2, 7]),
        (["1.200,50 €", "3 €", "-4,5€"], [1200.5, 3, -4.5]),
        (["CHF 1'200", "CHF 5", ""], [1200, 5, None]),
    ],
)
def test_formatted_numbers_are_taken_as_shown(read, contents, cells, values):
    wide = "n,a,b\n" + "".join(f'{n},"{cell}",1\n' for n, cell in zip("xyz", cells, strict=True))
    assert contents(read(wide))[2] == [[value, 1] for value in values]
    long = "row,column,value\n" + "".join(f'x,c{k},"{cell}"\n' for k, cell in enumerate(cells))
    assert contents(table := read(long))[2] == [values]
    assert "taken as they are shown" in table.notes[0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("x,12%,1\ny,0.3,2", "line 2, column a holds '12%' but line 3, column a holds '0.3'"),
        ("x,$5,1\ny,€5,2", r"holds '\$5' but .* one unit"),
        ('x,"1,200 €",1\ny,5 €,2', "'1,200 €'.*--decimal"),
        ("x,5%,1\ny,%,2\nz,6%,1", "holds '%'"),
        ("x,5,1\ny,(6),2\nz,6,1", r"holds '\(6\)'"),
        ("x,5%,1\ny,<6%,2\nz,6%,1", "holds '<6%'"),
    ],
)
def test_units_in_doubt_are_refused(read, cells, message):
    with pytest.raises(rf.InputError, match=message):
        read(f"n,a,b\n{cells}\n")


def test_a_long_table_may_have_a_unit_for_each_column(read, contents):
    table = read("row,column,value\nx,a,5%\nx,b,$2\ny,a,6%\ny,b,$3\n")
    assert contents(table)[2] == [[5, 2], [6, 3]]


def test_a_header_of_percentages_is_no_data(read):
    assert list(read("salt,20%,5%\nx,1,2\ny,3,\n").column_labels) == ["20%", "5%"]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("n;a;b\nx;1,50 %;\ny;;$4\n", "n;a;b\nx;1,50 %;$2,5\ny;3,5 %;$4\n"),
        ("n,a,b\nx,1.50%,\ny,,4\n", "n,a,b\nx,1.50%,2.5\ny,3.5%,4\n"),
    ],
)
def test_filled_cells_get_their_units_back(tmp_path, read, given, written):
    table = FilledTable(np.array([[1.5, 2.5], [3.5, 4]]), read(given))
    write_table(tmp_path / "t.csv", table, False)
    assert (tmp_path / "t.csv").read_text() == written
