"""Collect what a lock's waiters show about it: its owner struct and the lines that lock it."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import (
    LOWEST_POINTER,
    ArgumentWord,
    Goroutine,
    first_argument,
)
from analyzer.signals.locks.locks import Lock, nearest_owner
from analyzer.signals.locks.waits import Wants, expect_lock_wait

_OWNER_FRAMES = 3
_MOST_RECEIVERS = 100_000
# Package variables are in the executable's image: at low addresses, or where Linux maps a PIE.
_IMAGE = (range(1 << 32), range(0x55 << 40, 0x66 << 40))


@dataclass
class LockSite:
    """A function in which goroutines wait for the lock."""

    lines: set[int] = field(default_factory=set)
    wants: set[Wants] = field(default_factory=set)
    receivers: set[int] = field(default_factory=set)
    slot: int | None = None
    """The index of the argument that owns the lock, if that is not the receiver."""
    common_pointers: set[int] | None = None
    """Pointers that every waiter passed to it, such as the key of a lock in a map."""


class LockKey(NamedTuple):
    """The arguments that select a lock, as in `daemon.Inspect(container)` or `LockKey(name)`."""

    arguments: set[int]
    receivers: set[int]


@dataclass(frozen=True)
class LockContext:
    """What is known about one lock, for comparison with the goroutines that may hold it."""

    lock: Lock
    objects: frozenset[int]
    """The addresses of the lock and of its owner."""
    types: frozenset[str]
    """The receiver types of the methods that wait for it."""
    sites: dict[str, LockSite]
    is_field: bool
    """Whether the lock is a field of its owner, so that each object has its own."""
    is_shared: bool
    """Whether it is a package variable or shared by several objects, so receivers mean nothing."""
    is_only_instance: bool
    """Whether the dump shows no other object of the owner's type."""
    keys: dict[str, LockKey]
    """By receiver type, where the waiters are in methods of a type that does not own the lock."""
    is_foreign: bool
    """Whether nothing shows that the lock belongs to the receiver of the waiting function."""
    container: int | None = None
    """For a lock outside the waiters' own object: another receiver that may contain it."""

    @property
    def pointers(self) -> set[int]:
        passed = (site.common_pointers or () for site in self.sites.values())
        return set(self.objects).union(*passed, filter(None, [self.container]))


def lock_contexts(
    dump: Dump, locks: Sequence[Lock], keyed: Collection[Lock]
) -> dict[Lock, LockContext]:
    """Return the context of each lock.

    A lock is `keyed` if the same line, with the same receiver, also waits for other locks.
    """
    instances = _instances(dump, {name for lock in locks for name in _types(lock)})
    contexts = {lock: _lock_context(lock, instances, keyed=lock in keyed) for lock in locks}
    return contexts | _with_containers(dump, contexts.values())


def _with_containers(dump: Dump, contexts: Iterable[LockContext]) -> dict[Lock, LockContext]:
    """For each lock that is not in its waiters' receiver, look for a receiver that contains it."""
    outside = [
        each for each in contexts if not (each.is_field or each.is_shared) and _receivers(each.lock)
    ]
    if not any(each.lock.address for each in outside):
        return {}
    types = {call.type for trace in dump.stacks for call in trace.user_calls if call.type}
    receivers = sorted(set().union(*_instances(dump, types).values()))
    return {
        each.lock: replace(each, container=nearest_owner(address, _nearest(receivers, address)))
        for each in outside
        if (address := each.lock.address)
    }


def _nearest(addresses: Sequence[int], address: int) -> Sequence[int]:
    """Return the last of the sorted `addresses` that is not above `address`, if there is one."""
    above = bisect_right(addresses, address)
    return addresses[max(0, above - 1) : above]


def _lock_context(lock: Lock, instances: Mapping[str, list[int]], *, keyed: bool) -> LockContext:
    address, receivers, owner = lock.address, _receivers(lock), _owner(lock, instances)
    is_field = owner is not None and not keyed
    is_shared = not is_field and (_in_image(address) or len(receivers) > 1)
    owners = {owner} if is_field else set() if is_shared else receivers
    objects = frozenset(filter(None, (*owners, address)))
    sites: dict[str, LockSite] = {}
    for waiter in lock.waiters:
        _add_sites(waiter, objects, sites)
    types = frozenset() if is_shared else _types(lock)
    is_only_instance = all(each in objects for name in types for each in instances.get(name, ()))
    keys = {} if is_shared else _keys(lock, owner if is_field else None)
    is_only_instance = is_only_instance and not keyed
    if lock.is_taken_in_closure:  # A closure is named after a method, but may lock anything.
        is_foreign = not any(owner in instances.get(name, ()) for name in types)
    else:
        is_foreign = address is not None and not is_field
    return LockContext(
        lock, objects, types, sites, is_field, is_shared, is_only_instance, keys, is_foreign
    )


def _keys(lock: Lock, owner: int | None) -> dict[str, LockKey]:
    """Return the arguments that all waiters in one type's methods have in common."""
    keys: dict[str, LockKey] = {}
    for waiter in lock.waiters:
        depth = expect_lock_wait(waiter.trace).outermost
        call, words = waiter.trace.calls[depth], waiter.argument_words(depth)
        if call.type and words and not call.is_closure:
            arguments = _plain_pointers(words[1:]) - {waiter.receiver(depth)}
            key = keys.setdefault(call.type, LockKey(arguments, set()))
            key.arguments.intersection_update(arguments)
            key.receivers.update(filter(None, [waiter.receiver(depth)]))
    return {
        name: key
        for name, key in keys.items()
        # If no receiver was printed, a lock that has an owner is probably in the receiver.
        if key.arguments and (owner is None or owner in key.arguments or key.receivers - {owner})
    }


def _plain_pointers(words: Sequence[ArgumentWord]) -> set[int]:
    """Return the pointer arguments, without interface values such as a `context.Context`.

    An interface value is two words: a pointer into the executable, then a pointer to the data.
    """
    interfaces = {
        each.value
        for table, data in pairwise(words)
        if _in_image(table.pointer) and data.value >= LOWEST_POINTER
        for each in (table, data)
    }
    return {word.value for word in words if word.pointer} - interfaces


def _in_image(address: int | None) -> bool:
    return address is not None and any(address in region for region in _IMAGE)


def _receivers(lock: Lock) -> set[int]:
    return {group.receiver for group in lock.groups if group.receiver}


def _types(lock: Lock) -> frozenset[str]:
    return frozenset(filter(None, (group.site.type for group in lock.groups)))


def _owner(lock: Lock, instances: Mapping[str, list[int]]) -> int | None:
    """Return the address of the struct that contains the lock, if a stack shows it."""
    address, receivers, first = lock.address, _receivers(lock), lock.waiters[0]
    doubtful = {word.value for word in first.argument_words(expect_lock_wait(first.trace).site)[:1]}
    if address is None:
        # Accept a receiver marked `?` if another stack shows an object of its type at that address.
        known = {each for name in _types(lock) for each in instances.get(name, ())}
        return max(receivers or doubtful & known, default=None)
    guesses = doubtful.union(*map(_nearby_arguments, lock.waiters))
    for name in _types(lock) & instances.keys():
        guesses.update(_nearest(instances[name], address))
    return nearest_owner(address, guesses, receivers)


def _nearby_arguments(waiter: Goroutine) -> set[int]:
    """Return the pointers passed to the function that locks, or to its nearest callers.

    In `a.Merge(b)` the lock may be b's. An inlined method prints no receiver, but its caller may.
    """
    site = expect_lock_wait(waiter.trace).site
    shows_its_object = waiter.trace.calls[site].type and waiter.argument_words(site)
    depths = range(site, site + (1 if shows_its_object else _OWNER_FRAMES))
    return set().union(*map(waiter.pointers, depths))


def _instances(dump: Dump, types: set[str]) -> dict[str, list[int]]:
    """Return the sorted addresses of all receivers of these types in the dump."""
    methods = [
        (trace.id, depth, call.type)
        for trace in (dump.stacks if types else ())
        for depth, call in enumerate(trace.calls)
        if call.type in types and not call.is_closure
    ]
    if not methods:
        return {}
    frames = pl.DataFrame(methods, schema=["stack", "depth", "type"], orient="row")
    found = (
        dump.rows.lazy()
        .select("stack", "arguments")
        .filter(pl.col("stack").is_in(frames["stack"].implode()))
        .filter(pl.int_range(pl.len()).over("stack") < max(2, _MOST_RECEIVERS // len(methods)))
        .join(frames.lazy(), on="stack")
        .select("type", address=first_argument(pl.col("depth")))
        .group_by("type")
        .agg(pl.col("address").drop_nulls().unique().sort())
    )
    return dict(found.collect(engine="in-memory").iter_rows())


def _add_sites(waiter: Goroutine, objects: frozenset[int], sites: dict[str, LockSite]) -> None:
    wait = expect_lock_wait(waiter.trace)
    for depth in range(wait.site, wait.outermost + 1):
        call = waiter.trace.calls[depth]
        site = sites.setdefault(call.function, LockSite())
        site.lines.add(call.line)
        site.wants.add(wait.wants)
        if receiver := waiter.receiver(depth):
            site.receivers.add(receiver)
        slots = (
            slot
            for slot, word in enumerate(waiter.argument_words(depth))
            if word.pointer in objects
        )
        slot = next(slots, None)
        if slot is not None and (slot or call.type is None):
            site.slot = slot
        pointers = waiter.pointers(depth)
        site.common_pointers = (
            pointers if site.common_pointers is None else site.common_pointers & pointers
        )
