"""Fixed point continuation with approximate SVD (Ma, Goldfarb and Chen, 2011)."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.fit import Fit
from rankfill.core.limits import MAX_RANK
from rankfill.core.settings import Settings
from rankfill.core.svd import Svd, factor_svd, truncated_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.solvers.baselines.result import fit_in_units
from rankfill.solvers.nuclear.factors import distance

OPTIONS = frozenset({"rank"})

_SHRINK = 0.25  # η
_KEPT_SHARE = 1e-2  # ε: smaller singular values, against the largest, are not sought again.
_VIOLATIONS = 10  # One more is sought after so many steps that were longer than the one before.
# The sampled SVD never holds still, so a μ is also left when a window of steps has led no further
# than a few of them would.
_WINDOW, _FEW = 50, 3


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """Minimise μ‖X‖* + ½‖P(X − M)‖² for a falling μ, with a column-sampling SVD at each step.

    `settings.rank` caps the rank. The tolerance bounds the last step's relative length, over the
    observed share of the cells, at a μ too small to matter.
    """
    unit = entries.typical_size
    tolerance = settings.tolerance or 1e-6
    steps = _steps(entries.scaled(1 / unit), settings, tolerance)
    outcome = iterate(steps, settings, stage="fpca", tolerance=tolerance, limit=10_000)
    return fit_in_units(outcome, unit)


def _steps(entries: LocalEntries, settings: Settings, tolerance: float) -> Iterator[Step[Svd]]:
    """Y = X + τ P(M − X), then X = shrink(Y, τμ)."""
    generator = np.random.default_rng(settings.seed)
    rows, columns = entries.shape
    share = entries.count / (rows * columns)
    # The largest rank with no more degrees of freedom than there are entries.
    supported = int((rows + columns - math.sqrt((rows + columns) ** 2 - 4 * entries.count)) / 2)
    most = settings.rank or min(max(supported, 1), MAX_RANK)
    samples = min(max(2 * supported - 2, 2 * most), columns)
    # The authors' settings for small and large problems. Their τ = 2 never settles on a full row.
    step, patience = (1.0, 500) if max(entries.shape) < 1000 else (1.9, 10)

    top = truncated_svd(entries, 1, generator, tolerance=1e-3)
    estimate, penalty, sought = top.truncated(0), float(top.values[0]), most
    final = penalty * tolerance / 100
    while True:
        penalty = max(penalty * _SHRINK, final)
        last, length, violations, tried = penalty == final, math.inf, 0, 0
        anchor, travelled = estimate, 0.0
        for count in range(1, 1 + (500 if last else patience)):
            previous = estimate
            basis, values, image = _sampled_svd(entries, estimate, step, samples, sought, generator)
            kept = values > step * penalty
            shrunk = 1 - step * penalty / values[kept]
            estimate = (
                factor_svd(basis[:, kept], image[:, kept] * shrunk)
                if kept.any()
                else top.truncated(0)
            )

            before, length = length, distance(estimate, *previous.balanced())
            violations += length > before
            extra, violations = divmod(violations, _VIOLATIONS)
            leading = int((estimate.values > _KEPT_SHARE * estimate.values.max(initial=0)).sum())
            sought = min(max(1, leading + extra), most)

            change = length / max(float(np.linalg.norm(previous.values)), 1.0) / (step * share)
            # With every column drawn no step is ever too long, so try one more before stopping.
            if change <= tolerance and samples == columns:
                if tried <= leading < most:
                    change, sought, tried = math.inf, leading + 1, leading + 1
                elif len(estimate.values) > leading:
                    change = math.inf
            yield Step(estimate, change if last else math.inf)
            if change <= tolerance:
                break
            travelled += length
            if not (last or count % _WINDOW):
                if distance(estimate, *anchor.balanced()) < _FEW * travelled / _WINDOW:
                    break
                anchor, travelled = estimate, 0.0
        if last:
            return


def _sampled_svd(
    entries: LocalEntries,
    estimate: Svd,
    step: float,
    samples: int,
    rank: int,
    generator: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """H, σ and YᵀH, from the SVD of uniformly drawn columns of Y (Drineas, Kannan and Mahoney)."""
    left, right = estimate.balanced()
    drawn = generator.choice(len(right), samples, replace=False)
    selection = np.zeros((len(right), samples))
    selection[drawn, np.arange(samples)] = 1
    sample = left @ right[drawn].T + step * entries.residual_times(left, right, selection)
    squares, vectors = np.linalg.eigh(sample.T @ sample)
    order = np.flatnonzero(squares > 1e-14 * squares[-1])[::-1][:rank]
    values = np.sqrt(squares[order])
    basis = sample @ (vectors[:, order] / values)
    image = right @ (left.T @ basis) + step * entries.T.residual_times(right, left, basis)
    return basis, values * math.sqrt(len(right) / samples), image
