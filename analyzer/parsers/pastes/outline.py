"""The tree of `Key: value` lines that `oc describe` prints."""

import re
from dataclasses import dataclass, field
from typing import Any

from analyzer.parsers.pastes.paste import Paste
from analyzer.parsers.pastes.prompts import is_prompt

ENTRY = re.compile(r"\s*([A-Za-z0-9][\w ./-]{0,80}?):(?:\s+(.*))?")
_SECTION = re.compile(r"\s*(?:Spec|Status|Events|Conditions):\s*(?:<none>)?$")
_MOST_DEPTH = 8
_MOST_MESSAGE_CHARS = 32 << 10
_LISTS = ("conditions", "history", "nodeStatuses", "ownerReferences")


@dataclass
class Entry:
    index: int
    indent: int = -1
    value: str = ""
    children: list[tuple[str, "Entry"]] = field(default_factory=list)

    def __getitem__(self, key: str) -> "Entry":
        """The child by that name, or an empty one."""
        return next((child for name, child in self.children if name == key), Entry(self.index))

    def __contains__(self, key: str) -> bool:
        return any(name == key for name, _ in self.children)


def read_outline(paste: Paste, start: int) -> tuple[Entry, int]:
    """The description that begins with `Name:` at `start`, and the index of the line after it."""
    root = Entry(start)
    margin, open_entries, key = _indent(paste.lines[start]), [root], ""
    for index in range(start, len(paste.lines)):
        if not (line := paste.lines[index]):
            continue
        indent, found = _indent(line), ENTRY.fullmatch(line)
        if index > start and indent <= margin and _starts_something_else(line, found, root):
            return root, index
        last = open_entries[-1]
        # The later lines of a message are printed as they are, and often look like `Key: value`.
        if key == "Message" and indent <= margin < last.indent and not _SECTION.match(line):
            last.value += "\n" + line.strip() if len(last.value) < _MOST_MESSAGE_CHARS else ""
        elif found:
            key = found[1]
            while open_entries[-1].indent >= indent:
                open_entries.pop()
            entry = Entry(index, indent, found[2] or "")
            open_entries[-1].children.append((key, entry))
            open_entries.append(entry)
    return root, len(paste.lines)


def _starts_something_else(line: str, entry: re.Match[str] | None, root: Entry) -> bool:
    """Other lines at the margin are passed over, since a paste may have lost all its indents."""
    if root.children[-1][0] == "Events" or is_prompt(line):
        return True
    if entry:
        return entry[1] in ("Name", "apiVersion", "Client Version")
    return line.lstrip().startswith(("```", "NAME", "LAST SEEN"))


def _indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())


def as_object(entry: Entry, depth: int = _MOST_DEPTH) -> dict[str, Any]:
    """Undo the generic describer, which prints `lastTimestamp` as `Last Timestamp`."""
    fields: dict[str, Any] = {}
    for key, child in entry.children if depth else ():
        first, _, rest = key.partition(" ")
        name = first.lower() + rest.replace(" ", "")
        if name in _LISTS:
            fields[name] = [as_object(item, depth - 1) for item in _items(child)]
        else:
            fields[name] = child.value or as_object(child, depth - 1)
    return fields


def _items(entry: Entry) -> list[Entry]:
    """Nothing marks where an item of a list begins, but the keys of each are sorted."""
    items: list[Entry] = []
    for key, child in entry.children:
        if not items or key.lower() <= items[-1].children[-1][0].lower():
            items.append(Entry(child.index))
        items[-1].children.append((key, child))
    return items
