"""Comments, sources and footnotes under a table.

When in doubt a line stays: a footnote kept is an empty row, but a row left out is never measured.
"""

import re

from rankfill.files.finding.top import TOP_LINES
from rankfill.files.grid import Grid
from rankfill.kernels.arrays import Integers

_MARKED = re.compile(
    r"#+($|\D.*\s|\s)|```|//|[*†‡©]|\(\d+ rows?( affected)?\)|\x1a"
    r"|(generated|exported) (on|by|at) ",
    re.I,
)
_HEADING = r"(data )?(source|(foot)?note|quelle)s?"
_TITLED = re.compile(rf"{_HEADING}\s*:", re.I)
_NUMBER = re.compile(r"\W*\d[\d.,'\s]*(e[-+]?\d+)?\D{0,4}", re.I)


def without_footer(grid: Grid, rows: Integers) -> Integers:
    """The rows but for the last ones, if those are remarks and not rows yet to be measured."""
    end, over_a_row = len(rows), False
    for k in range(end - 1, max(end - TOP_LINES, 0), -1):
        text, *others = grid.row(rows[k])
        apart = bool(grid.lines[rows[k]] > grid.lines[rows[k - 1]] + 1)
        numbers = sum(_NUMBER.fullmatch(cell) is not None for cell in others if cell)
        # Commas may have split a footnote into cells, of which one may be a year.
        if numbers > 1 and numbers == sum(map(bool, others)):
            break
        # If the first row starts alike, it is no footnote.
        if _is_heading(text, apart) and not _is_heading(grid.row(rows[1])[0], apart):
            end, over_a_row = k, False
        elif not (over_a_row or numbers) and _is_remark(grid, rows[: k + 1], apart):
            end = k
        elif numbers:
            break
        else:
            over_a_row |= not any(map(_is_prose, [text, *others]))
    return rows[:end]


def _is_heading(text: str, apart: bool) -> bool:
    """Whether it says that notes follow, as "Source: us" does, or "Notes" set `apart`."""
    return bool(_TITLED.match(text) or (apart and re.fullmatch(_HEADING, text, re.I)))


def _is_remark(grid: Grid, rows: Integers, apart: bool) -> bool:
    """Whether the last row has a footnote's mark, or is prose set `apart`, as no label above is."""
    text, *others = grid.row(rows[-1])
    if any(others):
        return apart and text.endswith(":")  # As "Exported:" before a date.
    marked = _MARKED.match(text) is not None
    if not (marked or (apart and _is_prose(text))):
        return False
    above = map(grid.row, rows[1:-1][-TOP_LINES:])
    labels = (label for label, *cells in above if any(map(_NUMBER.fullmatch, cells)))
    return not any(label[:1] == text[0] if marked else _is_prose(label) for label in labels)


def _is_prose(text: str) -> bool:
    """Whether it has more words in lower case than names such as "Republic of the Congo" do."""
    return sum(word.strip(".,;()").isalpha() and word.islower() for word in text.split()) > 2
