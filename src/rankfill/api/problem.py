"""Data and checked options, turned into what a solver takes."""

import sys
import time
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankfill.api.distant import DistantObservations, from_cluster
from rankfill.api.methods import METHODS
from rankfill.api.options import LINE_WEIGHTS, check_options, switch
from rankfill.api.start import starting_fit
from rankfill.api.weights import in_line_order, weighted
from rankfill.core.errors import InputError
from rankfill.core.fit import Fit
from rankfill.core.inputs import as_observations
from rankfill.core.observations import Observations
from rankfill.core.scale import ValueScale
from rankfill.core.settings import Settings
from rankfill.core.symmetry import differing_pairs, mirrored, paired
from rankfill.core.wording import counted
from rankfill.inference.diagnosis.blanks import Blanks, find_blanks
from rankfill.kernels.local import LocalEntries

_SETTINGS = frozenset(field.name for field in fields(Settings))


@dataclass(frozen=True)
class Problem:
    """Everything that a fit depends on."""

    observations: Observations
    method: str
    settings: Settings
    scale: ValueScale
    threads: int | None = None

    @cached_property
    def table(self) -> Observations:
        """The cells whose values are known: the observations, and any mirror images."""
        return mirrored(self.observations) if self.settings.symmetric else self.observations

    @cached_property
    def entries(self) -> LocalEntries:
        """The cells that are fitted, on the fitted scale. A cell of no weight is left out."""
        if isinstance(self.observations, DistantObservations):
            return self.observations.held  # Only what `is_local` guards needs more than Entries.
        weights = self.table.weights
        # A penalty or a noise level is stated against the weights; otherwise only ratios matter.
        if weights is not None and self.settings.penalty is None and self.settings.noise is None:
            weights = weights / weights.max()  # Their sum might overflow.
            weights = weights / weights[weights > 0].mean(dtype=np.float64)
        entries = LocalEntries(self.table.pattern, self.scale.forward(self.table), weights)
        return entries if weights is None or weights.all() else entries.subset(weights > 0)

    @property
    def measured(self) -> int:
        """The number of cells whose values are known."""
        return len(self.table)

    @property
    def repeated(self) -> int:
        """The number of cells that were given more than once."""
        given = self.observations
        if isinstance(given, DistantObservations):
            return given.repeated
        return 0 if given.counts is None else int(np.count_nonzero(given.counts > 1))

    @property
    def is_local(self) -> bool:
        """Whether the entries are in this process."""
        return not isinstance(self.observations, DistantObservations)

    def notes(self) -> list[str]:
        """What was done to the values before they were fitted."""
        notes, given, scale = [], self.observations, self.scale
        if repeated := self.repeated:
            notes.append(f"Averaged the replicates in {counted(repeated, 'repeated cell')}.")
        if self.settings.symmetric and (pairs := differing_pairs(given)):
            notes.append(f"Averaged {counted(pairs, 'mirrored pair')} whose values differ.")
        if scale.transform is not None:
            notes.append(f"Fitted the {scale.transform} of the values.")
        if scale.transform == "logit" and np.isin(given.values, (scale.low, scale.high)).any():
            notes.append("Cells at a bound have no logit, and were fitted just inside it.")
        return notes

    def solve(self) -> Fit:
        """Run the method."""
        return METHODS[self.method].solve(self.entries, self.settings)

    def blanks(self, fit: Fit) -> Blanks:
        """The cells of this fit that the entries leave open."""
        return find_blanks(self.entries, fit.rank if METHODS[self.method].fixed_rank else None)

    def finished(self) -> "Problem":
        """The same problem without what served one run only, and would bias a validation."""
        settings = self.settings
        if settings.progress is settings.deadline is settings.start is None:
            return self
        settings = replace(settings, progress=None, deadline=None, start=None)
        problem = replace(self, settings=settings)
        vars(problem).update(table=self.table, entries=self.entries)
        return problem


def pose(data: Any, method: str = "auto", labels: Any = None, **options: Any) -> Problem:
    """Check the data and the options of `complete` against each other."""
    began = time.monotonic()
    if "dask" in sys.modules:
        data = from_cluster(data, method, labels, options)
    table = as_observations(data, labels=labels)
    if options.get("weights") is not None:
        table = weighted(table, options["weights"], labels)
    if switch("symmetric", options.get("symmetric", False)):
        table = paired(table)
    for axis, name in enumerate(LINE_WEIGHTS):
        options[name] = in_line_order(table, options.get(name), axis, name)
    options = check_options(table.shape, method, **options | {"weights": table.weights})
    if not len(table):
        raise InputError("the table has no measured cell, so there is nothing to complete from")
    if table.weights is not None and not table.weights.any():
        raise InputError("every weight is zero, so there is nothing to complete from")
    scale = ValueScale.of(table, options.get("transform"), options.get("bounds"))
    if "start" in options:
        options["start"] = starting_fit(options["start"], table, scale)
    if "time_limit" in options:
        options["deadline"] = began + options["time_limit"]
    settings = Settings(**{name: options[name] for name in options.keys() & _SETTINGS})
    return Problem(table, method, settings, scale, options.get("threads"))
