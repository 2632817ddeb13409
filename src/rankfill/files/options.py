"""What a user can say about how to read a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from rankfill.core.errors import InputError

Column = str | int  # A name, or a place counted from 1.

# What each option may be: in words, as types, and whether several of them may be listed.
_COLUMNS = "a column's name or place, or a list of them", (str, int), True
_TEXT, _FLAG = ("text", (str,), False), ("True or False", (bool,), False)
_KINDS: dict[str, tuple[str, tuple[type, ...], bool]] = {
    "layout": _TEXT,
    **dict.fromkeys(("labels", "row", "column", "value", "weight"), _COLUMNS),
    "average_repeats": _FLAG,
    "header": _FLAG,  # Never a number: in pandas, header=0 means that there is one.
    **dict.fromkeys(("header_lines", "skip"), ("a number of lines", (int,), False)),
    "missing": ("a word or a number, or a list of them", (str, int, float), True),
    "sheet": ("a sheet's name or number", (str, int), False),
    **dict.fromkeys(("separator", "decimal", "encoding"), _TEXT),
}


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
    header_lines: int | None = None
    skip: int | None = None
    missing: str | float | Sequence[str | float] = ()
    sheet: str | int | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        """The options as a user names them. One that is None keeps its default."""
        return cls(**{name: _checked(name, x) for name, x in given.items() if x is not None})

    def __post_init__(self) -> None:
        if self.layout not in (None, "wide", "long"):
            raise InputError(f"the layout is wide or long, not {self.layout!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"skip is a number of lines, not {self.skip!r}")
        if self.header_lines is not None and (self.header_lines < 1 or self.header is False):
            raise InputError("--header-lines is 1 or more; for no header, give --no-header alone")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(
                f"the separator is one character, tab or space: not {self.separator!r}"
            )
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"{self.encoding!r} is no encoding of text, as cp1251 is") from None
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


def _checked(name: str, value: Any) -> Any:
    """An option's value in plain Python types, though it came from NumPy or pandas."""
    if name not in _KINDS:
        raise InputError(f"reading has no option {name}; its options are {', '.join(_KINDS)}")
    rule, types, several = _KINDS[name]
    plain = _plain(value)
    if listed := several and isinstance(plain, list | tuple | set | range):
        plain = list(map(_plain, plain))
    for item in plain if listed else [plain]:
        if not isinstance(item, types) or isinstance(item, bool) != (bool in types):
            raise InputError(f"{name} is {rule}, not {value!r}")
    return plain


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
