"""The `rankfill` command: it loads the one subcommand asked for, and turns errors into a status."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from rankfill.cli.commands import Status, new_app
from rankfill.cli.console import say
from rankfill.core.errors import InputError, MissingExtraError, RankfillWarning

# Each is the `app` in the module of that name.
COMMANDS = {
    "complete": "Fill the missing cells of a table.",
    "check": "Say whether the measured cells can determine the rest.",
    "suggest": "List the cells most worth measuring next.",
    "campaign": "Measure a table batch by batch, over days.",
    "replay": "Try the planner on a table that is already known.",
    "reproduce": "Run the experiments of the two papers.",
}


def main() -> NoReturn:
    """The program's entry point."""
    # Unwinding, unlike sudden death, removes a half-written temporary file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    status = run(sys.argv[1:])
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again on its way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", RankfillWarning)
            warnings.showwarning = lambda message, *_: say(f"Warning: {message}")
            _dispatch(list(arguments))
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except (InputError, MissingExtraError) as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("there is not enough memory; lower --rank, or use a larger machine")
    except OSError as error:
        return _refuse(": ".join(map(str, filter(None, (error.filename, error.strerror or error)))))
    return Status.DONE


def _dispatch(arguments: list[str]) -> None:
    if arguments and (name := arguments[0]) in COMMANDS:
        import_module(f"rankfill.cli.{name}").app(arguments[1:], prog_name=f"rankfill {name}")
        return
    overview = new_app(_overview.__doc__)
    overview.callback()(_overview)
    for name, purpose in COMMANDS.items():
        overview.command(name, help=purpose)(lambda: None)
    overview([x for x in arguments if x != "--"], prog_name="rankfill")


def _refuse(message: str) -> int:
    with suppress(OSError):
        say(f"Error: {message}")
    return Status.BAD_INPUT


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rankfill {version('rankfill')}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Complete a table from few cells, say how far to trust it, and choose what to measure next.

    Start with: rankfill complete TABLE.csv -o FILLED.csv
    """
