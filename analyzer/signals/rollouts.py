"""Say whether trouble lies within a planned change, in which some errors are usual."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from analyzer.schema.table import Row
from analyzer.signals.hosts import Hosts, hosts
from analyzer.signals.rollout_periods import SETTLING, rollout_periods
from analyzer.tables import Tables, signal

# Errors begin a moment before the line that announces a change, and retries outlast it.
_MARGIN = timedelta(minutes=1)
# Hosts boot before the cluster records its install, and operators settle after it has ended.
_MARGIN_BEFORE = {"install": timedelta(minutes=15), "join": SETTLING}
_MARGIN_AFTER = {"install": SETTLING, "upgrade": SETTLING}


@dataclass(frozen=True)
class Rollouts:
    """The installs, upgrades, revision rollouts, reboots and new nodes of a case."""

    periods: pl.DataFrame
    """The rows of `rollout_periods`."""
    _hosts: Hosts

    def explains(
        self,
        start: datetime | None,
        end: datetime | None,
        node: str | None = None,
        *,
        operands: Collection[str] | None = None,
    ) -> str | None:
        """Return the name of the planned change within which trouble began and ended, if any.

        With a `node`, changes to other nodes do not count. With `operands`, nor do revisions of
        other static pods. Pass no `end` for trouble that has not ended.
        """
        if start is None or end is None:
            return None
        host = node and self._hosts.name(node)
        for opens, closes, period in self._with_margins:
            if opens <= start and end <= closes:
                affects = period["node"] in (None, host) if host else period["shared"]
                if affects and (operands is None or period["operand"] in (None, *operands)):
                    return str(period["summary"])
        return None

    @cached_property
    def has_install(self) -> bool:
        """Whether the input shows when the cluster was installed."""
        return "install" in set(self.periods["kind"])

    def joined(self, node: str | None) -> datetime | None:
        """Return when a node first registered, if the input shows it."""
        host, rows = self._hosts.name(node or ""), self.periods["kind", "node", "time"].rows()
        return next((time for kind, name, time in rows if (kind, name) == ("join", host)), None)

    @cached_property
    def _with_margins(self) -> list[tuple[datetime, datetime, Row]]:
        """Each period after its widened start and end, those of the whole cluster first."""
        periods = self.periods.rows(named=True)
        periods.sort(key=lambda period: (period["node"] is not None, period["operand"] or ""))
        return [
            (
                period["time"] - _MARGIN_BEFORE.get(period["kind"], _MARGIN),
                period["last_time"] + _MARGIN_AFTER.get(period["kind"], _MARGIN),
                period,
            )
            for period in periods
        ]


@signal(rollout_periods)
def rollouts(tables: Tables) -> Rollouts:
    """Return the planned changes of a case."""
    return Rollouts(rollout_periods(tables), hosts(tables))


def with_rollout(why: str, rollout: str | None, *, ended: bool = False) -> str:
    """Add to a finding's `why` the planned change that `Rollouts.explains` returned, if any."""
    if rollout is None:
        return why
    return f"{why} {'It ended by itself' if ended else 'This was'} during {rollout}.".lstrip()
