import os
import stat

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rankfill as rf
from rankfill.core.labels import Dialect, Labels, as_objects
from rankfill.files.atomic import check_outputs, replacing
from rankfill.files.output import filled
from rankfill.files.output.filled import FilledTable, write_table
from rankfill.files.output.write import write_records

FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "=cmd|' /C calc'!A0", "'=x", "{=1}", "<r>a</r>"]
CHARACTERS = st.characters(categories=("L", "N", "P", "S"), include_characters=" \n\t,;\"'")
TEXT = st.text(CHARACTERS, min_size=1, max_size=6).map(str.strip).filter(bool)
NAMES = st.lists(st.sampled_from([*FORMULAS, "NA", "007", "1e3"]) | TEXT, min_size=3, max_size=3)
VALUES = arrays(float, (3, 3), elements=st.floats(allow_infinity=False))
DIALECTS = st.sampled_from([Dialect(), Dialect(";", ",", True), Dialect(",", ",")])


def table_of(values, labels=None):
    rows, columns = np.indices(values.shape).reshape(2, -1)
    given = rf.Observations(rows, columns, values.ravel(), values.shape, labels=labels)
    return FilledTable(values, given)


@pytest.mark.parametrize("long", [False, True], ids=["wide", "long"])
@pytest.mark.parametrize("suffix", [".csv", ".tsv.gz", ".parquet", ".xlsx"])
@settings(max_examples=15)
@given(rows=NAMES, columns=NAMES, values=VALUES, dialect=DIALECTS)
def test_labels_and_values_survive_a_round_trip(
    tmp_path_factory, contents, suffix, long, rows, columns, values, dialect
):
    # A last word keeps the labels distinct, and in their order.
    names = (as_objects([x[0] + "#1", x[1], x[2] + "#last"]) for x in (rows, columns))
    table = table_of(values, Labels(*names, dialect=dialect))
    path = tmp_path_factory.getbasetemp() / f"trip{suffix}"
    write_table(path, table, long)
    options = {"layout": "long"} if long else {"labels": 1}
    if suffix in (".csv", ".tsv.gz"):
        options["decimal"] = dialect.decimal
    assert contents(rf.read(path, header=True, **options)) == contents(table.observations)


@pytest.mark.parametrize("suffix", [".npy", ".npy.xz", ".mtx", ".mtx.bz2"])
@given(values=VALUES)
def test_bare_numbers_survive_a_round_trip(tmp_path_factory, contents, suffix, values):
    path = tmp_path_factory.getbasetemp() / f"trip{suffix}"
    write_table(path, table := table_of(values), False)
    assert contents(rf.read(path)) == contents(table.observations)


@given(st.binary(max_size=60) | st.text(',;\t\n"0123.-ax ', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "bytes"
    path.write_bytes(content)
    try:
        assert np.isfinite(rf.read(path).values).all()
    except rf.InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_blocks_join_up(tmp_path, monkeypatch, contents, generator, suffix, long):
    monkeypatch.setattr(filled, "BLOCK_CELLS", 7)
    table = table_of(generator.random((5, 3)), Labels(as_objects("abcde"), as_objects("pqr")))
    write_table(tmp_path / f"t{suffix}", table, long)
    assert contents(rf.read(tmp_path / f"t{suffix}")) == contents(table.observations)


def test_a_label_that_looks_like_a_formula_stays_text(tmp_path):
    write_records(tmp_path / "t.xlsx", {"=name": FORMULAS})
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(x.value, x.data_type) for x in cells] == [(x, "s") for x in ["=name", *FORMULAS]]
    write_records(tmp_path / "t.csv", {"=name": [*FORMULAS[:5], "-80C", "-5"]})
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == [*(f"'{x}" for x in ["=name", *FORMULAS[:5]]), "-80C", "-5"]


@pytest.mark.parametrize(("label", "encoding"), [("Łódź", "cp1250"), ("Москва", "cp1251")])
def test_text_in_any_code_page_gets_its_own_bytes_back(tmp_path, read, label, encoding):
    content = f"n;a;b\n{label};1,5;2\nx;3;4\n".encode(encoding)
    table = read(content)
    write_table(tmp_path / "t.csv", FilledTable(table.values.reshape(2, 2), table), False)
    assert (tmp_path / "t.csv").read_bytes() == content
    assert read(content, encoding=encoding).row_labels[0] == label


def test_text_that_the_code_page_lacks_is_written_as_unicode(tmp_path):
    write_records(tmp_path / "t.csv", {"note": ["≤ 5"]}, Dialect(encoding="cp1252"))
    assert (tmp_path / "t.csv").read_bytes() == "note\n≤ 5\n".encode("utf-8-sig")


def test_a_new_folder_is_not_taken_for_a_file(tmp_path):
    with pytest.raises(rf.InputError, match="is a folder"):
        check_outputs([f"{tmp_path}/results/"])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "t.csv").write_text("old")
    with pytest.raises(rf.InputError, match="No space left"), replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_replaced_file_keeps_its_mode_and_links(tmp_path):
    (path := tmp_path / "t.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(path)
    write_records(link, {"a": [1]})
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("a\n1\n", 0o600)


def test_no_other_name_of_an_input_is_written_to(tmp_path):
    (path := tmp_path / "t.csv").touch()
    (tmp_path / "soft").symlink_to(path)
    os.link(path, tmp_path / "hard")
    for name in "t.csv", "soft", "hard":
        with pytest.raises(rf.InputError, match="over the input"):
            check_outputs([tmp_path / name], [path])
