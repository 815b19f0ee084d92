"""Write goroutine dumps of a given size."""

import re
from itertools import cycle
from pathlib import Path

from tools.bench.measuring import Truth

DUMP_NAME = "goroutines.txt"
_GOROUTINE = re.compile(r"(?m)^goroutine \d+ (.*\]:\n(?:.+\n)+)")
_CREATOR = "created by example.test/app.Start\n\t/src/app/start.go:31 +0x5a\n"


def repeated_dump(folder: Path, count: int, dump: Path) -> Truth:
    """Repeat a real dump's stacks, with every tenth goroutine waiting for one lock."""
    stacks = cycle(_GOROUTINE.findall(dump.read_text()))
    holder, waiter = _stuck_lock(0)
    with (folder / DUMP_NAME).open("w") as file:
        file.write(f"goroutine 1 {holder}\n")
        for number in range(2, count + 1):
            # In a real dump, goroutines with the same stack have different arguments.
            heap = f"0x{0xC01 + number // 100:x}"
            stack = next(stacks).replace("0xc00", heap) if number % 10 else waiter
            file.write(f"goroutine {number} {stack}\n")
    return {"goroutines": count, "waiters": count // 10}


def many_locks(folder: Path, count: int) -> Truth:
    """Write `count` waiters, a hundred for each lock."""
    locks = count // 100
    with (folder / DUMP_NAME).open("w") as file:
        for lock in range(locks):
            holder, waiter = _stuck_lock(lock)
            for number, stack in enumerate([holder, *[waiter] * 100], start=1 + 101 * lock):
                file.write(f"goroutine {number} {stack}\n")
    return {"goroutines": 101 * locks, "waiters": 100}


def _stuck_lock(lock: int) -> tuple[str, str]:
    """Return the state and stack of a lock's sleeping holder, and of a waiter."""
    cache = 0xC000100000 + 4096 * lock
    get = "example.test/app/cache.(*Cache).Get"
    holder = (
        _frame("time.Sleep", "0x6fc23ac00", 195)
        + _frame("example.test/app/cloud.retryAfterBackoff", "0x1", 88)
        + _frame(get, f"{cache:#x}", 44)
    )
    waiter = (
        _frame("sync.runtime_SemacquireMutex", f"{cache + 4:#x}, 0x0, 0x1", 77)
        + _frame("sync.(*Mutex).lockSlow", f"{cache:#x}", 171)
        + _frame("sync.(*Mutex).Lock", "...", 90)
        + _frame(get, f"{cache:#x}", 40)
    )
    return f"[sleep]:\n{holder}{_CREATOR}", f"[sync.Mutex.Lock, 9 minutes]:\n{waiter}{_CREATOR}"


def _frame(function: str, arguments: str, line: int) -> str:
    source = function.partition(".(")[0].rpartition("/")[2].partition(".")[0]
    location = f"/go/src/example.test/app/{source}/{source}.go:{line} +0x{line * 3:x}"
    return f"{function}({arguments})\n\t{location}\n"
