"""Collect what a lock's waiters show about it: its owner struct and the lines that lock it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import LOWEST_POINTER, ArgumentWord, Goroutine
from analyzer.signals.goroutines.traces import Call
from analyzer.signals.locks.locks import Lock
from analyzer.signals.locks.owners import Instances, find_containers, find_instances, find_owner
from analyzer.signals.locks.waits import Wants, expect_lock_wait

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

    def add(self, waiter: Goroutine, depth: int, objects: frozenset[int]) -> None:
        """Note the frame of a waiter in this function. `objects` are the lock and its owner."""
        call, pointers = waiter.trace.calls[depth], waiter.pointers(depth)
        self.lines.add(call.line)
        self.wants.add(expect_lock_wait(waiter.trace).wants)
        if receiver := waiter.receiver(depth):
            self.receivers.add(receiver)
        words = enumerate(waiter.argument_words(depth))
        slot = next((slot for slot, word in words if word.pointer in objects), None)
        if slot is not None and (slot or call.type is None):
            self.slot = slot
        common = self.common_pointers
        self.common_pointers = pointers if common is None else common & pointers


class LockKey(NamedTuple):
    """The arguments that select a lock, as in `daemon.Inspect(container)` or `LockKey(name)`."""

    arguments: set[int]
    receivers: set[int]


@dataclass(frozen=True)
class LockContext:
    """The facts about one lock that its possible holders are compared with."""

    lock: Lock
    objects: frozenset[int]
    """The addresses of the lock and of its owner."""
    types: frozenset[str]
    """The receiver types of the methods that wait for it."""
    sites: dict[str, LockSite]
    """By function."""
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
        """Return the addresses that its holder is likely to have passed to some call."""
        passed = (site.common_pointers or () for site in self.sites.values())
        return set(self.objects).union(*passed, filter(None, [self.container]))


def lock_contexts(dump: Dump, locks: Sequence[Lock]) -> dict[Lock, LockContext]:
    """Return the context of each lock."""
    instances = find_instances(dump, {name for lock in locks for name in lock.types})
    keyed = _keyed_locks(locks)
    contexts = {lock: _lock_context(lock, instances, is_keyed=lock in keyed) for lock in locks}
    outside_receiver = [
        lock
        for lock, context in contexts.items()
        if lock.receivers and not (context.is_field or context.is_shared)
    ]
    for lock, container in find_containers(dump, outside_receiver).items():
        contexts[lock] = replace(contexts[lock], container=container)
    return contexts


def _keyed_locks(locks: Sequence[Lock]) -> set[Lock]:
    """Return the locks that are picked by a key: one line of one object waits for several."""
    by_place: defaultdict[tuple[Call, int], set[Lock]] = defaultdict(set)
    for lock in locks:
        for group in lock.groups:
            if group.receiver:
                by_place[group.site, group.receiver].add(lock)
    return {lock for awaited in by_place.values() if len(awaited) > 1 for lock in awaited}


def _lock_context(lock: Lock, instances: Instances, *, is_keyed: bool) -> LockContext:
    owner = find_owner(lock, instances)
    is_field = owner is not None and not is_keyed
    is_shared = not is_field and (_in_image(lock.address) or len(lock.receivers) > 1)
    owners = {owner} if is_field else set() if is_shared else lock.receivers
    objects = frozenset(filter(None, (*owners, lock.address)))
    types = frozenset() if is_shared else lock.types
    same_type = [instances[name] for name in types if name in instances]
    if lock.is_taken_in_closure:  # A closure is named after a method, but may lock anything.
        is_foreign = not any(owner in known for known in same_type)
    else:
        is_foreign = lock.address is not None and not is_field
    return LockContext(
        lock=lock,
        objects=objects,
        types=types,
        sites=_sites(lock, objects),
        is_field=is_field,
        is_shared=is_shared,
        is_only_instance=not is_keyed and all(map(objects.issuperset, same_type)),
        keys={} if is_shared else _keys(lock, owner if is_field else None),
        is_foreign=is_foreign,
    )


def _sites(lock: Lock, objects: frozenset[int]) -> dict[str, LockSite]:
    sites: defaultdict[str, LockSite] = defaultdict(LockSite)
    for waiter in lock.waiters:
        wait = expect_lock_wait(waiter.trace)
        for depth in range(wait.site, wait.outermost + 1):
            sites[waiter.trace.calls[depth].function].add(waiter, depth, objects)
    return dict(sites)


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
