"""Describe a stack in a few words."""

from analyzer.signals.goroutines.activity import activity, sleep_seconds
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.traces import Trace
from analyzer.wording import span

_CALLS_IN_PATH = 3
_IN_WORDS = {"unknown": "blocked", "lock": "waiting for a lock"}


def call_path(trace: Trace, depth: int) -> str:
    """Return the calls that lead to the frame at `depth`, one per package: `Sync > Load > Get`."""
    outer = [
        call
        for call in trace.calls[depth + 1 :]
        if not (call.is_stdlib or call.is_closure or call.package.endswith("/wait"))
    ]
    outermost_by_package = {call.package: call for call in outer}
    calls = [trace.calls[depth], *outermost_by_package.values()][:_CALLS_IN_PATH]
    return " > ".join(call.name for call in reversed(calls))


def innermost_name(trace: Trace) -> str:
    """Return the name of the innermost function outside the standard library."""
    # A closure of an inlined method is named after its callers too: `Run.(*T).worker.func1`.
    return call.name.rpartition(").")[2] if (call := trace.innermost) else "an unknown function"


def describe_wait(goroutine: Goroutine) -> str:
    """Return text such as `chan send in Publish, bus.go:41`."""
    trace, kind = goroutine.trace, activity(goroutine)
    state = goroutine.state or _IN_WORDS.get(kind, kind)
    call = trace.innermost
    return f"{state} in {innermost_name(trace)}, {call.location}" if call else state


def describe_activity(goroutine: Goroutine) -> str:
    """Return text such as `retry sleep of 25 s in DelayWithRetryAfter, 3 min so far`."""
    kind = activity(goroutine)
    seconds = sleep_seconds(goroutine)
    length = f" of {span(seconds)}" if seconds else ""
    age = f", {goroutine.minutes} min so far" if goroutine.minutes else ""
    return f"{_IN_WORDS.get(kind, kind)}{length} in {innermost_name(goroutine.trace)}{age}"
