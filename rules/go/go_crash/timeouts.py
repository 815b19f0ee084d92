"""Describe a `go test` timeout: which tests were running, and at which lines."""

from dataclasses import replace

from analyzer.rulekit import Detection, Evidence, listed
from analyzer.signals.goroutines.activity import activity
from analyzer.signals.goroutines.descriptions import describe_wait
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.evidence import cite_goroutine
from analyzer.signals.goroutines.running_tests import (
    RunningTest,
    listed_tests,
    ran_briefly,
    running_tests,
)

_MOST_CITED = 5


def as_test_timeout(crash: Detection, dump: Dump) -> Detection:
    """Rewrite the detection of the panic that ended a test run."""
    tests = running_tests(dump)
    names = list(dict.fromkeys(test.name for test in tests)) or listed_tests(dump)
    limit = crash.facts["message"].partition(" after ")[2]
    title = f"{listed(names, 2) or 'A test'} timed out" + (f" after {limit}" if limit else "")
    first = tests[0] if tests else None
    if first and len(names) == 1:
        is_working = activity(first.goroutine) in ("running", "sleep")
        is_blocked = first.goroutine.minutes or not (is_working or ran_briefly(dump))
        title += f", {'blocked at' if is_blocked else 'at'} {first.call.location}"
    why = "`go test` panics when all the tests of a package together take longer than -timeout."
    if ran_briefly(dump):
        why += " Earlier tests used most of that time."
    return replace(
        crash,
        title=title,
        why=why,
        evidence=[*(_cite(test, dump) for test in tests[:_MOST_CITED]), *crash.evidence],
        facts={
            **crash.facts,
            "tests": names,
            "test": names[0].partition("/")[0] if names else None,
            "function": first and first.call.short,
            "goroutine": first and first.goroutine.id,
        },
        tags={"test-timeout", "hang"},
    )


def _cite(test: RunningTest, dump: Dump) -> Evidence:
    goroutine = test.goroutine
    note = f"{test.name}, {goroutine.label}: {describe_wait(goroutine)}"
    if goroutine.trace.user_calls[:1] != (test.call,):
        note += f", called from {test.call.location}"
    note += f", for {goroutine.minutes} min" if goroutine.minutes else ""
    return cite_goroutine(goroutine, dump.time, "Test", note)
