"""A diagnosis in words: each finding, and what to do about it."""

from collections.abc import Iterator

import numpy as np

from rankfill.core.observations import Observations
from rankfill.core.wording import counted
from rankfill.inference.diagnosis.blanks import Blanks, lines
from rankfill.inference.diagnosis.record import Diagnosis, Finding

# Exact recovery sets in below this many entries a degree of freedom, but noise is amplified.
_COMFORTABLE = 2.0
_LISTED_CELLS = 5


def findings(facts: Diagnosis, blanks: Blanks, table: Observations) -> tuple[Finding, ...]:
    """The problems, then the cautions."""
    return *_problems(facts, blanks, table), *_cautions(facts, table)


def _problems(facts: Diagnosis, blanks: Blanks, table: Observations) -> Iterator[Finding]:
    rank = facts.rank
    if empty := lines(table, facts.empty_rows, facts.empty_columns):
        yield Finding(
            "empty",
            "problem",
            f"Nothing is measured in {empty}.",
            f"Measure at least {counted(rank, 'cell')} in each, or remove them. They stay blank.",
        )
    if facts.groups > 1:
        apart = (np.flatnonzero(groups > 0) for groups in (facts.row_groups, facts.column_groups))
        yield Finding(
            "groups",
            "problem",
            f"The entries form {facts.groups:,} groups with no row or column in common. "
            f"Outside the largest: {lines(table, *apart)}.",
            f"Measure at least {counted(rank**2, 'cell')} between each group and the rest "
            "(rankfill suggest chooses them), or complete each group as a table of its own.",
        )
    if thin := lines(table, facts.thin_rows, facts.thin_columns):
        yield Finding(
            "thin",
            "problem",
            f"There are fewer than {rank} entries in {thin}.",
            f"Bring each up to at least {rank}. Until then the default method leans on the other "
            "rows and columns there, and the fixed-rank methods leave the cells blank.",
        )
    if facts.oversampling < 1:
        yield Finding(
            "count",
            "problem",
            f"At rank {rank} there are {facts.degrees_of_freedom:,} unknowns and only "
            f"{counted(facts.measured, 'entry')}.",
            f"Measure at least {counted(facts.lacking, 'more cell')}, or lower the rank.",
        )
    elif (slack := blanks.slack) is not None:
        flexing = lines(table, *slack.flexing()) if slack.flexes and facts.groups == 1 else ""
        hanging_rows, hanging_columns = (
            np.setdiff1d(np.flatnonzero(loose), np.concatenate(known))
            for loose, *known in (
                (slack.loose_rows, facts.empty_rows, facts.thin_rows),
                (slack.loose_columns, facts.empty_columns, facts.thin_columns),
            )
        )
        if weak := flexing or lines(table, hanging_rows, hanging_columns):
            yield Finding(
                "joints",
                "problem",
                f"Too few entries tie parts of the table together, most of all in {weak}.",
                f"Measure more cells there (rankfill suggest chooses them): at rank {rank}, two "
                f"blocks need at least {rank**2} cells between them.",
            )


def _cautions(facts: Diagnosis, table: Observations) -> Iterator[Finding]:
    cells = facts.shape[0] * facts.shape[1]
    wanted = min(cells, round(_COMFORTABLE * facts.degrees_of_freedom))
    if facts.degrees_of_freedom <= facts.measured < wanted:
        yield Finding(
            "count",
            "caution",
            f"There are only {facts.oversampling:.2f} entries for each unknown, so any noise in "
            "them is amplified.",
            f"Unless the values are exact, measure up to {wanted - facts.measured:,} more cells.",
        )
    if coherent := lines(table, facts.coherent_rows, facts.coherent_columns):
        yield Finding(
            "coherence",
            "caution",
            f"Much of the table's structure lies in {coherent} (coherence {facts.coherence:.3g}), "
            "of which the rest says little.",
            "Measure more of their cells than of the others; rankfill suggest does. If they are "
            'only much larger than the rest, try transform="log".',
        )
    if count := len(facts.suspects.rows):
        listed = [
            f"{table.cell_name(row, column)} is {measured:.6g} "
            f"where about {expected:.3g} is expected"
            for row, column, measured, expected, _ in zip(
                *(part[:_LISTED_CELLS] for part in facts.suspects), strict=True
            )
        ]
        more = [f"and {count - len(listed):,} more"] if count > len(listed) else []
        yield Finding(
            "suspects",
            "caution",
            f"The rest of the table contradicts {counted(count, 'measured cell')}: "
            f"{'; '.join(listed + more)}.",
            "Check them against their source. Correct or blank those that are wrong.",
        )
