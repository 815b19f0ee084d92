"""Find the crashes among the dumps, and the call that failed in each."""

import re
from dataclasses import dataclass
from functools import cached_property

from analyzer.rulekit import Tables
from analyzer.signals.goroutines.dumps import Dump, all_dumps
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.running_tests import listed_tests, running_tests
from analyzer.signals.goroutines.traces import Call

ASKED_FOR = r"^SIG(?:QUIT|INT|TERM|USR)|leader ?election lost|stopped leading"
"""Matches the messages of an exit that an operator or the program itself chose."""

_RAISES = re.compile(r"(?i)(?:panic|fatal|must|_?assert|handlecrash|throw)")
_LOGGERS = ("k8s.io/klog", "go.uber.org/zap", "github.com/sirupsen/logrus", "github.com/coreos/pkg")
_VARIABLE = re.compile(r"0x[0-9a-f]+|[0-9a-f-]{8,}|\d+")


@dataclass(frozen=True)
class Crash:
    """A dump that a panic, a fatal error or a fault signal caused."""

    dump: Dump

    @cached_property
    def goroutine(self) -> Goroutine:
        """Return the goroutine that failed, which Go prints first."""
        return self.dump.goroutines_at([0])[0]

    @property
    def message(self) -> str:
        return str(self.dump.info["text"] or self.dump.info["cause"]).removesuffix(" [recovered]")

    @property
    def is_abort(self) -> bool:
        return self.message.startswith("SIGABRT")

    @property
    def site(self) -> Call | None:
        """Return the call that failed: the first below the panic and the helpers that raise one."""
        if self.is_abort:
            return None
        calls = self.goroutine.trace.calls
        raised = max((at for at, call in enumerate(calls) if call.function == "panic"), default=0)
        own = [call for call in calls[raised:] if not call.is_stdlib]
        return next((call for call in own if not _only_raises(call)), own[0] if own else None)

    @property
    def kind(self) -> tuple[str, object]:
        """Return what repeats of it share: the message, and the function or the running tests."""
        message, dump = without_numbers(self.message), self.dump
        if dump.is_test_timeout:
            return message, frozenset(
                listed_tests(dump) or (each.name for each in running_tests(dump))
            )
        return message, self.site and self.site.function


def find_crashes(tables: Tables) -> list[Crash]:
    """Return the crashes in time order, those without a time last."""
    dumps = [
        dump
        for dump in all_dumps(tables)
        if dump.info["cause"] not in (None, "fatal log")
        and not re.search(ASKED_FOR, dump.info["text"] or "")
    ]
    dumps.sort(key=lambda dump: (not dump.time, dump.time, dump.info["path"], dump.info["line"]))
    return list(map(Crash, dumps))


def without_numbers(message: str) -> str:
    """Return a message without the addresses, ids and counts that differ from crash to crash."""
    return _VARIABLE.sub("", message)


def _only_raises(call: Call) -> bool:
    return bool(_RAISES.match(call.name)) or call.package.startswith(_LOGGERS)
