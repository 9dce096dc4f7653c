"""The variable parts of a line: times, ids, addresses and counts.

One rule finds them. A token is variable if it holds a digit or is an address, and so is a calendar word or a unit
beside one. Numbers are cut out first, in one quick pass, and what is left is the same for most lines of a template.
"""

import re
from typing import NamedTuple

MARK = "#"  # stands for a run of variable parts
GAP = "\0"  # where a number was cut out
HEADER_WORDS = 2  # a number that has fewer words before it belongs to the line's header, as a process id does
LEAST_ESCAPES = 3  # such as %27, that show a value to be encoded text and no id
LEAST_STAMP_DIGITS, LEAST_EPOCH_DIGITS, LONGEST_STAMP = 6, 10, 80

_CALENDAR_WORDS = """
    mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday sunday
    jan feb mar apr may jun jul aug sep sept oct nov dec
    january february march april june july august september october november december
    am pm a.m p.m utc gmt cet cest eet eest bst est edt cst cdt mst mdt pst pdt ist jst aest aedt
    mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag sonntag
    mär mrz mai okt dez januar februar märz juni juli oktober dezember
    lun mer jeu ven sam dim lundi mardi mercredi jeudi vendredi samedi dimanche janv févr avr juil déc
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    mié jue vie sáb dom lunes martes miércoles jueves viernes sábado domingo ene abr ago dic
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gio sab gen mag giu lug ott seg ter qua qui fev
    年 月 日 时 時 分 秒 년 월 일 上午 下午 午前 午後 오전 오후
"""
_UNIT_WORDS = "b kb mb gb tb kib mib gib tib byte bytes ns us µs ms s sec secs second seconds min minute minutes h"
_CALENDAR, _UNITS = frozenset(_CALENDAR_WORDS.split()), frozenset(_UNIT_WORDS.split())
_METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}
_BEFORE_ROUTE = {*_METHODS, "url", "uri", "route", "endpoint"}

_NUMBER = re.compile(r"([0-9][0-9A-Za-z]*+(?:[.:/_-][A-Za-z]*+[0-9][0-9A-Za-z]*+)*+)")
# Other scripts are kept apart, as some put no space before a number. A row of dots only leads the eye.
_TOKEN = re.compile(
    r"[a-z]{2,9}://[^\s\"'<>]*|\.{3,}|(?:\b[A-Z]:(?=\\))?(?:[\0A-Za-zÀ-ɏ_@/\\$%+~-]++|\.(?!\.\.))++|[^\W\0-ɏ]+"
)
_ADDRESS = re.compile(
    r"[a-z]+://|[^@]+@[\w\0]|(?:[A-Z]:|~)?[/\\]++[^/\\]++[/\\]"  # a URL, a mail address, a path
    r"|[^/]+\.(?:com|net|org|edu|gov|io|local|internal)$|(?:[a-z-]++\.){2,}[a-z]{2}$"  # a host
    r"|[a-f]{2}$|[A-F]{2}$|[a-f]{8,}$|[^-]+-[a-f]{4,}$|.+-[b-df-hj-np-tv-z]{5}$"  # an id that happens to have no digit
)
_NAME = re.compile(r"(?<![^._/%-])[A-Z][A-Za-z]{3,}+(?![^._/-])")  # as in %LINK-3-UPDOWN or s3.AccessDenied
_WORD_AND_NUMBER = re.compile(r"[A-Za-z_]{3,}(?=/\0)|^[IWEF](?=\0$)")  # TCP_MISS/503, or glog's level in E0304
_GLUED = re.compile(r"\S[\[#]\0|\0[,:]\0")  # sshd[41], or the milliseconds of 10:00:00,120

_IN_CALENDAR = f"(?i:{'|'.join(map(re.escape, sorted(_CALENDAR, key=len, reverse=True)))})(?![A-Za-z])"
_DAY_AND_MONTH = rf"(?:{_IN_CALENDAR}[.,]? {{1,2}}){{0,2}}"
_RUN = re.compile(rf"(?<![A-Za-z0-9]){_DAY_AND_MONTH}[0-9]++(?:[-+/.,:_T ]{{0,2}}(?:[0-9]++|{_IN_CALENDAR}))*+Z?")
_TIME = re.compile(r"[0-9]:[0-9][0-9]|^[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9-])")
_HINT_OF_TIME = re.compile(r"[-:][0-9][0-9]")  # far quicker to look for


class Place(NamedTuple):
    """Where a number stands. Templates that word it alike share the place."""

    before: str  # the last word before it
    offset: int  # variable parts between that word and it
    after: str  # the token that follows it
    is_label: bool  # whether it stands where a day, a process or a thread is named, or is part of a name


class Form(NamedTuple):
    tokens: tuple[str, ...]  # words, and a mark for each run of variable parts
    places: dict[int, Place]  # by position among the line's numbers


def split_numbers(line: str) -> tuple[str, list[str]]:
    """The line's skeleton, which has a gap for each number, and the numbers."""
    parts = _NUMBER.split(line.replace(GAP, " "))
    return GAP.join(parts[::2]), parts[1::2]


def form_of(skeleton: str) -> Form:
    found, starts = _tokens(skeleton)
    is_variable, is_request = _are_variable(found), not _METHODS.isdisjoint(found)

    tokens: list[str] = []
    places, before = {}, ""
    position = offset = word_count = 0
    for at, token in enumerate(found):
        if token.startswith("/") and not offset and (before in _BEFORE_ROUTE or (is_request and before == "path")):
            # A request's path says what was asked for.
            tokens += [f"/{MARK if GAP in segment else segment}" for segment in token.split("/")[1:]]
            before = "/"
        elif is_variable[at]:
            if token.count(GAP) == 1:
                after = found[at + 1] if is_variable[at + 1 : at + 2] == [False] else MARK
                is_day = any(each.lower() in _CALENDAR for each in found[max(0, at - 1) : at + 2])
                is_glued = token != GAP or _GLUED.match(skeleton, max(0, starts[at] - 2)) is not None
                places[position] = Place(before, offset, after, word_count < HEADER_WORDS or is_day or is_glued)
            if GAP in token and not _ADDRESS.match(token):
                tokens += _NAME.findall(token) + ["%"] * (token.count("%") >= LEAST_ESCAPES)
            if tokens[-1:] != [MARK]:
                tokens.append(MARK)
            offset += 1
        else:
            tokens.append(token)
            before, offset, word_count = token, 0, word_count + 1
        position += token.count(GAP)
    return Form(tuple(tokens), places)


def _tokens(skeleton: str) -> tuple[list[str], list[int]]:
    """And where each starts."""
    tokens, starts = list[str](), list[int]()
    for match in _TOKEN.finditer(skeleton):
        if match[0].strip("._-+~$%@\\"):
            token = match[0].rstrip(".").strip("-+")
            word = _WORD_AND_NUMBER.match(token) if len(token) > 2 or not tokens else None
            parts = [word[0], token[word.end() :].lstrip("/")] if word else [token]
            tokens += parts
            starts += [match.start()] * len(parts)
    return tokens, starts


def _are_variable(tokens: list[str]) -> list[bool]:
    is_variable = [GAP in token or _ADDRESS.match(token) is not None for token in tokens]
    lower = [token.lower() for token in tokens]
    for at in range(1, len(tokens)):
        is_variable[at] |= is_variable[at - 1] and (lower[at] in _CALENDAR or lower[at] in _UNITS)
    for at in reversed(range(len(tokens) - 1)):
        is_variable[at] |= is_variable[at + 1] and lower[at] in _CALENDAR
    return is_variable


def without_stamps(text: str) -> str:
    """Prose keeps its numbers, but not the runs of them that tell a time, unless nothing else is left."""
    if not (text[:1].isdigit() or _HINT_OF_TIME.search(text)):
        return text
    return _RUN.sub(lambda run: "" if _is_stamp(run) else run[0], text).strip() or text


def opens_with_stamp(line: str) -> bool:
    """Whether there is a time near its start, where a log line has one."""
    return any(map(_is_stamp, _RUN.finditer(line, 0, LONGEST_STAMP)))


def _is_stamp(run: re.Match[str]) -> bool:
    digits = sum(map(str.isdigit, run[0]))
    is_epoch = run.start() <= 1 and digits >= LEAST_EPOCH_DIGITS
    return is_epoch or (digits >= LEAST_STAMP_DIGITS and _TIME.search(run[0]) is not None)
