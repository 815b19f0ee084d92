"""Readers of the output of `kubectl`, `etcdctl` and commands on a host, amid prompts and prose."""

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
    # The readers' grammars take a while to build, and most bundles hold no paste.
    from analyzer.parsers.cli_output.paste import Paste
    from analyzer.parsers.cli_output.readers import read_all

    read_all(Paste(path, origin, lines, builder, kinds))
