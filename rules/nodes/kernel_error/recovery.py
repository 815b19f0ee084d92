"""Tell whether the kernel's errors are over: by silence, a boot, or a new mount."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import Episode, Row, Tables, signal
from analyzer.signals.nodes.host_logs import (
    Host,
    by_host,
    host_log_end,
    host_of,
    is_after,
    with_hosts,
)
from analyzer.signals.nodes.starts import starts

from .messages import REMOUNTED


@dataclass(frozen=True)
class Recovery:
    """What the host's logs show after an episode of errors."""

    disabled: Row | None
    """The record of a filesystem that was made read-only or shut down, and still is."""
    ending: Row | None
    """The boot, mount or unmount after the last error, unless a filesystem is still disabled."""
    quiet_seconds: float
    """How long the logs go on with no error."""


def recovery_of(episode: Episode) -> Recovery:
    records, tables = episode.records.to_dicts(), episode.tables
    later = endings(tables)[host_of(episode.first)]

    def ending_of(record: Row) -> Row | None:
        device = record["device"]
        own = (each for each in later if each["is_boot"] or (device and each["device"] == device))
        return next((each for each in own if is_after(each, record)), None)

    last_of_device = {each["device"]: each for each in records if each["disabled"]}
    disabled = next((each for each in last_of_device.values() if not ending_of(each)), None)
    log_end = host_log_end(tables, episode.first)
    quiet_seconds = (log_end - episode.end).total_seconds() if log_end and episode.end else 0
    return Recovery(disabled, None if disabled else ending_of(records[-1]), quiet_seconds)


@signal(REMOUNTED, starts)
def endings(tables: Tables) -> Mapping[Host, list[Row]]:
    """Return each host's boots, mounts and unmounts, in time order."""
    mounts = tables[REMOUNTED].with_columns(is_boot=False)
    boots = starts(tables).filter(kind="reboot").with_columns(is_boot=True)
    rows = with_hosts(tables, pl.concat([mounts, boots], how="diagonal"))
    return by_host(rows.sort("time", "line"))
