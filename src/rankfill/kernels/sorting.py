"""The radix sort that puts entries in order of a key, then of a partner.

Writing straight to half a million rows would miss the cache at every entry. So the entries are
first dealt into a few hundred buckets of neighbouring keys, and each bucket is then sorted
within the cache. Meanwhile the key's low bits ride above the partner's in one 32-bit word, so
the sort needs no memory but that of its result.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rankfill.kernels.arrays import Floats, Integers
from rankfill.kernels.compile import frozen, kernel
from rankfill.kernels.threads import run_tasks, thread_count

_BUCKET = 2**16  # Entries that are sorted within the cache.
_MOST_BUCKETS = 2**9  # Places to which a core can write at once without missing it.
_CACHED = 2**18  # Entries so few that their order of writing hardly matters.
_DIGIT_BITS = 13
_APART = 32  # Counters between those of two threads, which must not share a cache line.
_LEAST_PART, _MOST_PART = 40_000, 2**23
_NONE = frozen((), np.int32)


class Sorted(NamedTuple):
    """Key k has the ascending `partners[starts[k]:starts[k + 1]]`, and the same part of `values`.

    A repeated pair has the mean of its values, and `repeats` lists its place once for each extra.
    """

    starts: Integers
    partners: Integers
    values: Floats
    repeats: Integers


def by_key(keys: Integers, partners: Integers, values: Floats, shape: tuple[int, int]) -> Sorted:
    """Sort entries that come in any order. `shape` bounds the keys and the partners."""
    bits, whole = (shape[1] - 1).bit_length(), frozen((0, len(keys)), np.int32)
    if len(keys) > _CACHED:
        shift = _shift(len(keys), shape[0], bits)
        dealt = _dealt(keys, partners, whole, values, shape[0], shift, bits)
        return _ordered(*dealt, shape[0], shift, bits, 0)
    starts, keys, values = _dealt(partners, keys, whole, values, shape[1], 0, 0)
    found = transposed(frozen(starts), frozen(keys), values, shape[0])
    new = np.ones(len(keys) + 1, bool)
    np.not_equal(found.partners[1:], found.partners[:-1], out=new[1:-1])
    new[found.starts] = True
    return found if new.all() else _ordered(*found[:3], shape[0], 0, bits, bits)


def transposed(starts: Integers, keys: Integers, values: Floats, size: int) -> Sorted:
    """Sort entries whose partner is the run of `starts` that they lie in."""
    bits = (len(starts) - 2).bit_length()
    direct = size <= _MOST_BUCKETS or len(keys) <= _CACHED
    shift = 0 if direct else _shift(len(keys), size, bits)
    dealt = _dealt(keys, _NONE, starts, values, size, shift, bits)
    return _ordered(*dealt, size, shift, bits, bits) if shift else Sorted(*dealt, _NONE)


def key_counts(keys: Integers, size: int) -> Integers:
    """How often each key occurs."""
    return _tallies(keys, _spans(len(keys), size), size, 0).sum(axis=0)


def _shift(count: int, size: int, bits: int) -> int:
    """The number of a key's low bits that do not choose its bucket."""
    buckets = min(-(-count // _BUCKET), _MOST_BUCKETS) or 1
    return min(((size - 1) // buckets).bit_length(), 32 - bits)


def _spans(count: int, least: int) -> list[tuple[int, int]]:
    wanted = max(thread_count(), count // _MOST_PART // thread_count() * thread_count())
    parts = max(1, min(wanted, count // max(_LEAST_PART, least)))
    return list(pairwise(count * part // parts for part in range(parts + 1)))


def _tallies(keys: Integers, spans: list[tuple[int, int]], buckets: int, shift: int) -> Integers:
    counts = np.zeros((len(spans), buckets + _APART), np.int32)[:, :buckets]
    run_tasks([partial(_count, keys[a:b], shift, counts[k]) for k, (a, b) in enumerate(spans)])
    return counts


def _dealt(
    keys: Integers,
    partners: Integers,
    starts: Integers,
    values: Floats,
    size: int,
    shift: int,
    bits: int,
) -> tuple[Integers, Integers, Floats]:
    """The buckets' edges, and the packed words and the values, stably sorted by bucket."""
    buckets = ((size - 1) >> shift) + 1
    spans = _spans(len(keys), buckets)
    counts = _tallies(keys, spans, buckets, shift)
    edges = np.zeros(buckets + 1, np.int32)
    np.cumsum(counts.sum(axis=0, dtype=np.int32), out=edges[1:])
    cursors = counts  # In place, so that the threads' rows stay apart.
    cursors[:] = np.cumsum(counts, axis=0, dtype=np.int32) - counts + edges[:-1]
    words, moved = np.empty(len(keys), np.int32), np.empty(len(keys), values.dtype)
    fixed = keys, partners, starts, frozen(values), shift, bits, words, moved
    run_tasks([partial(_deal, a, b, cursors[k], *fixed) for k, (a, b) in enumerate(spans)])
    return edges, words, moved


def _ordered(
    edges: Integers, words: Integers, values: Floats, size: int, shift: int, bits: int, done: int
) -> Sorted:
    """Sort each bucket in place. The lowest `done` bits of its words are in order already."""
    ends = np.zeros(size + 1, np.int32)

    def task(first: int, last: int) -> tuple[int, Integers]:
        most = np.diff(edges[first : last + 1]).max()
        repeats = np.empty(edges[last] - edges[first], np.int32)
        scratch = np.empty(most, np.int32), np.empty(most, values.dtype)
        found = _order(
            first, last, edges, shift, bits, done, words, values, ends, repeats, *scratch,
            np.empty(2**_DIGIT_BITS, np.int32),
        )  # fmt: skip
        return first, repeats[:found].copy()

    inner = (int(edges.searchsorted(last)) for _, last in _spans(len(words), 0)[:-1])
    cuts = sorted({0, *inner, len(edges) - 1})
    results = run_tasks([partial(task, first, last) for first, last in pairwise(cuts)])
    gap = 0  # Each part ends short by its repeats, so the next one moves down.
    for (first, last), (_, repeats) in zip(pairwise(cuts), results, strict=True):
        if gap:
            start, stop = edges[first], edges[last] - len(repeats)
            for array in (words, values):
                array[start - gap : stop - gap] = array[start:stop]
            ends[(first << shift) + 1 : (last << shift) + 1] -= gap
            repeats -= gap
        gap += len(repeats)
    count, repeats = len(words) - gap, np.concatenate([repeats for _, repeats in results])
    return Sorted(np.maximum.accumulate(ends), words[:count], values[:count], repeats)


@kernel
def _count(keys: Integers, shift: int, counts: Integers) -> None:
    for key in keys:
        counts[np.uint64(key >> shift)] += 1


@kernel
def _deal(
    first: int,
    last: int,
    cursors: Integers,
    keys: Integers,
    partners: Integers,
    starts: Integers,
    values: Floats,
    shift: int,
    bits: int,
    words: Integers,
    moved: Floats,
) -> None:
    index, low = np.uint64, (1 << shift) - 1  # Unsigned: no test for negative positions.
    for run in range(len(starts) - 1):
        for e in range(max(starts[run], first), min(starts[run + 1], last)):
            bucket = np.int64(keys[index(e)])
            word = partners[index(e)] if len(partners) else run
            if shift:
                bucket, word = bucket >> shift, (bucket & low) << bits | word
            place = index(cursors[index(bucket)])
            cursors[index(bucket)] = place + 1
            words[place], moved[place] = word, values[index(e)]


@kernel
def _order(
    first: int,
    last: int,
    edges: Integers,
    shift: int,
    bits: int,
    done: int,
    words: Integers,
    values: Floats,
    ends: Integers,
    repeats: Integers,
    spare_words: Integers,
    spare_values: Floats,
    cursors: Integers,
) -> int:
    index = np.uint32
    passes = -((done - shift - bits) // _DIGIT_BITS)
    digit = -((done - shift - bits) // max(passes, 1))
    mask, partner_mask = (1 << digit) - 1, (1 << bits) - 1
    out, found = np.int64(edges[first]), 0
    for bucket in range(first, last):
        size = edges[bucket + 1] - edges[bucket]
        here, here_values = words[edges[bucket] :], values[edges[bucket] :]
        there, there_values = spare_words[0:], spare_values[0:]
        for step in range(passes if size > 1 else 0):
            low = done + step * digit
            for k in range(mask + 1):
                cursors[index(k)] = 0
            for e in range(size):
                cursors[index(index(here[index(e)]) >> low & mask)] += 1
            total = 0
            for k in range(mask + 1):
                cursors[index(k)], total = total, total + cursors[index(k)]
            for e in range(size):
                word = here[index(e)]
                slot = index(index(word) >> low & mask)
                place = index(cursors[slot])
                cursors[slot] = place + 1
                there[place], there_values[place] = word, here_values[index(e)]
            here, here_values, there, there_values = there, there_values, here, here_values
        e = 0
        while e < size:
            word, value, start = here[index(e)], here_values[index(e)], e
            e += 1
            if e < size and here[index(e)] == word:
                excess = 0.0  # Summing differences keeps equal replicates exact.
                while e < size and here[index(e)] == word:
                    excess += np.float64(here_values[index(e)]) - value
                    repeats[index(found)] = out
                    found, e = found + 1, e + 1
                values[index(out)] = value + excess / (e - start)
            else:
                values[index(out)] = value
            words[index(out)] = word & partner_mask
            out += 1
            ends[index((bucket << shift) + (index(word) >> bits) + 1)] = out
    return found
