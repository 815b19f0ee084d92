"""Find the struct that contains a lock, among the objects that a dump's stacks show."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

import polars as pl

from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine, first_argument
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.waiter_groups import nearest_owner
from analyzer.signals.locks.waits import expect_lock_wait

Instances: TypeAlias = Mapping[str, Sequence[int]]
"""The sorted addresses of the objects of each type."""

_OWNER_FRAMES = 3
_MOST_RECEIVERS = 100_000


def find_instances(dump: Dump, types: Collection[str]) -> Instances:
    """Return the receivers of the methods of these types, in all stacks of the dump."""
    methods = [
        (trace.id, depth, call.type)
        for trace in (dump.traces.values() if types else ())
        for depth, call in enumerate(trace.calls)
        if call.type in types and not call.is_closure
    ]
    if not methods:
        return {}
    frames = pl.DataFrame(methods, schema=["stack", "depth", "type"], orient="row")
    found = (
        dump.rows["stack", "arguments"]
        .lazy()
        .filter(pl.col("stack").is_in(frames["stack"].to_list()))
        .filter(pl.int_range(pl.len()).over("stack") < max(2, _MOST_RECEIVERS // len(methods)))
        .join(frames.lazy(), on="stack")
        .select("type", address=first_argument(pl.col("depth")))
        .group_by("type")
        .agg(pl.col("address").drop_nulls().unique().sort())
    )
    return dict(found.collect(engine="in-memory").iter_rows())


def find_owner(lock: Lock, instances: Instances) -> int | None:
    """Return the address of the struct that contains the lock, if its waiters show it."""
    first = lock.waiters[0]
    site = expect_lock_wait(first.trace).site
    doubtful = {word.value for word in first.argument_words(site)[:1]}
    own_instances = [instances[name] for name in lock.types if name in instances]
    if lock.address is None:
        # Accept a receiver marked `?` if another stack shows an object of its type at that address.
        confirmed = (each for each in doubtful if any(each in known for known in own_instances))
        return max(lock.receivers or confirmed, default=None)
    guesses = doubtful.union(*map(_nearby_arguments, lock.waiters))
    for known in own_instances:
        guesses.update(_nearest(known, lock.address))
    return nearest_owner(lock.address, guesses, lock.receivers)


def find_containers(dump: Dump, locks: Iterable[Lock]) -> dict[Lock, int | None]:
    """For each lock that has an address, return a receiver of any type that may contain it."""
    addresses = {lock: lock.address for lock in locks if lock.address}
    if not addresses:
        return {}
    calls = (call for trace in dump.traces.values() for call in trace.user_calls)
    instances = find_instances(dump, {call.type for call in calls if call.type})
    receivers = sorted(set[int]().union(*instances.values()))
    return {
        lock: nearest_owner(address, _nearest(receivers, address))
        for lock, address in addresses.items()
    }


def _nearest(addresses: Sequence[int], address: int) -> Sequence[int]:
    """Return the last of the sorted `addresses` that is not above `address`, if there is one."""
    above = bisect_right(addresses, address)
    return addresses[max(0, above - 1) : above]


def _nearby_arguments(waiter: Goroutine) -> set[int]:
    """Return the pointers passed to the function that locks, or to its nearest callers.

    In `a.Merge(b)` the lock may be b's. An inlined method prints no receiver, but its caller may.
    """
    site = expect_lock_wait(waiter.trace).site
    shows_its_object = waiter.trace.calls[site].type and waiter.argument_words(site)
    depths = range(site, site + (1 if shows_its_object else _OWNER_FRAMES))
    return set().union(*map(waiter.pointers, depths))
