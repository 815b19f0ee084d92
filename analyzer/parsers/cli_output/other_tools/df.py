"""Read the table that `df` prints, for space or for inodes."""

import re

from analyzer.parsers.cli_output.paste import ELLIPSIS, Paste
from analyzer.parsers.cli_output.patterns import DF_HEADER
from analyzer.schema.hosts import FILESYSTEMS

_HEADER = re.compile(rf"\s*{DF_HEADER}")
_ROW = re.compile(
    r"\s*(\S+)(?:\s+[a-z]\S*)?(?:\s+[\d.,-]+[A-Za-z]{0,2}){3}\s+(?:(\d{1,3})%|-)\s+(/.*)"
)


def read_df(paste: Paste, index: int) -> int | None:
    """Read a table of `df` from its header on."""
    if not _HEADER.match(paste.lines[index]):
        return None
    shared = {"node": paste.host, "resource": "inodes" if "IUse" in paste.lines[index] else "space"}
    while (index := index + 1) < len(paste.lines):
        line = paste.lines[index]
        # Old versions put a long device name on a line of its own.
        is_wrapped = len(line.split()) == 1 and _ROW.fullmatch(f"{line} {paste.line(index + 1)}")
        if found := _ROW.fullmatch(line) or is_wrapped:
            row = {
                "source": found[1],
                "mount": found[3],
                "used_percent": found[2] and int(found[2]),
            }
            index += bool(is_wrapped)
            paste.add(FILESYSTEMS, index, {**shared, **row})
        elif line and not line.startswith("df: ") and not ELLIPSIS.match(line):
            break
    return index
