"""Text with separators, such as CSV and TSV, as lines of cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import chardet

from rankfill.core.errors import InputError
from rankfill.files.options import ReadOptions

Line = tuple[int, list[str]]  # Its number in the file, counted from 1, and its cells.

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# A table has too few words to tell code pages apart, so this one stands for them all. Text is
# written back in it, which gives any other code page its own bytes again.
CODE_PAGE = "cp1252"
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", CODE_PAGE
_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,'\xa0\u202f]*|[.,]\d+)([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Delimited:
    """A text file in UTF-8, and how it was written."""

    content: bytes
    separator: str
    encoding: str  # Of the original.

    def lines(self) -> Iterator[Line]:
        """Each line's cells, which are none for a blank line."""
        reader = csv.reader(
            _text(self.content), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"line {number} has a quotation mark that is not closed at the end of its cell, "
                f"or a cell that is too long ({error}); correct the line"
            ) from error


def open_delimited(content: bytes, options: ReadOptions) -> Delimited:
    """Decode the text and find its separator."""
    encoding = find_encoding(content, options)
    try:
        content = content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise InputError(f"it cannot be read as text ({error}); name its --encoding") from error
    return Delimited(content, options.delimiter or _find_separator(content), encoding)


def find_encoding(content: bytes, options: ReadOptions) -> str:
    """The encoding that the user names, or else the one that chardet finds."""
    if options.encoding:
        return codecs.lookup(options.encoding).name
    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError("it cannot be read as text; if it is text, name its --encoding")
    return codecs.lookup(found["encoding"]).name.replace("ascii", "utf-8")


def _text(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _find_separator(content: bytes) -> str:
    """The one that splits the first lines into the most numbers, or else the most evenly."""
    lines = [line[:5000].rstrip("\r\n") for line in islice(filter(str.strip, _text(content)), 60)]
    scores: dict[str, tuple[bool, int, int]] = {}
    for separator in SEPARATORS:
        rows = [next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in lines]
        if split := [row for row in rows if len(row) > 1]:
            numbers = sum(_NUMBER.fullmatch(cell) is not None for row in split for cell in row)
            even = max(Counter(map(len, split)).values())
            # Labels hold spaces too, so spaces separate only numbers, and where nothing else does.
            others = max((count for *_, count in scores.values()), default=0)
            if separator != " " or 2 * others < even <= numbers:
                # Labels seldom hold these two, so each one left in a cell speaks against it.
                left = sum("\t" in cell.strip() or ";" in cell for row in split for cell in row)
                scores[separator] = numbers > 0, numbers - left, even
    return max(scores, key=scores.__getitem__, default=",")
