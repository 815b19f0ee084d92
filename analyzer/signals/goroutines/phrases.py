"""A stack in a few words."""

from analyzer.signals.goroutines.activity import activity, sleep_seconds
from analyzer.signals.goroutines.traces import Call, Goroutine, Trace
from analyzer.wording import span

_ROUTE_CALLS = 3


def route(trace: Trace, depth: int) -> str:
    """The way to the frame at `depth`, by where it entered each package: `Sync > Load > Get`."""
    outer = [
        call
        for call in trace.calls[depth + 1 :]
        if not (call.is_standard or call.is_closure or call.package.endswith("/wait"))
    ]
    entries: dict[str, Call] = {call.package: call for call in outer}
    calls = [trace.calls[depth], *entries.values()][:_ROUTE_CALLS]
    return " > ".join(call.name for call in reversed(calls))


def innermost(trace: Trace) -> str:
    calls = trace.own or trace.visible or trace.calls
    return calls[0].name if calls else "an unknown function"


def doing(goroutine: Goroutine) -> str:
    """`retry sleep of 25 s in DelayWithRetryAfter, 3 min so far`"""
    kind = activity(goroutine)
    seconds = sleep_seconds(goroutine)
    length = f" of {span(seconds)}" if seconds else ""
    age = f", {goroutine.minutes} min so far" if goroutine.minutes else ""
    kind_in_words = {"unknown": "blocked", "lock": "waiting for a lock"}.get(kind, kind)
    return f"{kind_in_words}{length} in {innermost(goroutine.trace)}{age}"
