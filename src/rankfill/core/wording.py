"""Counts and lists of names as they read in a message."""

from collections.abc import Callable, Sequence

from rankfill.kernels.arrays import Integers

_MOST_NAMES = 8


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def capitalised(note: str) -> str:
    """A note that starts a line. Unlike `str.capitalize`, this leaves its labels as they are."""
    return note[:1].upper() + note[1:]


def named(noun: str, positions: Integers | Sequence[int], name: Callable[[int], str]) -> str:
    """Such as "row 3" or "rows 'a', 'b' and 40 more"; empty for no positions."""
    names = [name(int(position)) for position in positions[:_MOST_NAMES]]
    if len(names) < 2:
        return "".join(f"{noun} {only}" for only in names)
    last = f"{len(positions) - _MOST_NAMES:,} more" if len(positions) > len(names) else names.pop()
    return f"{noun}s {', '.join(names)} and {last}"
