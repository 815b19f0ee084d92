"""Synthetic goroutine dumps, in the style of Go 1.22."""

from support import DATA, at

CAPTURES = DATA / "goroutines"
TOKEN_REFRESH = CAPTURES / "token_refresh/go1.26.3/input"
CACHE, OTHER = 0xC000100000, 0xC000200000
GET = "example.test/app/store.(*Cache).Get"


def frame(function, line, *arguments, file="/src/app/store/cache.go"):
    listed = ", ".join(each if isinstance(each, str) else hex(each) for each in arguments)
    return f"{function}({listed})\n\t{file}:{line} +0x{line:x}\n"


def goroutine(number, state, *frames, minutes=0):
    age = f", {minutes} minutes" if minutes else ""
    creator = "created by main.main in goroutine 1\n\t/src/app/main.go:30 +0x1e\n"
    return f"goroutine {number} [{state}{age}]:\n{''.join(frames)}{creator * (number > 1)}"


def sleep(seconds=30):
    return frame("time.Sleep", 195, int(seconds * 1e9), file="/go/src/runtime/time.go")


def locking(address):
    mutex = "/go/src/sync/mutex.go"
    return (
        frame("sync.runtime_SemacquireMutex", 77, "0x0?", "0x0?", file="/go/src/runtime/sema.go")
        + frame("sync.(*Mutex).lockSlow", 171, address, file=mutex)
        + frame("sync.(*Mutex).Lock", 90, "...", file=mutex)
    )


BACK_OFF = sleep() + frame("example.test/app/cloud.retryWithBackoff", 88, file="/src/app/cloud.go")
LIMITER = frame("golang.org/x/time/rate.(*Limiter).wait", 285, file="/mod/rate/rate.go")
READ = frame("internal/poll.runtime_pollWait", 345, file="/go/src/runtime/netpoll.go")


def waiter(number, minutes=9, cache=CACHE):
    return goroutine(
        number, "sync.Mutex.Lock", locking(cache), frame(GET, 40, cache), minutes=minutes
    )


def holder(number=7, state="sleep", call=BACK_OFF, cache=CACHE, minutes=0):
    return goroutine(number, state, call, frame(GET, 44, cache), minutes=minutes)


def dump(*goroutines, uptime=30):
    main = goroutine(1, "select", frame("main.main", 50, file="/src/app/main.go"), minutes=uptime)
    serve = frame("main.serve", 70, 0xC000900000, file="/src/app/main.go")
    return "\n".join([main, goroutine(2, "chan receive", serve, minutes=uptime), *goroutines])


def sender(number, minutes=9, state="chan send"):
    return goroutine(number, state, frame("example.test/app/bus.Publish", 41), minutes=minutes)


def captured(program, version="go1.26.3"):
    """Return the folder with the real dumps of one of the lab's programs."""
    return CAPTURES / program / version / "input"


def content(case):
    """Return all that a case's goroutines show, without their places in the input."""
    return case.sql("""
        select id, state, minutes, arguments, depth, function, file, file_line
        from goroutines join stack_frames using (stack)
        order by id, depth, function, file, file_line, arguments, state, minutes
    """).rows()


def named(seconds):
    return f"goroutines-{at(seconds):%Y%m%dT%H%M%SZ}.txt"
