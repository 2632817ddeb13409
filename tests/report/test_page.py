import re
from base64 import b64decode
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import rankfill as rf

PARTS = ["verdict", "table", "uncertainty", "held-out", "spectrum", "leverage", "diagnosis"]


def written(completion, folder):
    completion.report(folder / "report.html")
    return (folder / "report.html").read_text("utf-8")


def test_the_page_has_every_part_and_no_address(page):
    html = page.read_text("utf-8")
    assert re.findall(r'<section id="([\w-]+)"', html)[: len(PARTS)] == PARTS
    assert "://" not in html


def test_labels_are_text_in_the_page_and_in_its_pictures(page):
    html = page.read_text("utf-8")
    assert not re.search("<u>|<i>|<b>|<!--|<img src=x", html)
    pictures = map(b64decode, re.findall(r'svg\+xml;base64,([^"]+)', html))
    texts = {text for svg in pictures for text in ElementTree.fromstring(svg).itertext()}
    assert {"$\\frac$", "東京", "a b", "{{ 7 * 7 }}", "&amp;", '"><b>'} <= texts


def test_the_user_s_plot_settings_neither_matter_nor_change(fit, page, tmp_path):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        fit.report(tmp_path / "again.html", title="<i>my</i> table")
        assert matplotlib.rcParams["font.size"] == 30
    assert (tmp_path / "again.html").read_bytes() == page.read_bytes()


def test_the_diagnosis_is_at_the_fit_s_rank(fit, page):
    assert re.findall(r"every cell at rank (\d+)", page.read_text("utf-8")) == [str(fit.rank)]
    assert "(estimated)" not in page.read_text("utf-8")


def test_a_huge_table_gives_a_small_page(generator, tmp_path):
    rows, columns = generator.integers(400, size=(2, 12_000)) * 150
    table = rf.Observations(rows, columns, (1 + rows % 7) * (1 + columns % 11), (60_000,) * 2)
    html = written(rf.complete(table, method="least-squares", rank=1, warn=False), tmp_path)
    assert "Shown: 173 of 60,000 rows" in html
    assert ";;" not in html, "a blank cell is shown"
    assert len(html) < 2_000_000


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        ([[3.0]], "Every cell is measured"),
        ([[1, np.nan], [np.nan, 2]], "Too few cells"),
        (np.where(np.eye(6), np.nan, 0), "exactly low-rank"),
    ],
)
def test_tables_with_little_to_show(table, verdict, tmp_path):
    assert verdict in written(rf.complete(np.array(table), warn=False), tmp_path)


def test_a_page_that_cannot_be_written_is_refused(fit, tmp_path):
    with pytest.raises(rf.InputError, match="does not exist"):
        fit.report(tmp_path / "nowhere" / "report.html")
