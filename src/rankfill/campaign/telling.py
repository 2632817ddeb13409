"""What a told result does to a study: the rules for repeats, corrections and old sheets."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rankfill.campaign.ledger import Ledger, Measurement, State
from rankfill.campaign.receipt import Receipt
from rankfill.campaign.setup import Setup
from rankfill.core.errors import InputError

REPEATS = ("error", "replace", "replicate")
_UNANSWERED = (State.PENDING, State.CANCELLED)


@dataclass(frozen=True)
class Result:
    """What the user says of one cell, at a `place` such as "line 4".

    `number` is the measurement named by the line's id. `repeat` is what the line's own status
    asks for. A line of a sheet may be an old one told again, which a result in Python never is.
    """

    place: str
    row: int
    column: int
    state: State
    value: float | None = None
    number: int | None = None
    repeat: str | None = None
    note: str = ""
    from_sheet: bool = False

    @property
    def subject(self) -> int | tuple[int, int]:
        """The measurement that it speaks of, or with no id the cell."""
        return self.number or (self.row, self.column)

    def own(self, cell: list[Measurement]) -> list[Measurement]:
        """Those attempts at its cell that it may mean."""
        return [attempt for attempt in cell if self.number in (None, attempt.number)]


class _ConflictError(Exception):
    """A result contradicts another, with no word on which is meant."""


def tell(
    ledger: Ledger, setup: Setup, results: Iterable[Result], repeat: str
) -> tuple[Receipt, dict[str, str]]:
    """Apply results, and give the receipt and what is wrong at each place.

    The caller rolls back when anything is wrong.
    """
    if repeat not in REPEATS:
        raise InputError(f"repeat must be one of {', '.join(REPEATS)}, not {repeat!r}")
    teller, problems = _Teller(ledger, setup, repeat), {}
    # Lines with ids go first and marked repeats last, so that sorting a sheet changes nothing.
    for result in sorted(results, key=lambda one: (one.repeat is not None, one.number is None)):
        try:
            teller.take(result)
        except _ConflictError as conflict:
            problems[result.place] = f"{teller.name(result)} {conflict}"
    lists = {"corrections": tuple(teller.corrections), "outdated": tuple(teller.outdated)}
    return Receipt(**teller.counts, **lists), problems  # type: ignore[arg-type]


class _Teller:
    """In its methods, `cell` is every attempt at a result's cell, and `own` those it may mean."""

    def __init__(self, ledger: Ledger, setup: Setup, repeat: str) -> None:
        self.ledger, self.setup, self.repeat = ledger, setup, repeat
        self.counts: Counter[str] = Counter()
        self.corrections: list[str] = []
        self.outdated: list[str] = []
        self.copies: Counter[str] = Counter()
        self.first_lines: dict[object, Result] = {}

    def name(self, result: Result) -> str:
        return self.setup.outline.cell_name(result.row, result.column)

    def take(self, result: Result) -> None:
        repeat = result.repeat or self.repeat
        cell = self.ledger.at(result.row, result.column)
        own = result.own(cell)
        if result.state is State.PENDING:
            self.counts["blank"] += 1
        elif result.state is State.CANCELLED:
            self._cancel(result, own)
        elif result.from_sheet and self._told_before(result, own, repeat):
            self._ignore(result, cell if repeat == "replicate" else own)
        elif repeat == "replicate":
            waiting = [one for one in own if one.state in _UNANSWERED]
            self._settle(result, cell, waiting[-1] if waiting else None)
        else:
            self._single(result, cell, own, repeat)
        if result.note and self.ledger.remember(f"{result.subject} noted {result.note}"):
            self._annotate(result)

    def _single(
        self, result: Result, cell: list[Measurement], own: list[Measurement], repeat: str
    ) -> None:
        """A result that is no replicate: the first, the same again, or a correction."""
        measured, pending = _in_state(own, State.MEASURED), _in_state(own, State.PENDING)
        standing = [_same(one.value, result.value) for one in measured]
        if standing and (all(standing) or (any(standing) and repeat == "error")):
            self._ignore(result, own)
        elif result.number is not None and own[0].state in _UNANSWERED:
            self._settle(result, cell, own[0])
        elif result.number is not None:
            self._correct(result, own)
        elif measured and repeat == "error":
            raise _undecided(f"is already {_shown(measured[-1].value)}", result)
        elif measured:
            self._correct(result, measured)
        elif result.value is None and not pending and _in_state(own, State.FAILED):
            self._ignore(result, own)
        else:
            self._settle(result, cell, pending[0] if pending else None)

    def _told_before(self, result: Result, own: list[Measurement], repeat: str) -> bool:
        """Whether a line only repeats an older sheet. It must not contradict its own sheet."""
        if repeat != "replicate":
            first = self.first_lines.setdefault((result.subject, result.repeat), result)
            if not _same(first.value, result.value):
                raise _undecided(f"has another result on {first.place}", result)
        # A new reason makes a new correction. Equal replicates are told apart by counting.
        reason = result.note if result.repeat == "replace" else ""
        line = f"{result.subject} {_shown(result.value)} {result.repeat or ''} {reason}"
        self.copies[line] += 1
        if not self.ledger.remember(f"{line} {self.copies[line]}"):
            return True
        further = self.copies[line] > 1 or result.number is None
        if result.repeat or (repeat == "replicate" and further):
            return False
        # The result may have come by another way: from Python, or from the first table.
        return any(
            event.event == "failed" if result.value is None else _same(event.value, result.value)
            for event in self.ledger.history_of(own)
        )

    def _ignore(self, result: Result, attempts: list[Measurement]) -> None:
        if any(_same(one.value, result.value) for one in attempts):
            self.counts["unchanged"] += 1
        else:
            self.outdated.append(result.place)

    def _settle(self, result: Result, cell: list[Measurement], attempt: Measurement | None) -> None:
        """Store a new outcome, under the attempt that was waiting for it or under a new one."""
        again = _in_state(cell, State.MEASURED)
        event = "failed" if result.value is None else "replicated" if again else "measured"
        self.counts[event] += 1
        if attempt is None:
            self.counts["unasked"] += event == "measured"
            cost = self.setup.cost(result.row, result.column)
            attempt = self.ledger.add(result.row, result.column, cost)
        self._store(result, attempt, event)

    def _correct(self, result: Result, attempts: list[Measurement]) -> None:
        was = " and ".join(_shown(one.value) for one in attempts)
        self.corrections.append(f"{self.name(result)}: {was} -> {_shown(result.value)}")
        self._store(result, attempts[0], "failed" if result.value is None else "corrected")
        for replicate in attempts[1:]:
            self.ledger.change(replicate, "replaced", State.REPLACED)

    def _store(self, result: Result, attempt: Measurement, event: str) -> None:
        self.ledger.change(attempt, event, result.state, result.value, result.note)
        # A late value under an old id answers a newer request for the same cell too.
        if result.value is not None and attempt.state != State.PENDING:
            self.ledger.cancel(_in_state(self.ledger.at(result.row, result.column), State.PENDING))

    def _cancel(self, result: Result, own: list[Measurement]) -> None:
        is_new = self.ledger.remember(f"{result.subject} cancelled")
        if is_new and (pending := _in_state(own, State.PENDING)):
            self.counts["cancelled"] += 1
            self.ledger.change(pending[0], "cancelled", State.CANCELLED, note=result.note)
        elif not _in_state(own, State.MEASURED):
            self.counts["unchanged"] += 1
        elif is_new and all(event.event != "cancelled" for event in self.ledger.history_of(own)):
            raise _ConflictError("is measured already; to withdraw its value, mark it `failed`")
        else:
            self.outdated.append(result.place)

    def _annotate(self, result: Result) -> None:
        """Keep a note that was added to a line which is otherwise unchanged."""
        cell = self.ledger.at(result.row, result.column)
        own = result.own(cell)
        # A replicate's note is stored already, under an id of its own.
        history = self.ledger.history_of(cell)
        if own and all(event.note != result.note for event in history):
            self.counts["noted"] += 1
            self.ledger.change(own[-1], "noted", own[-1].state, own[-1].value, result.note)


def _undecided(problem: str, result: Result) -> _ConflictError:
    if result.from_sheet:
        return _ConflictError(f"{problem}; put `replace` or `replicate` in its status")
    return _ConflictError(f'{problem}; pass repeat="replace" or repeat="replicate"')


def _in_state(attempts: list[Measurement], state: State) -> list[Measurement]:
    return [attempt for attempt in attempts if attempt.state == state]


def _shown(value: float | None) -> str:
    """A result to the 15 digits that a spreadsheet keeps."""
    return "failed" if value is None else f"{value + 0.0:.15g}"


def _same(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, rel_tol=1e-14)
