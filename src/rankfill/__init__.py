"""Complete a low-rank matrix, say how far to trust it, and choose what to measure next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankfill.api.acquire import acquire as acquire
    from rankfill.api.complete import complete as complete
    from rankfill.api.completion import Completion as Completion
    from rankfill.api.completion import load as load
    from rankfill.api.diagnose import diagnose as diagnose
    from rankfill.api.leverage import leverage_scores as leverage_scores
    from rankfill.api.rank import estimate_rank as estimate_rank
    from rankfill.api.replay import replay as replay
    from rankfill.api.suggest import suggest as suggest
    from rankfill.campaign.campaign import Campaign as Campaign
    from rankfill.core.errors import InputError as InputError
    from rankfill.core.errors import RankfillWarning as RankfillWarning
    from rankfill.core.observations import Observations as Observations
    from rankfill.files.read import read as read

# Names load on first use, so that `rankfill --help` imports neither NumPy nor Numba.
_HOMES = {
    "Campaign": "campaign.campaign",
    "Completion": "api.completion",
    "InputError": "core.errors",
    "Observations": "core.observations",
    "RankfillWarning": "core.errors",
    "acquire": "api.acquire",
    "complete": "api.complete",
    "diagnose": "api.diagnose",
    "estimate_rank": "api.rank",
    "leverage_scores": "api.leverage",
    "load": "api.completion",
    "read": "files.read",
    "replay": "api.replay",
    "suggest": "api.suggest",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rankfill' has no attribute {name!r}")
    return getattr(import_module(f"rankfill.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
