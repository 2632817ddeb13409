"""Totals and other statistics at the edge of a table, which are no measurements."""

import re
from collections.abc import Callable

import numpy as np

from rankfill.core.wording import named
from rankfill.kernels.arrays import Floats, Integers, Mask

# As spreadsheets and their pivot tables name them, in the commoner languages.
_TOTAL = re.compile(
    r"((grand |row |column )?(totals?|sum|all|mean|average|avg)|total g[eé]n[eé]ral|totaal|totale"
    r"|summe|summa|suma|somme|gesamt(ergebnis)?|razem|celkem|итого|合[計计]|总计|mittelwert|moyenne"
    r"|promedio):?",
    re.I,
)
_STATISTIC = re.compile(r"(sd|std|st\.? ?dev|sem?|cv|median|min|max|count|n)[.:]?", re.I)
_EDGE = 10  # The most lines that totals and what follows them may take.


def find_totals(values: Floats, name: Callable[[int], str]) -> Mask:
    """Which rows are totals: the first, or one that only further statistics and remarks follow."""
    found, end = np.zeros(len(values), bool), len(values)
    for row in range(end - 1, max(end - 1 - _EDGE, 1), -1):
        if _is_total(name(row), values[row], values[:row]):
            found[row:], end = ~np.isnan(values[row:]).all(axis=1), row
        if not (_is_statistic(name(row)) or np.isnan(values[row]).all()):
            break
    if end > 2:
        found[0] = _is_total(name(0), values[0], values[1:end])
    return found


def totals_notes(lines: Integers) -> list[str]:
    """What the summary says about these lines of totals."""
    return [f"the totals on {named('line', lines, str)} left out"] if len(lines) else []


def _is_statistic(name: str) -> bool:
    return bool(_TOTAL.fullmatch(name) or _STATISTIC.fullmatch(name))


def _is_total(name: str, line: Floats, others: Floats) -> bool:
    """Whether a line is named as a total, and most of it is the sum or mean of the others."""
    given = np.isfinite(line)
    if not given.any() or (name and not _TOTAL.fullmatch(name)):
        return False
    known = np.isfinite(others[:, given])
    sums = others[:, given].sum(axis=0, where=known)
    if not name:  # Only an exact sum speaks for itself.
        plenty = len(others) > 2 and np.count_nonzero(sums) > 1
        return bool(plenty and np.allclose(line[given], sums, atol=0))
    totals = sums, sums / np.maximum(known.sum(axis=0), 1)
    return any(np.isclose(line[given], total, rtol=0.01).mean() >= 0.8 for total in totals)
