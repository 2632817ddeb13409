"""The fewest samples that suffice, found with few solves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

Succeeds = Callable[[int, int], bool]  # Of a sample count and a trial's number.


@dataclass(frozen=True)
class Threshold:
    """A count at which enough trials succeeded, while at the count `below` too many failed.

    `count` is None if none sufficed, and `below` if the smallest did.
    """

    count: int | None
    below: int | None
    solves: int


def least_sufficient(
    succeeds: Succeeds, ladder: Sequence[int], trials: int, rate: float = 0.95
) -> Threshold:
    """Search an ascending ladder of counts for where the share of successes reaches `rate`.

    A count ends as soon as its verdict is settled, and trials that have failed before go first,
    so a count that falls short costs few solves.
    """
    spare = int((1 - rate) * trials + 1e-9)
    remembered = cache(succeeds)
    order = list(range(trials))

    def suffices(count: int) -> bool:
        failures = 0
        for done, trial in enumerate(order.copy(), start=1):
            if not remembered(count, trial):
                failures += 1
                order.insert(0, order.pop(order.index(trial)))
            if failures > spare or done - failures >= trials - spare:
                break
        return failures <= spare

    step = start = _crossing(remembered, ladder)
    while step < len(ladder) and not suffices(ladder[step]):
        step += 1
    while 0 < step <= start and suffices(ladder[step - 1]):
        step -= 1
    return Threshold(
        ladder[step] if step < len(ladder) else None,
        ladder[step - 1] if step else None,
        remembered.cache_info().currsize,
    )


def transition(succeeds: Succeeds, ladder: Sequence[int], trials: int) -> dict[int, int]:
    """The successes at each count, from one where all trials fail to one where all succeed.

    Counts further out on the ladder are not tried.
    """
    remembered = cache(succeeds)
    start = _crossing(remembered, ladder)
    successes: dict[int, int] = {}
    for counts, end in ((ladder[start:], trials), (ladder[start::-1], 0)):
        for count in counts:
            successes[count] = sum(remembered(count, trial) for trial in range(trials))
            if successes[count] == end:
                break
    return dict(sorted(successes.items()))


def _crossing(succeeds: Succeeds, ladder: Sequence[int]) -> int:
    """A step at which the first trial begins to succeed, by bisection; else the last step."""
    low, high = 0, len(ladder) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if succeeds(ladder[middle], 0) else (middle + 1, high)
    return low
