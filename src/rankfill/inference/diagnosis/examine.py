"""Gathering the facts of a diagnosis."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankfill.core.connectivity import Groups
from rankfill.core.fit import Fit
from rankfill.core.leverage import factor_scores
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Settings
from rankfill.inference import auto
from rankfill.inference.diagnosis.blanks import find_blanks
from rankfill.inference.diagnosis.findings import findings
from rankfill.inference.diagnosis.record import Diagnosis
from rankfill.inference.diagnosis.rigidity import degrees_of_freedom
from rankfill.inference.diagnosis.suspects import NO_SUSPECTS, judge, nominate
from rankfill.kernels.arrays import Floats, Integers, Mask
from rankfill.kernels.local import LocalEntries


def examine(
    table: Observations,
    entries: LocalEntries,
    scale: ValueScale,
    settings: Settings,
    fit: Fit | None,
    seek_suspects: bool,
) -> Diagnosis:
    """Diagnose the `entries` of a table at `settings.rank`, or else at their fit's rank."""
    unranked, suspects = replace(settings, rank=None), NO_SUSPECTS
    given, fit = fit, fit or auto.solve(entries, unranked)
    if seek_suspects and (nominees := nominate(entries, settings.rank or fit.rank, settings)).any():
        suspects, cleaner = judge(entries, nominees, unranked)
        measured, expected = map(scale.backward, (suspects.measured, suspects.expected))
        suspects = suspects._replace(measured=measured, expected=expected)
        fit = cleaner if len(suspects.rows) else fit  # Each wrong cell may have added a component.
    rank = settings.rank or max((given or fit).rank, 1)

    blanks = find_blanks(entries, rank)
    freedom = degrees_of_freedom(entries.shape, rank)
    rows, columns = entries.row_counts, entries.column_counts
    row_scores, column_scores = factor_scores(fit.left, fit.right, rank)
    # The fit of a line with too few entries says nothing about the line.
    row_scores, column_scores = row_scores * (rows >= rank), column_scores * (columns >= rank)
    facts = Diagnosis(
        shape=entries.shape,
        measured=entries.count,
        rank=rank,
        rank_estimated=settings.rank is None,
        degrees_of_freedom=freedom,
        determined=not blanks.exist,
        lacking=max(freedom - _most_fixed(entries, blanks.groups, rank), int(blanks.exist)),
        groups=blanks.groups.total,
        row_groups=blanks.groups.rows,
        column_groups=blanks.groups.columns,
        empty_rows=np.flatnonzero(rows == 0),
        empty_columns=np.flatnonzero(columns == 0),
        thin_rows=np.flatnonzero((rows > 0) & (rows < rank)),
        thin_columns=np.flatnonzero((columns > 0) & (columns < rank)),
        coherence=float(max(row_scores.max(), column_scores.max(), 1)),
        coherent_rows=_coherent(row_scores, rank),
        coherent_columns=_coherent(column_scores, rank),
        suspects=suspects,
    )
    named_rows = np.r_[np.flatnonzero(rows < rank), facts.coherent_rows, suspects.rows]
    named_columns = np.r_[np.flatnonzero(columns < rank), facts.coherent_columns, suspects.columns]
    return replace(
        facts,
        findings=findings(facts, blanks, table),
        row_names={row: table.row_name(row) for row in named_rows.tolist()},
        column_names={column: table.column_name(column) for column in named_columns.tolist()},
    )


def _most_fixed(entries: LocalEntries, groups: Groups, rank: int) -> int:
    """An upper bound on the unknowns that the entries fix. Each further cell fixes one at most."""

    def totals(group: Integers, amounts: Integers | Mask) -> Any:
        return np.bincount(group + 1, amounts, groups.total + 1)[1:]

    sides = (groups.rows, entries.row_counts), (groups.columns, entries.column_counts)
    height, width = (totals(group, counts >= rank) for group, counts in sides)
    in_thin = sum(totals(group, counts * (counts < rank)) for group, counts in sides)
    ranks = np.minimum(np.minimum(height, width), rank)
    return int(np.minimum(totals(*sides[0]), ranks * (height + width - ranks) + in_thin).sum())


def _coherent(scores: Floats, rank: int) -> Integers:
    """The lines whose leverage is well above the highest of as many random ones."""
    # A tail bound on the largest of that many chi-squared variables (Laurent and Massart).
    tail = np.log(len(scores))
    limit = 1.5 * (rank + 2 * np.sqrt(rank * tail) + 2 * tail) / rank
    return np.argsort(-scores)[: np.count_nonzero(scores > limit)]
