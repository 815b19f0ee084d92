"""Groups the waiters of a dump by lock: by address, or else by object, type or call site."""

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
    words_in,
)
from analyzer.signals.locks.waits import Wait, address_source, known_wait, wait_in

Basis: TypeAlias = Literal["address", "receiver", "type", "call site"]

# How far into its owner a lock may lie. A bare argument gets less, as it may be any neighbour.
_LARGEST_RECEIVER = 4096
_LARGEST_ARGUMENT = 512


class Queue(NamedTuple):
    """Waiters with one stack, on one lock."""

    number: int
    trace: Trace
    wait: Wait
    address: int | None
    receiver: int | None
    size: int
    minutes: int
    arguments: str | None
    """Those of its first waiter."""

    @property
    def site(self) -> Call:
        return self.trace.calls[self.wait.site]

    @property
    def kind(self) -> str:
        return "Mutex" if self.wait.wants == "lock" else "RWMutex"

    @property
    def passed_owner(self) -> int | None:
        """The argument that the lock lies in, as in `runtime.Stop(container)`."""
        listed = (self.arguments or "").split("\n")[self.wait.site : self.wait.site + 1]
        pointers = [word.pointer for word in words_in("".join(listed)) if word.pointer]
        return nearest_owner(self.address, pointers) if self.address else None


@dataclass(eq=False)
class Lock:
    key: str
    basis: Basis
    queues: list[Queue]
    size: int = 0
    minutes: int = 0
    waiters: Sequence[Goroutine] = ()
    """A few from each queue, the longest waits first. Filled for the locks that are examined."""
    waiter_ids: frozenset[int] = frozenset()

    def add(self, queue: Queue) -> None:
        self.queues.append(queue)
        self.size += queue.size
        self.minutes = max(self.minutes, queue.minutes)

    @property
    def address(self) -> int | None:
        return next(filter(None, (queue.address for queue in self.queues)), None)

    @property
    def held_by_readers(self) -> bool:
        return any(queue.wait.wants == "drain" for queue in self.queues)

    @cached_property
    def name(self) -> str:
        """Without addresses, so the same in every run: `cache.TimedCache mutex`."""
        queue = max(self.queues, key=lambda queue: (queue.size, queue.site))
        site = queue.site
        if site.type == "sync.Once":
            return f"sync.Once in {queue.trace.own[0].short}" if queue.trace.own else "sync.Once"
        kind = "mutex" if queue.kind == "Mutex" else "RWMutex"
        return f"{site.type.rpartition('/')[2]} {kind}" if site.type else f"{kind} in {site.short}"

    @cached_property
    def aliases(self) -> list[object]:
        """What identifies it in another dump of the process, which may not print the address."""
        sites = [(queue.site, queue.receiver) for queue in self.queues]
        return [*filter(None, [self.address]), *sites]


def nearest_owner(
    address: int, arguments: Iterable[int], receivers: Iterable[int] = ()
) -> int | None:
    """The object that a lock lies in: the nearest below it, as neighbours lie close too."""
    near = [each for each in arguments if 0 <= address - each < _LARGEST_ARGUMENT]
    near += [each for each in receivers if 0 <= address - each < _LARGEST_RECEIVER]
    return max(near, default=None)


def find_locks(dump: Dump) -> tuple[list[Lock], pl.DataFrame]:
    """The locks that have waiters, and the waiters' rows with the number of their `queue`."""
    waiters = _waiters(dump)
    if waiters.is_empty():
        return [], waiters
    keys = ("stack", "address", "receiver")
    queues = (
        waiters.group_by(keys, maintain_order=True)
        .agg(
            size=pl.col("count").sum(),
            minutes=pl.col("minutes").max().fill_null(0),
            arguments=pl.col("arguments").first(),
        )
        .with_row_index("queue")
    )
    numbers = queues.select("queue", *keys)
    waiters = waiters.join(numbers, on=keys, nulls_equal=True, maintain_order="left")
    return _merge(list(_queues(dump, queues))), waiters


def _waiters(dump: Dump) -> pl.DataFrame:
    stacks = [trace.id for trace in dump.stacks if wait_in(trace)]
    if not stacks:
        return dump.rows.clear()
    rows = dump.rows.filter(pl.col("stack").is_in(stacks))
    kinds = rows.select("stack", "state").unique().rows()
    blocked = {state for stack, state in kinds if activity_of(dump.traces[stack], state) == "lock"}
    rows = rows.filter(pl.col("state").is_in(list(blocked), nulls_equal=True))
    registers = dump.rows["arguments"].head(1000).str.contains("[?{]").any()
    # Whether an argument can be trusted depends on the line, so one goroutine speaks for a stack.
    firsts = goroutines_of(rows.filter(pl.col("stack").is_first_distinct()), dump.traces)
    sources = pl.DataFrame(
        [_sources(goroutine, registers=registers) for goroutine in firsts],
        schema=dict.fromkeys(("stack", "address_at", "offset", "receiver_at"), pl.Int64),
        orient="row",
    )
    return (
        rows.join(sources, on="stack", maintain_order="left")
        .with_columns(
            address=first_argument(pl.col("address_at")) - pl.col("offset"),
            receiver=first_argument(pl.col("receiver_at")),
        )
        .drop("address_at", "offset", "receiver_at")
    )


def _sources(goroutine: Goroutine, *, registers: bool) -> tuple[int | None, ...]:
    wait = known_wait(goroutine.trace)
    depth, offset = address_source(goroutine, wait, registers=registers) or (None, None)
    return goroutine.trace.id, depth, offset, goroutine.receiver_depth(wait.site)


def _queues(dump: Dump, rows: pl.DataFrame) -> Iterator[Queue]:
    for number, stack, *rest in rows.iter_rows():
        trace = dump.traces[stack]
        yield Queue(number, trace, known_wait(trace), *rest)


def _merge(queues: list[Queue]) -> list[Lock]:
    """A queue with no address joins the one lock that has its object, or else its type."""
    locks: dict[str, Lock] = {}
    known: defaultdict[tuple[object, str], set[str]] = defaultdict(set)
    vague = {queue.kind for queue in queues if not queue.address}
    for queue in sorted(queues, key=lambda queue: (not queue.address, not queue.receiver)):
        key, basis = _own_key(queue)
        if (
            not queue.address
            and len(like := known[queue.receiver or _type(queue), queue.kind]) == 1
        ):
            (key,) = like
        if key not in locks:
            locks[key] = Lock(key, basis, [])
        locks[key].add(queue)
        if queue.kind in vague:
            for trait in filter(None, (queue.receiver, queue.passed_owner, _type(queue))):
                known[trait, queue.kind].add(key)
    return _ranked(locks.values())


def _type(queue: Queue) -> str | None:
    return None if queue.site.type == "sync.Once" else queue.site.type


def _own_key(queue: Queue) -> tuple[str, Basis]:
    if queue.address:
        return hex(queue.address), "address"
    if queue.receiver:
        return f"{queue.kind} of {queue.receiver:#x}", "receiver"
    if _type(queue):
        return f"{queue.kind} of {queue.site.type}", "type"
    site = (queue.trace.own or (queue.site,))[0]
    return f"{queue.kind} at {site.file}:{site.line}", "call site"


def _ranked(locks: Iterable[Lock]) -> list[Lock]:
    return sorted(locks, key=lambda lock: (not lock.minutes, -lock.size, -lock.minutes, lock.key))
