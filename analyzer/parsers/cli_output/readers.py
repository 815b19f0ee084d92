"""Offer each line of a paste to the readers in turn."""

from collections.abc import Callable
from typing import TypeAlias

from analyzer.parsers.cli_output import embedded, listings, single_lines
from analyzer.parsers.cli_output.describe.conditions import read_condition
from analyzer.parsers.cli_output.describe.objects import read_description
from analyzer.parsers.cli_output.get.tables import read_bare_rows, read_table
from analyzer.parsers.cli_output.other_tools import df, etcdctl, server_state, sockets, systemctl
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.prompts import Prompts

Reader: TypeAlias = Callable[[Paste, int], int | None]
"""Reads from a line's index on, and returns the index after what it read, or None for nothing."""

_READERS: tuple[Reader, ...] = (
    listings.read_absence,
    sockets.read_socket,
    systemctl.read_status,
    systemctl.read_unit_row,
    df.read_df,
    read_table,
    read_description,
    read_condition,
    embedded.read_embedded,
    etcdctl.read_etcdctl_table,
    etcdctl.read_etcdctl_line,
    server_state.read_fairness_dump,
    server_state.read_key_counts,
    single_lines.read_version,
    single_lines.read_deletion,
    single_lines.read_alert,
    read_bare_rows,
)


def read_all(paste: Paste) -> None:
    """Read every line. The first reader that knows a line takes it."""
    readers: tuple[Reader, ...] = (*_READERS, Prompts())
    index = 0
    while index < len(paste.lines):
        ends = (read(paste, index) for read in readers) if paste.lines[index] else ()
        index = max(next(filter(None, ends), 0), index + 1)
    listings.end_output(paste)
