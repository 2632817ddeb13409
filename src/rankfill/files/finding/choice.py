"""Settling a file's layout from the user's options and from what the file shows."""

from collections.abc import Sequence
from typing import Any

from rankfill.core.errors import InputError
from rankfill.core.layout import find_columns, find_labels, find_long
from rankfill.core.long import Roles, checked_roles
from rankfill.core.sample import Sample
from rankfill.files.options import ReadOptions


def choose_roles(sample: Sample, options: ReadOptions) -> Roles | None:
    """The roles of the columns if the table is long, and None if it is wide."""
    names = sample.names
    if options.is_wide:
        return None
    roles = [
        [] if (given := getattr(options, role)) is None else _places(given, names, f"--{role}")
        for role in ("row", "column", "value", "weight")
    ]
    if not all(roles[:3]):
        weight = roles[3][0] if roles[3] else None
        found = find_long(sample, forced=options.is_long, weight=weight)
        if found is None and not options.is_long:
            return None
        if found is not None and not found.sure:
            row, column, value = (_option(names, place) for place in found[:3])
            raise InputError(
                f"the table may be long, with one line for each cell, or wide; give --row {row} "
                f"--column {column} --value {value} if it is long, or else --wide"
            )
        taken = {place for role in roles for place in role}
        guesses = () if found is None else found[:3]
        for k, guess in enumerate(guesses):
            if not roles[k] and guess not in taken:
                roles[k] = [guess]
                taken.add(guess)
        spare = [k for k in dict.fromkeys([*guesses, *range(len(names))]) if k not in taken]
        roles[:3] = [role or (spare[:1] and [spare.pop(0)]) for role in roles[:3]]
    return checked_roles(roles, len(names))


def choose_labels(sample: Sample, options: ReadOptions) -> list[int]:
    """The label columns of a wide table."""
    names, given = sample.names, options.labels
    if isinstance(given, int):
        if not 0 <= given < len(names):
            raise InputError(f"--labels {given} is not within the table's {len(names)} columns")
        return list(range(given))
    if given is not None:
        return sorted(set(_places(given, names, "--labels")))
    text, ids, doubtful = find_labels(sample)
    if doubtful:
        sure = sorted(text + ids)
        title = repr(names[doubtful[0]]) if names[doubtful[0]] else doubtful[0] + 1
        raise InputError(
            f"column {title} may hold labels or values; give "
            f"{_labels_option(names, sorted(sure + doubtful))} if they are labels, "
            f"or {_labels_option(names, sure)} if they are values"
        )
    return sorted(text + ids)


def labels_note(titles: Sequence[str], places: Sequence[int]) -> str:
    """How a wide table was read."""
    if not places:
        return "wide form with no row labels"
    return f"wide form with row labels in {', '.join(titles[place] for place in places)}"


def _places(given: Any, names: Sequence[str], option: str) -> list[int]:
    """Columns by name in any case, by place from 1, or as a list of these with commas."""
    folded = [name.casefold() for name in names]
    places = []
    for item in [given] if isinstance(given, str | int) else given:
        text = str(item).strip()
        if isinstance(item, str) and text not in names and folded.count(text.casefold()) == 1:
            places.append(folded.index(text.casefold()))
        elif (isinstance(item, int) or text not in names) and text in _numbered(len(names)):
            places.append(int(text) - 1)
        elif text not in names and "," in text:
            places += _places([part for part in text.split(",") if part], names, option)
        else:
            places += find_columns(text, names, option)
    return places


def _numbered(count: int) -> list[str]:
    return [str(place + 1) for place in range(count)]


def _option(names: Sequence[str], place: int) -> str:
    name = names[place] or str(place + 1)
    return name if name.replace("_", "").isalnum() else f'"{name}"'


def _labels_option(names: Sequence[str], places: list[int]) -> str:
    if places == list(range(len(places))):
        return f"--labels {len(places)}"
    listed = ",".join(_option(names, place) for place in places)
    return f"--labels {listed}" + "," * listed.isdecimal()  # A number alone would be a count.
