"""Estimating the rank from the entries alone."""

from rankfill.core.settings import Settings
from rankfill.kernels.entries import Entries
from rankfill.solvers.least_squares import _search


def estimate_rank(entries: Entries, seed: int = 0, rule: str = "fit") -> int:
    """The rank."""
    return len(_search(entries, Settings(seed=seed)).svd.values)
