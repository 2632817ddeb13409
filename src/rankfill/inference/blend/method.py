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
from rankfill.validation.gaps import Gaps, find_gaps
from rankfill.validation.trials import untried_uncertainty
from rankfill.validation.units import find_units

_MOST_FOLDS = 6
_ENOUGH_HELD = 14_000
_FOLD_SHARES = 0.1, 0.15


def blend(entries: LocalEntries, settings: Settings) -> Fit:
    """The fit of a noisy table, with error bars."""
    frame = Frame.of(entries, may_be_dense=settings.rank is None)
    generator = np.random.default_rng([settings.seed, 1])
    gaps = find_gaps(frame.entries, generator)
    contest = _planned(frame, settings, gaps, generator)
    contest.run()
    if not contest.folds:
        (panel,) = contest.finals.values()
        left, right = panel.estimates[UNEVEN]
        fit = Fit(left, right, panel.rank, contest.stop_reason, panel.iterations)
        return with_verdict(frame.outward(fit, untried_uncertainty(frame.entries)), gaps)
    errors = contest.errors(len(contest.folds))
    weights = winner(errors) if settings.rank else weigh(errors)
    combine = blended_table if contest.dense else blended_factors
    (left, right), uncertainty = combine(contest, weights, gaps)
    panel = contest.finals[contest.models[weights.shares.argmax()][0]]
    rank, details = (
        settings.rank or min(panel.rank, left.shape[1]),
        {"models": _in_words(contest, weights)},
    )
    fit = Fit(left, right, rank, contest.stop_reason, panel.iterations, details)
    against_means = _against_means(contest, errors, weights)
    fit = with_verdict(frame.outward(fit, uncertainty), gaps, against_means)
    # In a narrow table, factors that fit only noise can stand clear of what they leave.
    return fit if settings.rank or fit.details.get("structure", True) else replace(fit, rank=1)


def _planned(
    frame: Frame, settings: Settings, gaps: Gaps, generator: np.random.Generator
) -> Contest:
    entries, (height, width) = frame.entries, frame.entries.shape
    settings, units = replace(settings, start=frame.inward(settings.start)), find_units(entries)
    views = units.views(entries, linear=not frame.dense)
    size = height * width if frame.dense else entries.count // 3 + 5 * (height + width)
    count, share = _fold_plan(entries.count, size, len(views))
    folds = make_folds(
        entries, gaps, generator, count=count, share=share, symmetric=settings.symmetric
    )
    if not folds:
        views = [units.safest_view]
    # Smoothers refine a table's factors, so its chains can be shorter.
    dense = frame.dense and bool(folds)
    sampling = Sampling(patience=5, draws=16) if dense else Sampling(not gaps.random, 8, 24)
    return Contest(entries, settings, units, folds, views, sampling, dense, size)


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
    least = 3 if size < 40_000 else 1
    count = int(np.clip(round(min(max(affordable, least), wanted)), 1, _MOST_FOLDS))
    share = np.clip(0.6 / count, *_FOLD_SHARES) if wanted > count else _FOLD_SHARES[0]
    return count, float(min(share, 4 * _ENOUGH_HELD / entries))


def _in_words(contest: Contest, weights: Weights) -> str:
    """The leading models, such as "60% similarity on square roots + 35% factors"."""
    parts: list[str] = []
    for model in np.argsort(-weights.shares)[:3]:
        (view, name), share = contest.models[model], weights.shares[model]
        if share >= 0.1 or not parts:
            parts.append(f"{share:.0%} {name}" + (f" on {view}" if str(view) else ""))
    return " + ".join(parts)
