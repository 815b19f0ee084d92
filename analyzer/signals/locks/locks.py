"""Merge the waiters of a dump by lock: by address, or else by receiver, type or call site."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine, GoroutineKey
from analyzer.signals.locks.waiter_groups import WaiterGroup, waiter_groups

Basis: TypeAlias = Literal["address", "receiver", "type", "call site"]


@dataclass(eq=False)
class Lock:
    """A lock that has waiters in one dump."""

    key: str
    basis: Basis
    """What `key` is made of."""
    groups: Sequence[WaiterGroup]
    waiters: Sequence[Goroutine] = ()
    """A few from each group, the longest waits first. Empty if the lock was not examined."""

    @cached_property
    def size(self) -> int:
        return sum(group.size for group in self.groups)

    @cached_property
    def minutes(self) -> int:
        return max(group.minutes for group in self.groups)

    @cached_property
    def waiter_ids(self) -> frozenset[int]:
        return frozenset(each for group in self.groups for each in group.ids)

    @cached_property
    def waiter_keys(self) -> Set[GoroutineKey]:
        return self.waiter_ids or {group.trace for group in self.groups}

    def is_awaited_by(self, goroutine: Goroutine) -> bool:
        return goroutine.key in self.waiter_keys

    @cached_property
    def address(self) -> int | None:
        return next(filter(None, (group.address for group in self.groups)), None)

    @cached_property
    def receivers(self) -> set[int]:
        """Return the objects in whose methods its waiters ask for it."""
        return {group.receiver for group in self.groups if group.receiver}

    @cached_property
    def types(self) -> frozenset[str]:
        """Return the types in whose methods its waiters ask for it."""
        return frozenset(filter(None, (group.site.type for group in self.groups)))

    @cached_property
    def leaked(self) -> bool:
        """Return True if Go's leak detector proved that nothing can ever unlock it."""
        return any(group.leaked for group in self.groups)

    @cached_property
    def is_taken_in_closure(self) -> bool:
        return all(group.site.is_closure for group in self.groups)

    @cached_property
    def held_by_readers(self) -> bool:
        return any(group.wait.wants == "drain" for group in self.groups)

    @cached_property
    def name(self) -> str:
        """Return a name that is the same in every run, such as `cache.TimedCache mutex`."""
        group = max(self.groups, key=lambda group: (group.size, group.site))
        site, callers = group.site, group.trace.user_calls
        if site.type == "sync.Once":
            return f"sync.Once in {callers[0].short}" if callers else "sync.Once"
        kind = "mutex" if group.kind == "Mutex" else "RWMutex"
        return f"{site.type.rpartition('/')[2]} {kind}" if site.type else f"{kind} in {site.short}"

    @cached_property
    def aliases(self) -> list[object]:
        """Return the keys that identify it in another dump, which may not print its address."""
        sites = [(group.site, group.receiver) for group in self.groups]
        return [*filter(None, [self.address]), *sites]


def find_locks(dump: Dump) -> list[Lock]:
    """Return the locks that have waiters: first those with a lasting wait, the largest first."""
    return sorted(
        _merge(waiter_groups(dump)),
        key=lambda lock: (not (lock.minutes or lock.leaked), -lock.size, -lock.minutes, lock.key),
    )


def _merge(groups: list[WaiterGroup]) -> list[Lock]:
    """Merge groups into locks. One with no address joins the only lock of its object or type."""
    members: defaultdict[str, list[WaiterGroup]] = defaultdict(list)
    keys_by_owner: defaultdict[tuple[int | str | None, str], set[str]] = defaultdict(set)
    kinds_without_address = {group.kind for group in groups if not group.address}
    for group in sorted(groups, key=lambda group: (not group.address, not group.receiver)):
        owner: int | str | None = group.receiver or _type(group)
        known = () if group.address else keys_by_owner[owner, group.kind]
        key = next(iter(known)) if len(known) == 1 else _own_key(group)[0]
        members[key].append(group)
        if group.kind in kinds_without_address:
            for owner in (group.receiver, group.passed_owner, _type(group)):
                if owner:
                    keys_by_owner[owner, group.kind].add(key)
    return [Lock(*_own_key(merged[0]), merged) for merged in members.values()]


def _type(group: WaiterGroup) -> str | None:
    """Return the type whose method asks for the lock. All uses of `sync.Once` share one."""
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
