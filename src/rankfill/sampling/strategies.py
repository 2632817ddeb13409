"""The sampling strategies of Chen, Bhojanapalli, Sanghavi and Ward, at a fixed budget.

A strategy is a function `(survey, generator, *, its options) -> Ending`. It checks its options
before it measures anything.
"""

import math
from numbers import Real
from typing import Any

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.leverage import significant, svd_scores
from rankfill.core.svd import Svd, truncated_svd
from rankfill.kernels.local import LocalEntries
from rankfill.sampling.cells import Cells
from rankfill.sampling.draws import draw_uniform, draw_weighted
from rankfill.sampling.survey import BUDGET_SPENT, NOTHING_LEFT, Ending, Survey
from rankfill.sampling.weights import Weights, checked_scores, magnitude, summed

Generator = np.random.Generator


def uniform(survey: Survey, generator: Generator) -> Ending:
    """Every open cell is as likely as any other."""
    return _finish(survey, None, generator)


def leveraged(survey: Survey, generator: Generator, *, scores: Any) -> Ending:
    """In proportion to μᵢ + νⱼ, for known leverage `scores` (μ, ν)."""
    mu, nu = checked_scores(scores, survey.shape)
    largest = max(mu.max(), nu.max())
    return _finish(survey, summed(mu / largest, nu / largest), generator)


def two_phase(survey: Survey, generator: Generator, *, rank: int, beta: float = 2 / 3) -> Ending:
    """Algorithm 1: a uniform share `beta`, then by the scores of its rank-r approximation."""
    svd = _first_phase(survey, generator, rank, beta)
    return _finish(survey, svd and summed(*svd_scores(svd)), generator)


def l1(survey: Survey, generator: Generator, *, rank: int, beta: float = 2 / 3) -> Ending:
    """As `two_phase`, but the second phase follows the size of the approximation's cells."""
    svd = _first_phase(survey, generator, rank, beta)
    return _finish(survey, svd and magnitude(*svd.balanced(), 1), generator)


def l2(survey: Survey, generator: Generator, *, rank: int, beta: float = 2 / 3) -> Ending:
    """As `two_phase`, but the second phase follows the squares of the approximation's cells."""
    svd = _first_phase(survey, generator, rank, beta)
    return _finish(survey, svd and magnitude(*svd.balanced(), 2), generator)


def rows_first(
    survey: Survey, generator: Generator, *, rank: int, coherence: float = 1.0
) -> Ending:
    """Corollary 4: a few whole rows give the columns' scores ν, then draw by μ₀ + νⱼ.

    `coherence` is μ₀, a bound on the rows' scores. The columns' scores may be anything.
    """
    if not (isinstance(coherence, Real) and 1 <= coherence < math.inf):
        raise InputError(f"coherence must be a number of at least 1, not {coherence!r}")
    height, width = survey.shape
    # Rows that are known in full, as after an interruption, need not be bought again.
    chosen = generator.permutation(height)
    chosen = chosen[np.argsort(survey.entries().row_counts[chosen] < width, kind="stable")]
    chosen = chosen[: _row_count(survey, rank, coherence)]
    rows, columns = survey.open.among(chosen.repeat(width), np.tile(np.arange(width), len(chosen)))
    _spend_first(survey, (rows[: int(survey.budget_left)], columns[: int(survey.budget_left)]))
    entries = survey.entries()
    svd = _approximation(entries.subset(np.isin(entries.rows, chosen)), rank, generator)
    weights = svd and summed(np.full(height, float(coherence)), svd_scores(svd)[1])
    found = len(svd.values) if svd else 0
    note = (
        f"The {len(chosen)} whole rows span only rank {found} of {rank}, so the columns' scores "
        'may be wrong; raise the budget or coherence, or use strategy "adaptive".'
    )
    reason = _finish(survey, weights, generator).reason
    return Ending(reason, {"whole_rows": len(chosen)}, (note,) if found < rank else ())


def _row_count(survey: Survey, rank: int, coherence: float) -> int:
    """Corollary 4's split of the budget, with c₀ such that both steps together spend it.

    That can leave fewer rows than the rank, so twice the rank is taken where it is affordable.
    """
    affordable = (survey.budget_left + len(survey.known)) / survey.shape[1]
    share = coherence / (coherence + (coherence + 1) * math.log(max(survey.shape)))
    wanted = max(share * affordable, min(2 * rank, affordable / 2), rank)
    return int(min(math.ceil(wanted), affordable))


def _first_phase(survey: Survey, generator: Generator, rank: int, beta: float) -> Svd | None:
    """Measure the uniform share, of which known cells count as a part, and approximate it."""
    if not (isinstance(beta, Real) and 0 <= beta <= 1):
        raise InputError(f"beta is the share drawn uniformly, from 0 to 1, not {beta!r}")
    known = len(survey.known)
    count = max(0, round(beta * (survey.budget_left + known)) - known)
    _spend_first(survey, draw_uniform(survey.open, count, generator))
    return _approximation(survey.entries(), rank, generator) if survey.budget_left else None


def _approximation(entries: LocalEntries, rank: int, generator: Generator) -> Svd | None:
    """The best rank-r approximation with zeros in the gaps, up to scale; None if it is zero."""
    if not entries.values.any():
        return None
    return significant(truncated_svd(entries.scaled(1 / entries.typical_size), rank, generator))


def _spend_first(survey: Survey, cells: Cells) -> None:
    """Measure a first phase in its share of the rounds, keeping one for the second."""
    count, total = len(cells[0]), min(survey.budget_left, survey.open.count)
    if count == total:
        _spend(survey, cells, survey.rounds_left)
    elif count and survey.rounds_left < 2:
        raise InputError("this strategy measures in two phases, so rounds must be at least 2")
    elif count:
        _spend(survey, cells, max(1, int(survey.rounds_left * count / total)))


def _finish(survey: Survey, weights: Weights | None, generator: Generator) -> Ending:
    """Spend the rest of the budget by these weights, or uniformly."""
    count = int(survey.budget_left)
    if weights is None:
        cells = draw_uniform(survey.open, count, generator)
    else:
        cells = draw_weighted(survey.open, weights, count, generator)
    _spend(survey, cells, survey.rounds_left)
    return Ending(NOTHING_LEFT if survey.budget_left else BUDGET_SPENT)


def _spend(survey: Survey, cells: Cells, rounds: int) -> None:
    """Use several rounds, so that an interruption costs only the one under way."""
    if parts := min(rounds, len(cells[0])):
        for rows, columns in zip(*(np.array_split(side, parts) for side in cells), strict=True):
            survey.measure(rows, columns)
