"""What a user can say about how to read a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from rankfill.core.errors import InputError

Column = str | int  # A name, or a place counted from 1.


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is None is found from the file. See `rankfill.read` for the meanings."""

    layout: Literal["wide", "long"] | None = None
    labels: int | str | Sequence[Column] | None = None
    row: Column | Sequence[Column] | None = None
    column: Column | Sequence[Column] | None = None
    value: Column | None = None
    weight: Column | None = None
    average_repeats: bool = False
    header: bool | None = None
    skip: int | None = None
    missing: str | float | Sequence[str | float] = ()
    sheet: str | int | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        """The options as a user names them. One that is None keeps its default."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise InputError(f"reading has no option {name}; its options are {', '.join(known)}")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):  # In pandas, header=0 means the opposite.
            raise InputError(f"header is True or False, not {self.header!r}; see also skip")
        if self.layout not in (None, "wide", "long"):
            raise InputError(f"the layout is wide or long, not {self.layout!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if self.skip is not None and not (isinstance(self.skip, int) and self.skip >= 0):
            raise InputError(f"skip is a number of lines, not {self.skip!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                f"the separator is one character, tab or space: not {self.separator!r}"
            )
        if self.is_wide and self.is_long:
            raise InputError(
                "--wide and --labels are for wide tables, and --long, --row, --column, --value "
                "and --weight for long ones; give one kind only"
            )

    @property
    def is_wide(self) -> bool:
        """Whether the options say that the table is wide."""
        return self.layout == "wide" or self.labels is not None

    @property
    def is_long(self) -> bool:
        """Whether the options say that the table is long."""
        roles = self.row, self.column, self.value, self.weight
        return self.layout == "long" or any(role is not None for role in roles)

    @property
    def delimiter(self) -> str | None:
        """The separator as a character."""
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)

    @property
    def missing_spellings(self) -> list[str]:
        """The further spellings of a missing value."""
        given = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        return [str(spelling).strip() for spelling in given]
