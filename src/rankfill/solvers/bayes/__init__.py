"""The posterior mean of a factor model with row and column effects, by Gibbs sampling."""

import math
from collections.abc import Iterator

import numpy as np

from rankfill.core.driver import Step, iterate
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.solvers.bayes.average import Average
from rankfill.solvers.bayes.sampler import Chain

OPTIONS = frozenset({"rank", "weights"})

# With the effect, an offset and a weight, these ranks fill 16 and 32 vector lanes.
NARROW, WIDE = 13, 29
_BURN_IN = 40
_LEAST_DRAWS = 40
_PROBES = 500


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """Average draws until the Monte Carlo error is small beside the error of prediction.

    The Monte Carlo error is half the RMS difference between the means of the first and the second
    half of the draws, at 500 random cells. `tolerance`, by default 0.2, bounds its ratio to the
    predictive standard deviation; at 0.2 it adds 2% to the RMSE.
    """
    return posterior_mean(entries, settings)


def posterior_mean(
    entries: LocalEntries,
    settings: Settings,
    *,
    uneven: bool = False,
    informed: bool = False,
    draws: int | None = None,
) -> Fit:
    """`solve` for a variant of the model (see `Chain`), or for a fixed number of `draws`."""
    standard, centre, spread = standardised(entries)
    rank = settings.rank or default_rank(entries)
    generator = np.random.default_rng(settings.seed)
    chain = Chain(standard, rank, generator, uneven=uneven, informed=informed)
    average = Average(rank + 2 if settings.rank else 2 * rank + 6)
    outcome = iterate(
        _steps(chain, average, standard, generator, draws),
        settings,
        stage="sampling",
        tolerance=settings.tolerance or 0.2,
        limit=2000,
    )
    if not average.count:
        average.add(*outcome.state)
    left, right = average.factors()
    left = np.hstack([spread * left, np.full((len(left), 1), centre)])
    right = np.hstack([right, np.ones((len(right), 1))])
    noise = spread / math.sqrt(chain.precision)
    return Fit(
        left,
        right,
        settings.rank or visible_rank(left, right, entries, noise),
        outcome.stop_reason,
        outcome.iterations,
        {"noise": noise, "draws": average.count},
    )


def default_rank(entries: LocalEntries) -> int:
    """More factors than the entries are likely to fix: the prior shrinks the idle ones."""
    return min(WIDE if entries.count > 40 * sum(entries.shape) else NARROW, *entries.shape)


def standardised(entries: LocalEntries) -> tuple[LocalEntries, float, float]:
    """Entries of zero mean, unit spread and unit mean weight, with their old mean and spread."""
    size = entries.typical_size
    values = entries.values / size
    centre, spread = float(values.mean()), float(values.std())
    spread = max(spread, 1e-12)
    weights = None if entries.weights is None else entries.weights / entries.weights.mean()
    values = ((values - centre) / spread).astype(np.float32)
    return LocalEntries(entries.pattern, values, weights), centre * size, spread * size


def visible_rank(left: Floats, right: Floats, entries: LocalEntries, noise: float) -> int:
    """How many components, beside the effects, stand out from this much noise in the entries."""
    values = factor_svd(left - left.mean(axis=0), right - right.mean(axis=0)).values
    height, width = entries.shape
    edge = (
        noise * (math.sqrt(height) + math.sqrt(width)) * math.sqrt(height * width / entries.count)
    )
    return max(1, int((values > edge / 2).sum()))


def _steps(
    chain: Chain,
    average: Average,
    entries: LocalEntries,
    generator: np.random.Generator,
    draws: int | None,
) -> Iterator[Step[tuple[Floats, Floats]]]:
    # Burn-in lasts until the noise has stopped falling, which takes longer the less there is.
    precision = 0.0
    while chain.sweeps < _BURN_IN or (chain.precision > 1.2 * precision and chain.sweeps < 400):
        precision = chain.precision
        for _ in range(10):
            yield Step(chain.sweep())
    rows, columns = (
        generator.choice(np.flatnonzero(counts), _PROBES)
        for counts in (entries.row_counts, entries.column_counts)
    )
    probes = []
    while True:
        average.add(*(factors := chain.sweep()))
        if draws is not None:
            yield Step(factors, 0.0 if average.count >= draws else math.inf)
            continue
        probes.append(predict(*factors, rows, columns))
        if len(probes) < _LEAST_DRAWS or len(probes) % 20:
            yield Step(factors)
            continue
        first, second = np.reshape(probes, (2, -1, _PROBES)).mean(axis=1)
        variance = np.var(probes, axis=0).mean() + 1 / chain.precision
        yield Step(factors, math.sqrt(np.mean((first - second) ** 2) / variance) / 2)
