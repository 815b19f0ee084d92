"""Read one JSON value, an item at a time if it is a list, however it is laid out."""

import json
import re
from typing import Any

from analyzer.kinds.values import text
from analyzer.parsers.manifests.cursor import Cursor
from analyzer.parsers.manifests.errors import (
    MAX_OBJECT_CHARS,
    TOO_LARGE,
    CutOffError,
    UnreadableError,
)
from analyzer.parsers.manifests.object_sink import ObjectSink

# Unlike orjson, this decoder says where a value ends, which is all that streaming needs.
_DECODER = json.JSONDecoder(strict=False)
_INVALID = "is not valid JSON"
# Each value is decoded from a window of its own: an error costs as much as the text before it.
_FIRST_WINDOW_CHARS = 16 << 10
_LONGEST_TOKEN_CHARS = 8  # Of those that can be cut, such as `fals` or `\u00e`.

_SPACE = re.compile(r"[ \t\n]*")
_BLANK_REST = re.compile(r"[ \t,]*\n")
_LINE_END = re.compile(r"\n")
# In indented JSON only the closing bracket is in column 0; other text there comes after a cut.
_DOCUMENT_END = re.compile(r"\n(?:[\]}].*\n|(?=[{\[$#`]|====|[A-Z]+ ))")
_FIRST_KEY = re.compile(r'\{\s*"\w+":')


def read_json(cursor: Cursor, sink: ObjectSink) -> None:
    """Read the value at the cursor, and stop after it."""
    line, start = cursor.line, cursor.passed
    members: dict[str, Any] = {}
    try:
        if _next_mark(cursor) == "[":
            _read_items(cursor, sink, None)
        elif _read_members(cursor, members, sink):
            sink.take_document(line, members, cursor.passed - start)
        else:
            sink.end_list(line, members)
        cursor.skip(_BLANK_REST)
    except _ListEndedError:
        pass
    except UnreadableError as error:
        sink.salvage(line, members, cursor.passed - start, error)
        # What is left of a broken document may be a secret, so it is not handed on as text.
        cursor.skip_through(_LINE_END if cursor.line == line else _DOCUMENT_END)


class _ListEndedError(Exception):
    """A list was cut off or broken to its end. That is reported, and the cursor is past it."""


def _read_members(cursor: Cursor, members: dict[str, Any], sink: ObjectSink | None) -> bool:
    """Fill `members` as far as the text allows; False if it was a list, which went to `sink`."""
    is_object, start = True, cursor.passed
    cursor.at += 1
    while (mark := _next_mark(cursor)) != "}":
        if mark == ",":
            cursor.at += 1
            continue
        if cursor.passed - start > MAX_OBJECT_CHARS:
            raise UnreadableError(TOO_LARGE)
        key = _decode(cursor)
        if not isinstance(key, str) or _next_mark(cursor) != ":":
            raise UnreadableError(_INVALID)
        cursor.at += 1
        mark = _next_mark(cursor)
        if sink and mark == "[" and key in ("items", "Items"):
            is_object = False
            _read_items(cursor, sink, text(members.get("kind")))
            start = cursor.passed
        elif sink and mark == "{" and key == "status":
            # A cut most often falls in a node's images, after all that matters.
            members[key] = {}
            _read_members(cursor, members[key], None)
        else:
            members[key] = _decode(cursor)
    cursor.at += 1
    return is_object


def _read_items(cursor: Cursor, sink: ObjectSink, list_kind: str | None) -> None:
    count, item_end = 0, None
    with sink.list_at(cursor.line, list_kind):
        cursor.at += 1
        while True:
            gap = _skip_space(cursor)
            mark, line = cursor.text[cursor.at : cursor.at + 1], cursor.line
            if mark in (",", "]"):
                cursor.at += 1
                if mark == "]":
                    return
                continue
            item_end = item_end or _item_end(cursor, gap)
            try:
                start = cursor.passed
                item = _decode(cursor)
                sink.take(line, item, cursor.passed - start)
                count += 1
            except UnreadableError as error:
                ending = cursor.skip_through(item_end)
                goes_on = ending is not None and ending["next"] is not None
                if isinstance(error, CutOffError) and not goes_on:
                    # After the last line, there is no line to cite.
                    sink.cut_off(line if mark else line - 1, count)
                else:
                    sink.refuse(line, error)
                if not goes_on:
                    raise _ListEndedError from None


def _item_end(cursor: Cursor, gap: str) -> re.Pattern[str]:
    """Return a pattern for the end of a broken item. `next` matches if the list goes on."""
    if "\n" in gap:
        margin = gap.rpartition("\n")[2]
        closer = rf"[ \t]{{0,{max(len(margin) - 1, 0)}}}\]"
        return re.compile(rf"\n(?P<next>(?={margin}\{{|{closer}))|{_DOCUMENT_END.pattern}")
    first_key = cursor.sees(_FIRST_KEY)
    start = re.escape(first_key[0]) if first_key else r"\{"
    end = _DOCUMENT_END if "\n" in start else _LINE_END
    return re.compile(rf"\}}, ?(?P<next>(?={start}))|{end.pattern}")


def _decode(cursor: Cursor) -> Any:
    size = _FIRST_WINDOW_CHARS
    while True:
        window = cursor.peek(size)
        try:
            value, end = _DECODER.raw_decode(window)
        except json.JSONDecodeError as error:
            is_at_end = len(window) - error.pos < _LONGEST_TOKEN_CHARS
            if not is_at_end and not error.msg.startswith("Unterminated"):
                raise UnreadableError(_INVALID) from None
            if len(window) < size:
                raise CutOffError from None
            if size >= MAX_OBJECT_CHARS:
                raise UnreadableError(TOO_LARGE) from None
            size = min(size * 4, MAX_OBJECT_CHARS)
        except RecursionError:
            raise UnreadableError("is nested too deeply") from None
        except ValueError:
            raise UnreadableError("holds a number of thousands of digits") from None
        else:
            cursor.move(cursor.at + end)
            return value


def _skip_space(cursor: Cursor) -> str:
    """Skip white space, and return the end of it."""
    gap = ""
    while more := cursor.skip(_SPACE):
        gap = (gap + more)[-256:]
    return gap


def _next_mark(cursor: Cursor) -> str:
    _skip_space(cursor)
    if cursor.at_end():
        raise CutOffError
    return cursor.text[cursor.at]
