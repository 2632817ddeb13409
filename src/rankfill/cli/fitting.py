"""The options of `rankfill.complete` as flags of the same names."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rankfill.cli.commands import Seed
from rankfill.core.errors import InputError

if TYPE_CHECKING:
    from rankfill.core.observations import Observations
    from rankfill.files.options import ReadOptions


@dataclass(frozen=True)
class Knowledge:
    """What is known about the table, whatever is then done with it."""

    HEADING = "Fitting"

    rank: Annotated[int | None, Option(metavar="R", help="By default the method finds it.")] = None
    bounds: Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="The range of any cell, as in 0,100; 0, has no top."),
    ] = None
    transform: Annotated[
        str | None, Option(metavar="NAME", help="Fit the log, log1p or logit of the values.")
    ] = None
    symmetric: Annotated[
        bool, Option("--symmetric", help="A cell and its mirror image are one cell.")
    ] = False
    seed: Seed = 0
    threads: Annotated[int | None, Option(metavar="N", help="By default, every core.")] = None

    def options(self) -> dict[str, Any]:
        """The flags that were given, as keywords of `rankfill.complete`."""
        given = {name: x for name, x in asdict(self).items() if x is not None}
        if self.bounds is not None:
            given["bounds"] = parse_bounds(self.bounds)
        return given


@dataclass(frozen=True)
class Modelling(Knowledge):
    """The same, and how to fit it."""

    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto, least-squares, optspace, nuclear, bayes, svt, fpca or admira.",
        ),
    ] = "auto"
    tolerance: Annotated[
        float | None, Option(metavar="X", help="The relative accuracy at which to stop.")
    ] = None


@dataclass(frozen=True)
class Fitting(Modelling):
    """The same, with the options that concern one run."""

    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop then, and write the fit so far.")
    ] = None
    max_iterations: Annotated[
        int | None, Option(metavar="N", help="Replaces the method's own cap.")
    ] = None
    start: Annotated[
        str | None, Option(metavar="MODEL", help="Continue from a model that --save wrote.")
    ] = None
    weights: Annotated[
        str | None, Option(metavar="FILE", help="A table like TABLE with each cell's precision.")
    ] = None
    penalty: Annotated[
        str | None, Option(metavar="X|auto", help="The weight of the nuclear norm.")
    ] = None
    noise: Annotated[
        float | None, Option(metavar="X", help="For nuclear: the noise's standard deviation.")
    ] = None
    weighting: Annotated[
        str | None, Option(metavar="empirical", help="For nuclear: weigh by how cells are spread.")
    ] = None
    row_weights: Annotated[
        str | None, Option(metavar="FILE", help="For nuclear: lines of a row's label and weight.")
    ] = None
    column_weights: Annotated[
        str | None, Option(metavar="FILE", help="For nuclear: the same for columns.")
    ] = None

    @property
    def files(self) -> list[str | None]:
        """The files that are read, other than the model to start from."""
        return [self.weights, self.row_weights, self.column_weights]

    def options_for(self, table: "Observations", reading: "ReadOptions") -> dict[str, Any]:
        """The keywords of `rankfill.complete`, with the files among them read."""
        from rankfill.api.completion import load
        from rankfill.files.cells import read_line_values
        from rankfill.files.read import read_beside

        given = self.options()
        if self.start is not None:
            given["start"] = load(self.start)
        if self.weights is not None:
            given["weights"] = read_beside(self.weights, reading)
        for axis, name in enumerate(("row_weights", "column_weights")):
            if name in given:
                given[name] = read_line_values(given[name], table, axis)
        return given

    def options(self) -> dict[str, Any]:
        """The flags that were given; files are still names."""
        given = super().options()
        if self.penalty not in (None, "auto"):
            given["penalty"] = _number(given["penalty"], "--penalty is a number or auto")
        return given


def parse_bounds(text: str) -> tuple[float | None, float | None]:
    """LOW,HIGH or LOW:HIGH, where a side that is left out is open."""
    rule = "--bounds is LOW,HIGH, as in 0,100, or 0, for no upper bound"
    sides = text.strip("()[] ").replace(":", ",").split(",")
    if len(sides) != 2:
        raise InputError(f"{rule}; not {text!r}")
    low, high = (None if x.strip().lower() in ("", "none") else _number(x, rule) for x in sides)
    return low, high


def _number(text: str, rule: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{rule}; not {text!r}") from None
