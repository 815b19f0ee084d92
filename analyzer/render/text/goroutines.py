"""Write the screen of `whystuck goroutines`: for each process, its locks and its stacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from analyzer.render.quoting import shorten
from analyzer.render.text.screen import Screen
from analyzer.signals.stack_entries import (
    DumpEntry,
    FrameEntry,
    GroupEntry,
    LockEntry,
    ProcessEntry,
    StackView,
)
from analyzer.wording import counted, listed

T = TypeVar("T")

# What is shown without --all.
_MOST_PROCESSES = 5
_MOST_DUMPS, _MOST_LOCKS, _MOST_GROUPS = 6, 10, 15  # Of a process
_MOST_QUEUES = 4  # Of a lock
_MOST_FRAMES = 6  # Of a stack
_DEEPEST_INDENT = 6
_COLOURS = {
    "crashed": "red",
    "holder": "red",
    "waiter": "yellow",
    "growing": "yellow",
    "stuck": "yellow",
}
_WANTS = {"lock": "", "read": " to read", "write": " to write", "drain": " for readers to leave"}


def render_stacks(view: StackView, screen: Screen, *, everything: bool = False) -> str:
    writer = _Writer(screen, everything=everything, filtered=view.filtered)
    if not view.processes:  # Only a leak profile can be a dump with no goroutines.
        screen.paragraph("Go's leak detector found no leaked goroutine.")
    for process in writer.limited(view.processes, _MOST_PROCESSES, "process", "processes"):
        writer.process(process)
    return screen.finish()


class _Writer:
    def __init__(self, screen: Screen, *, everything: bool, filtered: bool) -> None:
        self._screen, self._everything, self._filtered = screen, everything, filtered

    def limited(self, items: Sequence[T], most: int, noun: str, plural: str) -> Iterator[T]:
        """Yield the items to write, and then write how many were left out."""
        shown = items if self._everything else items[:most]
        yield from shown
        if more := len(items) - len(shown):
            words = counted(more, f"more {noun}", f"more {plural}")
            self._screen.paragraph(f"And {words} (--all).", lead="  ")

    def process(self, process: ProcessEntry) -> None:
        screen = self._screen
        name = " on ".join(filter(None, (process.program or "Process", process.node)))
        self._screen.heading(f"{name}: {counted(len(process.dumps), 'dump')}")
        for dump in process.dumps[0 if self._everything else -_MOST_DUMPS :]:
            screen.paragraph(_dump(dump), lead="  ", indent=" " * 4)
        if process.locks:
            self._screen.heading(f"Locks, in {(process.locks_path or '').rpartition('/')[2]}")
            for lock in self.limited(process.locks, _MOST_LOCKS, "lock", "locks"):
                self._lock(lock)
        else:
            self._screen.heading("No goroutine waits for a lock.")
        self._groups(process)

    def _lock(self, lock: LockEntry) -> None:
        screen, indent = self._screen, "  " + "    " * min(lock.depth, _DEEPEST_INDENT)
        basis = "" if lock.basis == "address" else f", told apart by {lock.basis} only"
        title = f"{lock.name} {lock.lock if lock.basis == 'address' else ''}".strip() + basis
        lead = indent[:-3] + "`- " if lock.depth else indent
        screen.paragraph(title + (", IN A CYCLE" if lock.cycle else ""), lead=lead, bold=True)

        def row(label: str, text: str, line: int | None = None) -> None:
            margin = f"line {line}" if line else ""
            screen.paragraph(text, lead=f"{indent}  {label:8}", margin=margin)

        if holder := lock.holder:
            who = "a goroutine" if holder.id is None else f"goroutine {holder.id}"
            row("held by", f"{who} in {holder.route}", holder.line)
            row("", f"inferred: {lock.reason}")
            awaited = "the lock above" if lock.depth else lock.waits_for
            row("now", f"waiting for {awaited}" if awaited else holder.doing)
        else:
            row("held by", f"unknown: {lock.reason}")
        if lock.candidates:
            row("or" if holder else "perhaps", listed([str(n) for n in lock.candidates], 6))
        queues = lock.waiters if self._everything else lock.waiters[:_MOST_QUEUES]
        for queue in queues:
            age = f", up to {queue.minutes} min" if queue.minutes else ""
            row(
                "waiting", f"{queue.count:,}{_WANTS[queue.wants]} in {queue.route}{age}", queue.line
            )
        if rest := lock.waiters[len(queues) :]:
            row("", f"and {sum(queue.count for queue in rest):,} more")

    def _groups(self, process: ProcessEntry) -> None:
        folds = not (self._everything or self._filtered)
        shown = [group for group in process.groups if not (folds and group.role == "idle")]
        name = process.dumps[-1].path.rpartition("/")[2]
        self._screen.heading(f"Stacks, in {name}" if process.groups else "No stack matches.")
        for group in self.limited(shown, _MOST_GROUPS, "stack", "stacks"):
            self._group(group)
        if folds and (idle := [group for group in process.groups if group.role == "idle"]):
            self._screen.paragraph(_idle_sentence(idle), lead="  ", indent=" " * 4)

    def _group(self, group: GroupEntry) -> None:
        screen = self._screen
        lead = screen.styled(
            f"{group.count:>7,} {group.role:8}", _COLOURS.get(group.role), bold=True
        )
        screen.paragraph(
            _summary(group), lead=lead, margin=f"line {group.line}" if group.line else ""
        )
        frames = group.frames if self._everything else _main_frames(group.frames)
        for frame in frames:
            self._frame(frame)
        if hidden := len(group.frames) - len(frames):
            screen.put(" " * 10, screen.styled(f"({counted(hidden, 'more frame')})", dim=True))
        if group.created_by:
            self._frame(group.created_by, "created by ")

    def _frame(self, frame: FrameEntry, words: str = "") -> None:
        screen = self._screen
        place = f"{frame.file.rpartition('/')[2]}:{frame.line}"
        folder = frame.function.partition("[")[0].rfind("/") + 1
        name = shorten(words + frame.function[folder:], max(20, screen.width - 12 - len(place)))
        screen.put(" " * 10, screen.styled(name), "  ", screen.styled(place, dim=True))


def _dump(dump: DumpEntry) -> str:
    place = dump.path if dump.line in (None, 1) else f"{dump.path}:{dump.line}"
    parts = (
        f"{dump.time:%m-%d %H:%M:%S}" if dump.time else None,
        counted(dump.goroutines, "goroutine"),
        dump.form,
        "INCOMPLETE" if dump.truncated else None,
    )
    return f"{', '.join(filter(None, parts))}: {place}"


def _summary(group: GroupEntry) -> str:
    """Return a group's state, wait, growth and first ids."""
    parts = [group.state or ("blocked" if group.activity == "unknown" else group.activity)]
    if group.state and group.activity in ("retry sleep", "rate limiter", "network read"):
        parts[0] += f" ({group.activity})"
    if most := group.most_minutes:
        least = group.least_minutes or 0
        parts.append(f"{most} min" if least == most else f"{least}-{most} min")
    if len(set(group.counts)) > 1:
        parts.append(
            " > ".join(f"{count:,}" for count in group.counts[-_MOST_DUMPS:]) + " over the dumps"
        )
    if group.ids:
        more = " ..." if group.count > 3 else ""
        parts.append(f"id {' '.join(map(str, group.ids[:3]))}{more}")
    shared = group.role == "holder" and group.count > 1
    return ", ".join(parts) + ("; only those named above are holders" if shared else "")


def _main_frames(frames: Sequence[FrameEntry]) -> Sequence[FrameEntry]:
    """Return the frames outside the standard library, and the first call into it."""
    first = next((depth for depth, frame in enumerate(frames) if not frame.standard), 0)
    own = [frame for frame in frames[first:] if not frame.standard] or frames
    return [*frames[max(0, first - 1) : first], *own][:_MOST_FRAMES]


def _idle_sentence(groups: Sequence[GroupEntry]) -> str:
    """Count the idle goroutines by package."""
    packages: Counter[str] = Counter()
    for group in groups:
        own = [frame for frame in group.frames if not frame.standard] or group.frames[-1:]
        function = own[0].function if own else "runtime"
        packages[function.partition("[")[0].rpartition("/")[2].partition(".")[0]] += group.count
    most = listed([f"{name} {count:,}" for name, count in packages.most_common()], 5)
    return f"Folded: {counted(packages.total(), 'idle goroutine')} ({most}). Show them with --all."
