"""Running a chain: burning it in, widening it where the table needs that, and keeping its draws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rankfill.core.convergence import Factors
from rankfill.core.driver import Outcome, Step, iterate
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import predict
from rankfill.solvers.bayes.sampler import Chain

# With the effect, an offset and a weight, these ranks fill whole vectors.
_RANKS = (13, 29, 61, 125)
_PROBES = 500
_CHECK = 20  # Draws between two checks of the Monte Carlo error.


class Keeper(Protocol):
    """Where draws go."""

    count: int

    def add(self, left: Floats, right: Floats) -> None:
        """Count one more table."""


@dataclass(frozen=True)
class Sampling:
    """How long a chain runs, and whether it is `informed` (see `Chain`).

    Burn-in goes on until the noise has fallen by less than a tenth in `patience` sweeps. With no
    number of `draws`, the chain runs until its Monte Carlo error is within the tolerance.
    """

    informed: bool = False
    patience: int = 20
    draws: int | None = None


def sample_into(
    keeper: Keeper,
    entries: LocalEntries,
    settings: Settings,
    sampling: Sampling,
    start: Factors | None = None,
) -> Outcome[Chain]:
    """Give the keeper at least one draw, for entries of about zero mean and unit spread."""
    return _run(keeper, _steps(keeper, entries, settings, sampling, start), settings)


def sample_uneven_into(keeper: Keeper, chain: Chain, settings: Settings, draws: int) -> None:
    """Go on with a chain, now with a noise level for each row and column."""

    def steps() -> Iterator[Step[Chain]]:
        chain.make_uneven()
        for _ in range(max(4, draws // 3)):
            chain.sweep()
            yield Step(chain)
        yield from _draws(keeper, chain, draws)

    _run(keeper, steps(), settings)


def noise_edge(entries: Entries, noise: float) -> float:
    """The largest singular value that this much noise in the entries gives a fit of them."""
    height, width = entries.shape
    return (
        noise * (math.sqrt(height) + math.sqrt(width)) * math.sqrt(height * width / entries.count)
    )


def visible_rank(values: Floats, entries: Entries, noise: float) -> int:
    """How many of a mean table's singular values stand out from the noise."""
    return max(1, int(np.count_nonzero(values > noise_edge(entries, noise) / 2)))


def interaction_values(left: Floats, right: Floats) -> Floats:
    """The singular values of `left @ right.T` less its row and column means."""
    return factor_svd(left - left.mean(axis=0), right - right.mean(axis=0)).values


def _run(keeper: Keeper, steps: Iterator[Step[Chain]], settings: Settings) -> Outcome[Chain]:
    tolerance = settings.tolerance or 0.2
    outcome = iterate(steps, settings, stage="sampling", tolerance=tolerance, limit=3000)
    if not keeper.count:
        keeper.add(*outcome.state.table())
    return outcome


def _steps(
    keeper: Keeper,
    entries: LocalEntries,
    settings: Settings,
    sampling: Sampling,
    start: Factors | None,
) -> Iterator[Step[Chain]]:
    generator = np.random.default_rng(settings.seed)
    for rank in (ranks := _ranks(entries, settings.rank)):
        chain = Chain(entries, rank, generator, informed=sampling.informed, start=start)
        yield from _burn_in(chain, sampling.patience)
        if rank == ranks[-1] or not _is_cramped(chain, entries, rank):
            break
    if sampling.draws is None:
        yield from _until_settled(keeper, chain, entries, generator)
    else:
        yield from _draws(keeper, chain, sampling.draws)


def _draws(keeper: Keeper, chain: Chain, count: int) -> Iterator[Step[Chain]]:
    for remaining in reversed(range(count)):
        keeper.add(*chain.sweep())
        yield Step(chain, math.inf if remaining else 0.0)


def _ranks(entries: Entries, given: int | None) -> list[int]:
    """More factors than are needed do little harm, since the prior shrinks the idle ones."""
    if given:
        return [given]
    most = min(entries.count / sum(entries.shape), min(entries.shape))
    ranks = [min(_RANKS[0], *entries.shape), *(rank for rank in _RANKS[1:] if rank <= most)]
    # A last, shorter step, as long as the rank stays low.
    last = int(min(most, min(entries.shape) / 3, _RANKS[-1]))
    return [*ranks, last] if last > 1.5 * ranks[-1] else ranks


def _burn_in(chain: Chain, patience: int) -> Iterator[Step[Chain]]:
    for stretch in range(20):
        precision = chain.precision
        for _ in range(patience):
            chain.sweep()
            yield Step(chain)
        if stretch and chain.precision < 1.2 * precision:
            return


def _is_cramped(chain: Chain, entries: Entries, rank: int) -> bool:
    """Whether the weakest factor is clear of the noise, or does nearly as much as the others."""
    values, edge = interaction_values(*chain.table())[:rank], noise_edge(entries, chain.noise)
    return bool(values[-1] > min(edge, max(edge, values[rank // 3]) / 2))


def _until_settled(
    keeper: Keeper, chain: Chain, entries: Entries, generator: np.random.Generator
) -> Iterator[Step[Chain]]:
    rows, columns = (
        generator.choice(np.flatnonzero(counts), _PROBES)
        for counts in (entries.row_counts, entries.column_counts)
    )
    probes = []
    while True:
        keeper.add(*(factors := chain.sweep()))
        probes.append(predict(*factors, rows, columns))
        if len(probes) < 2 * _CHECK or len(probes) % _CHECK:
            yield Step(chain)
            continue
        first, second = np.reshape(probes, (2, -1, _PROBES)).mean(axis=1)
        deviations = np.sqrt(np.var(probes, axis=0) + chain.noise**2)
        # For normal errors, 1.48 times the median size is the RMS.
        yield Step(chain, 1.48 * float(np.median(np.abs(first - second) / deviations)) / 2)
