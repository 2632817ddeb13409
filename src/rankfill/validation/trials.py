"""Trying a way of fitting on the folds, to learn how far its fit can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.uncertainty import Uncertainty
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.kernels.threads import run_tasks
from rankfill.validation.calibration import calibrate, typical_noise, uniform_uncertainty
from rankfill.validation.effects import shrunken_effects
from rankfill.validation.exposure import Exposure
from rankfill.validation.folds import Fold, make_folds
from rankfill.validation.gaps import Gaps, find_gaps
from rankfill.validation.held import HeldOut
from rankfill.validation.spread import error_quantiles


def plan_folds(
    entries: LocalEntries, seed: int, symmetric: bool, most: int = 10
) -> tuple[Gaps, list[Fold]]:
    """Folds that hide a tenth of the entries each: as many as give some thousands of cells."""
    generator = np.random.default_rng([seed, 1])
    gaps = find_gaps(entries, generator)
    count = int(np.clip(round(40_000 / entries.count), 1, most))
    share = min(0.1, 60_000 / entries.count)
    return gaps, make_folds(entries, gaps, generator, count=count, share=share, symmetric=symmetric)


def gather(entries: LocalEntries, folds: Sequence[Fold], predicted: Floats) -> HeldOut:
    """The folds' held-out entries, one fold after another, with row and column means."""
    held = np.concatenate([fold.held for fold in folds])
    return HeldOut(
        entries.rows[held],
        entries.columns[held],
        entries.values[held].astype(np.float64),
        predicted,
        predict_held(entries, folds, [shrunken_effects(fold.training) for fold in folds]),
        np.concatenate([fold.copied for fold in folds]),
        trust=None if entries.weights is None else entries.weights[held],
    )


def predict_held(entries: LocalEntries, folds: Sequence[Fold], fits: Sequence[Factors]) -> Floats:
    """What each fold's fit predicts for the entries that it has not seen."""
    return np.concatenate(
        [
            predict(*factors, entries.rows[fold.held], entries.columns[fold.held])
            for fold, factors in zip(folds, fits, strict=True)
        ]
    )


def trial_uncertainty(
    entries: LocalEntries,
    gaps: Gaps,
    folds: Sequence[Fold],
    fits: Sequence[Factors],
    final: Factors,
    line_hints: Sequence[tuple[Floats, Floats]] = (),
) -> Uncertainty:
    """The uncertainty of the `final` fit, from `fits` made the same way on the folds."""
    if not folds:
        return untried_uncertainty(entries)
    held = gather(entries, folds, predict_held(entries, folds, fits))
    noise = typical_noise(held.actual - held.predicted, entries.typical_size)
    exposures = [
        Exposure(*factors, fold.training, noise).at(
            entries.rows[fold.held], entries.columns[fold.held]
        )
        for fold, factors in zip(folds, fits, strict=True)
    ]
    held = replace(held, exposures=np.concatenate(exposures))
    return calibrate(
        held, entries, *final, systematic_share=gaps.share, noise=noise, line_hints=line_hints
    )


def fit_folds(fit: Callable[[LocalEntries], Factors], folds: Sequence[Fold]) -> list[Factors]:
    """`fit` on each fold's training entries, side by side."""
    return run_tasks([partial(fit, fold.training) for fold in folds])


def untried_uncertainty(entries: LocalEntries) -> Uncertainty:
    """Where no entry can be spared, the values' own spread is all that is known."""
    size = entries.typical_size
    error = size * (float(np.std(entries.values / size)) or 1.0)
    return uniform_uncertainty(entries.shape, error, error_quantiles(np.ones(1), np.ones(1)), error)
