"""The dates and times that log lines carry."""

import re

_DAY, _MONTH = "Mon|Tue|Wed|Thu|Fri|Sat|Sun", "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = rf"\d{{1,4}}[-/.]\w{{1,3}}[-/.]\d{{1,4}}|(({_DAY}),? )?(\d\d? )?({_MONTH}) +\d+(,? \d{{4}})?"
_TIME = r"\d\d?:\d\d:\d\d([.,]\d+)?(Z| ?[-+]\d\d:?\d\d| [AP]M)?"
_TIMESTAMP = re.compile(rf"(?<![\w:-])((({_DATE}),?[T :])?{_TIME}|\d{{4}}-\d\d-\d\d([T ]\d\d:\d\d)?)(?![\w-]|:\w)")
_HINT_OF_TIMESTAMP = re.compile(r"[-:]\d\d[-:]\d")  # far quicker to look for


def without_timestamps(text: str) -> str:
    """The text without its dates and times, unless nothing else is left."""
    if not _HINT_OF_TIMESTAMP.search(text):
        return text
    return _TIMESTAMP.sub("", text).strip() or text
