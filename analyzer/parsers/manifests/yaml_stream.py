"""Read one YAML document, cut at its indentation into pieces that are parsed separately."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from analyzer.parsers.manifests import yaml_values
from analyzer.parsers.manifests.cursor import Cursor
from analyzer.parsers.manifests.errors import MAX_OBJECT_CHARS, TOO_LARGE, UnreadableError
from analyzer.parsers.manifests.object_sink import ObjectSink

# Large enough to hide the cost of a call, small enough for the parser's tree to stay in cache.
BATCH_CHARS = 128 << 10
_MAX_SALVAGED_KEYS = 50

_FLATTENED = "has lost its indentation, which YAML cannot do without"

_KEY = re.compile(r"([a-z][\w.-]*):(?=\s)")
_ITEM = re.compile(r"( *)-\s")
_ITEMS_KEY = re.compile(r"items: *\n")
_BARE_KEY = re.compile(r"[a-z][\w.-]*: *\n")
_FILLER = re.compile(r"(?: *\n| *#(?! *(?:oc|kubectl|date)\b).*\n)+")
# A wrapped or garbled line starts in column 0 too; the document goes on if YAML follows it.
_STRAY = re.compile(
    r"""[\w+/=]{40,}\n
      | (?![a-z][\w.-]*:\s|-\s|---|```|~~~|[{\[]|Name:|\S*[$\#%>][ ])
        (?:(?:[\w+/=]+\n)++|(?:\S.*\n){1,2}?)
        (?=[ ]+(?:-[ ])?[a-z][\w./-]*:\s|-[ ]apiVersion:|kind:[ ]\w+\n(?!apiVersion))""",
    re.VERBOSE,
)
_KIND = re.compile(r"kind: [\"']?(\w+)")
_WHOLE_EVENT = re.compile(r"\n +involvedObject:.*\n +type: (?:Normal|Warning)\s*\Z", re.DOTALL)


def read_yaml(cursor: Cursor, sink: ObjectSink) -> None:
    """Read the document at the cursor, and stop at the first line that is not part of it."""
    first_line = cursor.line
    if cursor.sees(_ITEM):
        _Items(sink, None).read(cursor, is_whole=True)
        return
    entries: dict[str, str] = {}
    is_list, room = False, MAX_OBJECT_CHARS
    # Without `---` between two documents, only a repeated key shows where the second begins.
    while (key := cursor.sees(_KEY)) and key[1] not in entries:
        if cursor.skip(_ITEMS_KEY):
            entries["items"], is_list = "", True
            cursor.skip(_FILLER)
            kind = _kind(entries.get("kind", ""))
            # `oc` sorts keys, so the `kind` of its lists is also the mark of their end.
            _Items(sink, kind).read(cursor, is_whole=bool(kind) or "apiVersion" not in entries)
        else:
            entry = _take_entry(cursor, 0)
            room -= MAX_OBJECT_CHARS if entry is None else len(entry)
            if entry and room > 0:
                entries[key[1]] = entry
        cursor.skip(_FILLER)
    if room <= 0:
        sink.refuse(first_line, UnreadableError(TOO_LARGE))
    elif "metadata" in list(entries)[:-1] and _is_flat(entries["metadata"]):
        sink.refuse(first_line, UnreadableError(_FLATTENED))
    elif is_list:
        sink.end_list(first_line, _each_alone(list(entries.values())))
    else:
        _read_object(first_line, entries, sink)


def without_managed_fields(document: str, indent: int = 0) -> str:
    """Remove `metadata.managedFields`, which can be half of an object's text."""
    return _managed_fields(indent).sub("", document) if "managedFields" in document else document


def _read_object(line: int, entries: dict[str, str], sink: ObjectSink) -> None:
    document = without_managed_fields("".join(entries.values()))
    try:
        sink.take_document(line, yaml_values.load(document), len(document))
    except UnreadableError as error:
        sink.salvage(line, _valid_part(entries), len(document), error)


def _valid_part(entries: dict[str, str]) -> dict[str, Any]:
    """Return the keys of a broken object, and of its `status`, that parse by themselves."""
    sound = _each_alone(list(entries.values()))
    if "status" in entries and "status" not in sound:
        sound["status"] = _each_alone(re.split(r"(?<=\n)(?=  [a-z])", entries["status"])[1:])
    return sound


def _each_alone(entries: list[str]) -> dict[str, Any]:
    values = map(yaml_values.load_quickly, entries[:_MAX_SALVAGED_KEYS])
    return {key: each for value in values if isinstance(value, dict) for key, each in value.items()}


def _is_flat(entry: str) -> bool:
    """Return True if `metadata` has nothing, or only single spaces, below it."""
    return "metadata:\n" in entry and "\n  " not in entry


class _Items:
    """The items of one list, parsed in batches."""

    def __init__(self, sink: ObjectSink, list_kind: str | None) -> None:
        self._sink = sink
        self._list_kind = list_kind
        self._batch: list[tuple[int, str]] = []
        self._batch_chars = 0

    def read(self, cursor: Cursor, *, is_whole: bool) -> None:
        """Read the list at the cursor. Unless `is_whole`, a key must follow it, or it was cut."""
        count = 0
        with self._sink.list_at(cursor.line, self._list_kind):
            following = cursor.sees(_ITEM)
            while following:
                indent = len(following[1])
                for line, whole in _plain_items(cursor, indent):
                    self._add(line, whole, indent)
                    count += 1
                line, item = cursor.line, _take_entry(cursor, indent)
                if not (following := cursor.sees(_ITEM)) and cursor.skip(_FILLER):
                    following = cursor.sees(_ITEM)
                is_cut = not (following or is_whole or cursor.sees(_KEY))
                if item is None:
                    self._sink.refuse(line, UnreadableError(TOO_LARGE))
                elif not is_cut or _WHOLE_EVENT.search(item[-65536:]):
                    self._add(line, item, indent)
                    count += 1
                if is_cut:
                    self._sink.cut_off(line, count)
            self._parse()

    def _add(self, line: int, item: str, indent: int) -> None:
        item = without_managed_fields(item, indent + 2)
        self._batch.append((line, item))
        self._batch_chars += len(item)
        if self._batch_chars > BATCH_CHARS:
            self._parse()

    def _parse(self) -> None:
        batch, self._batch, self._batch_chars = self._batch, [], 0
        values = yaml_values.load_quickly("".join(item for _, item in batch)) if batch else []
        if isinstance(values, list) and len(values) == len(batch):
            for (line, item), value in zip(batch, values, strict=True):
                self._sink.take(line, value, len(item))
            return
        for line, item in batch:
            try:
                values = yaml_values.load(item)
            except UnreadableError as error:
                self._sink.refuse(line, UnreadableError(_FLATTENED) if _is_flat(item) else error)
            else:
                value = values[0] if isinstance(values, list) and values else None
                self._sink.take(line, value, len(item))


def _plain_items(cursor: Cursor, indent: int) -> Iterator[tuple[int, str]]:
    """Yield the line and text of each item that the next one follows at once, as most do."""
    line, ahead, dash = cursor.line, cursor.peek(BATCH_CHARS), " " * indent + "- "
    if not ahead.startswith(dash):
        return
    if odd := _other_than_an_item(indent).search(ahead):
        ahead = ahead[: odd.start()]
    run = cursor.take(cursor.at + ahead.rfind(f"\n{dash}") + 1)
    for body in f"\n{run[:-1]}".split(f"\n{dash}")[1:]:
        yield line, f"{dash}{body}\n"
        line += body.count("\n") + 1


def _take_entry(cursor: Cursor, indent: int) -> str | None:
    """Return a line and all that is indented below it; None if that is too large."""
    pieces, size = [], 0
    while True:
        piece = cursor.take_through(_entry_end(indent))
        size += MAX_OBJECT_CHARS if piece is None else len(piece)
        if piece and size < MAX_OBJECT_CHARS:
            pieces.append(piece)
        # The list under a key may stand in the key's own column.
        is_own_list = pieces and _BARE_KEY.fullmatch(pieces[0]) and cursor.sees(_ITEM)
        if not is_own_list and not cursor.sees(_STRAY):
            return _without_fence("".join(pieces)) if size < MAX_OBJECT_CHARS else None


def _without_fence(entry: str) -> str:
    """Drop the end of a code block that was typed on a document's last line."""
    return entry.removesuffix("```\n") + "\n" if entry.endswith("```\n") else entry


def _kind(entry: str) -> str | None:
    return found[1] if (found := _KIND.match(entry)) else None


@cache
def _entry_end(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n(?= {{0,{indent}}}\S)" if indent else r"\n(?=\S)")


@cache
def _other_than_an_item(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n(?!{' ' * indent}-? |\n)")


@cache
def _managed_fields(indent: int) -> re.Pattern[str]:
    margin = "\n" + " " * (indent + 2)
    return re.compile(rf"{margin}managedFields:(?:{margin}[- ] .*|\n(?=\n))++")
