"""HTML and terminal colour codes, which say how a text looks and not what it says."""

import html
import re
from difflib import SequenceMatcher

from tadl.text.passages import Span
from tadl.text.words import WORD

NEARBY_WORDS = 300  # of an excerpt's longest run, among which the rest of it is looked for
DEEPEST = 500  # open tags, after which all are closed and reading goes on

# Also as a log file or a terminal spells the escape character.
_COLOUR_CODE = re.compile(r"(?:\x1b|\\u001[bB]|\\x1[bB]|[\\#]033|\^\[)\[[0-9;?]{0,40}[A-Za-z]|\x1b\(B")
_INLINE = "a|b|i|u|em|strong|span|font|code"
_BLOCKS = "html|body|title|div|p|br|hr|h[1-6]|ul|ol|li|dt|dd|table|tr|td|th|pre|blockquote|center|section|article"
# A text that only mentions a tag, as "my <div> is too wide" does, closes none.
_HTML = re.compile(
    rf"</(?:{_INLINE}|{_BLOCKS})>|<br ?/?>|<(?:!doctype html|html|body)[ >]|\A<(?:p|div)[ >]", re.IGNORECASE
)
_ESCAPED_HTML = re.compile(rf"&lt;(?:/(?:{_INLINE}|{_BLOCKS})|br ?/?)&gt;", re.IGNORECASE)
_NO_TAG = re.compile(
    rf"<(?!!--|/?(?:{_INLINE}|{_BLOCKS}|img|style|head|meta|tbody|thead|sup|sub|o:p)(?:\s*+/?>|\s++[\w:-]++\s?=))",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_BLOCK = re.compile(f"{_BLOCKS}|header|footer|nav")
_TAG = re.compile(r"<style[^<>]*+>[^<]*+|<[^<>]*+>")
_PIECE = re.compile(r".{1,10000}[^<]*", re.DOTALL)
_SPACES = re.compile(r"\s+")
_UNSEEN = {"style", "script", "template", "xml"}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u034f\u00ad\ufeff"))  # with which mail pads its preview


def without_colours(text: str) -> str:
    may_have_some = "\x1b" in text or "\\" in text or "^" in text or "#" in text
    return _COLOUR_CODE.sub("", text) if may_have_some and "[" in text else text


def without_html(text: str) -> str:
    """A line for each block. A quotation's lines begin with ">", as in plain mail."""
    if "&" in text and _ESCAPED_HTML.search(text) and not _HTML.search(text):
        text = html.unescape(text)
    if "<" in text and _HTML.search(text):
        return text_of_page(text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).replace("\xa0", " ") if "&" in text else text


def text_of_page(page: str) -> str:
    from lxml import etree

    is_typed = not page.lstrip().startswith("<") and "<html" not in page  # plain text with a few tags in it
    page, reader = _NO_TAG.sub("&lt;", page) if is_typed else page, _PageReader(keeps_line_ends=is_typed)
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    for piece in _PIECE.findall(page.replace("\0", " ")):
        if reader.depth > DEEPEST:  # each stray end tag makes the parser search all that are open
            parser.close()
        parser.feed(piece.encode(errors="replace"))
    parser.close()
    return "\n".join(reader.lines)


def locate(excerpt: str, text: str) -> Span:
    """Where the words of an excerpt stand in the text from which it was unwrapped."""
    if (start := text.find(excerpt)) >= 0:
        return start, start + len(excerpt)
    for markup in (_TAG, _ENTITY, _COLOUR_CODE):  # blanked, so that every word stays where it was
        text = markup.sub(lambda found: " " * len(found[0]), text)
    found = list(WORD.finditer(text))
    own, wanted = [word[0] for word in found], WORD.findall(excerpt)
    # The longest run that the two share anchors the search, which then stays near it.
    anchor = SequenceMatcher(None, own, wanted, autojunk=False).find_longest_match()
    first = max(0, anchor.a - NEARBY_WORDS)
    nearby = own[first : anchor.a + NEARBY_WORDS]
    runs = SequenceMatcher(None, nearby, wanted, autojunk=False).get_matching_blocks()[:-1]
    if not runs:
        return 0, len(text)
    return found[first + runs[0].a].start(), found[first + runs[-1].a + runs[-1].size - 1].end()


class _PageReader:
    """A target for lxml's parser, which then reports each tag as it meets it, and builds no tree."""

    def __init__(self, keeps_line_ends: bool) -> None:
        self.lines: list[str] = []
        self.pieces: list[str] = []
        self.depth = 0
        self.depths = {"unseen": 0, "blockquote": 0, "pre": int(keeps_line_ends)}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._pass(tag, 1)

    def end(self, tag: str) -> None:
        self._pass(tag, -1)

    def data(self, text: str) -> None:
        if not self.depths["unseen"]:
            self.pieces.append(text if self.depths["pre"] else _SPACES.sub(" ", text))

    def close(self) -> None:
        self._end_block()

    def _pass(self, tag: str, step: int) -> None:
        self.depth += step
        if self.pieces and _BLOCK.fullmatch(tag):
            self._end_block()
        if (kind := "unseen" if tag in _UNSEEN else tag) in self.depths:
            self.depths[kind] += step

    def _end_block(self) -> None:
        prefix = "> " if self.depths["blockquote"] else ""
        lines = (" ".join(line.split()) for line in "".join(self.pieces).translate(_INVISIBLE).split("\n"))
        self.lines += [prefix + line for line in lines if line]
        self.pieces = []
