"""Keeping text from being run as a formula when a spreadsheet opens a CSV file."""

import polars as pl

# A sign before a plain word or number, as in -80C or +ve, computes nothing and is left alone.
_FORMULA = r"^'*\s*([=@]|[-+].*[-+*/^&(|!=]|[-+]\$?[A-Z]{1,3}\$?\d+$)"


def escaped(text: pl.Series) -> pl.Series:
    """The text with an apostrophe before each cell that looks like a formula."""
    risky = _looks_like_formula(text)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text


def unescaped(text: pl.Series) -> pl.Series:
    """The inverse of `escaped`."""
    if not (quoted := text.str.starts_with("'")).any():
        return text
    return text.str.slice(1).zip_with(quoted & _looks_like_formula(text), text)


def _looks_like_formula(text: pl.Series) -> pl.Series:
    number = text.str.contains(r"^'*[-+][\d.,]+[eE][-+]\d+$|^'*-+$")
    return (text.str.contains(_FORMULA) & ~number).fill_null(False)
