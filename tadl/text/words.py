"""What counts as a word."""

import regex

# Chinese and Japanese have no spaces, so each of their characters stands for a word.
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")
_ASCII_SPACES = str.maketrans({chr(code): " " for code in range(128) if not WORD.match(chr(code))})


def words(text: str) -> list[str]:
    """The words in lower case. ASCII text takes a quicker way to the same result."""
    lower = text.lower()
    return lower.translate(_ASCII_SPACES).split() if lower.isascii() else WORD.findall(lower)
