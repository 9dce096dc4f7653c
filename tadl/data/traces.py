"""A log's records. Most are one line, but a stack trace belongs to the line that it follows."""

import re
from collections.abc import Iterable, Iterator

from tadl.text.markup import without_colours
from tadl.text.variables import opens_with_stamp

MOST_LINES = 2000  # of a record. Java cuts a trace at 1,024 frames
EXAMINED_CHARACTERS = 400  # of a line

# Of Java, JavaScript, .NET, Python, Ruby and PHP. No text of its own begins like these.
_FRAME = re.compile(
    r"\s+at (?:\S+[.$]\S+ ?\(|.{0,300}[./\\<].{0,200}:(?:line )?[0-9]+\)?$)"
    r"|\s+File \"|\s+from \S+:[0-9]+:in|#[0-9]+ (?:/|\{main)"
    r"|\s*(?:Caused by|Suppressed): \S+\.|\s*\.\.\. [0-9]+ (?:more|common)|\s*--- End of "
    r"|During handling of the above|The above exception was"
)
_EXCEPTION = re.compile(r"[\w.$\\]{0,200}(?:Exception|Error|Throwable|Interrupt|Exit)(?::|$)")
_PREFIXED_FRAME = re.compile(r": \tat [\w.$<>]+\(")  # logcat and syslog put their header before each
_CRASH = re.compile(r"panic: |fatal error: |(?:/|node:|file:)\S{1,200}:[0-9]+$")  # how Go and Node begin theirs
_TRACE_HEAD = re.compile(r"Traceback \(most recent|Stack trace:|goroutine [0-9]+ \[")
# A quick look that settles nearly every line of a log: its first word holds a digit or is a month, and is no class.
_PLAINLY_NEW = re.compile(r"[0-9{]|\[(?!signal )|[a-z.-]++[0-9]++[.:-][0-9]|[A-Z][a-z]{2} +[0-9]")
_LEVEL = re.compile(
    r"\W?(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b|(?:dbug|info|warn|fail|crit): |\{\""
)


def records(lines: Iterable[str]) -> Iterator[str]:
    """Blank lines are passed over."""
    record: list[str] = []
    for line in lines:
        line = line.rstrip("\r\n")
        if not line or line.isspace():
            continue
        if record and not continues(record, line):
            yield "\n".join(record)
            record = []
        record.append(line)
    if record:
        yield "\n".join(record)


def continues(record: list[str], line: str) -> bool:
    """Whether a line belongs to the record before it."""
    if len(record) == MOST_LINES:
        return False
    if "\tat " in line and _PREFIXED_FRAME.search(line, 0, EXAMINED_CHARACTERS):
        return True
    if len(record) == 1 and _PLAINLY_NEW.match(line):
        return False
    line = without_colours(line[:EXAMINED_CHARACTERS])
    if _FRAME.match(line):
        return True
    if _CRASH.match(record[0]):
        return not _opens_record(line)
    is_indented, is_exception = line[:1].isspace(), bool(_EXCEPTION.match(line))
    if len(record) == 1 and not (is_indented or is_exception or _TRACE_HEAD.match(line)):
        return False
    if _opens_record(record[0]):
        return is_exception or not _opens_record(line)
    # Outside a log, an indented line may be a text. Python ends a trace with its exception, and may chain another.
    is_chained = record[-1].startswith(("During handling", "The above exception"))
    is_last = is_exception and record[0].startswith("Traceback") and record[-1][0].isspace()
    return len(record) > 1 and (is_indented or is_chained or is_last)


def _opens_record(line: str) -> bool:
    line = without_colours(line[:EXAMINED_CHARACTERS])
    return opens_with_stamp(line) or _LEVEL.match(line) is not None
