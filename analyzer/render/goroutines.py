"""Render `whystuck goroutines` as text and as JSON."""

from collections import Counter
from collections.abc import Sequence

from analyzer.render.json import SCHEMA, dumps
from analyzer.render.terminal import Screen, shorten
from analyzer.signals.stack_entries import (
    DumpEntry,
    FrameEntry,
    GroupEntry,
    LockEntry,
    ProcessEntry,
    StackView,
)
from analyzer.wording import counted, listed

_PROCESSES, _DUMPS, _LOCKS, _QUEUES, _GROUPS, _FRAMES = 5, 6, 10, 4, 15, 6
_DEEPEST_INDENT = 6
_COLOURS = {
    "crashed": "red",
    "holder": "red",
    "waiter": "yellow",
    "growing": "yellow",
    "stuck": "yellow",
}
_WANTS = {"lock": "", "read": " to read", "write": " to write", "drain": " for readers to leave"}


def stacks_as_json(view: StackView) -> str:
    return dumps({"schema": SCHEMA, "processes": view.processes})


def stacks_as_text(
    view: StackView, *, everything: bool = False, width: int = 100, colour: bool = False
) -> str:
    screen = Screen(width, colour=colour)
    writer = _Writer(screen, everything=everything, filtered=view.filtered)
    if not view.processes:  # Only a leak profile can be a dump with no goroutines.
        screen.paragraph("Go's leak detector found no leaked goroutine.")
    for process in view.processes[: None if everything else _PROCESSES]:
        writer.process(process)
    if not everything and len(view.processes) > _PROCESSES:
        screen.gap()
        screen.paragraph(f"And {len(view.processes) - _PROCESSES:,} more processes (--all).")
    return screen.text()


class _Writer:
    def __init__(self, screen: Screen, *, everything: bool, filtered: bool) -> None:
        self._screen, self._everything, self._filtered = screen, everything, filtered

    def process(self, process: ProcessEntry) -> None:
        screen = self._screen
        name = " on ".join(filter(None, (process.program or "Process", process.node)))
        self._heading(f"{name}: {counted(len(process.dumps), 'dump')}")
        for dump in process.dumps[0 if self._everything else -_DUMPS :]:
            screen.paragraph(_dump(dump), lead="  ", hang=4)
        if process.locks:
            self._heading(f"Locks, in {(process.locks_path or '').rpartition('/')[2]}")
            for lock in process.locks[: self._most(_LOCKS)]:
                self._lock(lock)
            self._rest(len(process.locks), _LOCKS, "lock")
        else:
            self._heading("No goroutine waits for a lock.")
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
        for queue in lock.waiters[: self._most(_QUEUES)]:
            age = f", up to {queue.minutes} min" if queue.minutes else ""
            row(
                "waiting", f"{queue.count:,}{_WANTS[queue.wants]} in {queue.route}{age}", queue.line
            )
        if not self._everything and (rest := lock.waiters[_QUEUES:]):
            row("", f"and {sum(queue.count for queue in rest):,} more")

    def _groups(self, process: ProcessEntry) -> None:
        folds = not (self._everything or self._filtered)
        shown = [group for group in process.groups if not (folds and group.role == "idle")]
        name = process.dumps[-1].path.rpartition("/")[2]
        self._heading(f"Stacks, in {name}" if process.groups else "No stack matches.")
        for group in shown[: self._most(_GROUPS)]:
            self._group(group)
        self._rest(len(shown), _GROUPS, "stack")
        if folds and (idle := [group for group in process.groups if group.role == "idle"]):
            self._screen.paragraph(_folded(idle), lead="  ", hang=4)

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

    def _heading(self, text: str) -> None:
        self._screen.gap()
        self._screen.paragraph(text, bold=True)

    def _most(self, number: int) -> int | None:
        return None if self._everything else number

    def _rest(self, total: int, shown: int, noun: str) -> None:
        if not self._everything and total > shown:
            self._screen.paragraph(
                f"And {counted(total - shown, f'more {noun}')} (--all).", lead="  "
            )


def _dump(dump: DumpEntry) -> str:
    place = dump.path if dump.line in (None, 1) else f"{dump.path}:{dump.line}"
    parts = (
        dump.time and f"{dump.time:%m-%d %H:%M:%S}",
        counted(dump.goroutines, "goroutine"),
        dump.form,
        dump.truncated and "INCOMPLETE",
    )
    return f"{', '.join(part for part in parts if isinstance(part, str))}: {place}"


def _summary(group: GroupEntry) -> str:
    parts = [group.state or ("blocked" if group.activity == "unknown" else group.activity)]
    if group.state and group.activity in ("retry sleep", "rate limiter", "network read"):
        parts[0] += f" ({group.activity})"
    if most := group.most_minutes:
        least = group.least_minutes or 0
        parts.append(f"{most} min" if least == most else f"{least}-{most} min")
    if len(set(group.counts)) > 1:
        parts.append(
            " > ".join(f"{count:,}" for count in group.counts[-_DUMPS:]) + " over the dumps"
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
    return [*frames[max(0, first - 1) : first], *own][:_FRAMES]


def _folded(groups: Sequence[GroupEntry]) -> str:
    packages: Counter[str] = Counter()
    for group in groups:
        own = [frame for frame in group.frames if not frame.standard] or group.frames[-1:]
        function = own[0].function if own else "runtime"
        packages[function.partition("[")[0].rpartition("/")[2].partition(".")[0]] += group.count
    most = listed([f"{name} {count:,}" for name, count in packages.most_common()], 5)
    return f"Folded: {counted(packages.total(), 'idle goroutine')} ({most}). Show them with --all."
