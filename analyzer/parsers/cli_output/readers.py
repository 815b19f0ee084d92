"""Offer each line of a paste to the readers in turn."""

from collections.abc import Callable
from typing import TypeAlias

from analyzer.parsers.cli_output import (
    conditions,
    describe,
    df,
    embedded,
    etcdctl,
    get_tables,
    listings,
    server_state,
    single_lines,
    sockets,
    systemctl,
)
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.prompts import Prompts

# A reader returns the index of the first line after what it read, or None if the line is not its.
Reader: TypeAlias = Callable[[Paste, int], int | None]

_READERS: tuple[Reader, ...] = (
    listings.read_absence,
    sockets.read_socket,
    systemctl.read_status,
    systemctl.read_unit_row,
    df.read_df,
    get_tables.read_table,
    describe.read_description,
    conditions.read_condition,
    embedded.read_embedded,
    etcdctl.read_etcdctl_table,
    etcdctl.read_etcdctl_line,
    server_state.read_fairness_dump,
    server_state.read_key_counts,
    single_lines.read_version,
    single_lines.read_deletion,
    single_lines.read_alert,
    get_tables.read_bare_rows,
)


def read_all(paste: Paste) -> None:
    readers: tuple[Reader, ...] = (*_READERS, Prompts())
    index = 0
    while index < len(paste.lines):
        ends = (read(paste, index) for read in readers) if paste.lines[index] else ()
        index = max(next(filter(None, ends), 0), index + 1)
    listings.end_output(paste)
