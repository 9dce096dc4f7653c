"""The parts of a mail that its writer did not write just now: quoted mails, and a signature below "-- "."""

import re
from itertools import groupby

LONGEST_ATTRIBUTION, LONGEST_SIGNATURE = 300, 10  # characters, and lines

_WROTE = r"(?:wrote|writes|schrieb|écrit|escribió|scritto|escreveu|schreef)"
_OPENING = re.compile(r"(?:On|Am|Le|El|Il|Em|Op) .*[0-9]")  # "On 3 May 2027, A wrote:", which may be wrapped
_ATTRIBUTION = re.compile(rf"[0-9@]|{_WROTE}")
_UNMARKED_QUOTE = re.compile(
    r"^(?:-{2,9} ?(?:original message|ursprüngliche nachricht|message d'origine|mensaje original|messaggio originale)"
    r"|(?:[_-]{8,99}\n+)?\*?(?:from|von|de|da|van) ?:.{1,300}\n"
    r"\*?(?:sent|date|gesendet|datum|envoyé|enviado|inviato)(?:.{0,80}[0-9]:[0-9]|(?:.{0,300}\n){1,4}\*?subject:)"
    rf"|(?:on|am|le|el|il|em|op) (?=.{{0,40}}[0-9]).{{0,200}}\n?.{{0,100}}{_WROTE}.{{0,100}}:(?!\s*>)$)",
    re.IGNORECASE | re.MULTILINE,
)
_FORWARDED = re.compile(r"\A(?:fwd?|wg|tr|rv) ?:|forwarded message", re.IGNORECASE)
_REPLY_PREFIXES = re.compile(r"\A(?:(?:re|aw|sv) ?: *)++", re.IGNORECASE)
_SIGNATURE = re.compile(r"\n-- \n")


def without_replies(text: str) -> str:
    """What a mail forwards is its matter, and stays."""
    if "\n" not in text:
        return text
    text = _REPLY_PREFIXES.sub("", text)
    if (quote := _UNMARKED_QUOTE.search(text, 1)) and not _FORWARDED.search(text, 0, quote.start()):
        text = text[: quote.start()].strip()
    if "\n>" in text:
        text = _without_marked_quotes(text)
    if (signature := _SIGNATURE.search(text)) and text.count("\n", signature.end()) < LONGEST_SIGNATURE:
        text = text[: signature.start()].strip()
    return text


def _without_marked_quotes(text: str) -> str:
    """A quotation amid the text may be an error message that its writer cites, unless a line says who wrote it."""
    blocks = [list(lines) for _, lines in groupby(text.split("\n"), lambda line: line.startswith(">"))]
    kept: list[str] = []
    is_reply = False
    for block in blocks:
        if not block[0].startswith(">"):
            kept += block
            continue
        while kept and not kept[-1].strip():
            kept.pop()
        is_introduced = bool(kept) and kept[-1].rstrip().endswith(":")
        if is_introduced and len(kept[-1]) <= LONGEST_ATTRIBUTION and _ATTRIBUTION.search(kept[-1]):
            is_reply, last = True, kept.pop()
            if kept and not _OPENING.match(last) and _OPENING.match(kept[-1]):
                kept.pop()
        elif not is_reply and (is_introduced or block is not blocks[-1]):
            kept += block
    return "\n".join(kept).strip()
