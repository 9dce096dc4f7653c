"""A row for each mail of an .eml or mbox file, with its subject and body decoded and without its attachments."""

import email
import email.policy
import io
import re
from collections.abc import Iterator
from email.message import EmailMessage
from functools import partial
from pathlib import Path
from typing import cast

from tadl.data.layout import Row
from tadl.data.packed import opened
from tadl.messages import TadlError
from tadl.text.markup import text_of_page

KINDS = ("eml", "mbox", "mbx", "mail")
HEADERS = ["message-id", "date", "from", "to", "subject"]
COLUMNS, TEXT = [*(name.replace("-", "_") for name in HEADERS), "body"], "subject,body"
MAX_MAIL_BYTES, SNIFFED_BYTES = 200 * 2**20, 2**16
LONGEST_HEADER = 4000  # characters that are decoded, as the parser is slow on far longer ones
_MARK = b"\xef\xbb\xbf"
# A body's line may begin with "From " too, but has no time in it.
_SEPARATOR = re.compile(rb"From \S+ .{0,40}[0-9]:[0-9][0-9]")
_ESCAPED_FROM = re.compile(rb">+From ")
_HEADER = re.compile(rb"[A-Za-z][\w-]*:")
_SURE_HEADER = re.compile(rb"^(?:message-id|mime-version|received|return-path):", re.IGNORECASE | re.MULTILINE)


def holds_mail(path: Path) -> bool:
    """For a file whose name does not say so, as in a Maildir."""
    with opened(path) as file:
        start = file.read(SNIFFED_BYTES).removeprefix(_MARK).lstrip()
    if _SEPARATOR.match(start):
        return bool(_HEADER.match(start.partition(b"\n")[2]))
    headers = re.split(rb"\r?\n\r?\n", start)[0]
    return bool(_HEADER.match(start) and _SURE_HEADER.search(headers) and b"\nfrom:" in b"\n" + headers.lower())


def opens_mailbox(line: bytes) -> bool:
    return _SEPARATOR.match(line) is not None


def rows(path: Path) -> Iterator[Row]:
    for source in _mails(path):
        message = email.message_from_bytes(source, policy=email.policy.default)
        headers = {name.lower(): value for name, value in reversed(list(message.raw_items()))}
        yield [*(_decoded(headers.get(name, "")) for name in HEADERS), _body(message)]


def _mails(path: Path) -> Iterator[bytes]:
    """The standard library's mbox reads no compressed file, and splits a body at any line that begins with "From "."""
    mail, is_mailbox = bytearray(), False
    with io.TextIOWrapper(opened(path), "latin-1") as file:  # which keeps each byte, and takes any line ending
        for text in iter(partial(file.readline, MAX_MAIL_BYTES), ""):
            line = text.encode("latin-1").removeprefix(_MARK)
            line = line.rstrip() + b"\n" if line.lower().startswith(b"content-") else line  # "base64 " is not decoded
            if (is_mailbox or not mail) and _SEPARATOR.match(line):
                if mail:
                    yield bytes(mail)
                mail, is_mailbox = bytearray(), True
            elif mail or line.strip():
                mail += line[1:] if is_mailbox and _ESCAPED_FROM.match(line) else line
            if len(mail) >= MAX_MAIL_BYTES:
                raise TadlError(f"{path} holds a mail of over {MAX_MAIL_BYTES >> 20} MB. Remove its attachments.")
    if mail:
        yield bytes(mail)


def _decoded(header: str) -> str:
    """Each is read as free text, so that a malformed address or date is kept as it is."""
    return str(email.policy.default.header_fetch_parse("subject", header[:LONGEST_HEADER])).strip()


def _body(message: EmailMessage) -> str:
    """The plain part or, if that is missing or empty, the text of the HTML part, or else of a mail that it forwards."""
    for kind in ("plain", "html"):
        if (part := message.get_body((kind,))) is not None and (text := _content(cast(EmailMessage, part)).strip()):
            return (text_of_page(text) if kind == "html" else text).replace("\r\n", "\n")
    enclosed = (part.get_payload(0) for part in message.walk() if part.get_content_type() == "message/rfc822")
    return next((_body(cast(EmailMessage, mail)) for mail in enclosed), "")


def _content(part: EmailMessage) -> str:
    payload = cast(bytes, part.get_payload(decode=True) or b"")
    try:
        return payload.decode(part.get_content_charset("utf-8"), "replace")
    except LookupError:  # mail names charsets that do not exist, such as "unknown-8bit"
        return payload.decode(errors="replace")
