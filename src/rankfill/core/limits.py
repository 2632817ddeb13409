"""The largest problem that rankfill accepts."""

from rankfill.core.errors import InputError

MAX_SIDE = 100_000_000
MAX_ENTRIES = 2**31 - 1  # On one machine: positions within the entries are 32-bit.
MAX_RANK = 1000


def check_size(shape: tuple[int, int], count: int = 0) -> None:
    """Refuse a shape or an entry count past the limits, before anything is allocated for it."""
    if max(shape) > MAX_SIDE:
        raise InputError(
            f"a table of {shape[0]:,} by {shape[1]:,} is past the limit of {MAX_SIDE:,} rows or "
            "columns; if these are ids, not positions, give them as labels in long form"
        )
    if count > MAX_ENTRIES:
        raise InputError(
            f"{count:,} entries are past the limit of {MAX_ENTRIES:,} for one machine; "
            "use a Dask cluster"
        )
