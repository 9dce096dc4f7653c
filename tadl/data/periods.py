"""The hour, day, week, month or quarter that each cell of a time column falls in."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any, Literal

from tadl.data.layout import as_text
from tadl.lazy import pd
from tadl.messages import TadlError, excerpt

Every = Literal["hour", "day", "week", "month", "quarter"]
# The frequency of each in pandas, and how its start is written. A week starts on Monday.
PERIODS = {
    "hour": ("h", "%Y-%m-%d %H:00"),
    "day": ("D", "%Y-%m-%d"),
    "week": ("W", "%Y-%m-%d"),
    "month": ("M", "%Y-%m"),
    "quarter": ("Q", "%Y-%m"),
}
# By the digits of a number, its unit and origin: the days of a spreadsheet, or a Unix time.
COUNTS = {5: ("D", "1899-12-30"), 10: ("s", "unix"), 13: ("ms", "unix"), 16: ("us", "unix"), 19: ("ns", "unix")}
_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-]\d{2}"
_NO_TIME = r"-*|n/?a|nat|null|none|0000-00-00.*"
_APACHE_COLON = r"(?<=[a-z]/\d{4}):"  # before the hour
_YEAR = r"(?<!:\d\d\.)\b(?:19|20)\d\d\b|\d{1,2}[./-]\w+[./-]\d{2}"


def periods_of(cells: list[Any], every: Every, day_first: bool | None, path: Path) -> pd.Series:
    """The start of each cell's period, as text that sorts. It is missing for an empty cell."""
    spelt = pd.Series([as_text(cell).strip() for cell in cells], dtype=str)
    spelt = spelt[~spelt.str.fullmatch(_NO_TIME, case=False)]
    times = _times(spelt, day_first, path)
    for row in times.index[times.isna()][:1]:
        raise TadlError(
            f"Record {row + 1} of {path} has the time '{excerpt(spelt[row], 40)}'. Write it as 2027-01-31 09:00."
        )
    frequency, form = PERIODS[every]
    starts = times.dt.tz_localize(None).dt.to_period(frequency).dt.start_time
    return starts.map({start: start.strftime(form) for start in starts.unique()}).reindex(range(len(cells)))


def _times(spelt: pd.Series, day_first: bool | None, path: Path) -> pd.Series:
    """A time with a zone is taken in UTC."""
    digits = spelt.str.extract(r"^(\d+)(?:\.\d+)?$")[0].str.len()
    if digits.nunique(dropna=False) == 1 and digits.iloc[0] in COUNTS:
        unit, origin = COUNTS[digits.iloc[0]]
        return pd.to_datetime(spelt.astype(float), unit=unit, origin=origin, utc=True)
    times = pd.to_datetime(spelt, format="ISO8601", utc=True, errors="coerce")
    others = spelt[times.isna() & spelt.str.contains(_YEAR)]  # without a year, one would be made up
    others = others.str.replace(_APACHE_COLON, " ", regex=True)
    day_first = _is_day_first(others, day_first, path)
    with warnings.catch_warnings(action="ignore"):
        parts = [
            pd.to_datetime(part, format="mixed", dayfirst=day_first and bool(is_ambiguous), utc=True, errors="coerce")
            for is_ambiguous, part in others.groupby(others.str.match(_DAY_AND_MONTH))
        ]
    return pd.concat([times.dropna(), *parts]).reindex(spelt.index)


def _is_day_first(spelt: pd.Series, setting: bool | None, path: Path) -> bool:
    parts = spelt.str.extract(_DAY_AND_MONTH).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    is_day_first, is_month_first = (first > 12).any(), (second > 12).any()
    for row in spelt.index[spelt.str.match(r"\d\d-\d\d-\d\d\b")][:1]:
        raise TadlError(
            f"In {path}, '{excerpt(spelt[row], 40)}' may have the year first or last. Write all of the year."
        )
    if (is_day_first or setting) and (is_month_first or setting is False):
        raise TadlError(
            f"Some dates of {path} have the day first, and others or data.day_first the month. Use one order."
        )
    if is_day_first or is_month_first or setting is not None or (first == second).all():
        return bool(is_day_first or setting)
    if (parts[1] == ".").all():  # no country writes month.day.year
        return True
    raise TadlError(
        f"In {path}, '{excerpt(spelt[parts.index[0]], 40)}' may have the day or the month first. "
        "Set data.day_first to true or false."
    )
