"""Record what a command's output lists whole, and what the API said does not exist."""

import re

from analyzer.parsers.cli_output.paste import ELLIPSIS, Paste
from analyzer.parsers.manifests.whole_lists import asked_lists, list_row
from analyzer.schema.objects import OBJECT_LISTS

_NONE_FOUND = re.compile(r"\s*No resources found(?: in ([a-z0-9-]+) namespace)?\.?")
_NOT_FOUND = re.compile(r'\s*Error from server \(NotFound\): ([a-z][\w.-]*) "([^"\s]+)" not found')
_ERROR = re.compile(r"\s*(?:[Ee]rror\b|Unable to connect|The connection to)")


def read_absence(paste: Paste, index: int) -> int | None:
    """Read kubectl's `No resources found` and `NotFound`."""
    line = paste.lines[index]
    if (none := _NONE_FOUND.fullmatch(line)) and paste.follows_command(index):
        # Old clients print this before an error too.
        if not _ERROR.match(paste.line(index + 1)):
            for row in asked_lists(paste.asked, paste.kinds, none[1]):
                paste.add(OBJECT_LISTS, index, row)
        return index + 1
    if missing := _NOT_FOUND.fullmatch(line):
        kind = paste.kinds.named(missing[1])
        if paste.namespace or not kind.namespaced:
            row = list_row(kind, paste.namespace, certain=True)
            paste.add(OBJECT_LISTS, index, {**row, "name": missing[2]})
    # The line is left to the other readers: it may hold a command or a message.
    if _ERROR.match(line) or ELLIPSIS.match(line):
        paste.is_output_whole = False
    return None


def end_output(paste: Paste) -> None:
    """Record what the last command listed whole, and get ready for the next command."""
    if paste.has_output and paste.is_output_whole:
        for row in asked_lists(paste.asked, paste.kinds):
            if paste.repeated_lists.accept_as_whole(row, paste.moment):
                paste.add(OBJECT_LISTS, paste.command_index, row)
    paste.repeated_lists.end_command(paste.command)
    paste.has_output, paste.is_output_whole = False, True
