"""No row is taken for a header, a title or a footnote without a word."""

import re

import numpy as np
import pandas as pd
import pytest

import rankfill as rf

TABLE = "n,a,b,c\nx,1.5,2,3\ny,2,,4.5\n"


def levelled(levels, names=None, title=None, labels="uvw", blank=False):
    columns = pd.MultiIndex.from_product(levels, names=names)
    values = np.random.default_rng(0).normal(size=(len(labels), len(columns))).round(2)
    values[:blank] = np.nan
    return pd.DataFrame(values, pd.Index(list(labels), name=title), columns).to_csv()


@pytest.mark.parametrize(("title", "labels"), [(None, "uvw"), ("name", "uvw"), ("drug", "UVW")])
def test_a_named_level_of_numbers_is_part_of_the_header(read, title, labels):
    table = read(levelled([["ctl", "trt"], [1, 2]], ["group", "rep"], title, labels))
    assert list(table.row_labels) == list(labels)
    assert list(table.column_labels) == ["ctl / 1", "ctl / 2", "trt / 1", "trt / 2"]
    assert f"a header of {2 + bool(title)} lines" in table.notes[0]


@pytest.mark.parametrize("above", ["", "Plate 7\n\n"])
@pytest.mark.parametrize(
    ("text", "label"),
    [
        (levelled([["c", "t"], ["x", "y"]], blank=True), "u"),
        (levelled([["c", "t"], ["x", "y"]], ["group", "arm"], blank=True), "u"),
        ("n,c,c,t,t\nu,1,2,1,2\nv,2,,4,5\nw,1,1,,3\n", "u"),
        ("n,c,c,t,t\nu,1,2,2,3\nv,,,,\nw,1,1,,3\n", "u"),
    ],
)
def test_a_line_that_may_be_header_or_row_is_settled_as_the_message_says(read, above, text, label):
    with pytest.raises(rf.InputError, match=rf"\({label}.* part of the header") as caught:
        read(above + text)
    advice = re.findall(r"(?:--skip (\d) )?--header-lines (\d)", str(caught.value))
    as_header, as_row = (
        read(above + text, skip=int(skip or 0), header_lines=int(count)) for skip, count in advice
    )
    assert (list(as_header.row_labels), list(as_row.row_labels)) == (list("vw"), list("uvw"))
    assert as_header.shape[1] == as_row.shape[1] == 4


def test_doses_beside_a_blank_corner_are_not_read_as_values(read):
    values = np.random.default_rng(0).normal(size=(12, 4)).round(2)
    frame = pd.DataFrame(values, columns=[0.1, 1, 10, 100])
    assert read(frame.to_csv()).shape == (12, 4)
    with pytest.raises(rf.InputError, match="--header or --no-header"):
        read(frame.iloc[[0, 2, 3, 7, 8]].to_csv())


def test_two_levels_of_numbers_are_not_read_as_values(read):
    text = levelled([[5, 10], [1, 2]], ["salt", "rep"])
    with pytest.raises(rf.InputError, match="--header or --no-header"):
        read(text)
    assert list(read(text, header=True).column_labels) == ["5 / 1", "5 / 2", "10 / 1", "10 / 2"]


@pytest.mark.parametrize("options", [{"header_lines": 0}, {"header_lines": 3}])
def test_an_impossible_header_is_refused(read, options):
    with pytest.raises(rf.InputError, match="--header-lines"):
        read(TABLE, **options)


@pytest.mark.parametrize(
    "text",
    [
        "EU / US,3.5,4.1,2.2\nEU / UK,2.2,4.5,6.1\nUS / UK,3.3,,9.2\n",
        "#aa0000,,,\n#bb0000,2.2,4.5,1.1\n#cc0000,3.3,,9.2\n",
    ],
)
def test_a_first_label_like_the_others_starts_a_row(read, text):
    assert read(text).shape == (3, 3)


def test_two_titles_in_the_corner_mark_a_header(read):
    assert read("drug / dose,0.1,1,10\nx,98,70,\ny,95,,12\n").shape == (2, 3)


@pytest.mark.parametrize(
    "first",
    [
        "EU / US,3.5,4.1,2.2",
        "Private label,3.5,4.1,2.2",
        ",3.5,4.1,2.2",
        "x,nd,nd,2.2",
        "x,1,,\ny,,2,\nz,0.1,1,10",
    ],
)
def test_a_first_row_that_looks_like_a_header_is_asked_about(read, first):
    text = first + "\np,2.2,4.5,1.1\nq,3.3,,1.2\n"
    with pytest.raises(rf.InputError, match="--header or --no-header"):
        read(text)
    assert read(text, header=False, missing="nd").shape == (text.count("\n"), 3)


@pytest.mark.parametrize(
    ("last", "labels"),
    [
        (",,,\nLlama 3 8B,,,", ["Llama 3 8B"]),
        ("\nRepublic of the Congo", ["Republic of the Congo"]),
        ("#aa0000,1,,\n#bb0000,,,", ["#aa0000", "#bb0000"]),
        ("*1,1,,\n*2,,,", ["*1", "*2"]),
        ("a b c,1,,\n\nheat shock protein,,,", ["a b c", "heat shock protein"]),
        ("*z,NA,,", ["*z"]),
        ("*z,,,\nw,,,", ["*z", "w"]),
        ("\nGroup B:,1,,", ["Group B:"]),
        ("Note: z,1,2,", ["Note: z"]),
        ("z,,,\n\nAll values are rounded.\n* by us", ["z"]),
    ],
)
def test_last_rows_are_no_footnotes(read, last, labels):
    assert list(read(f"{TABLE}{last}\n").row_labels) == ["x", "y", *labels]


def test_what_was_left_out_is_quoted(read):
    note = read("Survey\n\nn,a,b,,\n,mg,kg,,\nx,1,2,,redo\ny,3,,,\nSource: us, 2020\n").notes[0]
    assert re.findall(r"left out \('(.*?)'\)", note) == [
        "Survey",
        "Source: us, 2020",
        "mg, kg",
        "redo",
    ]
