"""Recognise the lines that Go prints when a process ends, before and among its goroutines."""

import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from analyzer.parsers.goroutines.wrappers import Line

Cause: TypeAlias = Literal["panic", "fatal error", "fatal log", "signal"]

_CAUSES: dict[Cause, re.Pattern[str]] = {
    "panic": re.compile(r"panic: "),
    "fatal error": re.compile(r"fatal(?: error)?: "),
    "signal": re.compile(r"SIG[A-Z]{3,6}: [a-z]"),
    "fatal log": re.compile(r"F\d{4} \d\d:\d\d:\d\d"),
}
_ANY_CAUSE = re.compile("|".join(pattern.pattern for pattern in _CAUSES.values()))
# A recovered panic is logged with other text before it. These two are never recovered, so they
# count after any prefix.
_FINAL_CAUSE = re.compile(r"panic: test timed out after |fatal error: all goroutines are asleep")
_RUNNING_TEST = re.compile(r"(?:^|\s)((?:Test|Fuzz|Example)\S* \(\d[\w.]*\))$")
_DETAIL = re.compile(r"PC=0x|\[signal |signal arrived during|exit status \d+$|[a-z]\w{0,6} +0x\w+$")


@dataclass
class Crash:
    """Why a process ended, as stated above its dump."""

    cause: Cause
    line: Line
    tests: list[str] = field(default_factory=list)
    """The tests that `go test` lists at its timeout, such as `TestSync (30s)`."""

    def take_test(self, text: str) -> bool:
        """Note the running test that a line names. Return False if it names none."""
        if test := _RUNNING_TEST.search(text):
            self.tests.append(test[1])
        return test is not None


def crash_in(line: Line) -> Crash | None:
    """Return the crash that a line announces, if any."""
    found = _ANY_CAUSE.match(line.body) or _FINAL_CAUSE.search(line.body)
    if found is None:
        return None
    message = line.body[found.start() :]
    cause = next(cause for cause, pattern in _CAUSES.items() if pattern.match(message))
    return Crash(cause, line._replace(body=message))


def is_crash_detail(text: str) -> bool:
    """Return True for a line such as a register's value or `exit status 2`."""
    return _DETAIL.match(text) is not None
