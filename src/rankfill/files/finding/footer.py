"""Comments, sources and footnotes under a table."""

import re

from rankfill.files.finding.top import TOP_LINES
from rankfill.files.grid import Grid
from rankfill.kernels.arrays import Integers

_MARKED = re.compile(
    r"#\D|```|//|[*†‡©]|\(\d+ rows?( affected)?\)|\x1a|(generated|exported) (on|by|at) ", re.I
)
_HEADING = r"(data )?(source|(foot)?note|quelle)s?"
_TITLED = re.compile(rf"{_HEADING}\s*:", re.I)
_NUMBER = re.compile(r"\W*\d[\d.,'\s]*(e[-+]?\d+)?\D{0,4}", re.I)


def without_footer(grid: Grid, rows: Integers) -> Integers:
    """The rows but for the last ones, if those are remarks and not rows yet to be measured."""
    end = len(rows)
    for k in range(end - 1, max(end - TOP_LINES, 0), -1):
        text, *others = grid.row(rows[k])
        apart = bool(grid.lines[rows[k]] > grid.lines[rows[k - 1]] + 1)
        # Commas may have split a footnote into cells. If the first row starts alike, it is none.
        footnote = _is_titled(text, apart) and not _is_titled(grid.row(rows[1])[0], apart)
        if footnote or (not any(others) and _is_remark(text, apart)):
            end = k
        elif any(map(_NUMBER.fullmatch, others)):
            break
    return rows[:end]


def _is_titled(text: str, apart: bool) -> bool:
    """Whether a line starts like "Source: us", or is set `apart` and starts like "Exported:"."""
    return bool(_TITLED.match(text) or (apart and text.endswith(":")))


def _is_remark(text: str, apart: bool) -> bool:
    """Whether a cell alone on its line has a footnote's mark, or is a sentence set `apart`."""
    worded = len(text.split()) > 2 or re.fullmatch(_HEADING, text, re.I)
    return bool(_MARKED.match(text) or (apart and worded))
