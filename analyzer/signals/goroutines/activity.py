"""Classify what a goroutine is doing, from its state and its innermost frames."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Call, Trace

Activity: TypeAlias = Literal[
    "retry sleep",
    "rate limiter",
    "sleep",
    "network read",
    "syscall",
    "running",
    "lock",
    "channel send",
    "channel receive",
    "select",
    "wait group",
    "condition",
    "unknown",
]

THROTTLED: frozenset[Activity] = frozenset({"retry sleep", "rate limiter"})
PASSIVE: frozenset[Activity] = frozenset(
    {"sleep", "channel receive", "select", "wait group", "condition", "unknown"}
)
"""Activities that are also normal for an idle goroutine."""

ON_CHANNEL: frozenset[Activity] = frozenset({"channel send", "channel receive", "select"})

_BY_FRAME: dict[Activity, re.Pattern[str]] = {
    "sleep": re.compile(r"time\.Sleep$"),
    "lock": re.compile(r"(?:internal/)?sync\.\(\*(?:RW)?Mutex\)\.(?:R?Lock|lockSlow)$"),
    "wait group": re.compile(r"sync\.\(\*WaitGroup\)\.Wait$"),
    "condition": re.compile(r"sync\.\(\*Cond\)\.Wait$"),
    "network read": re.compile(r"(?:internal/poll|net)\.runtime_pollWait$"),
    "syscall": re.compile(r"syscall\.|golang\.org/x/sys/|.*\._Cfunc_"),
}
_BY_STATE: dict[str, Activity] = {
    "chan send": "channel send",
    "chan receive": "channel receive",
    "select": "select",
    "sleep": "sleep",
    "IO wait": "network read",
    "syscall": "syscall",
    "running": "running",
    "runnable": "running",
    "preempted": "running",
    "GC assist": "running",
}
# A client waits for its reply in a select or a condition, while another goroutine does the read.
_AWAITS_REPLY = re.compile(
    r"(?:net/http|golang\.org/x/net/http2)\..*(?:[rR]oundTrip|getConn|[pP]ipe\)\.Read|await)"
    r"|google\.golang\.org/grpc.*(?:waitOnHeader|recvBufferReader|\)\.pick$|\)\.NewStream)"
    r"|net/rpc\.\(\*Client\)\.Call|github\.com/containerd/ttrpc\.\(\*Client\)"
    r"|net\.\(\*(?:Resolver|Dialer|sysDialer)\)"
)
_LIMITER = re.compile(r"(?i)rate_?limit|limiter|throttl|bucket|pacer|/rate\.|flowcontrol\.")
_RETRY = re.compile(r"(?i)retr(?:y|ie[sr])|back_?off|delay(?!ing)|cool_?(?:down|off)")
# These run a periodic loop or a work queue, although their names suggest throttling.
_NO_THROTTLE = re.compile(r"wait\.(?:Backoff|Jitter)Until|/workqueue\.|[rR]etryWatcher")
_PAUSE_WORDS = frozenset({"sleep", "wait", "pause", "nap"})
_REQUEST_WORDS = frozenset(
    {"request", "roundtrip", "trip", "http", "send", "fetch", "call", "invoke"}
)
# The function whose name explains a pause may be this many frames above it.
_NAMING_FRAMES = 4


def activity(goroutine: Goroutine) -> Activity:
    """Return what a goroutine is doing."""
    return activity_of(goroutine.trace, goroutine.state)


@lru_cache(maxsize=4096)
def activity_of(trace: Trace, state: str | None) -> Activity:
    """Return what a goroutine with this stack and state is doing. A profile has no states."""
    basic = _basic(trace, state or "")
    if basic in ("sleep", "select", "channel receive", "condition", "unknown"):
        if any(_AWAITS_REPLY.match(call.function) for call in trace.visible_calls[:3]):
            return "network read"
        if basic != "condition":
            return _named_pause(trace.user_calls, is_sleep=basic == "sleep") or basic
    return basic


def is_on_nil_channel(goroutine: Goroutine) -> bool:
    """Return True if it sends or receives on a nil channel, which blocks for ever."""
    return (goroutine.state or "").endswith("(nil chan)")


def sleep_seconds(goroutine: Goroutine) -> float | None:
    """Return the length of its `time.Sleep`, if the dump shows it."""
    for depth, call in enumerate(goroutine.trace.calls[:4]):
        if call.function == "time.Sleep":
            words = goroutine.argument_words(depth)
            return words[0].value / 1e9 if len(words) == 1 and words[0].trusted else None
    return None


def _basic(trace: Trace, state: str) -> Activity:
    """Return the activity by the state or else by the innermost frame, whatever its purpose."""
    stated = next((doing for start, doing in _BY_STATE.items() if state.startswith(start)), None)
    if stated and stated != "network read":
        return stated
    functions = [call.function for call in trace.visible_calls[:6]]
    if any(function.startswith(("os.(*File)", "os/exec.")) for function in functions):
        return "syscall"  # A pipe is polled like a socket.
    framed = (doing for doing, pattern in _BY_FRAME.items() if pattern.match(functions[0]))
    return stated or (next(framed, "unknown") if functions else "unknown")


def _named_pause(calls: Sequence[Call], *, is_sleep: bool) -> Activity | None:
    """Return "rate limiter" or "retry sleep" if the function names say that this wait is one.

    Unlike `time.Sleep`, a select or receive counts only inside a function with a name such as
    `wait` or `sleep`.
    """
    for call in calls[:_NAMING_FRAMES]:
        name = call.function[max(0, call.package.rfind("/")) :]
        if _NO_THROTTLE.search(name):
            return None
        if _LIMITER.search(name):
            return "rate limiter"
        if _RETRY.search(name):
            return "retry sleep"
        is_sleep |= "sleep" in call.name_words
        if not (is_sleep or call.name_words & _PAUSE_WORDS):
            return None
    # A client has no other reason to sleep in the middle of a request.
    sends = any(
        call.name_words & _REQUEST_WORDS or "client" in call.short.lower() for call in calls[:2]
    )
    return "retry sleep" if is_sleep and sends else None
