"""What a lock's waiters give away about its holder: the object, and the lines that lock it."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from analyzer.signals.goroutines.processes import Dump
from analyzer.signals.goroutines.traces import LOWEST_POINTER, Goroutine, Word, first_argument
from analyzer.signals.locks.locks import Lock, nearest_owner
from analyzer.signals.locks.waits import Wants, known_wait

_OWNER_FRAMES = 3
_MOST_RECEIVERS = 100_000
# Package variables lie in the executable's image: low, or where Linux maps a PIE.
_IMAGE = (range(1 << 32), range(0x55 << 40, 0x66 << 40))


@dataclass
class Site:
    """A function in which waiters stand."""

    lines: set[int] = field(default_factory=set)
    wants: set[Wants] = field(default_factory=set)
    receivers: set[int] = field(default_factory=set)
    slot: int | None = None
    """Which argument is the lock's object, if that is not the receiver."""
    shared: set[int] | None = None
    """Pointers that all its waiters passed to it, such as the key of a lock in a map."""


class Key(NamedTuple):
    """What picks the lock, as in `daemon.Inspect(container)` or `volumes.LockKey(name)`."""

    arguments: set[int]
    receivers: set[int]


@dataclass(frozen=True)
class Clues:
    lock: Lock
    objects: frozenset[int]
    """The lock's address and its owner's."""
    types: frozenset[str]
    sites: dict[str, Site]
    embedded: bool
    """The lock is a field of its owner: one object, one lock."""
    common: bool
    """The lock serves many objects or none, so receivers say nothing."""
    sole: bool
    """No other object of its type is in sight."""
    keys: dict[str, Key]
    """By the type whose methods the waiters are in, where that is not the lock's owner."""

    @property
    def pointers(self) -> set[int]:
        return set(self.objects).union(*(site.shared or () for site in self.sites.values()))


def clues_of(dump: Dump, locks: Sequence[Lock], keyed: Collection[Lock]) -> dict[Lock, Clues]:
    """A lock is `keyed` if the same line of the same object also waits for other locks."""
    instances = _instances(dump, {name for lock in locks for name in _types(lock)})
    return {lock: _clues(lock, instances, keyed=lock in keyed) for lock in locks}


def _clues(lock: Lock, instances: Mapping[str, list[int]], *, keyed: bool) -> Clues:
    address, receivers, owner = lock.address, _receivers(lock), _owner(lock, instances)
    embedded = owner is not None and not keyed
    common = not embedded and (_in_image(address) or len(receivers) > 1)
    owners = {owner} if embedded else set() if common else receivers
    objects = frozenset(filter(None, (*owners, address)))
    sites: dict[str, Site] = {}
    for waiter in lock.waiters:
        _note_sites(waiter, objects, sites)
    types = frozenset() if common else _types(lock)
    sole = all(each in objects for name in types for each in instances.get(name, ()))
    keys = {} if common else _keys(lock, owner if embedded else None)
    return Clues(lock, objects, types, sites, embedded, common, sole and not keyed, keys)


def _keys(lock: Lock, owner: int | None) -> dict[str, Key]:
    """The arguments that all the waiters in a type's methods have in common."""
    keys: dict[str, Key] = {}
    for waiter in lock.waiters:
        depth = known_wait(waiter.trace).outermost
        call, words = waiter.trace.calls[depth], waiter.words(depth)
        if call.type and words and not call.is_closure:
            arguments = _plain_pointers(words[1:]) - {waiter.receiver(depth)}
            key = keys.setdefault(call.type, Key(arguments, set()))
            key.arguments.intersection_update(arguments)
            key.receivers.update(filter(None, [waiter.receiver(depth)]))
    return {
        name: key
        for name, key in keys.items()
        # With no receiver in sight, a lock that has an owner is probably in the receiver.
        if key.arguments and (owner is None or owner in key.arguments or key.receivers - {owner})
    }


def _plain_pointers(words: Sequence[Word]) -> set[int]:
    """Without interfaces, such as the context that every call gets: a static word and a pointer."""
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
    return {queue.receiver for queue in lock.queues if queue.receiver}


def _types(lock: Lock) -> frozenset[str]:
    return frozenset(filter(None, (queue.site.type for queue in lock.queues)))


def _owner(lock: Lock, instances: Mapping[str, list[int]]) -> int | None:
    address, receivers, first = lock.address, _receivers(lock), lock.waiters[0]
    doubtful = {word.value for word in first.words(known_wait(first.trace).site)[:1]}
    if address is None:
        # A receiver marked `?` will do if another stack shows an object of its type at that place.
        known = {each for name in _types(lock) for each in instances.get(name, ())}
        return max(receivers or doubtful & known, default=None)
    guesses = doubtful.union(*map(_objects_at_hand, lock.waiters))
    for name in _types(lock) & instances.keys():
        above = bisect_right(instances[name], address)
        guesses.update(instances[name][max(0, above - 1) : above])
    return nearest_owner(address, guesses, receivers)


def _objects_at_hand(waiter: Goroutine) -> set[int]:
    """In `a.Merge(b)` the lock may be b's. An inlined method's object may show further out."""
    site = known_wait(waiter.trace).site
    shows_its_object = waiter.trace.calls[site].type and waiter.words(site)
    depths = range(site, site + (1 if shows_its_object else _OWNER_FRAMES))
    return set().union(*map(waiter.pointers, depths))


def _instances(dump: Dump, types: set[str]) -> dict[str, list[int]]:
    """The addresses, in order, of the objects of these types that the stacks show."""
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
    return dict(found.collect().iter_rows())


def _note_sites(waiter: Goroutine, objects: frozenset[int], sites: dict[str, Site]) -> None:
    wait = known_wait(waiter.trace)
    for depth in range(wait.site, wait.outermost + 1):
        call = waiter.trace.calls[depth]
        site = sites.setdefault(call.function, Site())
        site.lines.add(call.line)
        site.wants.add(wait.wants)
        if receiver := waiter.receiver(depth):
            site.receivers.add(receiver)
        slots = (slot for slot, word in enumerate(waiter.words(depth)) if word.pointer in objects)
        slot = next(slots, None)
        if slot is not None and (slot or call.type is None):
            site.slot = slot
        pointers = waiter.pointers(depth)
        site.shared = pointers if site.shared is None else site.shared & pointers
