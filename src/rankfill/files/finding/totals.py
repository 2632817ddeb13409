"""Totals and other statistics in a table, which are no measurements."""

import re

import numpy as np
import polars as pl

from rankfill.core.wording import named
from rankfill.files.grid import Grid
from rankfill.kernels.arrays import Floats, Mask

# As spreadsheets and their pivot tables name them, in the commoner languages.
_SUM = (
    r"(?i)(^|\s)((sub)?totals?|sum|all|overall|totaal|totale|(zwischen)?summe|summa|suma|somme"
    r"|gesamt(ergebnis)?|ergebnis|razem|celkem|итого)\b|合[計计]|[总小]计"
)
_CENTRE = re.compile(
    r"((grand|row|column|overall) )?(total|all|overall|mean|average|avg|median|mittelwert|moyenne"
    r"|promedio)[.:]?",
    re.I,
)
_SPREAD = re.compile(r"(sd|std|std?\.? ?dev|sem?|cv|min|max|count|n|\d\d%)[.:]?", re.I)
_EDGE = 12  # The most lines that totals and what follows them may take.


@np.errstate(over="ignore", invalid="ignore")
def find_totals(values: Floats, names: pl.Series) -> Mask:
    """Which rows are totals: of the rest, at either edge, or of the run of rows above them."""
    summing, end = names.str.contains(_SUM).to_numpy(), len(values)
    found = _subtotals(values, summing)
    edge = end  # Where the statistics at the foot begin.
    while edge > max(end - _EDGE, 2) and (
        summing[edge - 1] or _may_follow_totals(names[edge - 1], values[edge - 1])
    ):
        edge -= 1
    for row in range(edge, end):
        rests = (values[:stop][~found[:stop]] for stop in {edge, row})
        if found[row] or any(_is_total(names[row], summing[row], values[row], x) for x in rests):
            spread = [k for k in range(edge, row) if _SPREAD.fullmatch(names[k])]
            found[spread], found[row:] = True, ~np.isnan(values[row:]).all(axis=1)
            break
    if np.count_nonzero(~found) > 2 and (summing[0] or _may_follow_totals(names[0], values[0])):
        found[0] = _is_total(names[0], summing[0], values[0], values[1:][~found[1:]])
    return found


def totals_notes(labels: Grid) -> list[str]:
    """What the summary says about the lines of totals that have these labels."""
    if not len(labels):
        return []
    lines = named("line", range(len(labels)), lambda k: f"{labels.lines[k]} ({labels.shown(k)!r})")
    return [f"the totals on {lines} left out"]


def _subtotals(values: Floats, summing: Mask) -> Mask:
    """Which of the rows named as sums add up the rows since the last one so named."""
    found, begin = np.zeros(len(values), bool), 0
    for row in np.flatnonzero(summing).tolist():
        found[row] = row > begin + 1 and _agrees(values[row], _sums(values[begin:row]))
        begin = row + 1
    return found


def _may_follow_totals(name: str, line: Floats) -> bool:
    """Whether a line is named as a statistic, or lacks a name or values."""
    statistic = _CENTRE.fullmatch(name) or _SPREAD.fullmatch(name)
    return bool(statistic or not name or np.isnan(line).all())


def _is_total(name: str, summing: bool, line: Floats, others: Floats) -> bool:
    """Whether a line is the sum, mean or median of the others, and its name says so."""
    sums = _sums(others)
    if not name:  # Only an exact sum speaks for itself.
        given = np.isfinite(line)
        plenty = len(others) > 2 and np.count_nonzero(sums[given]) > 1
        return bool(plenty and np.allclose(line[given], sums[given], atol=0))
    if not _CENTRE.fullmatch(name):
        return summing and _agrees(line, sums)
    known = np.ma.masked_invalid(others)
    centre = np.ma.median(known, axis=0) if "median" in name.lower() else known.mean(axis=0)
    return _agrees(line, sums) or _agrees(line, centre.filled(np.nan))


def _sums(rows: Floats) -> Floats:
    return rows.sum(axis=0, where=np.isfinite(rows))


def _agrees(line: Floats, expected: Floats) -> bool:
    """Whether most of a line's numbers are as expected, but for rounding. Zeros prove nothing."""
    told = np.isfinite(line) & ((line != 0) | (expected != 0))
    close = np.isclose(line[told], expected[told], rtol=0.01, atol=0)
    return bool(told.any() and close.mean() >= 0.8)
