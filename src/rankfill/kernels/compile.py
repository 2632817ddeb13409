"""How kernels are compiled and cached, and how arrays are handed to them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba.core import event
from numpy.typing import ArrayLike, DTypeLike, NDArray

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Full fastmath would make every test for NaN false.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and cache on disk where anywhere is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part of a kernel, which Python never calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def frozen(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A flat read-only view, or copy: every other kind of array would cost one more compile."""
    view = np.ascontiguousarray(array, dtype).reshape(-1)
    view.setflags(write=False)
    return view


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back once if a kernel has to be compiled, not loaded from the cache."""
    pending = [callback]

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
