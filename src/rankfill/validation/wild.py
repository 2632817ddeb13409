"""Values that stand far apart from all the others, such as -9999 or a lost decimal point."""

import numpy as np

from rankfill.kernels.arrays import Floats, Mask
from rankfill.kernels.local import LocalEntries
from rankfill.validation.codes import coded_entries
from rankfill.validation.twins import with_mirrors

_SAMPLED = 41
_FAR = 25.0  # In usual deviations of both the row and the column.
_APART = 5.0  # Times the next value's distance. A long tail has no such break.
_MOST_SHARE = 0.01
_LEAST_IN_A_ROW = 3
_LEAST_ENTRIES, _MANY_ENTRIES, _MOST_ENTRIES = 50, 200_000, 30_000_000


def wild_entries(entries: LocalEntries, symmetric: bool = False) -> Mask | None:
    """The codes for missing and the slips, if there are any."""
    if not _LEAST_ENTRIES <= entries.count < _MOST_ENTRIES:
        return None
    wild = coded_entries(entries)
    if (slips := _slips(entries.subset(~wild) if wild.any() else entries)) is not None:
        wild[~wild] = slips
    if not wild.any():
        return None
    return with_mirrors(entries, wild) if symmetric else wild


def _slips(entries: LocalEntries) -> Mask | None:
    """The few entries that lie beyond a wide break in the deviations."""
    if not _is_worth_a_look(entries):
        return None
    tall = entries.shape[0] >= entries.shape[1]
    side = entries if tall else entries.T
    sizes = np.abs(standardised(side))
    if sizes.max() < _FAR:
        return None
    most = max(int(_MOST_SHARE * entries.count), 2)
    top = np.sort(np.partition(sizes, -most - 1)[-most - 1 :])
    breaks = (top[1:] > np.maximum(_FAR, _APART * top[:-1])) & (top[:-1] > 1)
    beyond = sizes >= top[1:][breaks].min(initial=np.inf)
    # Where a whole row is large, none of its values is out of place. One or two do not show that.
    alone = sizes > _FAR * row_quantiles(side.with_values(sizes), 0.6)[side.rows]
    alone |= side.row_counts[side.rows] < min(_LEAST_IN_A_ROW, np.median(side.row_counts) / 2)
    wild = side.with_values((beyond & alone).astype(np.float32))
    return (wild if tall else wild.T).values > 0


def _is_worth_a_look(entries: LocalEntries) -> bool:
    """The search takes several copies of the values, so a large table must first show cause."""
    if entries.count <= _MANY_ENTRIES:
        return entries.count >= _LEAST_ENTRIES
    values = entries.values
    low, high = np.quantile(values[:: len(values) // 20_000], [_MOST_SHARE, 1 - _MOST_SHARE])
    return bool(np.ptp(values) > _APART * (high - low))


def standardised(entries: LocalEntries) -> Floats:
    """The values less their column's median, over its usual deviation."""
    values = entries.values / np.float64(entries.typical_size)
    centred = values - row_quantiles(entries.with_values(values).T, 0.5)[entries.columns]
    sizes = row_quantiles(entries.with_values(np.abs(centred)).T, 0.7)[entries.columns]
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    return centred / np.where(sizes > 0, sizes, usual)


def row_quantiles(entries: LocalEntries, level: float) -> Floats:
    """Each row's quantile, from evenly spaced entries of it. An empty row's means nothing."""
    offsets = entries.row_counts[:, None] * (np.arange(_SAMPLED) + 0.5) / _SAMPLED
    places = entries.pattern.starts[:-1, None] + offsets.astype(np.int32)
    return np.sort(entries.values.take(places, mode="clip"), axis=1)[:, int(level * _SAMPLED)]
