"""The streaming reader must give just what the reader of grids gives."""

import gzip

import numpy as np
import pytest

import rankfill as rf
from rankfill.files import bulk
from rankfill.files import read as reader

CELLS = np.random.default_rng(0).permutation(90 * 80)[:6000]
LINES = [f"{cell // 80},ü{cell % 80},{cell % 13}.5,{k}" for k, cell in enumerate(CELLS)]
CLEAN = "\n".join(["user,item,rating,timestamp", *LINES, ""])


@pytest.fixture(autouse=True)
def small_head(monkeypatch):
    monkeypatch.setattr(bulk, "HEAD_BYTES", 8192)


REGULAR = {
    "clean": CLEAN,
    "titles and a footer": "\ufeffRatings\n\n" + CLEAN + "\n,,,\nSource: us\n",
    "Windows": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
    "packed": gzip.compress(CLEAN.encode()),
    "spaces": CLEAN.replace(",", " , "),
    "late padded id": CLEAN + "007,ü1,2,0\n",
    "late quirks": CLEAN + '1 ,"a,b",2,0\n2,u\u03081,?,0\n3,\'=x,"1,234.5",0\n4,new,,0\n',
    "late shorter lines": CLEAN.replace(".5,", ".5," + "0" * 20, 400),
    "per cent": CLEAN.replace(".5,", ".5%,"),
    "equal repeats": CLEAN + "\n" + LINES[0] + "\n",
}


@pytest.mark.parametrize("way", REGULAR)
def test_streaming_agrees_with_the_grid(read, contents, monkeypatch, way):
    with monkeypatch.context() as patch:
        patch.setattr(reader, "read_long", None)
        streamed = read(REGULAR[way])
    monkeypatch.setattr(reader, "read_in_bulk", lambda *_: None)
    expected = read(REGULAR[way])
    assert contents(streamed) == contents(expected)
    assert streamed.labels.dialect == expected.labels.dialect


def test_what_polars_would_misread_goes_to_the_grid(read):
    assert list(read(CLEAN + '1, "new",2,0\n').column_labels)[-1] == "new"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,x,oops,0\n", "line 6002, column rating holds 'oops'"),
        (CLEAN + "1,x,2,5,0\n", "line 6002 has 5 cells"),
        (CLEAN + "1,,2,0\n", "line 6002 has no item"),
        (CLEAN + "1,x,inf,0\n", "row 1, column x is infinite"),
        (CLEAN + "\n" + LINES[0] + "1\n", "timestamp 0 and 01"),
        (CLEAN.replace(",", ";").replace(".", ",") + "1;x;1.234;0\n", "line 6002.*--decimal"),
    ],
    ids=range(6),
)
def test_a_late_fault_is_named(read, text, message):
    with pytest.raises(rf.InputError, match=message):
        read(text)
