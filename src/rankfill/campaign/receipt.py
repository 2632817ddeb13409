"""What one `tell` did."""

from dataclasses import asdict, dataclass
from typing import Any

_SHOWN = 10


@dataclass(frozen=True)
class Receipt:
    """Counts of results. `unasked` is a part of `measured`, and `noted` counts new notes.

    `corrections` describes each value that was changed. `outdated` has the places of old results
    that have since been corrected, and were ignored.
    """

    measured: int = 0
    unasked: int = 0
    replicated: int = 0
    failed: int = 0
    cancelled: int = 0
    noted: int = 0
    unchanged: int = 0
    blank: int = 0
    corrections: tuple[str, ...] = ()
    outdated: tuple[str, ...] = ()

    @property
    def corrected(self) -> int:
        """How many values were changed."""
        return len(self.corrections)

    @property
    def changed(self) -> bool:
        """Whether the study is any different."""
        return any(self._changes().values())

    def summary(self) -> dict[str, Any]:
        """All of it, ready for JSON."""
        return asdict(self) | {"corrected": self.corrected, "changed": self.changed}

    def __str__(self) -> str:
        counts = self._changes() | {"told before": self.unchanged, "left blank": self.blank}
        said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        lines = [
            ("Stored" if self.changed else "Nothing changed") + (f": {said}." if said else ".")
        ]
        lines += [f"  {correction}" for correction in _first(self.corrections)]
        if self.outdated:
            lines.append(
                f"Ignored, because a later correction stands: {', '.join(_first(self.outdated))}. "
                "To go back to such a result, put `replace` in its status and say why in its note."
            )
        return "\n".join(lines)

    def _changes(self) -> dict[str, int]:
        unasked = f" ({self.unasked:,} not asked for)" if self.unasked else ""
        return {
            f"measured{unasked}": self.measured,
            "replicated": self.replicated,
            "corrected": self.corrected,
            "failed": self.failed,
            "cancelled": self.cancelled,
            "with a new note": self.noted,
        }


def _first(items: tuple[str, ...]) -> list[str]:
    return [*items[:_SHOWN], *[f"and {len(items) - _SHOWN:,} more"] * (len(items) > _SHOWN)]
