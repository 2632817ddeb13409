"""What a command tells the user: notices, the progress bar and the summary."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from rankfill.files.atomic import is_stdout as is_stdout

if TYPE_CHECKING:
    from rankfill.core.settings import Progress

_PATIENCE = 0.3  # Seconds before a bar appears, so that quick runs never load Rich.
# A label must not be able to send commands to the terminal.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}


def say(message: str) -> None:
    """A line on standard error."""
    print(message.translate(_CONTROLS), file=sys.stderr, flush=True)


def summarise(
    text: str, facts: Mapping[str, Any], *, as_json: bool, data_on_stdout: bool = False
) -> None:
    """The `text` on standard error, or the `facts` as JSON: on standard output if it is free."""
    if as_json:
        stream = sys.stderr if data_on_stdout else sys.stdout
        print(json.dumps(facts, allow_nan=False, default=_plain), file=stream, flush=True)
    else:
        say(text)


def show(text: str) -> None:
    """Text that is a command's result, on standard output."""
    encoding = sys.stdout.encoding
    print(text.translate(_CONTROLS).encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def announcing_compilation(silent: bool) -> Iterator[None]:
    """Say so if the first run has to compile. A script that reads JSON is not told."""
    from rankfill.kernels.compile import on_compile

    def announce() -> None:
        if not silent or sys.stderr.isatty():
            say("Compiling kernels for this processor. They are kept, so later runs start sooner.")

    with on_compile(announce):
        yield


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """A callback for `progress=` that draws a bar while standard error is a terminal."""
    due = time.monotonic() + _PATIENCE if sys.stderr.isatty() else float("inf")
    bar: Any = None

    def update(progress: "Progress") -> None:
        nonlocal bar
        if time.monotonic() < due:
            return
        bar = bar or stack.enter_context(_new_bar())
        for task in bar.tasks:
            if (task.description, task.total) != (progress.stage, progress.total):
                bar.remove_task(task.id)
        if not bar.tasks:
            bar.add_task(progress.stage, total=progress.total, detail="")
        detail = f"{progress.step:,}" + (f" of {progress.total:,}" if progress.total else "")
        if progress.residual is not None and progress.residual < float("inf"):
            detail += f", residual {progress.residual:.1e}"
        bar.update(bar.task_ids[0], completed=progress.step, detail=detail)

    with ExitStack() as stack:
        yield update


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
