"""Results on their way into a study: checked, and stored all or none."""

from collections.abc import Sequence

from rankfill.campaign.receipt import Receipt
from rankfill.campaign.setup import Setup
from rankfill.campaign.study import Study
from rankfill.campaign.telling import Result, tell
from rankfill.core.errors import InputError
from rankfill.core.wording import counted


def take(
    study: Study, results: Sequence[Result], repeat: str, lines: dict[str, list[str]] | None = None
) -> Receipt:
    """Store results, or raise an error that lists every bad one, which ends the transaction.

    For a sheet, `lines` has the faults found so far at each of its places.
    """
    unfit = _unfit(study.setup, [result for result in results if result.value is not None])
    sound = (result for result in results if result.place not in unfit)
    receipt, conflicts = tell(study.ledger, study.setup, sound, repeat)
    faults = lines or {result.place: [] for result in results}
    for place, fault in (unfit | conflicts).items():
        faults[place].append(fault)
    if listed := [f"{place}: {'; '.join(found)}" for place, found in faults.items() if found]:
        bad = counted(len(listed), "bad line" if lines else "bad item")
        raise InputError("\n  ".join([f"nothing was stored, because of {bad}:", *listed]))
    return receipt


def _unfit(setup: Setup, results: Sequence[Result]) -> dict[str, str]:
    """The values that no later fit would take: infinite, or outside the bounds or the transform."""
    if not results:
        return {}
    try:
        # What is allowed is a range, so its two ends stand for all.
        for end in min, max:
            one = end(results, key=lambda result: result.value or 0.0)
            cell = setup.outline.with_cells([one.row], [one.column], [one.value or 0.0])
            setup.scale(cell).forward(cell)
    except InputError as error:
        if (half := len(results) // 2) == 0:
            return {results[0].place: str(error)}
        return _unfit(setup, results[:half]) | _unfit(setup, results[half:])
    return {}
