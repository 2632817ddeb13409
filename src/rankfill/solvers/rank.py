"""Estimating the rank from the entries alone."""

import numpy as np

from rankfill.core.errors import InputError
from rankfill.core.scaling import in_own_unit
from rankfill.core.settings import Settings
from rankfill.core.svd import truncated_svd
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares.search import best_rank, find_rank
from rankfill.solvers.spectral import trim

_MOST_SLIDES_RANK = 100


def estimate_rank(entries: Entries, seed: int = 0, rule: str = "fit") -> int:
    """The rank by the rule "fit" (see `least_squares.search`) or "slides" (RankEstimation)."""
    entries, generator = in_own_unit(entries)[0], np.random.default_rng(seed)
    if rule == "fit":
        settings = Settings(seed=seed)
        return best_rank(entries, find_rank(entries, settings, generator), settings)
    if rule == "slides":
        return _rank_estimation(entries, generator)
    raise InputError(f'the rule must be "fit" or "slides", not {rule!r}')


def _rank_estimation(entries: Entries, generator: np.random.Generator) -> int:
    """The i that minimises (σᵢ₊₁ + σ₁ √(i / ε)) / σᵢ, after Keshavan and Oh (2009).

    σ are the trimmed matrix's singular values, and ε = |E| / √(mn).
    """
    density = entries.count / np.sqrt(entries.shape[0] * entries.shape[1])
    most = min(*entries.shape, _MOST_SLIDES_RANK + 1)
    values = truncated_svd(trim(entries), most, generator, tolerance=1e-3).values
    if most == 1 or not values[0]:
        return 1
    costs = values[1:] + values[0] * np.sqrt(np.arange(1, most) / density)
    return int(np.argmax(values[:-1] / costs)) + 1
