"""The penalty that held-out cells prefer, from a path of rough fits without a certificate."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step, iterate, out_of_time
from rankfill.core.fit import Fit
from rankfill.core.settings import Progress, Settings
from rankfill.core.svd import Svd, truncated_svd
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict, root_mean_square
from rankfill.solvers.nuclear.lagrangian import sweeps
from rankfill.solvers.nuclear.program import Program
from rankfill.solvers.nuclear.weights import NormWeights
from rankfill.validation.folds import make_folds
from rankfill.validation.gaps import find_gaps

_PATH_RATIO = 0.6
_PATH_LENGTH = 28  # Down to a millionth of the largest penalty.
_PATIENCE = 2
_HELD_SHARE = 0.1
_ENOUGH_HELD = 3000


def choose_penalty(
    entries: LocalEntries, weights: NormWeights | None, settings: Settings
) -> tuple[float, Fit | None]:
    """Walk down a warm-started path of penalties until the held-out error turns up.

    The results are the penalty for all the entries, and a fit to start from.
    The penalty is 0 if the error falls to the path's end or no entry can be held out.
    """
    generator = np.random.default_rng(settings.seed)
    folds = make_folds(
        entries,
        find_gaps(entries, generator),
        generator,
        count=min(5, math.ceil(_ENOUGH_HELD / (_HELD_SHARE * entries.count))),
        share=_HELD_SHARE,
        symmetric=settings.symmetric,
    )
    top = _largest_penalty(entries, weights)
    if not (folds and top):
        return 0.0, None
    fits: list[Fit | None] = [None] * len(folds)
    best, start, least, worse = top, None, math.inf, 0
    for step in range(_PATH_LENGTH):
        penalty, misses = top * _PATH_RATIO**step, []
        for k, fold in enumerate(folds):
            # The noise's spectral norm, which the penalty must match, grows as √count.
            scaled = penalty * math.sqrt(fold.training.count / entries.count)
            program = Program.of(fold.training, weights, penalty=scaled)
            fits[k] = fit = _rough_fit(program, fits[k], settings.seed)
            guess = predict(
                fit.left, fit.right, entries.rows[fold.held], entries.columns[fold.held]
            )
            miss = entries.values[fold.held] - guess
            if entries.weights is not None:
                miss *= np.sqrt(entries.weights[fold.held] / entries.weights.mean())
            misses.append(miss)
        error = root_mean_square(np.concatenate(misses))
        # A gain too small to matter is not worth the higher rank that it brings.
        worse = 0 if error < 0.999 * least else worse + 1
        if not worse:
            best, start, least = penalty, fits[0], error
        if settings.progress is not None:
            settings.progress(Progress("penalty path", step + 1))
        # The first few fits can all be nearly zero, so the path's top gets more patience.
        if worse >= _PATIENCE * (2 if best == top else 1) or out_of_time(settings):
            return best, start
    return 0.0, start


def _largest_penalty(entries: LocalEntries, weights: NormWeights | None) -> float:
    """About the least penalty at which the fit is zero."""
    program = Program.of(entries, weights, penalty=1.0)
    svd = truncated_svd(program.entries, 1, np.random.default_rng(0), tolerance=0.03, limit=8)
    return float(svd.values[0]) * program.penalty_unit


def _rough_fit(program: Program, start: Fit | None, seed: int) -> Fit:
    """A few sweeps, until one moves the fitted entries by little against their residual."""

    def steps() -> Iterator[Step[Svd]]:
        first, before = None if start is None else program.from_data(start), None
        for sweep in sweeps(program, first, np.random.default_rng(seed)):
            moved = math.inf if before is None else program.length(sweep.residual - before)
            before = sweep.residual
            yield Step(sweep.estimate, moved / (program.length(before) or 1.0))

    outcome = iterate(steps(), Settings(), stage="nuclear", tolerance=1e-2, limit=30)
    left, right = program.to_data(outcome.state)
    return Fit(left, right, len(outcome.state.values), outcome.stop_reason, outcome.iterations)
