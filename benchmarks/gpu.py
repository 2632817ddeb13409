"""The GPU against its memory-bandwidth floor and this machine's cores: `python -m benchmarks.gpu`.

The floor is the time to read each entry's column and value once, at the rate of a copy within
the device. "Kernels" is the time on the device alone; "pass" adds the transfers of the factors.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from numba import cuda

import rankfill as rf
from benchmarks.harness import hardware, show, timed
from rankfill.experiments.planted import planted
from rankfill.kernels import cuda as back_end
from rankfill.kernels.threads import using


def copy_rate() -> float:
    """Bytes read and written a second."""
    source, target = (cuda.device_array(2**29, np.float32) for _ in range(2))

    def copy() -> None:
        target.copy_to_device(source)
        cuda.synchronize()

    return 2 * source.nbytes / timed(copy)[0]


def kernel_seconds(call: Callable[[], Any]) -> float:
    """The time that a call's kernels take, by events on the device."""
    real, spans = back_end.launch, []

    def launch(*arguments: Any) -> None:
        began, ended = cuda.event(), cuda.event()
        began.record()
        real(*arguments)
        ended.record()
        ended.synchronize()
        spans.append(began.elapsed_time(ended) / 1000)

    with mock.patch.object(back_end, "launch", launch):
        call()
    return sum(spans)


def passes(table: rf.Observations, ranks: list[int]) -> None:
    here, generator, lines = table.entries(), np.random.default_rng(0), []
    there = back_end.CudaEntries(here.pattern, here.values)
    floor = 8 * here.count / (rate := copy_rate())
    for rank in ranks:
        left, right = (generator.standard_normal((size, rank), np.float32) for size in here.shape)
        calls = {
            "solve rows": lambda entries, b=right: entries.solve_rows(b, 1.0),
            "solve columns": lambda entries, a=left: entries.T.solve_rows(a, 1.0),
            "residual product": lambda entries, a=left, b=right: entries.residual_times(a, b, b),
        }
        for name, call in calls.items():
            call(here), call(there)
            cores, whole = (timed(partial(call, entries), 3)[0] for entries in (here, there))
            kernels = kernel_seconds(partial(call, there))
            times = (1000 * seconds for seconds in (cores, whole, kernels))
            lines.append([name, rank, *times, kernels / floor, cores / whole])
    title = f"Passes in float32; the floor is {1000 * floor:.2f} ms at {rate / 1e12:.2f} TB/s"
    header = ["pass", "rank", "CPU ms", "GPU pass", "GPU kernels", "kernels / floor", "CPU / GPU"]
    show(title, header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000_000)
    parser.add_argument("--ranks", type=int, nargs="+", default=[10, 32])
    arguments = parser.parse_args()
    print(hardware(), cuda.get_current_device().name, sep=", ")
    generator, shape = np.random.default_rng(0), (arguments.entries // 200, 20_000)
    cells = [generator.integers(size, size=arguments.entries, dtype=np.int32) for size in shape]
    lines = []
    for rank in arguments.ranks:
        truth = planted(shape, rank, generator)
        table = rf.Observations(*cells, truth.measure(*cells).astype(np.float32), shape)
        lines.append([rank])
        for device in ("cpu", "cuda"):
            options = {"method": "least-squares", "rank": rank, "tolerance": 1e-5, "device": device}
            seconds, fit = timed(partial(rf.complete, table, **options), 3)
            lines[-1] += [seconds, truth.error(fit.left, fit.right)]
    show("Least squares, from Observations", ["rank", "CPU s", "error", "GPU s", "error"], lines)
    with using(None):
        passes(table, arguments.ranks)


if __name__ == "__main__":
    main()
