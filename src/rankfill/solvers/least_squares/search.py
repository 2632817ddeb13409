"""Finding the rank: anneal with room to grow, until the residual vanishes or turns to noise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.freedom import testable_rank, used_freedom
from rankfill.core.limits import MAX_RANK
from rankfill.core.settings import Settings
from rankfill.core.svd import orthonormal
from rankfill.kernels.arrays import Integers, Mask
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares import annealing
from rankfill.solvers.least_squares.alternating import sweeps
from rankfill.solvers.least_squares.annealing import Annealed
from rankfill.solvers.least_squares.fixed_rank import Run, is_ample
from rankfill.solvers.least_squares.leap import invites_leap, leap
from rankfill.solvers.least_squares.rescaling import Rescaled, rescalings
from rankfill.solvers.thin import thick_part

_FIRST_WIDTH = 8
_PATIENCE = 8
_STEADY = 5
_LEAPS = 2
_PLUNGE = 2.0
# Real tables gain components without end. Past half the shorter side, within these bounds, a
# falling spectrum is followed only while it stands above the noise and a sweep is cheap.
_DECAYING_RANKS = 12, 24
_CHEAP_SWEEP = 4e9  # Entries times the squared rank.
_HELD_SHARE = 0.1
_LEAST_HELD = 20
_HOPELESS = 2
_FAINT = 0.05
# In a small table with few entries to spare, an exact fit looks like noise until late.
_FEW_ENTRIES, _LEAST_SPARE = 5000, 3


@dataclass(frozen=True)
class Found:
    """The best rank, and the annealed fit of the rescaled entries that showed it."""

    rank: int
    fit: Annealed
    rescaled: Rescaled


def best_rank(entries: Entries, found: Found, settings: Settings) -> int:
    """The rank, up to the one found, whose fit with no penalty predicts held-out cells best."""
    if found.rank == 1:
        return 1
    if found.fit.nearly_exact:
        return _without_patches(entries, found, settings)
    kept, held = entries.hold_out(_HELD_SHARE, settings.seed)
    if held.count < _LEAST_HELD:
        return found.rank
    right = found.rescaled.undo(*found.fit.svd.balanced())[1].astype(np.float32)
    rows, columns = (_steady(counts, found.rank) for counts in (kept.row_counts, kept.T.row_counts))
    losses, rank = {}, found.rank
    while rank:
        steps = sweeps(kept, orthonormal(right[:, :rank]), tolerance=1e-2, cold=False)
        factors = iterate(steps, Settings(), stage="", tolerance=1, limit=10).state
        losses[rank] = float(held.row_losses(*factors, columns * 1.0)[rows].sum())
        least = min(losses.values())
        if losses[rank] > _HOPELESS * least:
            break
        rank -= max(rank // (12 if losses[rank] == least else 4), 1)
    return min(losses, key=lambda rank: np.nan_to_num(losses[rank], nan=math.inf))


def _without_patches(entries: Entries, found: Found, settings: Settings) -> int:
    """The rank of an exact fit, less any faint components that only patch thin lines."""
    values, generator = found.fit.svd.values, np.random.default_rng(settings.seed)
    if values[found.rank - 1] > _FAINT * values[0]:
        return found.rank
    thick = thick_part(entries, 3 * found.rank)
    if thick is entries or not is_ample(thick, found.rank):
        return found.rank
    again = find_rank(thick, settings, generator)
    if not again.fit.nearly_exact or again.rank >= found.rank:
        return found.rank
    scaled = found.rescaled.entries
    loss = scaled.loss(*Run(settings, generator).fit(scaled, again.rank, None).state)
    return again.rank if replace(found.fit, loss=loss).nearly_exact else found.rank


def _steady(counts: Integers, rank: int) -> Mask:
    """The lines to judge by. The thinnest fit noise wildly, and a few would outvote the rest."""
    thick = counts > rank + 3
    return thick if counts[thick].sum() > 0.7 * counts.sum() else counts >= 0


def find_rank(entries: Entries, settings: Settings, generator: np.random.Generator) -> Found:
    """The rank at which the residual vanishes, or else the components that stand above noise."""
    settings = replace(settings, max_iterations=None)
    steps = _search(next(rescalings(entries, generator)), settings, generator)
    return iterate(steps, settings, stage="finding the rank", tolerance=0, limit=300).state


def _search(
    rescaled: Rescaled, settings: Settings, generator: np.random.Generator
) -> Iterator[Step[Found]]:
    entries = rescaled.entries
    most = max(testable_rank(entries, MAX_RANK), 1)
    thorough = most <= _FIRST_WIDTH and entries.count < _FEW_ENTRIES
    decaying_rank = np.clip(min(entries.shape) // 2, *_DECAYING_RANKS)
    fit = annealing.begin(entries, min(_FIRST_WIDTH, most), generator)
    best, best_score, waited = Found(1, fit, rescaled), math.inf, 0
    ranks: list[int] = []
    leapt: set[int] = set()
    while True:
        fit = annealing.cooled(entries, fit)
        if len(leapt) < _LEAPS and fit.active not in leapt and invites_leap(entries, fit):
            leapt.add(fit.active)
            fit = leap(entries, fit, settings)
        fit = annealing.pruned(entries, fit) if fit.exact else fit
        rank, values = max(fit.active, 1), fit.svd.values
        ranks.append(rank)
        used = used_freedom(entries, rank) / entries.count
        # The log of the error on new cells, by generalised cross-validation. With the exponent 2
        # a component fitted to noise would break even; a little more rejects it.
        score = math.log(fit.loss or 1e-300) - 2.3 * math.log(max(1 - used, 1e-9))
        # Components fitted to rounding errors gain little, where a true one ends the residual.
        doubtful = best.fit.nearly_exact and rank > best.rank and score > best_score - _PLUNGE
        if fit.exact:
            yield Step(best if doubtful else Found(rank, fit, rescaled), 0.0)
        # Under the edge, components are fitted to noise: there is little left to wait for.
        waited += 2 if fit.level < 0.7 * fit.edge else 1
        if score < best_score and not doubtful:
            waited, best_score = 0 if score < best_score - 0.01 else waited, score
            stable = used <= 0.5 or fit.nearly_exact  # With less to spare, noise is amplified.
            if stable and (rank <= best.rank or fit.level > 0.8 * fit.edge):
                best = Found(rank, fit, rescaled)
        falling = rank > decaying_rank and values[rank // 2] < 0.4 * values[rank // 8]
        clear = fit.level > fit.edge and used < 0.6 and entries.count * rank**2 < _CHEAP_SWEEP
        endless = falling and not clear
        # If nothing has entered while the level fell to the edge, what is left is noise.
        settled = ranks[-_STEADY:] == [rank] * _STEADY and fit.level < 0.85 * fit.edge
        done = waited >= _PATIENCE or endless or (settled and (used < 0.45 or fit.nearly_exact))
        testable = (1 - used) * entries.count >= _LEAST_SPARE
        may_vanish = thorough and testable and not (fit.faded or fit.nearly_exact)
        yield Step(best, 0.0 if done and not may_vanish else math.inf)
        if rank >= len(values) - 1 and len(values) < most:
            width = min(len(values) + max(8, len(values) // 2), most)
            fit = annealing.widened(entries, fit, width, generator)
