"""What an experiment is: independent tasks that give records, and a way to draw them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Record = dict[str, Any]
Panels = Sequence["Axes"]
Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Effort:
    """How a run is sized and seeded. `trials` replaces every experiment's own count."""

    quick: bool = False
    seed: int = 0
    trials: int | None = None

    def choose(self, full: Choice, quick: Choice) -> Choice:
        """The papers' own setting, or a smaller one."""
        return quick if self.quick else full

    def repeats(self, full: int, quick: int) -> dict[str, int]:
        """The arguments `trials` and `seed` of a task."""
        return {"trials": self.trials or self.choose(full, quick), "seed": self.seed}


class Task:
    """A call of a module-level function with plain arguments, which start each of its records."""

    def __init__(self, function: Callable[..., list[Record]], **arguments: Any) -> None:
        self.function = function
        self.arguments = arguments

    @property
    def key(self) -> str:
        """A name that is the same for the same work, whichever experiment asks for it."""
        work = [version("rankfill"), self.function.__module__, self.function.__name__]
        text = json.dumps([work, self.arguments], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    def run(self) -> list[Record]:
        """Do the work."""
        shown = {name: value for name, value in self.arguments.items() if np.isscalar(value)}
        return [shown | record for record in self.function(**self.arguments)]


@dataclass(frozen=True)
class Experiment:
    """One table and one picture of `panels` (rows, columns) plots."""

    title: str
    tasks: Callable[[Effort], list[Task]]
    draw: Callable[[pl.DataFrame, Panels], None]
    panels: tuple[int, int] = (1, 1)


def trial_generator(seed: int, trial: int) -> np.random.Generator:
    """A trial's own random stream, so that methods meet the same matrices in any order of work."""
    return np.random.default_rng([seed, trial])
