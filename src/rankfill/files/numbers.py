"""Numbers as people write them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from rankfill.core.sample import MISSING, is_quantity
from rankfill.files.options import ReadOptions
from rankfill.files.units import without_units
from rankfill.kernels.arrays import Floats, Integers, Mask

_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_SPACES = "[ \xa0\u202f\u2009'’]"


class Numbers(NamedTuple):
    """`values` is NaN in the missing cells and in the `bad` ones, which are listed in order."""

    values: Floats
    bad: Integers
    decimal: str

    def fault(self, text: str) -> str:
        """Why a bad cell cannot be read, and the remedy."""
        if pl.Series([text]).str.contains(_ambiguous("[.,]")).item():
            return (
                "whose mark may be a decimal one or set off thousands; say which mark is the "
                "decimal one with --decimal . or --decimal ,"
            )
        if not np.isnan(_with_mark(pl.Series([text]), _OTHER[self.decimal])[0]):
            return (
                f"but the table is read with a decimal {_NAMES[self.decimal]}; correct the cell, "
                f"or give --decimal {_OTHER[self.decimal]}"
            )
        if is_quantity(text):
            return "which is no plain number; write it like -2.5, with no unit or number format"
        return "which is not a number; correct it, or give it as --missing if it marks a gap"


def read_numbers(cells: pl.Series, options: ReadOptions, separator: str | None = None) -> Numbers:
    """Read cells of text with one decimal mark: the one given, or the one that most of them use."""
    values, unread = _plain(cells, options.missing_spellings)
    decimal: str = options.decimal or "."
    if unread.any() and options.decimal != "." and _has_plain_commas(cells, options):
        values, unread = _plain(
            cells.str.replace(",", ".", literal=True), options.missing_spellings
        )
        if not unread.any():
            return Numbers(without_missing(values, options), np.flatnonzero(unread), ",")
        values, unread = _plain(cells, options.missing_spellings)
    # Where semicolons separate, 1.234 beside 987 may well be a thousand and more.
    if decimal == "," or unread.any() or separator == ";":
        places = np.flatnonzero(unread | (cells.str.contains(".", literal=True).to_numpy()))
        places = places[unread[places] | ~np.isnan(values[places])]
        marked = cells.gather(places)
        decimal, unsure = (decimal, None) if options.decimal else _find_decimal(marked)
        if not options.decimal and separator == ";" and _may_be_thousands(cells, marked):
            unsure = r"\."
        found = _with_mark(marked, decimal)
        if unsure is not None:
            found[marked.str.contains(_ambiguous(unsure)).to_numpy()] = np.nan
        values[places], unread[places] = found, np.isnan(found)
    return Numbers(without_missing(values, options), np.flatnonzero(unread), decimal)


def loose_numbers(cells: pl.Series, options: ReadOptions) -> tuple[Floats, Mask]:
    """Each cell as a number, with either decimal mark and any unit, and which are words."""
    values, words = _plain(cells, options.missing_spellings)
    if words.any():
        odd = without_units(cells.filter(pl.Series(words)))
        values[words] = np.fmin(_with_mark(odd, ","), _with_mark(odd, "."))
    return values, words & np.isnan(values)


def without_missing(values: Floats, options: ReadOptions) -> Floats:
    """The values with NaN in place of the numbers, such as 99, that stand for missing."""
    if not (spellings := options.missing_spellings):
        return values
    codes = loose_numbers(pl.Series(spellings), ReadOptions())[0].astype(values.dtype)
    return np.where(np.isin(values, codes), np.nan, values)


def number_text(values: Floats, decimal: str = ".") -> pl.Series:
    """The shortest text that reads back as each value, and null for NaN."""
    text = pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    return text if decimal == "." else text.str.replace(".", decimal, literal=True)


def _plain(cells: pl.Series, missing: Sequence[str]) -> tuple[Floats, Mask]:
    """The numbers in a programmer's notation, and the cells that are neither that nor missing."""
    numbers = cells.cast(pl.Float64, strict=False)
    unread = (numbers.is_null() & (cells != "")).to_numpy(writable=True)
    if unread.any():
        spellings = [*MISSING, *(spelling.lower() for spelling in missing)]
        odd = cells.filter(pl.Series(unread)).str.to_lowercase()
        unread[unread.copy()] = ~odd.is_in(spellings).to_numpy()
    return numbers.to_numpy(writable=True), unread


def _has_plain_commas(cells: pl.Series, options: ReadOptions) -> bool:
    """Whether no cell has a point, and the first ones show a decimal comma: the quick case."""
    shown = options.decimal or cells.head(1000).str.contains(r"^-?\d+,(\d\d?|\d{4,})$").any()
    return bool(shown) and not cells.str.contains(r"\d\.|\.\d").any()


def _with_mark(cells: pl.Series, decimal: str) -> Floats:
    group = rf"(\{_OTHER[decimal]}|{_SPACES})"
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" * (decimal == ".")
    whole = rf"(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+{indian})"
    cells = cells.str.replace_all("[−–]", "-")
    valid = cells.str.contains(rf"^[-+]?{whole}(\{decimal}\d*)?([eE][-+]?\d+)?$").to_numpy()
    plain = cells.str.replace_all(group, "").str.replace(decimal, ".", literal=True)
    return np.where(valid, plain.cast(pl.Float64, strict=False).to_numpy(), np.nan)


def _ambiguous(mark: str) -> str:
    return rf"^[-+−]?[1-9]\d{{0,2}}{mark}\d{{3}}$"


def _find_decimal(marked: pl.Series) -> tuple[str, str | None]:
    """The decimal mark, and the other mark unless some cell shows that it sets off thousands."""
    point, comma = (~np.isnan(_with_mark(marked, mark)) for mark in ".,")
    decimal = "," if np.count_nonzero(comma & ~point) > np.count_nonzero(point & ~comma) else "."
    clear = marked.filter(pl.Series(point ^ comma) & pl.Series(point if decimal == "." else comma))
    grouped = clear.str.contains(_OTHER[decimal], literal=True).any()
    return decimal, None if grouped else rf"\{_OTHER[decimal]}"


def _may_be_thousands(cells: pl.Series, marked: pl.Series) -> bool:
    if marked.is_empty() or not marked.str.contains(_ambiguous(r"\.")).all():
        return False
    return cells.str.contains(r"^-?[1-9]\d{0,2}$").any() and not cells.str.contains(r"\d{4}").any()
