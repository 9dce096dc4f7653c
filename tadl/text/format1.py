"""How the default model of format 1 read a text. Its saved vectors, hashes and threshold rest on this very rule."""

import re
from collections import Counter

from tadl.text.preparation import Preparer

_DAY, _MONTH = "Mon|Tue|Wed|Thu|Fri|Sat|Sun", "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = rf"\d{{1,4}}[-/.]\w{{1,3}}[-/.]\d{{1,4}}|(({_DAY}),? )?(\d\d? )?({_MONTH}) +\d+(,? \d{{4}})?"
_TIME = r"\d\d?:\d\d:\d\d([.,]\d+)?(Z| ?[-+]\d\d:?\d\d| [AP]M)?"
_TIMESTAMP = re.compile(rf"(?<![\w:-])((({_DATE}),?[T :])?{_TIME}|\d{{4}}-\d\d-\d\d([T ]\d\d:\d\d)?)(?![\w-]|:\w)")
_HINT_OF_TIMESTAMP = re.compile(r"[-:]\d\d[-:]\d")  # far quicker to look for


class WithoutTimestamps(Preparer):
    def unwrap(self, text: str, tally: Counter[str] | None = None) -> str:
        if not _HINT_OF_TIMESTAMP.search(text):
            return text
        return _TIMESTAMP.sub("", text).strip() or text
