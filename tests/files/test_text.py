import bz2
import gzip
import lzma

import numpy as np
import pytest

import rankfill as rf

WIDE = "city,p,q,r\nZürich,1.5,,1234.5\nNew York,0,-2,3\nNA,,4.25,1e-3\n"
LONG = (
    "city,test,score\nZürich,p,1.5\nNew York,p,0\nNew York,q,-2\nZürich,r,1234.5\n"
    "New York,r,3\nNA,q,4.25\nNA,r,1e-3\n"
)
VALUES = [[1.5, None, 1234.5], [0, -2, 3], [None, 4.25, 0.001]]
TABLE = ["Zürich", "New York", "NA"], ["p", "q", "r"], VALUES


def european(text):
    return text.replace(",", ";").replace(".", ",")


def each_line(pattern):
    return lambda text: "".join(pattern.format(line) for line in text.splitlines())


SAVED = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": european,
    "grouped by points": lambda text: european(text).replace("1234", "1.234"),
    "grouped by spaces": lambda text: european(text).replace("1234", "1\xa0234"),
    "grouped by commas": lambda text: text.replace("1234.5", '"1,234.5"'),
    "true minus": lambda text: text.replace("-2", "−2"),
    "all quoted": lambda text: each_line('"{}"\n')(text.replace(",", '","')),
    "spaces": lambda text: each_line(" {} \n")(text.replace(",", " , ")),
    "Windows lines": each_line("{}\r\n"),
    "old Mac lines": each_line("{}\r"),
    "no last newline": str.strip,
    "blank lines": each_line("\n{}\n"),
    "empty rows": each_line("{}\n,,\n"),
    "empty margins": each_line(",{},,\n"),
    "titles": lambda text: "Survey of 2020, final\nRun by us,,\n\n" + text,
    "comments": lambda text: "# made by a script\n" + text + "# the end\n",
    "separator hint": lambda text: "sep=;\n" + european(text),
    "footer": lambda text: text + "\nSource: our own\nAll of it is provisional\n",
    "footer with commas": lambda text: text + "Note: in mg, rounded, 2020\n",
    "footnotes": lambda text: text + "* provisional\n\nNotes\n1,Includes all of Wales\n",
    "export date": lambda text: text + "\nExported:,2024-01-01\n",
    "settings above": lambda text: "Reader,X 3000\nDegrees,25\n\n" + text,
    "units": lambda text: text.replace("\n", "\n,,mg\n", 1),
    "notes beside": lambda text: each_line("{},,,\n")(text).replace("3,,,", "3,,factor,7", 1),
    "database": lambda text: text.replace("\n", "\n----,---,---\n", 1) + "(3 rows)\n",
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "Windows encoding": lambda text: european(text).encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, contents, text, way):
    assert contents(read(SAVED[way](text))) == TABLE


@pytest.mark.parametrize("gap", ["NA", "n/a", "NaN", "#N/A", "#NV", "null", "?", "-", ".", ".."])
def test_the_usual_spellings_of_a_gap(read, contents, gap):
    assert contents(read(WIDE.replace(",,", f",{gap},"))) == TABLE


@pytest.mark.parametrize("name", ["España", "ä", "Tromsø", "São Tomé", "µg/m³", "Côte d’Ivoire"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_one_accent_among_many_numbers(read, name, encoding):
    assert read(f"n,a\n{name},1\n".encode(encoding) + b"x,1.5\n" * 200).row_labels[0] == name


def test_further_spellings_of_a_gap(read, contents):
    text = WIDE.replace(",,", ",99.0,", 1).replace(",,", ",n.d.,")
    assert contents(read(text, missing=[99, "n.d."])) == TABLE


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("1.5,2\n3,\n", None, None),
        ("1.5 2\n3   nan\n", None, None),
        ("a,b\n1.5,2\n3,\n", None, ["a", "b"]),
        ("x,1.5,2\ny,3,\n", ["x", "y"], None),
        (",0,1\n0,1.5,2\n1,3,\n", ["0", "1"], ["0", "1"]),
        ('"a","b"\n"1",1.5,2\n"2",3,NA\n', ["1", "2"], ["a", "b"]),
        ("country,1990,1991\nx,1.5,2\ny,3,\n", ["x", "y"], ["1990", "1991"]),
        ("patient,a,b\n17,1.5,2\n4,3,\n", ["17", "4"], ["a", "b"]),
        ("lot,a,b\n007,1.5,2\n120,3,\n", ["007", "120"], ["a", "b"]),
        ("date,a,b\n2020-01-02,1.5,2\n2020-01-03,3,\n", ["2020-01-02", "2020-01-03"], ["a", "b"]),
        ("name,code,a,b\nx,X,1.5,2\ny,Y,3,\n", ["x", "y"], ["a", "b"]),
        ("name,a,b,comment\nx,1.5,2,\ny,3,,redo\n", ["x", "y"], ["a", "b"]),
        ("name,a,b\nx,1.5,2\ny,3,\nTotal,4.5,2\n,,\n", ["x", "y"], ["a", "b"]),
        ("name,a,b,Total\nx,1.5,2,3.5\ny,3,,3\n", ["x", "y"], ["a", "b"]),
        ("name,All,a,b\nGesamt,6.5,4.5,2\nx,3.5,1.5,2\ny,3,3,\n", ["x", "y"], ["a", "b"]),
        ("name,a,b\nx,1.5,2\ny,3,\nSum,4.5,2\nMean,2.25,2\nSD,1.1,\n", ["x", "y"], ["a", "b"]),
        ("n,a,b,Total 2020\nx,1.5,2,3.5\ny,3,,3\n", ["x", "y"], ["a", "b"]),
        ("n,a,b\nx,1.5,2\ny,3,\ncount,2,1\nmean,2.25,2\n25%,1.9,2\n", ["x", "y"], ["a", "b"]),
        (",v,v\ntest,a,b\nname,,\nx,1.5,2\ny,3,\n", ["x", "y"], ["a", "b"]),
        (",v,v\nitem,31,7\nid,,\nx,1.5,2\ny,3,\n", ["x", "y"], ["31", "7"]),
        ("n,a,b\n9:00,1.5,2\n9:30,3,\nSource: us\n", ["9:00", "9:30"], ["a", "b"]),
        ("# a b\n1.5 2\n3 nan\n", None, ["a", "b"]),
        (",name,a,b\n0,x,1.5,2\n1,y,3,\n", ["x", "y"], ["a", "b"]),
        ("| n | a | b |\n|---|--:|--:|\n| x | 1.5 | 2 |\n| y | 3 | |\n", ["x", "y"], ["a", "b"]),
        ("n,a,b\nSource: x,1.5,2\nSource: y,3,\n", ["Source: x", "Source: y"], ["a", "b"]),
    ],
)
def test_labels_are_told_from_values(read, contents, text, rows, columns):
    assert contents(read(text)) == (rows, columns, [[1.5, 2], [3, None]])


@pytest.mark.parametrize(("last", "height"), [(",6,9", 3), (",2,3", 4), ("Total,7,5", 4)])
def test_a_last_row_is_left_out_only_if_it_adds_up(read, last, height):
    assert read(f"n,a,b\nx,1,2\ny,2,3\nz,3,4\n{last}\n").shape == (height, 2)


def test_subtotals_are_left_out(read):
    table = read("n,a,b\nw,1,2\nx,2,\nEast Total,3,2\ny,4,1\nz,1,1\nWest Total,5,2\nAll,8,4\n")
    assert list(table.row_labels) == list("wxyz")
    assert "on lines 4 ('East Total'), 7 ('West Total') and 8 ('All') left out" in table.notes[0]


def test_rows_that_are_yet_to_be_measured_are_no_footer(read):
    assert read(WIDE + "Isle of Man,,,\n\nNew Delhi\n").shape == (5, 3)


def test_a_long_table_may_name_each_row_once(read, contents):
    table = read("site,test,value\nx,a,1\n,b,2\ny,a,3\n,b,4\n")
    assert contents(table) == (["x", "y"], ["a", "b"], [[1, 2], [3, 4]])


def test_a_long_table_as_statistical_offices_publish_it(read):
    lines = (f"F,1/1/24,A,PC,N,T,{x},{2000 + k},{k}.5,,2" for x in "pq" for k in range(3))
    header = "flow,updated,freq,unit,adj,sex,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG,decimals"
    assert read("\n".join([header, *lines])).shape == (2, 3)


def test_a_long_table_may_end_in_a_total(read, contents):
    table = read(LONG + "Total,,1241.251\n")
    assert contents(table) == TABLE
    assert "the totals on line 9 ('Total') left out" in table.notes[0]


def test_row_numbers_before_the_names_are_no_values(read):
    table = read("Nr;Probe;a;b\n1;x;1;2\n2;y;3;\n3;z;5;6\n")
    assert (list(table.row_labels), list(table.column_labels)) == (["x", "y", "z"], ["a", "b"])


def test_a_long_table_as_r_melts_it(read, contents):
    table = read('"","Var1","Var2","Freq"\n"1","x","a",1\n"2","y","a",2\n"4","y","b",4\n')
    assert contents(table) == (["x", "y"], ["a", "b"], [[1, None], [2, 4]])


@pytest.mark.parametrize("header", ["n,c,,t,\n,1,2,1,2", "arm,c,c,t,t\nrep,1,2,1,2\nsite,,,,"])
def test_a_header_of_two_lines_is_joined(read, header):
    table = read(f"{header}\nx,1.5,2.5,3.5,\ny,2.5,,4.5,5.5\n")
    assert list(table.column_labels) == ["c / 1", "c / 2", "t / 1", "t / 2"]
    assert (list(table.row_labels), len(table)) == (["x", "y"], 6)


def test_a_first_row_that_repeats_is_no_second_header(read):
    assert len(read("n,c,c,t,t\nx,1,2,2,3\ny,2,,4,5\n")) == 7


def test_a_group_named_on_its_first_row_names_them_all(read):
    table = read("group,n,a,b\nA,p,1,\n,q,,2\nB,p,3,4\n,q,5,6\n", labels=2)
    assert list(table.row_labels) == [("A", "p"), ("A", "q"), ("B", "p"), ("B", "q")]


def test_what_is_no_path_is_refused():
    with pytest.raises(rf.InputError, match="name of a file is needed here, not a list"):
        rf.read([[1, 2]])


def test_with_no_labels_a_blank_row_or_column_keeps_its_place(read, contents):
    assert contents(read(",,\n1.5,,2\n,,\n"))[2] == [[None] * 3, [1.5, None, 2], [None] * 3]


def test_sparse_first_rows_are_not_taken_for_settings(read):
    assert read("x,1,,\ny,,2,\n\nz,4.5,1,2\nw,1,,\n").shape == (4, 3)


def test_a_table_with_no_values_yet(read):
    assert read("drug,a,b,c\nx,,,\ny,,,\n").shape == (2, 3)


def test_a_long_table_with_numeric_ids_and_further_columns(read, contents):
    table = read("userId,movieId,rating,timestamp\n7,30,4,901\n7,4,3,902\n2,4,5,903\n")
    assert contents(table) == (["2", "7"], ["4", "30"], [[5, None], [3, 4]])
    assert "not used: timestamp" in table.notes[0]


@pytest.mark.parametrize(
    ("header", "line", "count", "shape"),
    [
        ("a,b,c", lambda k: f"{k // 5500},{k % 5500},1.5", 6000, (2, 5500)),
        ("sensor,time,reading", lambda k: f"s{k // 6},{k % 6 / 2},{k}.5", 24, (4, 6)),
        (",drug,cell,ic50", lambda k: f"{k},d{k // 6},c{k % 6},{k}.5", 24, (4, 6)),
        ("drug,0.1,0.3,1,3,10,30", lambda k: f"d{k},{k}.123,9.87,1.23,,5.55,4.44", 6, (6, 6)),
    ],
)
def test_layouts_that_show_only_in_many_lines(read, header, line, count, shape):
    assert read("\n".join([header, *map(line, range(count))])).shape == shape


def test_repeated_labels_are_kept_apart_and_noted(read):
    table = read("n,a,b\nx,1.5,2\ny,3,\nx,4,5\n")
    assert table.shape == (3, 2)
    assert "2 rows labelled 'x' kept apart" in table.notes[0]


def test_labels_that_look_like_slips_are_noted(read):
    table = read("row,column,value\né,p,1\ne\u0301,q,2\nb,P,3\n")
    assert table.shape == (2, 3)
    assert "'p' and 'P' are taken as different" in table.notes[0]


RATINGS = "".join(f"{k * 37 % 101},{k % 5},{k % 3 or ''},{k % 4}\n" for k in range(12))
DEPTHS = "".join(f"{k / 2},{k % 3},{k % 2 * 2 or ''}\n" for k in range(11)) + "5.5,2,\n"
PEOPLE = "".join(f"{20 + k * 7 % 19},{150 + k * k % 41},60.5\n" for k in range(30))
DOSES = "".join(f"{2**k / 10},{k % 3},{k * 3 % 4 or ''}\n" for k in range(8))
AMBIGUOUS = [
    ("age,height,weight\n" + PEOPLE, "or else --wide", {"layout": "long"}, 1815),
    ("name,city,score\nx,p,2.5\ny,q,3\nz,p,4\n", "or else --wide", {"labels": 2}, 9.5),
    ("dose,a,b\n" + DOSES, "'dose' may hold labels", {"labels": 1}, 19),
    ("salt,a,b\n5%,1.5,2\n10%,3,\n", "'salt' may hold labels", {"labels": 1}, 6.5),
    ("g,rep,a,b\n" + "x,1,1,\nx,2,,1\n" * 3, "'rep' may hold labels", {"labels": 2}, 6),
    ('n,a,b\nx,"1,234",2\ny,3,\n', "line 2, column a .*--decimal", {"decimal": "."}, 1239),
    ("n;a;b\nx;1,234;2\ny;3;\n", "line 2, column a .*--decimal", {"decimal": ","}, 6.234),
    ("n;a;b\nx;1.234;2\ny;3;\n", "line 2, column a .*--decimal", {"decimal": ","}, 1239),
    ("i,j,v\n0,0,1.5\n0,1,1\n1,0,2\n", "--row i --column j .*--wide", {"layout": "long"}, 4.5),
    ("foo,a,b\n101,1.5,2\n102,2.5,\n103,3,4.5\n", "--labels 1 .*--labels 0", {"labels": 1}, 13.5),
    ("foo,a,b,c\n" + RATINGS, "'foo' may hold labels", {"labels": ["foo"]}, 51),
    ("depth,a,b\n" + DEPTHS, "'depth' may hold labels", {"labels": 1}, 22),
    ("n,dose,t1,t2,t3\nx,5,1,2,\ny,5,1,,3\n", "--labels 2", {"labels": "n,dose"}, 7),
    ("drug,0.1,1,10\nx,98,70,\ny,95,,12\n", "--header or --no-header", {"header": True}, 275),
    ("drug,1,1,3,9\nx,8,7,,1\ny,9,,2,1\n", "--header or --no-header", {"header": True}, 28),
    ("Jahr,a,b\n2001,15,25\n2002,35,\n2003,1,2200\n", "'Jahr' may hold", {"labels": 1}, 2276),
    ("5,9,7\n1.5,2.5,3.5\n4.5,,6.5\n", "--header or --no-header", {"header": True}, 18.5),
    (
        "row,column,year,value\nx,a,2000,1\nx,a,2001,2\ny,b,2000,3\ny,a,2000,3\n",
        "year 2000 and 2001.*--average-repeats",
        {"average_repeats": True},
        7.5,
    ),
]


@pytest.mark.parametrize(("text", "message", "options", "total"), AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, message, options, total):
    with pytest.raises(rf.InputError, match=message):
        read(text)
    assert read(text, **options).values.sum() == pytest.approx(total)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WIDE.replace("-2", "oops"), "line 3, column q holds 'oops'"),
        (LONG.replace("-2", "<10"), "line 4, column score holds '<10'"),
        ("a,b\n1,1\noops,2\n3.5,\n", "line 3, column a holds 'oops'"),
        ("n,a,b\nx,1,\ny,3,oops\nz,1,\n", "line 3, column b holds 'oops'"),
        ("n,math,code\nx,1,2.5\ny,3,oops\nz,1,4.5\n", "line 3, column code holds 'oops'"),
        ("n,a,b\nx,nd,1\ny,nd,2\nz,1,\n", "line 2, column a holds 'nd'"),
        ("n,a,b\nx,10 mg,1\ny,20 mg,\n", "with no unit"),
        ("n,a,b\nwho,how tall,how old\nx,1,2\ny,3,\n", "remove line 2, or give --skip 1"),
        (",a,b\nz,nd,nd\nx,1,2\ny,3,\n", "line 2, column a holds 'nd'"),
        ("n,2001,2002\nx,1.5,2\n\nm,2001,2002\ny,3,\n", "line 4 repeats the header"),
        ("n,a,b\nx,TRUE,FALSE\n", "only text such as 'FALSE'"),
        (WIDE.replace("-2", "inf"), "row New York, column q is infinite"),
        ("n,a,b\nx,inf,1\ny,inf,2\nz,1,3\n", "row x, column a is infinite"),
        (WIDE.replace("New York", "New, York"), "line 3 has 5 cells"),
        (WIDE.replace("New", '"New'), "line 3 has a quotation mark"),
        (LONG + ",p,7\n", "line 9 has no city"),
        ("a,b,c\n", "no rows"),
        ("", "empty"),
        (gzip.compress(WIDE.encode(), mtime=0)[:-9], "cut short"),
        (b"%PDF-1.7", "a PDF"),
        (b"\xd0\xcf\x11\xe0\xa1", "save it as .xlsx"),
        ("n,a\nŤažký,1\n".encode("cp1250"), "cannot be read as text.*--encoding"),
        ("n a b c\nx 1 2 3\ny 3   4\n", "line 3 has 3 cells .*write NA"),
        ("n,a,b\nx,1.5 ± 0.2,1\ny,2.5 ± 0.1,\n", "column a holds '1.5 ± 0.2'"),
        (bytes(range(256)), "cannot be read as text"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(read, content, message):
    with pytest.raises(rf.InputError, match=f"table: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "town"}, "no column has the name 'town'"),
        ({"labels": 9}, "not within"),
        ({"labels": 1, "row": "city"}, "one kind only"),
        ({"sheet": 1}, "for workbooks"),
        ({"encoding": "morse"}, "no encoding"),
        ({"encoding": "hex"}, "no encoding"),
        ({"separator": 1}, "separator is text, not 1"),
        ({"labels": [1.5]}, "labels is a column's name"),
        ({"skip": True}, "skip is a number"),
        ({"missing": {9: 0}}, "missing is a word"),
        ({"separator": "::"}, "one character"),
        ({"header": 0}, "True or False"),
        ({"colour": "red"}, "no option colour"),
    ],
)
def test_bad_options_are_refused(read, options, message):
    with pytest.raises(rf.InputError, match=message):
        read(WIDE, **options)


def test_options_may_come_from_numpy(read):
    assert len(read(WIDE, labels=np.array(["city"]), missing=np.int64(3), skip=np.int8(0))) == 6
