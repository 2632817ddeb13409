import math
import time

import pytest

from rankfill.core.convergence import remaining
from rankfill.core.driver import Step, iterate
from rankfill.core.fit import StopReason
from rankfill.core.settings import Settings


def drive(residuals, **settings):
    steps = (Step(index, residual) for index, residual in enumerate(residuals))
    return iterate(steps, Settings(**settings), stage="test", tolerance=0.1, limit=4)


@pytest.mark.parametrize(
    ("residuals", "settings", "state", "reason"),
    [
        ([3, 0.1, 0], {}, 1, StopReason.CONVERGED),
        ([3] * 9, {}, 3, StopReason.ITERATION_LIMIT),
        ([3] * 9, {"max_iterations": 6}, 5, StopReason.ITERATION_LIMIT),
        ([3] * 9, {"deadline": time.monotonic()}, 0, StopReason.TIME_LIMIT),
        ([3, 2], {}, 1, StopReason.STALLED),
        ([3, 2, math.nan, 0], {}, 1, StopReason.DIVERGED),
    ],
)
def test_each_way_to_stop_keeps_the_last_sound_iterate(residuals, settings, state, reason):
    outcome = drive(residuals, **settings)
    assert (outcome.state, outcome.stop_reason) == (state, reason)


def test_progress_hears_of_every_step():
    heard = []
    drive([3, 2, 0], progress=heard.append)
    assert [(one.step, one.residual) for one in heard] == [(1, 3), (2, 2), (3, 0)]


@pytest.mark.parametrize("span", [1, 3])
def test_the_way_left_is_the_rest_of_a_geometric_series(span):
    assert remaining([0.8**k for k in range(6)], span) == pytest.approx(0.8**6 / 0.2)
