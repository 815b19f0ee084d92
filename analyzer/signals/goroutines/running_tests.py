"""Find the tests that were running in a dump of `go test`, and whether they were hung."""

import re
from typing import NamedTuple

import polars as pl

from analyzer.signals.goroutines.activity import ON_CHANNEL
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.groups import groups_of
from analyzer.signals.goroutines.idle import is_idle, writes_dump
from analyzer.signals.goroutines.traces import Call, Trace

_TEST_NAME = re.compile(r"\b(?:Test|Fuzz)\w*")
_NEEDS_ANOTHER_GOROUTINE = ON_CHANNEL | {"lock", "wait group", "condition"}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|h|m|s)")
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_MOST_TESTS = 50


class RunningTest(NamedTuple):
    """A test that had not finished, and its goroutine."""

    name: str
    goroutine: Goroutine

    @property
    def call(self) -> Call:
        """Return its innermost call in a test file, or else in any of the program's code."""
        trace = self.goroutine.trace
        calls = trace.user_calls or trace.calls
        return next((call for call in calls if call.file.endswith("_test.go")), calls[0])


def running_tests(dump: Dump) -> list[RunningTest]:
    """Return the tests that were in their own code, the longest wait first."""
    tests = (trace for trace in dump.traces.values() if trace.is_test)
    stacks = [trace.id for trace in tests if not waits_for_tests(trace)]
    if not stacks:
        return []
    rows = dump.rows.lazy().filter(pl.col("stack").is_in(stacks))
    rows = rows.sort("minutes", descending=True, nulls_last=True, maintain_order=True)
    return [
        RunningTest(_name(goroutine.trace, listed_tests(dump)), goroutine)
        for goroutine in dump.goroutines(rows.head(_MOST_TESTS))
    ]


def listed_tests(dump: Dump) -> list[str]:
    """Return the tests that the timeout's message lists, without the parents of subtests."""
    names = [listed.partition(" ")[0] for listed in dump.info["tests"] or ()]
    parents = {name[:at] for name in names for at, letter in enumerate(name) if letter == "/"}
    return [name for name in names if name not in parents]


def ran_briefly(dump: Dump) -> bool:
    """Return True if the running tests used less than half of the timeout."""
    ran = [_seconds(listed.partition(" ")[2]) for listed in dump.info["tests"] or ()]
    return bool(ran) and max(ran) < _seconds(dump.info["text"]) / 2


def _seconds(text: str) -> float:
    """Return the Go duration in a text, such as `(1m30s)`."""
    return sum(float(number) * _UNITS[unit] for number, unit in _DURATION_PART.findall(text))


def waits_for_tests(trace: Trace) -> bool:
    """Return True if it waits in package `testing`, for a subtest or for its turn to run."""
    packages = ("testing", "testing/synctest", "internal/synctest")
    return any(call.package in packages for call in trace.visible_calls[:1])


def is_hung_test(dump: Dump) -> bool:
    """Return True if a test timed out, no wait shows minutes, and no goroutine was doing work.

    A short test run prints no minutes. Its waits have lasted if nothing was left to end them.
    """
    return (
        dump.is_test_timeout
        and not (dump.longest_wait > 1 or dump.is_truncated or ran_briefly(dump))
        and all(
            group.activity in _NEEDS_ANOTHER_GOROUTINE
            or is_idle(group.oldest)
            or writes_dump(group.oldest.trace)
            for group in groups_of([dump])
        )
    )


def _name(trace: Trace, listed: list[str]) -> str:
    """Name a test by its function, or by its subtest if the message lists only one that fits."""
    calls = (trace.user_calls or trace.calls)[::-1]
    function = next((match[0] for call in calls if (match := _TEST_NAME.search(call.name))), None)
    fitting = [name for name in listed if function is None or function in name.split("/")]
    return fitting[0] if len(fitting) == 1 else function or calls[0].name
