"""Find the periods in which some errors are usual: installs, upgrades, rollouts and reboots."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from analyzer.kinds import NODES
from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS, VERSIONS
from analyzer.schema.table import CITATION, FLAG, TEXT, TIME, Row, Table
from analyzer.signals.hosts import Hosts, hosts
from analyzer.signals.installs import installs
from analyzer.tables import Tables, earliest, signal

# Hosts boot before the cluster records its install, and operators settle after it has ended.
_BOOTSTRAP = timedelta(minutes=15)
_SETTLING = timedelta(minutes=5)
# An install or upgrade that takes longer than this is stuck, and no longer explains errors.
_LONGEST = {"install": timedelta(minutes=90), "upgrade": timedelta(hours=6)}
# The API server may take 194 s to stop, and its successor a minute or two to be ready.
_POD_REPLACEMENT = timedelta(minutes=6)
# Bare metal can take this long to boot.
_REBOOT = timedelta(minutes=15)
# Errors begin a moment before the line that announces a change, and retries outlast it.
_MARGIN = timedelta(minutes=1)

_REBOOTING = Message("machine-config-reboot", ("initiating reboot: Node will reboot into ",))
_REGISTERED = Message(
    "node-registered",
    ("Successfully registered node", "was previously registered"),
    fields={"again": "(was previously registered)"},
)

_PERIODS = Table(
    "rollouts",
    "Periods of planned change.",
    {
        **CITATION,
        "time": (TIME, "Start"),
        "last_time": (TIME, "End, as recorded or else the latest that is usual"),
        "kind": (TEXT, "`install`, `upgrade`, `revision`, `reboot` or `join`"),
        "node": (TEXT, "The node, unless it concerns the whole cluster"),
        "operand": (TEXT, "The static pod of a revision rollout"),
        "shared": (FLAG, "Whether it can affect the whole cluster"),
        "summary": (TEXT, "Words that can follow `during`"),
    },
)


@dataclass(frozen=True)
class Rollouts:
    periods: pl.DataFrame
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
        if start is None or end is None or self.periods.is_empty():
            return None
        covering = (x for x in self._with_margins if x["opens"] <= start and end <= x["closes"])
        host = node and self._hosts.name(node)
        for period in covering:
            affects = period["node"] in (None, host) if host else period["shared"]
            if affects and (operands is None or period["operand"] in (None, *operands)):
                return str(period["summary"])
        return None

    @property
    def has_install(self) -> bool:
        """Whether the input shows when the cluster was installed."""
        return "install" in self.periods["kind"]

    def joined(self, node: str | None) -> datetime | None:
        """Return when a node first registered, if the input shows it."""
        joins = self.periods.filter(kind="join", node=self._hosts.name(node or ""))
        return earliest(joins["time"])

    @cached_property
    def _with_margins(self) -> Sequence[Row]:
        """The periods with their margins, those of the whole cluster first."""
        kind = pl.col("kind")
        before = pl.when(kind == "install").then(_BOOTSTRAP).when(kind == "join").then(_SETTLING)
        after = pl.when(kind.is_in(["install", "upgrade"])).then(_SETTLING)
        periods = self.periods.select(
            *("node", "operand", "shared", "summary"),
            opens=pl.col("time") - before.otherwise(_MARGIN),
            closes=pl.col("last_time") + after.otherwise(_MARGIN),
        ).sort(pl.col("node").is_not_null(), "operand", maintain_order=True)
        return periods.drop_nulls(["opens", "closes"]).to_dicts()


def with_rollout(why: str, rollout: str | None, *, ended: bool = False) -> str:
    """Add to a finding's `why` the planned change that `Rollouts.explains` returned, if any."""
    if rollout is None:
        return why
    return f"{why} {'It ended by itself' if ended else 'This was'} during {rollout}.".lstrip()


@signal(installs, _REBOOTING, _REGISTERED)
def rollouts(tables: Tables) -> Rollouts:
    found = [_PERIODS.conform(frame) for frame in _periods(tables)]
    periods = pl.concat([_PERIODS.frame(), *found]).drop_nulls(["time", "last_time"])
    periods = periods.sort("time", "kind", "node", "operand", "path", "line")
    distinct = periods.unique(
        ["time", "kind", "node", "operand"], keep="first", maintain_order=True
    )
    return Rollouts(distinct, hosts(tables))


def _periods(tables: Tables) -> Iterator[pl.DataFrame]:
    history = tables[VERSIONS].drop_nulls("started")
    if not history.is_empty():
        yield _history(history)
    if not installs(tables).is_empty():
        yield _revisions(installs(tables))
        if history.is_empty():
            yield _first_revisions(tables[EVENTS])
    yield from _reboots(tables)
    yield from _joins(tables, has_history=not history.is_empty())


def _history(history: pl.DataFrame) -> pl.DataFrame:
    """Return the install and upgrades. ClusterVersion always keeps the install's entry."""
    started = pl.col("started")
    first = started == started.min()
    longest = pl.when(first).then(_LONGEST["install"]).otherwise(_LONGEST["upgrade"])
    upgrade = "the upgrade to " + pl.col("version")
    return history.with_columns(
        time=started,
        last_time=pl.coalesce("completed", started + longest),
        kind=pl.when(first).then(pl.lit("install")).otherwise(pl.lit("upgrade")),
        shared=True,
        summary=pl.when(first).then(pl.lit("the install")).otherwise(upgrade),
    )


def _first_revisions(events: pl.DataFrame) -> pl.DataFrame:
    """Infer the install from events: several nodes get their first static pods only then."""
    node = pl.col("message").str.extract(r'node \\?"([^"\\]+)\\?" from revision 0 to')
    firsts = events.filter(pl.col("reason") == "NodeTargetRevisionChanged", node.is_not_null())
    firsts = firsts.drop_nulls("time").sort("time", "path", "line")
    firsts = firsts.filter(pl.col("time") <= pl.col("time").min() + _LONGEST["install"])
    return (
        firsts.filter(node.n_unique() > 1)
        .with_columns(
            last_time=pl.col("time").max() + _POD_REPLACEMENT,
            kind=pl.lit("install"),
            shared=True,
            summary=pl.lit("the install"),
        )
        .head(1)
    )


def _revisions(installed: pl.DataFrame) -> pl.DataFrame:
    """Return a period for each installer that replaced a static pod."""
    usual = pl.col("time") + _POD_REPLACEMENT
    operand = pl.col("operand")
    article = pl.when(operand == "etcd").then(pl.lit("an ")).otherwise(pl.lit("a "))
    recorded = pl.col("completed").is_not_null().any().over("operand")
    return (
        installed.drop_nulls(["operand", "node"])
        .filter(pl.coalesce("completed", "current").is_not_null() | ~recorded)
        .with_columns(
            time=pl.min_horizontal("started", "time"),
            last_time=pl.min_horizontal("current", usual),
            kind=pl.lit("revision"),
            shared=operand.is_in(["etcd", "kube-apiserver"]),
            summary=article + operand + " revision rollout",
        )
    )


def _reboots(tables: Tables) -> Iterator[pl.DataFrame]:
    if "Reboot" not in tables[EVENTS]["reason"] and tables[_REBOOTING].is_empty():
        return
    events = tables[EVENTS].filter(pl.col("reason").is_in(["Reboot", "NodeDone"]), kind="Node")
    records = pl.concat(
        [
            tables[_REBOOTING].select("path", "line", "time", "node", reason=pl.lit("Reboot")),
            events.select("path", "line", "time", node="name", reason="reason"),
            events.select("path", "line", time="first_time", node="name", reason="reason"),
        ]
    ).drop_nulls(["time", "node"])
    done = pl.when(reason="NodeDone").then("time").backward_fill().over("node")
    yield (
        records.with_columns(node=hosts(tables).column(pl.col("node")))
        .sort("time", "path", "line")
        .with_columns(
            last_time=pl.min_horizontal(done, pl.col("time") + _REBOOT),
            kind=pl.lit("reboot"),
            shared=pl.col("node").is_in(_control_plane(tables[NODES])),
            summary="the machine config reboot of " + pl.col("node"),
        )
        .filter(reason="Reboot")
    )


def _joins(tables: Tables, *, has_history: bool) -> Iterator[pl.DataFrame]:
    """Return each node's first minutes. The first control plane node's are the install."""
    if tables[NODES].is_empty() and tables[_REGISTERED].is_empty():
        return
    # A kubelet reports success on every start, just after saying that the node was already there.
    again = pl.col("again").is_not_null()
    registered = tables[_REGISTERED].filter(
        ~again & ~again.shift(fill_value=False).over("stream", "pid")
    )
    joins = pl.concat(
        [
            tables[NODES].select("path", "line", time="created", node="name"),
            registered.select("path", "line", "time", node=hosts(tables).column(pl.col("node"))),
        ]
    ).drop_nulls(["time", "node"])
    joins = joins.sort("time", "node", "path", "line").unique(
        "node", keep="first", maintain_order=True
    )
    joins = joins.with_columns(last_time=pl.col("time") + _SETTLING)
    yield joins.with_columns(
        kind=pl.lit("join"), shared=False, summary="the first minutes of " + pl.col("node")
    )
    if not has_history:
        first_node = joins.head(1).filter(pl.col("node").is_in(_control_plane(tables[NODES])))
        yield first_node.with_columns(
            kind=pl.lit("install"), node=None, shared=True, summary=pl.lit("the cluster's start")
        )


def _control_plane(nodes: pl.DataFrame) -> list[str]:
    roles = pl.col("roles").list
    masters = nodes.filter(roles.contains("master") | roles.contains("control-plane"))
    return masters["name"].drop_nulls().to_list()
