"""The one iteration loop: it owns budgets, stopping, the finiteness check and progress."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from rankfill.core.fit import StopReason
from rankfill.core.settings import Progress, Settings

State = TypeVar("State")


@dataclass(frozen=True)
class Step(Generic[State]):
    """An iterate, and how far it is from done in the solver's own measure.

    The residual is infinite while the solver cannot tell yet, and NaN once it has blown up.
    """

    state: State
    residual: float = math.inf


@dataclass(frozen=True)
class Outcome(Generic[State]):
    """The last sound iterate of a run."""

    state: State
    residual: float
    stop_reason: StopReason
    iterations: int


def out_of_time(settings: Settings) -> bool:
    """Whether the run's time limit has passed."""
    return settings.deadline is not None and time.monotonic() >= settings.deadline


def with_share_of_time(settings: Settings, share: float) -> Settings:
    """The settings for a stage that may use this share of the time that is left."""
    if settings.deadline is None:
        return settings
    now = time.monotonic()
    return replace(
        settings, deadline=min(now + share * (settings.deadline - now), settings.deadline)
    )


def iterate(
    steps: Iterable[Step[State]],
    settings: Settings,
    *,
    stage: str,
    tolerance: float,
    limit: int,
    total: int | None = None,
) -> Outcome[State]:
    """Draw steps until one is within `tolerance` or a budget ends.

    `limit` is the solver's own cap, which `settings.max_iterations` replaces. A solver that can
    get no further ends its steps, and has then stalled. It must give at least one step.
    """
    limit = settings.max_iterations or limit
    last: Step[State] | None = None
    reason, count = StopReason.STALLED, 0
    for count, step in enumerate(steps, start=1):
        if math.isnan(step.residual):
            last, reason = last or step, StopReason.DIVERGED
            break
        last = step
        if settings.progress is not None:
            settings.progress(Progress(stage, count, total, step.residual))
        if step.residual <= tolerance:
            reason = StopReason.CONVERGED
        elif count >= limit:
            reason = StopReason.ITERATION_LIMIT
        elif out_of_time(settings):
            reason = StopReason.TIME_LIMIT
        else:
            continue
        break
    if last is None:
        raise RuntimeError(f"the stage {stage!r} gave no step")
    return Outcome(last.state, last.residual, reason, count)
