"""`rankfill.acquire`."""

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankfill.api import adaptive
from rankfill.api.complete import complete
from rankfill.api.completion import Completion
from rankfill.api.methods import METHODS
from rankfill.api.options import check_options, checked_rank, whole
from rankfill.api.rules import COST_OPTIONS, as_cells
from rankfill.core.errors import InputError, RankfillWarning, checked_amount
from rankfill.core.inputs import as_observations
from rankfill.core.observations import Observations, checked_shape
from rankfill.core.symmetry import paired
from rankfill.core.wording import counted
from rankfill.sampling import strategies
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.survey import Ending, Measure, Survey

# Options of the final fit, which a strategy also gets if it names them.
_SHARED = frozenset(inspect.signature(complete).parameters)


@dataclass(frozen=True)
class Strategy:
    """A function `(survey, generator, *, its options) -> Ending`, and its usual final method."""

    run: Callable[..., Ending]
    method: str

    @property
    def options(self) -> dict[str, bool]:
        """The options that it takes, and whether each is required."""
        return {
            name: parameter.default is parameter.empty
            for name, parameter in inspect.signature(self.run).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
        }


STRATEGIES = {
    "adaptive": Strategy(adaptive.run, "auto"),
    "uniform": Strategy(strategies.uniform, "auto"),
    "leveraged": Strategy(strategies.leveraged, "nuclear"),
    "two-phase": Strategy(strategies.two_phase, "nuclear"),
    "l1": Strategy(strategies.l1, "nuclear"),
    "l2": Strategy(strategies.l2, "nuclear"),
    "rows-first": Strategy(strategies.rows_first, "nuclear"),
}


def acquire(
    measure: Measure,
    shape: tuple[int, int],
    budget: float,
    *,
    strategy: str = "adaptive",
    rank: int | None = None,
    rounds: int = 10,
    allowed: Any = None,
    forbidden: Any = None,
    known: Any = None,
    seed: int = 0,
    method: str | None = None,
    **options: Any,
) -> Completion:
    """Choose cells, have them measured, and complete the table.

    Any exception from the measuring or the fit, Ctrl-C included, carries `.observations`: the
    known cells and those of every finished round. Pass it as `known` to resume.

    Args:
        measure: Takes arrays of zero-based rows and columns, and returns their values. NaN is a
            failed measurement, which counts against the budget. No cell is asked for twice.
        shape: The numbers of rows and columns.
        budget: The most cells to ask for, beside those known; with costs, the most to spend.
        strategy: "adaptive", "uniform", "leveraged" (needs `scores`), or, needing `rank`,
            "two-phase", "l1", "l2" (these take `beta`) and "rows-first" (takes `coherence`).
        rank: Given to the strategy and to the method, where they use one.
        rounds: The most calls of `measure`.
        allowed: The only cells to ask for: a Boolean mask, (row, column) pairs or (rows, columns).
        forbidden: Cells never to ask for, in the same forms.
        known: Cells measured before, as any data that `complete` takes.
        seed: The same seed and measurements give the same cells and result.
        method: The final fit's: by default "auto" for "adaptive" and "uniform", else "nuclear".
        **options: The strategy's own, and any of `complete`. "adaptive" takes `costs`,
            `row_costs`, `column_costs`, `target_rows`, `target_error` and `audit_share`.

    Raises:
        InputError: An option cannot be used, which is found before anything is measured, or
            `measure` did not return one number a cell.
    """
    if not callable(measure):
        raise InputError("measure must be a function that takes rows and columns and gives values")
    shape = checked_shape(shape)
    labels = options.pop("labels", None)
    options = {name: value for name, value in options.items() if value is not None}
    if rank is not None:
        options["rank"] = checked_rank(rank, shape)
    chosen, own, final = _shared_out(strategy, options)
    method = chosen.method if method is None else method
    check_options(shape, method)
    if "rank" not in METHODS[method].options:
        final.pop("rank", None)
    symmetric = check_options(shape, method, seed=seed, **final).get("symmetric", False)
    known = _checked_known(known, labels, shape, symmetric)
    allowed = None if allowed is None else as_cells(known, allowed, "allowed")
    cells = OpenCells.of(shape, allowed, symmetric=symmetric)
    if forbidden is not None:
        cells = cells.without(*as_cells(known, forbidden, "forbidden"))
    budget = _checked_budget(budget, priced=not own.keys().isdisjoint(COST_OPTIONS))
    sides = OpenCells.of(shape, allowed) if symmetric else None
    survey = Survey(measure, known, cells, budget, whole("rounds", rounds, 1), sides)
    try:
        ending = chosen.run(survey, np.random.default_rng(seed), **own)
        completion = _completed(survey, strategy, ending, final | {"method": method, "seed": seed})
        for message in completion.warnings if final.get("warn", True) else ():
            warnings.warn(message, RankfillWarning, stacklevel=2)
    except BaseException as error:
        _attach(error, survey.observations())
        raise
    return completion


def _shared_out(
    name: str, options: dict[str, Any]
) -> tuple[Strategy, dict[str, Any], dict[str, Any]]:
    """The strategy, its options, and those of the final fit."""
    if not isinstance(name, str) or name not in STRATEGIES:
        names = ", ".join(f'"{other}"' for other in STRATEGIES)
        raise InputError(f"there is no strategy {name!r}; choose from {names}")
    takes = STRATEGIES[name].options
    for option in takes.keys() - options.keys():
        if takes[option]:
            raise InputError(
                f'strategy "{name}" needs {option}; give it, or use strategy "adaptive"'
            )
    for option in options.keys() - takes.keys() - _SHARED:
        if takers := [f'"{other}"' for other in STRATEGIES if option in STRATEGIES[other].options]:
            raise InputError(
                f'strategy "{name}" does not take {option}; leave it out, or use '
                + ", ".join(takers)
            )
    own = {option: options[option] for option in options.keys() & takes.keys()}
    final = {option: options[option] for option in options.keys() - (own.keys() - _SHARED)}
    return STRATEGIES[name], own, final


def _checked_budget(budget: Any, priced: bool) -> float:
    amount = checked_amount(budget, "the budget")
    return amount if priced else math.floor(amount)


def _checked_known(
    known: Any, labels: Any, shape: tuple[int, int], symmetric: bool
) -> Observations:
    if known is None:
        return Observations([], [], [], shape)
    table = as_observations(known, labels=labels)
    table = paired(table) if symmetric else table
    if table.shape != shape:
        raise InputError(
            f"known is a table of {table.shape[0]:,} by {table.shape[1]:,}, but the shape is "
            f"{shape[0]:,} by {shape[1]:,}; give the whole table, with gaps where nothing is known"
        )
    return table


def _completed(
    survey: Survey, strategy: str, ending: Ending, options: dict[str, Any]
) -> Completion:
    table, values = survey.observations(), survey.asked()[2]
    if not len(table):
        cause = "every measurement failed" if len(values) else f"none was asked ({ending.reason})"
        raise InputError(f"there is no measured cell to complete from: {cause}")
    options = {**options, "warn": False}
    completion = complete(table, **options)
    failed = int(np.isnan(values).sum())
    details: dict[str, Any] = {
        "strategy": strategy,
        "acquire_stop": ending.reason,
        "cells_asked": len(values),
        "cells_failed": failed,
    }
    note = f'Strategy "{strategy}" asked for {counted(len(values), "cell")}'
    note += f", of which {failed:,} failed." if failed else "."
    fit = adaptive.audited_fit(completion, ending.audited)
    return completion.with_fit(
        replace(
            fit,
            details={**fit.details, **details, **ending.details},
            notes=(*fit.notes, note, *ending.notes),
        )
    )


def _attach(error: BaseException, table: Observations) -> None:
    """Written into the exception's own dictionary, since a frozen one refuses new attributes."""
    note = (
        f"rankfill kept the {counted(len(table), 'cell')} measured so far in this exception's "
        ".observations; pass that as known= to resume."
    )
    notes = [*getattr(error, "__notes__", ()), *([note] if len(table) else [])]
    vars(error).update(observations=table, __notes__=notes)
