"""A text without the ways in which one message varies from writer to writer: case, punctuation and a reference."""

import re

_TYPOGRAPHY = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")
_SENTENCE_MARKS = re.compile(r"[.,!?…।](?<![.,!?…।].)[.,!?…।]*+(?!\S)")  # a search is quick if it opens with a set
_ANYWHERE_MARKS = re.compile("[。，！？¿¡]")

LEAST_DIGITS, LEAST_DIGIT_SHARE = 4, 1 / 3  # of a reference, whose other characters are letters and a few marks
_ENOUGH_DIGITS = re.compile(rf"\d(?:[^\s\d]*+\d){{{LEAST_DIGITS - 1}}}")  # far quicker to look for
_WITH_DIGITS = re.compile(rf"(?<!\S)(?:[^\s\d]*+\d){{{LEAST_DIGITS}}}\S*")
_CODE = re.compile(r"[(\[]?([a-z0-9#][a-z0-9#_/-]{3,39})[)\]]?[.,:;!?]*")  # long enough for a UUID
_QUANTITY = re.compile(r"[$€£(]*\d{1,4}(?:[.,:/]\d{1,4})*[a-z%€]{0,2}[).,!?]*")  # a year, an amount, a date or a time
# A reference takes its label with it, if the two are a clause of their own or the label can mean nothing else.
_MARK, LONGEST_LABEL = "\0", 20
_BARE_LABEL = r"(?:r[eé]f(?:erence)?|id|no|nr|number|#)[.:]? "
_GLUED_LABEL = re.compile(r"\b((?:r[eé]f(?:erence)?|id|no|nr|order|case|ticket|invoice)[.:])(?=[a-z#]*\d)")
_SURE_LABEL = re.compile(r"\b(?:r[eé]f(?:erence)?|id)(?: number| no)?[.:]? $")  # even before what looks like a year
_LABEL = r"(?:(?:my|our|your|order|case|ticket|invoice|booking|account|customer|transaction|tracking|confirmation):? )"
_CLAUSE = rf"(?:^|(?<=[(\[])|(?<=[,;.!?-] )){_LABEL}{{1,2}}(?:{_BARE_LABEL}){{0,2}}(?:is )?{_MARK}(?! \w)"
_LABELLED = re.compile(rf"{_CLAUSE}|\b(?:{_BARE_LABEL}){{1,2}}{_MARK}")
_LEFT_OVER = re.compile(rf"(?:;| -) {_MARK}$|^{_MARK} -|[(\[]?{_MARK}[)\]]?[:;]?")


def plain(text: str) -> str:
    lower = text.lower() if text.isascii() else text.casefold().translate(_TYPOGRAPHY)
    spaced = " ".join(lower.split())
    unmarked = _SENTENCE_MARKS.sub("", _without_reference(spaced))
    return " ".join((unmarked if unmarked.isascii() else _ANYWHERE_MARKS.sub("", unmarked)).split()) or spaced


def _without_reference(text: str) -> str:
    """Only a lone one is dropped. Several long numbers are the matter of the text, as in spam or a log line."""
    if not _ENOUGH_DIGITS.search(text):
        return text
    spaced = _GLUED_LABEL.sub(r"\1 ", text)
    numbers = [word for word in _WITH_DIGITS.finditer(spaced) if not _is_quantity(word)]
    code = _CODE.fullmatch(spaced, *numbers[0].span()) if len(numbers) == 1 else None
    if not code or sum(map(str.isdigit, code[1])) < LEAST_DIGIT_SHARE * sum(map(str.isalnum, code[1])):
        return text
    marked = spaced[: code.start(1)] + _MARK + spaced[code.end(1) :]
    return _LEFT_OVER.sub("", _LABELLED.sub(_MARK, marked))


def _is_quantity(word: re.Match[str]) -> bool:
    before = word.string[max(0, word.start() - LONGEST_LABEL) : word.start()]
    return bool(_QUANTITY.fullmatch(word[0])) and not _SURE_LABEL.search(before)
