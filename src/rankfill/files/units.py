"""Percent and currency signs, which a spreadsheet leaves on its numbers when it saves text."""

from collections.abc import Iterable

import polars as pl

from rankfill.kernels.arrays import Floats

PLAIN = "#"  # A unit is written around this, as in $# or # %.
_SIGN, _CODE = r"[A-Z]{0,2}\p{Sc}", r"CHF|EUR|GBP|USD|kr\.?|zł|Kč"
_BEFORE = rf"^([-+−(]?)({_SIGN}\s*|(?:{_CODE})\s+)"
_AFTER = rf"(\s*(?:%|‰|\p{{Sc}})|\s+(?:{_CODE}))(\)?)$"


def without_units(cells: pl.Series) -> pl.Series:
    """The cells' bare numbers. As in accounts, ($5) is negative and $ - is zero."""
    bare = cells.str.replace(_BEFORE, "${1}").str.replace(_AFTER, "${2}")
    marked = (bare != cells) & bare.str.contains(r"\d|^-$")
    return bare.str.replace(r"^\((.+)\)$", "-${1}").replace("-", "0").zip_with(marked, cells)


def units_of(cells: pl.Series, values: Floats) -> pl.Series:
    """Each number's unit. A gap or a bare zero has null, since it goes with any unit."""
    before, after = cells.str.extract(_BEFORE, 2), cells.str.extract(_AFTER, 1)
    units = (before.fill_null("") + PLAIN + after.fill_null("")).str.replace_all(r"\s+", " ")
    told = pl.Series(values == values) & ((units != PLAIN) | pl.Series(values != 0))
    return pl.select(pl.when(told).then(units)).to_series()


def shared_units(units: pl.Series, lines: Iterable[pl.Series]) -> pl.Series | tuple[int, int]:
    """Every cell's unit, from the first of `lines` along which units agree; else two that differ.

    Each of `lines` says which row, or which column, each cell is in.
    """
    clashes = []
    for line in lines:
        frame = pl.DataFrame({"unit": units, "line": line}).with_row_index("at")
        leader = pl.col("at").filter(pl.col("unit").is_not_null()).first().over("line")
        leaders = frame.select(leader).to_series()
        signs = units.str.replace_all(" ", "")
        differing = (signs != signs.gather(leaders)).arg_true()
        if differing.is_empty():
            return units.gather(leaders).fill_null(PLAIN)
        clashes.append((leaders[differing[0]], differing[0]))
    return clashes[0]


def with_units(numbers: pl.Series, units: pl.Series) -> pl.Series:
    """The text of numbers, each with its unit."""
    before, after = units.str.split_exact(PLAIN, 1).struct.unnest()
    return before + numbers + after


def groups_by_commas(cells: pl.Series) -> bool:
    """Whether amounts such as $1,200 show that commas set off thousands."""
    grouped = cells.str.contains(r"^[-(]*[$£¥₹][\s(-]*\d+,\d{3}").any()
    return grouped and not cells.str.contains(r"\d,\d\d?\D*$").any()
