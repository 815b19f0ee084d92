"""Readers of the output of `kubectl`, `etcdctl` and commands on a host, amid prompts and prose.

A file is a paste if one of its lines matches `patterns.TRIGGER`. `read_paste` then removes its
`markup`, and `readers` offers each line to every reader in turn. They share one `paste.Paste`,
which knows the last command and the time, and adds rows to the tables.

The readers are in `get/`, `describe/` and `other_tools/`, and in `embedded` (YAML and JSON),
`single_lines`, `listings` (what does not exist) and `prompts`. To read one more command, write a
reader, list it in `readers`, and add a sign of its output to `patterns`.
"""

from collections.abc import Sequence

from analyzer.kinds import BUILT_IN, Kinds
from analyzer.parsers.cli_output.patterns import TRIGGER
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.source import Origin

__all__ = ["TRIGGER", "read_paste"]


def read_paste(
    path: str,
    origin: Origin,
    lines: Sequence[tuple[int, str]],
    builder: TableBuilder,
    kinds: Kinds = BUILT_IN,
) -> None:
    """Read what is known among `lines`: (number, text) of all that is not a log in one file."""
    # The readers' patterns take a while to compile, and most bundles hold no paste.
    from analyzer.parsers.cli_output.paste import Paste
    from analyzer.parsers.cli_output.readers import read_all

    read_all(Paste(path, origin, lines, builder, kinds))
