"""The completion methods by name. A solver is imported when it is first asked for."""

from dataclasses import dataclass
from importlib import import_module

from rankfill.core.errors import InputError
from rankfill.core.fit import Fit
from rankfill.core.settings import Settings
from rankfill.kernels.entries import Entries


@dataclass(frozen=True)
class Method:
    """A module with `solve(entries, settings)` and `OPTIONS`.

    A `fixed_rank` method has no penalty or prior to settle what the entries leave open.
    """

    module: str
    fixed_rank: bool = False

    @property
    def options(self) -> frozenset[str]:
        """The options that this method takes, beside those that every method takes."""
        return import_module(self.module).OPTIONS

    def solve(self, entries: Entries, settings: Settings) -> Fit:
        """Run the solver."""
        return import_module(self.module).solve(entries, settings)


METHODS = {
    "auto": Method("rankfill.inference.auto"),
    "least-squares": Method("rankfill.solvers.least_squares", fixed_rank=True),
    "optspace": Method("rankfill.solvers.optspace", fixed_rank=True),
    "nuclear": Method("rankfill.solvers.nuclear"),
    "bayes": Method("rankfill.solvers.bayes"),
    "svt": Method("rankfill.solvers.baselines.svt"),
    "fpca": Method("rankfill.solvers.baselines.fpca"),
    "admira": Method("rankfill.solvers.baselines.admira", fixed_rank=True),
}


def check_method(name: str, given: list[str]) -> None:
    """Refuse an unknown method, or one that does not take all the options `given`."""
    if not isinstance(name, str) or name not in METHODS:
        raise InputError(f"there is no method {name!r}; choose from {_quoted(list(METHODS))}")
    for option in given:
        if option not in METHODS[name].options:
            takers = [other for other, method in METHODS.items() if option in method.options]
            raise InputError(
                f'method "{name}" does not take {option}; leave it out, or use {_quoted(takers)}'
            )


def _quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
