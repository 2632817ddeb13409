"""Hold-outs that imitate a table's own gaps and never empty a row or column."""

from dataclasses import dataclass

import numpy as np

from rankfill.kernels.arrays import Integers, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.validation.gaps import Gaps, find_entries

# In a sparser table nearly every cell is a gap, so a copied pattern would hide a whole row.
_LEAST_DENSITY = 0.08


@dataclass(frozen=True)
class Fold:
    """Entries to fit, and the positions of the others among all the entries.

    `copied` marks the held-out entries that were hidden by a copy of a systematic gap.
    """

    training: LocalEntries
    held: Integers
    copied: Mask


def make_folds(
    entries: LocalEntries,
    gaps: Gaps,
    generator: np.random.Generator,
    *,
    count: int,
    share: float,
    symmetric: bool = False,
) -> list[Fold]:
    """Up to `count` folds, each of which hides a different `share` of scattered entries.

    Where the gaps are not random, each also gives some rows (or columns) the gaps of others.
    With `symmetric`, mirrored entries are hidden together. A fold that can hide nothing is left
    out.
    """
    mirror = find_entries(entries, entries.columns, entries.rows) if symmetric else None
    parts = (generator.permutation(entries.count) * (1 / (share * entries.count))).astype(np.int32)
    if mirror is not None:
        parts = np.where(entries.rows <= entries.columns, parts, parts[mirror])
    copies = _copied_gaps(entries, gaps, generator, count, share)
    folds = []
    for part in range(count):
        copied, crowded = copies[part] if copies else (np.zeros(entries.count, bool),) * 2
        if mirror is not None:
            copied = copied | copied[mirror]
        hidden = copied | ((parts == part) & ~crowded)
        if mirror is not None:
            hidden &= hidden[mirror]
        for lines in (entries.rows, entries.columns):
            _spare_one(hidden, lines, generator)
            if mirror is not None:
                hidden &= hidden[mirror]
        if len(held := np.flatnonzero(hidden)):
            folds.append(Fold(entries.subset(~hidden), held, copied[held]))
    return folds


def _spare_one(hidden: Mask, lines: Integers, generator: np.random.Generator) -> None:
    """Give one entry back to each row (or column) that would be left empty."""
    held = np.flatnonzero(hidden)
    left = np.bincount(lines[~hidden], minlength=lines.max() + 1)
    doomed = generator.permutation(held[left[lines[held]] == 0])
    hidden[doomed[np.unique(lines[doomed], return_index=True)[1]]] = False


def _copied_gaps(
    entries: LocalEntries, gaps: Gaps, generator: np.random.Generator, count: int, share: float
) -> list[tuple[Mask, Mask]]:
    """For each fold, the entries under a copied gap, and all entries of the lines that got one."""
    counts = entries.row_counts, entries.column_counts
    height, width = (np.count_nonzero(side) for side in counts)
    if gaps.random or entries.count < _LEAST_DENSITY * height * width:
        return []
    # Gaps are copied between rows if they take more of their rows than of their columns.
    by_row = counts[0][gaps.rows].mean() / width <= counts[1][gaps.columns].mean() / height
    lines, across = (entries.rows, entries.columns)[:: 1 if by_row else -1]
    donors = np.unique(gaps.rows if by_row else gaps.columns)
    takers = generator.permutation(np.flatnonzero(counts[0 if by_row else 1]))
    # Lines without such gaps come first: with one copied they look most like the donors.
    takers = takers[np.argsort(np.isin(takers, donors), kind="stable")]
    wanted = max(1, round(len(takers) * share * min(1.0, 0.3 + 2 * gaps.share)))
    takers = takers[: wanted * count]
    donor_of, fold_of = np.full((2, lines.max() + 1), -1)
    donor_of[takers] = np.resize(generator.permutation(donors), len(takers))
    fold_of[takers] = np.arange(len(takers)) % count
    taken = np.flatnonzero(fold_of[lines] >= 0)
    rows, columns = (donor_of[lines[taken]], across[taken])[:: 1 if by_row else -1]
    under = np.zeros(entries.count, bool)
    under[taken] = gaps.systematic(rows, columns) & (find_entries(entries, rows, columns) < 0)
    fold_of[np.bincount(lines[under], minlength=len(fold_of)) == 0] = -1
    return [(under & (crowded := fold_of[lines] == fold), crowded) for fold in range(count)]
