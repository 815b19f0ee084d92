"""Find the goroutines of a dump that wait for a lock, and group them by stack and by object."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from analyzer.signals.goroutines.activity import activity
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine, first_argument, parse_arguments
from analyzer.signals.goroutines.traces import Call, Trace
from analyzer.signals.locks.waits import LockWait, address_source, expect_lock_wait, lock_wait_in

# The largest offset of a lock in its owner. It is lower for arguments other than the receiver.
_LARGEST_RECEIVER = 4096
_LARGEST_ARGUMENT = 512
_SAMPLE_GOROUTINES = 1000
_PLACES = dict.fromkeys(("stack", "address_depth", "offset", "receiver_depth", "site"), pl.Int64)


class WaiterGroup(NamedTuple):
    """The goroutines that wait for one lock with the same stack."""

    trace: Trace
    wait: LockWait
    address: int | None
    receiver: int | None
    size: int
    minutes: int
    leaked: bool
    arguments: str | None
    """The arguments of the first of them in the dump."""
    rows: Sequence[int]
    """Their indexes in the dump, the longest wait first."""
    ids: Sequence[int]

    @property
    def site(self) -> Call:
        """Return the call that asked for the lock."""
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


def nearest_owner(
    address: int, arguments: Iterable[int], receivers: Iterable[int] = ()
) -> int | None:
    """Return the object that contains `address`: the nearest one at or below it."""
    near = [each for each in arguments if 0 <= address - each < _LARGEST_ARGUMENT]
    near += [each for each in receivers if 0 <= address - each < _LARGEST_RECEIVER]
    return max(near, default=None)


def waiter_groups(dump: Dump) -> list[WaiterGroup]:
    """Return the groups in the order of the dump."""
    examples = _examples(dump)
    if not examples:
        return []
    row, minutes = pl.col("row"), pl.col("minutes").fill_null(0)
    groups = (
        _waiters(dump, examples)
        .lazy()
        .sort(-minutes, "id", "row")
        .group_by("stack", "address", "receiver")
        .agg(
            size=pl.col("count").sum(),
            minutes=minutes.first(),
            leaked=pl.col("leaked").any(),
            arguments=pl.col("arguments").get(row.arg_min()),
            rows=row,
            ids=pl.col("id").drop_nulls(),
        )
        .sort(pl.col("rows").list.min())
        .collect(engine="in-memory")
    )
    return [
        WaiterGroup(dump.traces[stack], expect_lock_wait(dump.traces[stack]), *rest)
        for stack, *rest in groups.iter_rows()
    ]


def _examples(dump: Dump) -> list[Goroutine]:
    """Return the first waiter with each stack and state."""
    stacks = [stack for stack, trace in dump.traces.items() if lock_wait_in(trace)]
    if not stacks:
        return []
    in_lock_call = dump.rows.lazy().filter(pl.col("stack").is_in(stacks))
    firsts = dump.goroutines(
        in_lock_call.unique(["stack", "state"], keep="first", maintain_order=True)
    )
    # A runnable goroutine with lock frames has been woken, and is not waiting.
    states = {each.state for each in firsts if activity(each) == "lock"}
    return [each for each in firsts if each.state in states]


def _waiters(dump: Dump, examples: Sequence[Goroutine]) -> pl.DataFrame:
    """Return the rows of all waiters, with the lock's address and their receiver where shown."""
    # Whether an argument is reliable depends on the line, so one goroutine per stack is enough.
    by_stack = {each.trace: each for each in reversed(examples)}
    in_registers = _passes_arguments_in_registers(dump)
    places = [_argument_places(each, in_registers=in_registers) for each in by_stack.values()]
    states = [each.state for each in examples]
    waiters = (
        dump.rows["stack", "state", "id", "count", "minutes", "leaked", "arguments"]
        .lazy()
        .with_row_index("row")
        .filter(pl.col("state").is_in(states, nulls_equal=True))
        .join(pl.LazyFrame(places, _PLACES, orient="row"), on="stack")
        .with_columns(
            address=first_argument(pl.col("address_depth")) - pl.col("offset"),
            receiver=first_argument(pl.col("receiver_depth")),
        )
        .collect(engine="in-memory")
    )
    may_lack_both = waiters["address"].has_nulls() and waiters["receiver"].has_nulls()
    return _with_swapped_receivers(waiters) if may_lack_both else waiters


def _passes_arguments_in_registers(dump: Dump) -> bool:
    """Return True for a dump of Go 1.17 or later, which prints braces and question marks."""
    sample = "".join(filter(None, dump.rows["arguments"][:_SAMPLE_GOROUTINES]))
    return "?" in sample or "{" in sample


def _argument_places(waiter: Goroutine, *, in_registers: bool) -> tuple[int | None, ...]:
    """Return a row of `_PLACES`: the frames of its stack that show the lock and its owner."""
    wait = expect_lock_wait(waiter.trace)
    depth, offset = address_source(waiter, wait, in_registers=in_registers) or (None, None)
    return waiter.trace.id, depth, offset, waiter.receiver_depth(wait.site), wait.site


def _with_swapped_receivers(waiters: pl.DataFrame) -> pl.DataFrame:
    """Tell `f(a, b)` from `f(b, a)` by the first argument, if nothing else names the lock."""
    listed = pl.col("arguments").str.split("\n").list.get("site", null_on_oob=True)
    pair = pl.col("pair")
    first = pair.list.first().str.slice(2).str.to_integer(base=16, strict=False)
    is_swapped = (pair.list.len() == 2) & (pair.list.first().n_unique().over("objects") == 2)
    receiver = pl.when(pl.col("address").is_null(), is_swapped).then(first)
    return (
        waiters.lazy()
        .with_columns(pair=listed.str.extract_all(r"0x[0-9a-f]{8,}").list.head(2))
        .with_columns(objects=pair.list.sort().list.join(" "))
        .with_columns(pl.col("receiver").fill_null(receiver))
        .collect(engine="in-memory")
    )
