"""Group the waiters of a dump by lock: by address, or else by receiver, type or call site."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from analyzer.signals.goroutines.activity import activity_of
from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import (
    Call,
    Goroutine,
    Trace,
    first_argument,
    goroutines_of,
    parse_arguments,
)
from analyzer.signals.locks.waits import LockWait, address_source, expect_lock_wait, lock_wait_in

Basis: TypeAlias = Literal["address", "receiver", "type", "call site"]

# The largest offset of a lock in its owner. It is lower for arguments other than the receiver.
_LARGEST_RECEIVER = 4096
_LARGEST_ARGUMENT = 512


class WaiterGroup(NamedTuple):
    """The goroutines that wait for one lock with the same stack."""

    number: int
    trace: Trace
    wait: LockWait
    address: int | None
    receiver: int | None
    size: int
    minutes: int
    leaked: bool
    arguments: str | None
    """The arguments of the first of them."""

    @property
    def site(self) -> Call:
        return self.trace.calls[self.wait.site]

    @property
    def kind(self) -> str:
        return "Mutex" if self.wait.wants == "lock" else "RWMutex"

    @property
    def passed_owner(self) -> int | None:
        """Return the argument that contains the lock, as in `runtime.Stop(container)`."""
        listed = (self.arguments or "").split("\n")[self.wait.site : self.wait.site + 1]
        pointers = [word.pointer for word in parse_arguments("".join(listed)) if word.pointer]
        return nearest_owner(self.address, pointers) if self.address else None


@dataclass(eq=False)
class Lock:
    """A lock that has waiters in one dump."""

    key: str
    basis: Basis
    groups: list[WaiterGroup]
    size: int = 0
    minutes: int = 0
    waiters: Sequence[Goroutine] = ()
    """A few from each group, the longest waits first. Empty if the lock was not examined."""
    waiter_ids: frozenset[int] = frozenset()

    def add(self, group: WaiterGroup) -> None:
        self.groups.append(group)
        self.size += group.size
        self.minutes = max(self.minutes, group.minutes)

    @property
    def address(self) -> int | None:
        return next(filter(None, (group.address for group in self.groups)), None)

    @property
    def leaked(self) -> bool:
        """Return True if Go's leak detector proved that nothing can ever unlock it."""
        return any(group.leaked for group in self.groups)

    @property
    def is_taken_in_closure(self) -> bool:
        return all(group.site.is_closure for group in self.groups)

    @property
    def held_by_readers(self) -> bool:
        return any(group.wait.wants == "drain" for group in self.groups)

    @cached_property
    def name(self) -> str:
        """Return a name that is the same in every run, such as `cache.TimedCache mutex`."""
        group = max(self.groups, key=lambda group: (group.size, group.site))
        site = group.site
        if site.type == "sync.Once":
            return (
                f"sync.Once in {group.trace.user_calls[0].short}"
                if group.trace.user_calls
                else "sync.Once"
            )
        kind = "mutex" if group.kind == "Mutex" else "RWMutex"
        return f"{site.type.rpartition('/')[2]} {kind}" if site.type else f"{kind} in {site.short}"

    @cached_property
    def aliases(self) -> list[object]:
        """Return the keys that identify it in another dump, which may not print its address."""
        sites = [(group.site, group.receiver) for group in self.groups]
        return [*filter(None, [self.address]), *sites]


def nearest_owner(
    address: int, arguments: Iterable[int], receivers: Iterable[int] = ()
) -> int | None:
    """Return the object that contains `address`: the nearest one at or below it."""
    near = [each for each in arguments if 0 <= address - each < _LARGEST_ARGUMENT]
    near += [each for each in receivers if 0 <= address - each < _LARGEST_RECEIVER]
    return max(near, default=None)


def find_locks(dump: Dump) -> tuple[list[Lock], pl.DataFrame]:
    """Return the locks that have waiters, and the waiters' rows with their `group` number."""
    waiters = _waiters(dump)
    if waiters.is_empty():
        return [], waiters
    keys = ("stack", "address", "receiver")
    groups = (
        waiters.group_by(keys, maintain_order=True)
        .agg(
            size=pl.col("count").sum(),
            minutes=pl.col("minutes").max().fill_null(0),
            leaked=pl.col("leaked").any(),
            arguments=pl.col("arguments").first(),
        )
        .with_row_index("group")
    )
    numbers = groups.select("group", *keys)
    waiters = waiters.join(numbers, on=keys, nulls_equal=True, maintain_order="left")
    return _merge(list(_groups(dump, groups))), waiters


def _waiters(dump: Dump) -> pl.DataFrame:
    stacks = [trace.id for trace in dump.stacks if lock_wait_in(trace)]
    if not stacks:
        return dump.rows.clear()
    rows = dump.rows.filter(pl.col("stack").is_in(stacks))
    kinds = rows.select("stack", "state").unique().rows()
    blocked = {state for stack, state in kinds if activity_of(dump.traces[stack], state) == "lock"}
    rows = rows.filter(pl.col("state").is_in(list(blocked), nulls_equal=True))
    registers = dump.rows["arguments"].head(1000).str.contains("[?{]").any()
    # Whether an argument is reliable depends on the line, so one goroutine per stack is enough.
    firsts = goroutines_of(rows.filter(pl.col("stack").is_first_distinct()), dump.traces)
    sources = pl.DataFrame(
        [_sources(goroutine, registers=registers) for goroutine in firsts],
        schema=dict.fromkeys(("stack", "address_at", "offset", "receiver_at", "site"), pl.Int64),
        orient="row",
    )
    return (
        rows.join(sources, on="stack", maintain_order="left")
        .with_columns(
            address=first_argument(pl.col("address_at")) - pl.col("offset"),
            receiver=first_argument(pl.col("receiver_at")),
        )
        .pipe(_with_swapped_receivers)
        .drop("address_at", "offset", "receiver_at", "site")
    )


def _with_swapped_receivers(waiters: pl.DataFrame) -> pl.DataFrame:
    """Tell `f(a, b)` from `f(b, a)` by the first argument, if nothing else names the lock."""
    if not waiters.select(
        (pl.col("address").is_null() & pl.col("receiver").is_null()).any()
    ).item():
        return waiters
    listed = pl.col("arguments").str.split("\n").list.get("site", null_on_oob=True)
    pair = pl.col("pair")
    first = pair.list.first().str.slice(2).str.to_integer(base=16, strict=False)
    is_swapped = (pair.list.len() == 2) & (pair.list.first().n_unique().over("objects") == 2)
    return (
        waiters.with_columns(pair=listed.str.extract_all(r"0x[0-9a-f]{8,}").list.head(2))
        .with_columns(objects=pair.list.sort().list.join(" "))
        .with_columns(
            pl.col("receiver").fill_null(
                pl.when(pl.col("address").is_null(), is_swapped).then(first)
            )
        )
        .drop("pair", "objects")
    )


def _sources(goroutine: Goroutine, *, registers: bool) -> tuple[int | None, ...]:
    wait = expect_lock_wait(goroutine.trace)
    depth, offset = address_source(goroutine, wait, registers=registers) or (None, None)
    return goroutine.trace.id, depth, offset, goroutine.receiver_depth(wait.site), wait.site


def _groups(dump: Dump, rows: pl.DataFrame) -> Iterator[WaiterGroup]:
    for number, stack, *rest in rows.iter_rows():
        trace = dump.traces[stack]
        yield WaiterGroup(number, trace, expect_lock_wait(trace), *rest)


def _merge(groups: list[WaiterGroup]) -> list[Lock]:
    """Merge groups into locks. One with no address joins the only lock of its object or type."""
    locks: dict[str, Lock] = {}
    known: defaultdict[tuple[object, str], set[str]] = defaultdict(set)
    kinds_without_address = {group.kind for group in groups if not group.address}
    for group in sorted(groups, key=lambda group: (not group.address, not group.receiver)):
        key, basis = _own_key(group)
        if (
            not group.address
            and len(like := known[group.receiver or _type(group), group.kind]) == 1
        ):
            (key,) = like
        if key not in locks:
            locks[key] = Lock(key, basis, [])
        locks[key].add(group)
        if group.kind in kinds_without_address:
            for trait in filter(None, (group.receiver, group.passed_owner, _type(group))):
                known[trait, group.kind].add(key)
    return _ranked(locks.values())


def _type(group: WaiterGroup) -> str | None:
    return None if group.site.type == "sync.Once" else group.site.type


def _own_key(group: WaiterGroup) -> tuple[str, Basis]:
    if group.address:
        return hex(group.address), "address"
    if group.receiver:
        return f"{group.kind} of {group.receiver:#x}", "receiver"
    if _type(group):
        return f"{group.kind} of {group.site.type}", "type"
    site = (group.trace.user_calls or (group.site,))[0]
    return f"{group.kind} at {site.file}:{site.line}", "call site"


def _ranked(locks: Iterable[Lock]) -> list[Lock]:
    return sorted(
        locks,
        key=lambda lock: (not (lock.minutes or lock.leaked), -lock.size, -lock.minutes, lock.key),
    )
