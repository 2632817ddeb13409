"""From settings to a convex program, and from its last iterate to a fit."""

from collections.abc import Iterator

from rankfill.core.driver import Step, iterate, out_of_time
from rankfill.core.errors import InputError, checked_amount
from rankfill.core.fit import Fit, StopReason
from rankfill.core.settings import Settings
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.products import root_mean_square
from rankfill.solvers.nuclear.certified import Iterate, certified_steps
from rankfill.solvers.nuclear.path import choose_penalty
from rankfill.solvers.nuclear.program import Program
from rankfill.solvers.nuclear.weights import chosen_weights

OPTIONS = frozenset(
    {"start", "weights", "penalty", "noise", "row_weights", "column_weights", "weighting"}
)

_TOLERANCE = 1e-6
_SWEEPS = 10_000
_LEAST_PENALTY = 1e-20  # For values of unit size.


def solve(entries: LocalEntries, settings: Settings) -> Fit:
    """The convex optimum, to a relative duality gap within the tolerance."""
    tolerance = settings.tolerance or _TOLERANCE
    iterates = steps(entries, settings)
    path_was_cut = settings.penalty == "auto" and out_of_time(settings)
    outcome = iterate(iterates, settings, stage="nuclear", tolerance=tolerance, limit=_SWEEPS)
    last = outcome.state.pruned()
    gap = last.gap
    penalty = last.sweep.penalty * last.program.penalty_unit
    details = {
        "objective": last.objective,
        "nuclear_norm": last.nuclear_norm,
        "lower_bound": last.lower,
        "upper_bound": last.upper,
        "duality_gap": gap * last.upper,
        "relative_gap": gap,
        "penalty": penalty,
        "residual_rms": root_mean_square(entries.values - entries.predict(last.left, last.right)),
    }
    notes = [f"The objective is within a relative {gap:.1e} of the convex optimum's."]
    if outcome.stop_reason is StopReason.STALLED:
        notes.append(f"The optimum's rank is over {last.rank:,}; a larger penalty would lower it.")
    if settings.penalty == "auto":
        notes.append(f"Held-out cells chose the penalty {penalty:.4g}.")
    return Fit(
        last.left,
        last.right,
        last.rank,
        StopReason.TIME_LIMIT if path_was_cut else outcome.stop_reason,
        outcome.iterations,
        details,
        tuple(notes),
    )


def steps(entries: LocalEntries, settings: Settings) -> Iterator[Step[Iterate]]:
    """The iterates of `solve`, for callers with their own rule for stopping.

    A step's residual is its relative duality gap. The steps go on past the tolerance.
    """
    if settings.penalty is not None and settings.noise is not None:
        raise InputError("give either penalty or noise, not both: each one fixes the other")
    weights, start = chosen_weights(entries, settings), settings.start
    if start is not None and (len(start.left), len(start.right)) != entries.shape:
        raise InputError("start is a fit to a table of another shape")
    if isinstance(settings.penalty, str) and settings.penalty == "auto":
        penalty, start = choose_penalty(entries, weights, settings)
    else:
        penalty = _amount(settings.penalty, "penalty", ', or "auto"')
    program = Program.of(entries, weights, penalty=penalty, noise=_amount(settings.noise, "noise"))
    if 0 < program.penalty < _LEAST_PENALTY:
        raise InputError(
            f"a penalty of {penalty:g} is lost in the rounding of these values; leave it out to "
            "match the entries exactly"
        )
    return certified_steps(program, start, settings.seed, settings.tolerance or _TOLERANCE)


def _amount(value: object, name: str, otherwise: str = "") -> float:
    return 0.0 if value is None else checked_amount(value, name, otherwise)
