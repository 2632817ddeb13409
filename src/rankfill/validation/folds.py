"""Hold-outs that imitate a table's own gaps and never empty a row or column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankfill.core.connectivity import only_rows
from rankfill.kernels.arrays import Integers, Mask
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.validation.gaps import Gaps, missing_count
from rankfill.validation.twins import find_twins

# In a sparser table nearly every cell is a gap, so a copied pattern would hide a whole row.
_LEAST_DENSITY = 0.08
_LEAST_ROWS = 500
_SHIFTS = 12
_MOST_COPIES = 50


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
    Twins are hidden together, and with `symmetric` all mirrored entries are twins. A fold that
    can hide nothing is left out.
    """
    twins = find_twins(entries, gaps, symmetric)
    parts = (generator.permutation(entries.count) * (1 / (share * entries.count))).astype(np.int32)
    if twins is not None:
        parts = parts[twins]
    copies = _copied_gaps(entries, gaps, generator, count, share)
    folds = []
    for part in range(count):
        copied, crowded = copies[part] if copies else (np.zeros(entries.count, bool),) * 2
        copied = _with_twins(copied, twins)
        hidden = copied | ((parts == part) & ~_with_twins(crowded, twins))
        for lines in (entries.rows, entries.columns):
            _spare_one(hidden, lines, generator)
            hidden = ~_with_twins(~hidden, twins)
        if len(held := np.flatnonzero(hidden)):
            folds.append(Fold(entries.subset(~hidden), held, copied[held]))
    return folds


def can_copy(entries: Entries, gaps: Gaps) -> bool:
    """Whether there are systematic gaps, and entries enough to hide under copies of them."""
    cells = entries.count + missing_count(entries)
    return not gaps.random and entries.count >= _LEAST_DENSITY * cells


def some_rows(entries: Entries, count: int) -> LocalEntries:
    """Random whole rows that hold about `count` entries, in a table of the same shape."""
    if isinstance(entries, LocalEntries) and entries.count <= count:
        return entries
    order = np.random.default_rng(0).permutation(np.flatnonzero(entries.row_counts))
    chosen = np.zeros(entries.shape[0], bool)
    chosen[order[: max(len(order) * count // entries.count, _LEAST_ROWS)]] = True
    return only_rows(entries, chosen)


def _with_twins(marked: Mask, twins: Integers | None) -> Mask:
    return marked if twins is None else np.bincount(twins[marked], minlength=len(twins))[twins] > 0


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
    if not can_copy(entries, gaps):
        return []
    # Gaps are copied between rows if they take more of their rows than of their columns. In a
    # close case, the side with more lines gives more copies.
    of_rows = 1 - counts[0][gaps.rows].mean() / width
    of_columns = 1 - counts[1][gaps.columns].mean() / height
    by_row = of_rows * (height / width) ** 0.3 >= of_columns
    lines, across = (entries.rows, entries.columns)[:: 1 if by_row else -1]
    live = np.flatnonzero(counts[0 if by_row else 1])
    donors = live.searchsorted(np.unique(gaps.rows if by_row else gaps.columns))
    wanted = max(1, round(len(live) * share * min(1.5, 0.3 + 2 * gaps.share)))
    copies = []
    for sources in _pairings(donors, len(live), wanted, count, generator):
        donor_of = np.full(live[-1] + 1, -1)
        donor_of[live] = np.where(sources < 0, -1, live[sources])
        taken = np.flatnonzero(donor_of[lines] >= 0)
        rows, columns = (donor_of[lines[taken]], across[taken])[:: 1 if by_row else -1]
        under = np.zeros(entries.count, bool)
        under[taken] = gaps.systematic(rows, columns) & (entries.pattern.find(rows, columns) < 0)
        copies.append((under, np.bincount(lines[under], minlength=len(donor_of))[lines] > 0))
    return copies


def _pairings(
    donors: Integers, size: int, wanted: int, count: int, generator: np.random.Generator
) -> Iterator[Integers]:
    """For each fold, the line whose gaps each line takes, or -1.

    Runs of donors are shifted as a whole, so that a block stays a block: rows that stand together
    are often alike, and lose more than the same rows would apart.
    """
    # Lines without such gaps are best: with one copied, they look most like the donors.
    wear = np.zeros(size)
    wear[donors] = 1.5
    stretches = np.diff(np.flatnonzero(np.r_[True, np.diff(donors) > 1, True]))
    run = min(np.clip(stretches.max(), wanted, 2 * wanted), len(donors))
    first = int(generator.integers(len(donors)))
    for _ in range(count):
        sources = np.full(size, -1)
        for _ in range(np.clip(round(wanted / run), 1, _MOST_COPIES)):
            given = donors[(first + np.arange(run)) % len(donors)]
            choices = (given + generator.integers(1, max(size, 2), (_SHIFTS, 1))) % size
            takers = choices[(wear[choices] + 3 * (sources[choices] >= 0)).sum(axis=1).argmin()]
            sources[takers] = given
            wear[takers] += 1
            first += run
        yield sources
