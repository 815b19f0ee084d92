"""Read the tree of `Key: value` lines that `kubectl describe` prints."""

import re
from typing import Any

from analyzer.kinds.forms import Description, Section
from analyzer.kinds.values import MapOrList
from analyzer.parsers.cli_output.paste import ELLIPSIS, Paste
from analyzer.parsers.cli_output.prompts import is_prompt

ENTRY = re.compile(r"\s*([A-Za-z0-9][\w ./-]{0,80}?):(?:\s+(.*))?")
_TOP_KEY = re.compile(r"\s*(?:Spec|Status|Events|Conditions):\s*(?:<none>)?$")
_TITLE_CASE = re.compile(r"[A-Z]\w*(?: [A-Z]\w*)*")
_MAX_DEPTH = 8
_MAX_MESSAGE_CHARS = 32 << 10


def read_tree(paste: Paste, start: int) -> tuple[Description, int]:
    """Return the description that begins at `start`, and the index of the line after it."""
    root = Description(index=start)
    margin, key = _indent_of(paste.lines[start]), ""
    open_sections: list[Section] = [root]
    end = len(paste.lines)
    for index in range(start, end):
        if not (line := paste.lines[index]):
            continue
        indent, entry = _indent_of(line), ENTRY.fullmatch(line)
        if index > start and indent <= margin and _starts_something_else(line, entry, root):
            end = index
            break
        margin = min(margin, indent) if entry and key != "Message" else margin
        last = open_sections[-1]
        if key == "Message" and margin < last.indent and _continues(line, entry, open_sections):
            last.value += "\n" + line.strip() if len(last.value) < _MAX_MESSAGE_CHARS else ""
        elif entry:
            key = entry[1]
            while open_sections[-1].indent >= indent:
                open_sections.pop()
            section = Section(entry[2] or "", index=index, indent=indent)
            open_sections[-1].children.append((key, section))
            open_sections.append(section)
        elif not ELLIPSIS.match(line):
            parent = next(each for each in reversed(open_sections) if each.indent < indent)
            parent.more.append(line.strip())
    root.lines = paste.lines[start:end]
    is_cut = paste.asked.is_piped or any(map(ELLIPSIS.match, root.lines))
    root.is_whole = "Name" in root and "Events" in root and not is_cut
    return root, end


def _indent_of(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())


def as_manifest(section: Section, depth: int = _MAX_DEPTH) -> MapOrList:
    """Undo the generic describer, which prints `lastTimestamp` as `Last Timestamp`."""
    fields = MapOrList()
    fields.as_list = []
    item: dict[str, Any] = {}
    previous = ""
    for key, child in section.children if depth else ():
        # Nothing marks where an item of a list begins, but the keys of each are sorted.
        if not item or key.lower() <= previous:
            fields.as_list.append(item := {})
        first, _, rest = key.partition(" ")
        name = first.lower() + rest.replace(" ", "") if key[:1].isupper() else key
        fields[name] = item[name] = child.value or child.more or as_manifest(child, depth - 1)
        previous = key.lower()
    return fields


def _continues(line: str, entry: re.Match[str] | None, open_sections: list[Section]) -> bool:
    """Return True for a later line of a message, which is not indented and may look like a key."""
    if _TOP_KEY.match(line):
        return False
    indents = [each.indent for each in open_sections[2:] or open_sections]
    return not (entry and _TITLE_CASE.fullmatch(entry[1]) and _indent_of(line) in indents)


def _starts_something_else(line: str, entry: re.Match[str] | None, root: Description) -> bool:
    if not root.children or root.children[-1][0] == "Events" or is_prompt(line):
        return True
    if entry:
        # The data of a config map may be a manifest.
        return entry[1] in ("Name", "Client Version") or (
            entry[1] == "apiVersion" and "Data" not in root.more[:1]
        )
    if root.children[0][0] != "Name" and _indent_of(line) == 0:
        return not ELLIPSIS.match(line) and _last_key(root) != "Message"
    # Other lines are passed over, since a paste may have lost all its indentation.
    return line.lstrip().startswith(("```", "NAME", "LAST SEEN"))


def _last_key(section: Section) -> str:
    key = ""
    while section.children:
        key, section = section.children[-1]
    return key
