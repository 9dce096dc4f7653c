"""A text without the ways in which one message varies from writer to writer: case, punctuation and a reference."""

import re

REFERENCE_DIGITS = 4  # that a word must hold to be taken for a reference
_TYPOGRAPHY = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")
_SENTENCE_MARKS = re.compile(r"(?<![.,!?…।])[.,!?…।]++(?!\S)|[。，！？¿¡]")
_DIGIT = re.compile(r"\d")
_WITH_DIGITS = re.compile(rf"(?<!\S)(?:[^\s\d]*+\d){{{REFERENCE_DIGITS}}}\S*")
_QUANTITY = re.compile(r"[$€£(]*\d{1,4}(?:[.,:/]\d{1,4})*[a-z%€]{0,2}[).,!?]*")  # a year, an amount, a date or a time
# A reference takes its label with it: a short clause at either end of the text, or a word that means "reference".
_MARK = "\0"
_WORDS = r"(?:[^\W\d]{1,12}[.:]? ){0,2}"
_LABELLED = re.compile(
    rf"(?:[,;.]| -) {_WORDS}{_MARK}$|[(\[]{_WORDS}{_MARK}|^{_WORDS}{_MARK}(?::| -)|(?:\bref(?:erence)?[.:]? )?{_MARK}"
)


def plain(text: str) -> str:
    lower = text.lower() if text.isascii() else text.casefold().translate(_TYPOGRAPHY)
    spaced = " ".join(lower.split())
    return " ".join(_SENTENCE_MARKS.sub("", _without_reference(spaced)).split()) or spaced


def _without_reference(text: str) -> str:
    """Only a lone one is dropped. Several long numbers are the matter of the text, as in spam or a log line."""
    if not _DIGIT.search(text):
        return text
    references = [word for word in _WITH_DIGITS.finditer(text) if not _QUANTITY.fullmatch(word[0])]
    if len(references) != 1:
        return text
    [word] = references
    colon = ":" * word[0].endswith(":")
    return _LABELLED.sub("", f"{text[: word.start()]}{_MARK}{colon}{text[word.end() :]}")
