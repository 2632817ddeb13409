"""Checks of options that need no data, each with a message that gives the allowed values."""

import math
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from rankfill.api.methods import check_method
from rankfill.core.errors import InputError
from rankfill.core.limits import MAX_RANK
from rankfill.core.scale import TRANSFORMS, checked_bounds
from rankfill.kernels.arrays import Floats

LINE_WEIGHTS = ("row_weights", "column_weights")
# Every method takes the options that are not listed here.
_PARTICULAR = ("rank", "start", "weights", "penalty", "noise", "weighting", *LINE_WEIGHTS)


def check_options(shape: tuple[int, int], method: str = "auto", **options: Any) -> dict[str, Any]:
    """The options of `complete` that are not None, as plain values fit for a table's shape."""
    for name in sorted(options.keys() - _KNOWN):
        hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, _KNOWN, 1))
        raise InputError(f"there is no option {name}{hint}")
    given = {name: value for name, value in options.items() if value is not None}
    check_method(method, [name for name in _PARTICULAR if name in given])
    for name, value in given.items():
        if name == "rank":
            given[name] = checked_rank(value, shape)
        elif name in LINE_WEIGHTS:
            given[name] = _vector(name, value, shape[LINE_WEIGHTS.index(name)])
        elif name in _CHECKS:
            given[name] = _CHECKS[name](name, value)
    if given.get("transform") == "logit" and any(map(math.isinf, given.get("bounds", ()))):
        raise InputError('transform "logit" needs both bounds, as in bounds=(0, 100)')
    return given


def checked_rank(rank: Any, shape: tuple[int, int]) -> int:
    """A rank that a table of this shape can have."""
    most = min(*shape, MAX_RANK)
    if not _is_whole(rank) or not 1 <= rank <= most:
        raise InputError(
            f"the rank of a {shape[0]:,} by {shape[1]:,} table must be a whole number "
            f"from 1 to {most}, not {rank!r}"
        )
    return int(rank)


def whole(name: str, value: Any, least: int) -> int:
    """A whole number of at least `least`."""
    if not _is_whole(value) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def between(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """A number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        wanted = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be a finite number {wanted}, not {value!r}")
    return float(value)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def switch(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise InputError(f"{name} must be a function that takes each finished step, not {value!r}")
    return value


def _choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def _vector(name: str, values: Any, size: int) -> Floats:
    try:
        vector = np.array(values, np.float64)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.shape != (size,) or not (np.isfinite(vector) & (vector > 0)).all():
        raise InputError(f"{name} must be a list of {size:,} positive, finite numbers")
    return vector


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "seed": partial(whole, least=0),
    "threads": partial(whole, least=1),
    "max_iterations": partial(whole, least=1),
    "tolerance": partial(between, low=0, high=1),
    "time_limit": partial(between, low=0),
    "progress": _function,
    "symmetric": switch,
    "warn": switch,
    "transform": partial(_choice, choices=TRANSFORMS),
    "bounds": lambda _, bounds: checked_bounds(bounds),
}
_KNOWN = frozenset({*_CHECKS, *_PARTICULAR})
