"""The blend from start to end: choose views and folds, try the models, and weigh them."""

from dataclasses import replace

import numpy as np

from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.inference.blend.contest import Contest
from rankfill.inference.blend.frame import Frame
from rankfill.inference.blend.panels import MEANS, UNEVEN
from rankfill.inference.blend.results import blended_factors, blended_table
from rankfill.inference.blend.weighing import Errors, Weights, tempered, weigh, winner
from rankfill.inference.verdict import with_verdict
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.bayes.run import Sampling
from rankfill.validation.folds import make_folds
from rankfill.validation.gaps import find_gaps
from rankfill.validation.trials import untried_uncertainty
from rankfill.validation.units import find_units

_MOST_FOLDS = 6
_ENOUGH_HELD = 20_000
_FOLD_SHARES = 0.1, 0.15


def blend(entries: LocalEntries, settings: Settings) -> Fit:
    """The fit of a noisy table, with error bars."""
    frame = Frame.of(entries, may_be_dense=settings.rank is None)
    entries, settings = frame.entries, replace(settings, start=frame.inward(settings.start))
    generator = np.random.default_rng([settings.seed, 1])
    gaps, units = find_gaps(entries, generator), find_units(entries)
    views = units.views(entries, linear=not frame.dense)
    height, width = entries.shape
    size = height * width if frame.dense else entries.count // 3 + 5 * (height + width)
    count, share = _fold_plan(entries.count, size, len(views))
    folds = make_folds(
        entries, gaps, generator, count=count, share=share, symmetric=settings.symmetric
    )
    dense = frame.dense and bool(folds)
    sampling = Sampling(patience=5, draws=14) if dense else Sampling(not gaps.random, 8, 24)
    contest = Contest(
        entries,
        settings,
        units,
        folds,
        views if folds else [units.safest_view],
        sampling,
        dense,
        size,
    )
    contest.run()
    if not folds:
        (panel,) = contest.finals.values()
        (left, right), uncertainty = panel.estimates[UNEVEN], untried_uncertainty(entries)
        fit = Fit(left, right, panel.rank, contest.stop_reason, panel.iterations)
        return with_verdict(frame.outward(fit, uncertainty), gaps)
    errors = contest.errors(len(contest.folds))
    weights = winner(errors) if settings.rank else weigh(errors)
    factors, uncertainty = (blended_table if dense else blended_factors)(contest, weights, gaps)
    panel = contest.finals[contest.models[weights.shares.argmax()][0]]
    details = {"models": _in_words(contest, weights)}
    rank = min(panel.rank, factors[0].shape[1])
    fit = Fit(*factors, rank, contest.stop_reason, panel.iterations, details)
    return with_verdict(
        frame.outward(fit, uncertainty), gaps, _against_means(contest, errors, weights)
    )


def _against_means(contest: Contest, errors: Errors, weights: Weights) -> Floats | None:
    """The weighted errors, (cells, 2), of the blend and of the best model of effects alone."""
    means = [at for at, (_, name) in enumerate(contest.models) if name == MEANS]
    if not means:
        return None
    loss = errors.loss()
    best = min(means, key=lambda at: loss @ errors.values[:, at] ** 2)
    return tempered(np.column_stack([errors.of_blend(weights), errors.values[:, best]]), loss)[0]


def _fold_plan(entries: int, size: int, views: int) -> tuple[int, float]:
    """The number of folds and the share that each hides, for an effort in proportion to size.

    Costs are counted in cells, not by the clock, so that the same table gets the same answer.
    """
    affordable = (55_000 + 3 * size) / (6_000 + size) / min(views, 2) - 1
    wanted = _ENOUGH_HELD / (_FOLD_SHARES[0] * entries)
    count = int(
        np.clip(round(min(max(affordable, 3 if size < 40_000 else 1), wanted)), 1, _MOST_FOLDS)
    )
    share = np.clip(0.6 / count, *_FOLD_SHARES) if wanted > count else _FOLD_SHARES[0]
    return count, float(min(share, 3 * _ENOUGH_HELD / entries))


def _in_words(contest: Contest, weights: Weights) -> str:
    """The leading models, such as "60% similarity on square roots + 35% factors"."""
    parts = []
    for model in np.argsort(-weights.shares)[:3]:
        (view, name), share = contest.models[model], weights.shares[model]
        if share >= 0.1 or not parts:
            parts.append(f"{share:.0%} {name}" + (f" on {view}" if str(view) else ""))
    return " + ".join(parts)
