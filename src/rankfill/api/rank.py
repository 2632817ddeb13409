"""`rankfill.estimate_rank`."""

from collections.abc import Sequence
from typing import Any

from rankfill.api.problem import pose
from rankfill.kernels.threads import using
from rankfill.solvers import rank


def estimate_rank(
    data: Any, *, rule: str = "fit", seed: int = 0, labels: str | Sequence[str] | None = None
) -> int:
    """The rank of a table, from its measured cells alone.

    Args:
        data: Anything that `complete` takes.
        rule: "fit" grows a fit until its residual vanishes or turns to noise. "slides" is
            RankEstimation of Keshavan and Oh, which reads the spectrum of the trimmed entries
            and needs several times as many of them.
        seed: The same data and seed give the same result.
        labels: The columns of a frame that hold row labels.
    """
    with using(None):
        problem = pose(data, "least-squares", labels, seed=seed)
        return rank.estimate_rank(problem.entries, seed, rule)
