"""Running the `rankfill` command, for its time and its peak memory."""

import resource
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import fresh_process


def run_command(*arguments: object) -> tuple[float, float, float]:
    """The seconds, the processor's seconds and the peak megabytes of a run that must succeed."""
    # A child's peak starts from its parent's, so the parent is a small new process.
    with fresh_process() as call:
        return call(_run, [str(Path(sys.executable).with_name("rankfill")), *map(str, arguments)])


def _run(command: list[str]) -> tuple[float, float, float]:
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode:
        raise RuntimeError(done.stderr)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (
        seconds,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024),
    )
