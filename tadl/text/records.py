"""What was said in a structured value: the user's turns of a chat, a text's pieces, or a log record's message."""

import ast
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

DEEPEST = 20  # levels of a value that are read
USERS = {"user", "human", "customer", "client", "visitor", "end-user", "caller"}
OTHERS = {"system", "developer", "assistant", "gpt", "model", "ai", "bot", "agent", "support", "tool", "function"}
CHAT_KEYS = ("messages", "conversation", "conversations", "turns", "contents", "chat_messages", "mapping")
MESSAGE_KEYS = ("msg", "message", "@message", "@m", "@mt", "event", "log", "textpayload")
LEVEL_KEYS = ("level", "severity", "levelname", "lvl", "loglevel", "log.level", "@l")
_ROLE_KEYS = ("role", "from", "speaker", "author", "sender", "type")
_TEXT_KEYS = ("text", "content", "parts", "value", "message", "body", "utterance")
_PROSE_KEYS = ("text", "body", "description", "content", "comment", *CHAT_KEYS)
_TIME_KEYS = ("time", "timestamp", "@timestamp", "ts", "@t", "asctime", "date")
_OUTCOME_KEY = re.compile(
    r"status|code$|^(?:err|error|exc_info|exception|outcome|result|success|ok|method|path|route|url)$"
)
_NOT_SAID = ("tool_result", "tool_use", "thinking", "image", "image_url")  # kinds of piece
_SPEAKER = re.compile(
    rf"^(?:<\|im_start\|>|#{{1,4}} |[\[(]?[0-9][0-9:./, APMT-]{{3,25}}[\])]? )?\[?({'|'.join(sorted(USERS | OTHERS))})"
    r"(?: ?\([^()\n]{1,30}\))?(?:\]?:|\]|$)",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD = re.compile(r"\n[A-Z][a-z]+(?: [a-z]+)?: ")
_INSTRUCTION = re.compile(r"\[INST\](?:\s*<<SYS>>[^<]*+<</SYS>>)?((?:[^\[]++|\[(?!/?INST\]))*+)")  # as Llama has it
_WHATSAPP = re.compile(r"^\[?[0-9./]{6,10},? [0-9:]{4,8}(?:\s[APap][Mm])?(?:\]| -) [^:\n]{1,40}: ", re.MULTILINE)


def parsed(text: str) -> Any:
    """The list or object that a text spells in JSON, or else None."""
    if not text.startswith(("{", "[{", '["', "[\n")):
        return None
    try:
        is_python = text.startswith("[{'")  # as pandas writes a chat to a CSV file
        return ast.literal_eval(text) if is_python else json.loads(text, strict=False)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def said(value: Any, depth: int = 0) -> str | None:
    """None for a value that is neither a chat, nor pieces of a text, nor a log record."""
    if isinstance(value, str):
        return value
    if depth < DEEPEST and isinstance(value, dict):
        fields = _folded(value)
        if depth and (nodes := _nodes(value)):
            return _joined(nodes, depth)
        if fields.get("type") in _NOT_SAID:
            return None
        keys = CHAT_KEYS + _TEXT_KEYS if depth else CHAT_KEYS
        found = next((text for key in keys if key in fields and (text := said(fields[key], depth + 1))), None)
        return found or (log_line(fields) if not depth and is_log_record(fields) else None)
    if depth < DEEPEST and isinstance(value, list) and value and not isinstance(value[0], int | float):
        return _joined(value, depth)
    return None


def _joined(items: list[Any], depth: int) -> str | None:
    roles = [*map(_role, items)]
    # A chat without a user's turn is still scored, by what it does hold.
    turns = [item for item, role in zip(items, roles, strict=True) if role in USERS] or items
    texts = [text for item in turns if (text := said(item, depth + 1))]
    has_own_spacing = any(text[0].isspace() or text[-1].isspace() for text in texts)
    is_styled = len({*map(type, items)}) > 1  # Telegram's pieces are plain or bold, and may end amid a word
    return ("" if not any(roles) and (has_own_spacing or is_styled) else "\n").join(texts) or None


def is_chat(value: Any) -> bool:
    items = _nodes(value) if isinstance(value, dict) else value
    return isinstance(items, list) and any(map(_role, items))


def _nodes(tree: dict[Any, Any]) -> list[Any]:
    """The messages of a chat as ChatGPT exports it, by their ids."""
    return [node["message"] for node in tree.values() if isinstance(node, dict) and _role(node.get("message"))]


def users_turns(transcript: str) -> str:
    """Of a chat that is written out, with "User:" or the like before each turn."""
    if "[/INST]" in transcript:
        return "\n".join(turn.strip() for turn in _INSTRUCTION.findall(transcript))
    if _WHATSAPP.match(transcript):  # where all are users
        return _WHATSAPP.sub("", transcript)
    if not _SPEAKER.match(transcript):
        return transcript
    parts = _SPEAKER.split(transcript)[1:]
    speakers, turns = [speaker.lower() for speaker in parts[::2]], parts[1::2]
    # A form may have a "Customer:" and an "Agent:" field too, but has other fields right below them.
    is_form = any(_FIELD.match(turn, max(0, turn.find("\n"))) for turn in turns)
    if is_form or USERS.isdisjoint(speakers) or OTHERS.isdisjoint(speakers):
        return transcript
    own = (turn for speaker, turn in zip(speakers, turns, strict=True) if speaker in USERS)
    return "\n".join(turn.replace("<|im_end|>", "").strip() for turn in own)


def is_log_record(keys: Iterable[Any], surely: bool = False) -> bool:
    """By its keys. `surely` asks for more, where it may as well be a ticket with a date or a severity."""
    names = {str(key).lower() for key in keys}
    has_time, has_level, has_message = (not names.isdisjoint(each) for each in (_TIME_KEYS, LEVEL_KEYS, MESSAGE_KEYS))
    if surely:
        return has_time and has_level and has_message and names.isdisjoint(_PROSE_KEYS)
    return (has_level and has_message) or ((has_time or has_level) and names.isdisjoint(_PROSE_KEYS))


def log_line(fields: dict[str, Any]) -> str:
    """A record's time, level, message and outcome. Its host, process and the like change with every restart."""
    time, level, message = (_first(fields, keys) for keys in (_TIME_KEYS, LEVEL_KEYS, MESSAGE_KEYS))
    if level and not isinstance(fields[level], str):
        fields[level] = f"level_code={fields[level]}"  # a number, which must not be taken for a count
    head = [str(fields.pop(key)) for key in (time, level, message) if key]
    rest = [f"{key}={value}" for key, value in _leaves(fields) if not message or _is_outcome(key)]
    return " ".join(head + rest).strip()


@lru_cache(1000)
def _is_outcome(key: str) -> bool:
    return _OUTCOME_KEY.search(key) is not None


def _leaves(fields: dict[str, Any], depth: int = 0) -> list[tuple[str, Any]]:
    leaves = []
    for key, value in fields.items():
        if isinstance(value, dict) and depth < DEEPEST and key not in ("err", "error", "exception"):
            leaves += _leaves(_folded(value), depth + 1)
        else:
            leaves.append((key, value))
    return leaves


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next(filter(fields.__contains__, keys), None)


def _folded(record: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in record.items() if value is not None}


def _role(item: Any) -> str | None:
    fields = _folded(item) if isinstance(item, dict) else {}
    given = (fields.get(key) for key in _ROLE_KEYS)
    names = (str(role.get("role") if isinstance(role, dict) else role).lower() for role in given)
    return next((name for name in names if name in USERS or name in OTHERS), None)
