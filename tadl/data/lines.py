"""The lines of a text file."""

import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chardet

from tadl.data.packed import opened
from tadl.messages import TadlError
from tadl.text.checks import MAX_CHARACTERS

MAX_LINE = 4 * MAX_CHARACTERS
DETECTED_BYTES = 64 * 2**20  # from the start of a file
CUT_PER_LATIN = 10  # broken characters for each whole one, up to which Latin text is still taken for damaged UTF-8
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "cp850", "cp874"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("koi8-r", "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
]
_UNDECODED = re.compile("[\udc80-\udcff]+")  # how surrogateescape keeps bytes that it cannot decode


def encoding_of(path: Path) -> str:
    with opened(path) as file:
        start = file.read(DETECTED_BYTES)
    found = chardet.detect(start, max_bytes=DETECTED_BYTES, include_encodings=ENCODINGS)["encoding"]
    if found is None or found == "ascii":
        return "utf-8"
    if not found.lower().startswith("utf"):
        _refuse_cut_utf8(path, start, is_latin=found.lower() in ("windows-1252", "macroman", "cp850"))
    return found


def lines(path: Path, encoding: str, longest: int = MAX_LINE) -> Iterator[str]:
    try:
        with opened(path) as binary, io.TextIOWrapper(binary, encoding, "surrogateescape", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    raise TadlError(f"Line {number} of {path} is over {longest:,} characters. Split it.")
                if not line.isascii() and _UNDECODED.search(line):
                    raise _undecodable(f"Line {number} of {path}", encoding)
                yield line.removeprefix("\ufeff")  # a byte order mark, of which joined files have several
    except (UnicodeError, LookupError) as error:
        raise _undecodable(str(path), encoding) from error


def _refuse_cut_utf8(path: Path, start: bytes, is_latin: bool) -> None:
    """Detectors take UTF-8 with one cut character for a legacy encoding, which would garble every other accent."""
    text = start.decode(errors="surrogateescape")
    whole = len(text.encode(errors="ignore").decode()) - len(text.encode("ascii", "ignore"))
    cut = len(start.decode(errors="replace")) - len(start.decode(errors="ignore"))
    # Bytes of other scripts often form UTF-8 by chance, and those of accented Latin letters hardly ever.
    most_cut = CUT_PER_LATIN * whole if is_latin else (whole + 1) / 2
    if cut <= most_cut and (first := _UNDECODED.search(text)):
        number = text.count("\n", 0, first.start()) + 1
        raise _undecodable(f"Line {number} of {path}", "UTF-8")


def _undecodable(place: str, encoding: str) -> TadlError:
    return TadlError(f"{place} has bytes that are not {encoding} text. Mend or remove them, or set data.encoding.")
