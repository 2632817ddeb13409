"""What every command is built from. Nothing here, nor in a command's header, imports NumPy."""

import inspect
import signal
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from enum import IntEnum
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rankfill.cli.console import announcing_compilation

Table = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="A CSV, TSV, .xlsx, Parquet, Matrix Market or .npy file, or - for standard input.",
    ),
]
Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Where to write, in the format that the name says. By default, standard output.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Give the summary as JSON.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]


class Status(IntEnum):
    """Exit statuses."""

    DONE = 0
    BAD_INPUT = 2
    NOT_CONVERGED = 3
    INTERRUPTED = 130


def new_app(purpose: str | None = None) -> typer.Typer:
    """A command, or a group of them with a `purpose`."""
    return typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Loading Rich would triple the time of --help.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


class _Sectioned(TyperCommand):
    """A command whose help lists each group of flags under its own heading."""

    headings: Mapping[str, str]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        for parameter in self.get_params(ctx):
            if (record := parameter.get_help_record(ctx)) is not None:
                kind = "Arguments" if parameter.param_type_name == "argument" else "Options"
                heading = self.headings.get(parameter.name or "") or kind
                sections.setdefault(heading, []).append(
                    (record[0].removesuffix(" <str>"), record[1])
                )
        for heading in filter(sections.get, sections):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def command(
    app: typer.Typer, name: str | None = None
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function. A parameter whose type is a dataclass stands for a flag a field.

    The help lists those flags under the dataclass's `HEADING`, if it has one.
    """

    def register(function: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(function).parameters
        groups: dict[str, Any] = {
            key: x.annotation for key, x in own.items() if is_dataclass(x.annotation)
        }
        members = {key: inspect.signature(group).parameters for key, group in groups.items()}
        flags = [x for key in own for x in members.get(key, {key: own[key]}).values()]
        headings = {x: getattr(groups[key], "HEADING", "") for key in groups for x in members[key]}

        @wraps(function)
        def call(**given: Any) -> None:
            for key, group in groups.items():
                given[key] = group(**{member: given.pop(member) for member in members[key]})
            _let_ctrl_c_end_a_wait()
            with announcing_compilation(silent=given.get("as_json", False)):
                function(**given)

        signature = inspect.Signature([x.replace(kind=x.KEYWORD_ONLY) for x in flags])
        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__annotations__ = {x.name: x.annotation for x in flags}
        app.command(name, cls=type("Command", (_Sectioned,), {"headings": headings}))(call)
        return function

    return register


def _let_ctrl_c_end_a_wait() -> None:
    """Polars, as it loads, sets a handler under which a wait for standard input would go on."""
    import polars  # noqa: F401

    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)
