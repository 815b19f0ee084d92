"""Group dumps by process, and put them in order.

A dump rarely names its process. But the oldest goroutines of a process keep their ids and their
pointer arguments, and another run of the same program does not repeat them.
"""

import re
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property

from analyzer.schema.goroutines import DUMPS
from analyzer.signals.goroutines.dumps import Dump, all_dumps, seconds_between
from analyzer.tables import Tables, signal

_LEAST_SIMILARITY = 0.5
_RECENT_PROCESSES = 20  # A crash loop leaves thousands. Only the latest are compared.
# Matched against the functions that goroutines start in.
_PROGRAMS = {
    "kubelet": re.compile(r"k8s\.io/kubernetes/pkg/kubelet\."),
    "crio": re.compile(r"github\.com/cri-o/cri-o/server\."),
    "dockerd": re.compile(r"github\.com/(?:docker/docker|moby/moby(?:/v2)?)/daemon\."),
    "containerd": re.compile(r"github\.com/containerd/containerd(?:/v2)?/cmd/containerd/"),
}


@dataclass(eq=False)
class Process:
    """The dumps of one running program."""

    dumps: list[Dump] = field(default_factory=list)
    """Oldest first."""

    def attribute(self, column: str) -> str | None:
        """Return its `node`, `component`, `pod` or `namespace`, from any dump that has it."""
        return next(filter(None, (dump.info[column] for dump in self.dumps)), None)

    @cached_property
    def program(self) -> str | None:
        """Name the program from its stacks if it is a known one, or else from its log."""
        entries = self.dumps[-1].entry_functions
        known = (name for name, pattern in _PROGRAMS.items() if any(map(pattern.match, entries)))
        return next(known, self.attribute("component"))

    @property
    def has_exited(self) -> bool:
        return self.dumps[-1].is_final

    @property
    def dumps_with_ids(self) -> list[Dump]:
        return [dump for dump in self.dumps if dump.has_ids]

    @property
    def full_dumps(self) -> list[Dump]:
        """Return its dumps and profiles other than leak profiles."""
        return [dump for dump in self.dumps if not dump.info["leaks_only"]]

    @property
    def comparable_dumps(self) -> list[Dump]:
        """Return its dumps of the most detailed kind: with ids, full profiles or leak profiles."""
        return self.dumps_with_ids or self.full_dumps or self.dumps


@signal(all_dumps)
def processes(tables: Tables) -> list[Process]:
    """Group the dumps by process. A single stack among several dumps is left out."""
    dumps = [dump for dump in all_dumps(tables) if not _is_single_stack(dump, tables)]
    found: list[Process] = []
    by_place: defaultdict[tuple[str, ...], list[Process]] = defaultdict(list)
    for dump in sorted(dumps, key=lambda dump: (not dump.has_ids, _order_by_time(dump))):
        folder = dump.info["path"].rpartition("/")[0]
        nearby = by_place[dump.info["node"], dump.info["pod"], folder]
        # Ids identify a process in any folder. Profiles match only by folder.
        candidates = _recent(nearby) + (_recent(found) if dump.has_ids else [])
        process = max(candidates, key=lambda other: _similarity(other, dump), default=None)
        if process is None or _similarity(process, dump) < _LEAST_SIMILARITY:
            found.append(process := Process())
        if process not in _recent(nearby):
            nearby.append(process)
        process.dumps.append(dump)
    for process in found:
        is_timed = all(dump.time for dump in process.dumps)
        process.dumps.sort(key=_order_by_time if is_timed else _order_by_age)
    return found


def single_stacks(tables: Tables) -> list[Process]:
    """Return the dumps that `processes` leaves out, such as the stack of each recovered panic."""
    return [Process([dump]) for dump in all_dumps(tables) if _is_single_stack(dump, tables)]


def _is_single_stack(dump: Dump, tables: Tables) -> bool:
    is_alone = dump.info["goroutines"] == 1 and not (dump.is_final or dump.info["leaks_only"])
    return is_alone and len(tables[DUMPS]) > 1


def _recent(known: list[Process]) -> list[Process]:
    return known[-_RECENT_PROCESSES:][::-1]


def _order_by_time(dump: Dump) -> tuple[object, ...]:
    return (dump.time is None, dump.time, *_order_by_age(dump))


def _order_by_age(dump: Dump) -> tuple[object, ...]:
    name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), dump.info["path"])
    return (dump.has_ids, dump.is_final, dump.longest_wait, name, dump.info["line"] or 0)


def _similarity(process: Process, dump: Dump) -> float:
    """Return how well a dump fits a process's latest one, from 0 to 1."""
    other = (process.dumps_with_ids or process.dumps)[-1]
    for column in ("node", "pod", "pid"):
        mine, theirs = dump.info[column], other.info[column]
        if mine and theirs and mine != theirs:
            return 0
    if not dump.has_ids:
        return _overlap(dump.entry_functions, other.entry_functions)
    if dump.is_final and other.is_final and seconds_between(other, dump) != 0:
        return 0  # Two crashes are two processes.
    return _overlap(_identities(dump), _identities(other))


def _identities(dump: Dump) -> set[tuple[object, ...]]:
    """Return what stays the same in its oldest goroutines, in those with pointers if any."""
    with_pointers = [each for each in dump.oldest_goroutines if each.pointers]
    return {
        (each.id, each.function, each.pointers) for each in with_pointers or dump.oldest_goroutines
    }


def _overlap(one: Set[object], other: Set[object]) -> float:
    return len(one & other) / max(1, min(len(one), len(other)))
