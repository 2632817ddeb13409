"""What a column's title says about its contents."""

import re

_ROWS = r"row|user|customer|subject|patient|participant|respondent|person|student|sample"
_COLUMNS = r"col|column|item|movie|film|product|question|variable|feature"
_AXIS = re.compile(rf"({_ROWS}|{_COLUMNS}) ?(id|index|idx|name|label|number|no)?|.+ id")
_ID = re.compile(r"(.+ )?(id|uid|uuid|code|key)|index|idx|index level \d+|unnamed 0|zip|sku|#")
_STAMP = re.compile(r"(.+ )?timestamp|year|date|datetime|time period")
_PERIOD = re.compile(r"time|month|week|day|hour|quarter|period")
_VALUE = re.compile(r"(obs )?value|val|rating|score|measurement|result|count|amount")
_NAME = re.compile(r"(.* )?(name|label)|country|region|site|model|gene")
_LEVEL = re.compile(r"rep|replicate|repeat|run|trial|dose|level")
_REMARK = re.compile(r"(.+ )?(note|comment|remark|description|status|flag|source|unit|group)s?")


def is_axis(title: str) -> bool:
    """Whether it names the rows or the columns of a long table, as user or movieId do."""
    return _AXIS.fullmatch(_words(title)) is not None


def is_id(title: str) -> bool:
    """Whether its numbers name things, and measure nothing."""
    words = _words(title)
    return any(pattern.fullmatch(words) for pattern in (_AXIS, _ID, _STAMP))


def is_time(title: str) -> bool:
    """Whether it may say when something was measured."""
    return any(pattern.fullmatch(_words(title)) for pattern in (_STAMP, _PERIOD))


def is_key(title: str) -> bool:
    """Whether it would be no value in a long table."""
    return is_id(title) or (is_time(title) and _words(title) != "time")


def is_value(title: str) -> bool:
    """Whether it names the values of a long table."""
    return _VALUE.fullmatch(_words(title)) is not None


def is_the_value(title: str) -> bool:
    """Whether it leaves no doubt that other numbers on a line only describe this one."""
    return _words(title) in ("value", "obs value")


def is_name(title: str) -> bool:
    """Whether, over a first column, it heads the rows' labels, as name or site does."""
    return _NAME.fullmatch(_words(title)) is not None


def is_level(title: str) -> bool:
    """Whether, before a line of numbers, it says that they name the columns, as rep or year do."""
    return is_key(title) or is_time(title) or _LEVEL.fullmatch(_words(title)) is not None


def is_index(title: str) -> bool:
    """Whether it is what pandas calls an unnamed index in a Parquet file."""
    return title.startswith("__index_level_")


def is_remark(title: str) -> bool:
    """Whether it heads words that only some rows have."""
    return _REMARK.fullmatch(_words(title)) is not None


def axis_order(title: str) -> int:
    """-1 for a usual name of rows, 1 for one of columns, else 0."""
    words = _words(title)
    return bool(re.match(rf"({_COLUMNS})( |id|$)", words)) - bool(
        re.match(rf"({_ROWS})( |id|$)", words)
    )


def _words(title: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:-]+", " ", title)
    return " ".join(spaced.casefold().split())
