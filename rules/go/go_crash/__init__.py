"""A Go program ended in a panic or a fatal error of the runtime, or a test timed out.

An unrecovered panic prints its value and the stack of the goroutine that raised it, and the process
exits. The runtime does the same for faults that cannot be recovered, such as concurrent map writes
or a stack overflow. Crashes with the same message in the same function are one finding. For a
`go test` timeout, the finding names the running tests and the lines where they stand.

Evidence: `panic:`, `fatal error:` or a fault signal followed by a stack, in a log, a paste or a
pod's termination message. A watchdog's SIGABRT is `low`: it shows a hang, not its cause. The
message without a stack is `possible`.

Look-alikes: a klog `Fatal` or a lost leader election, which is a program choosing to exit; a panic
that a server recovered from and logged; the dump that SIGQUIT asks for. A crash that the program
restarted from is `low` during an install, upgrade or rollout, or in a pod if it happened once.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    Limits,
    Message,
    Missing,
    Rule,
    Severity,
    Subject,
    Tables,
    cite,
    counted,
    rows_or_logs,
)
from analyzer.schema.goroutines import DUMPS, GOROUTINES
from analyzer.schema.inputs import FILES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import Row
from analyzer.signals.goroutines.evidence import cite_goroutine
from analyzer.signals.goroutines.processes import Dump, processes
from analyzer.signals.goroutines.running_tests import listed_tests, running_tests
from analyzer.signals.goroutines.traces import Call, Goroutine, goroutines_of, traces
from analyzer.signals.rollouts import rollouts

from .timeouts import as_test_timeout

_ASKED_FOR = r"^SIG(?:QUIT|INT|TERM|USR)|leader ?election lost|stopped leading"
_RAISES = re.compile(r"(?i)(?:panic|fatal|must|_?assert|handlecrash|throw)")
_LOGGERS = ("k8s.io/klog", "go.uber.org/zap", "github.com/sirupsen/logrus", "github.com/coreos/pkg")
_VARIABLE = re.compile(r"0x[0-9a-f]+|[0-9a-f-]{8,}|\d+")
_LONGEST_TITLE = 90

CRASH_MESSAGES = Message(
    "go-crash-message",
    ("panic: ", "fatal error: "),
    where=r"(?m)^(?:panic|fatal error): ",
    unless=_ASKED_FOR,
    fields={"crash": r"(?m)^((?:panic|fatal error): .{0,200})"},
    most_rows=100,
)


@dataclass(frozen=True)
class _Crash:
    dump: Row
    goroutine: Goroutine

    @property
    def message(self) -> str:
        return str(self.dump["text"] or self.dump["cause"]).removesuffix(" [recovered]")

    @property
    def is_abort(self) -> bool:
        return self.message.startswith("SIGABRT")

    @property
    def is_hang(self) -> bool:
        return "all goroutines are asleep" in self.message

    @property
    def site(self) -> Call | None:
        """Return the call that failed: the first below the panic and the helpers that raise one."""
        calls = self.goroutine.trace.calls
        raised = max((at for at, call in enumerate(calls) if call.function == "panic"), default=0)
        own = [call for call in calls[raised:] if not call.is_stdlib]
        causes = (c for c in own if not (_RAISES.match(c.name) or c.package.startswith(_LOGGERS)))
        return None if self.is_abort else next(causes, own[0] if own else None)


def _detect(tables: Tables, limits: Limits) -> Iterable[Detection]:
    alike: defaultdict[object, list[_Crash]] = defaultdict(list)
    dumps = (dump for process in processes(tables) for dump in process.dumps)
    timeouts = {dump.info["dump"]: dump for dump in dumps if dump.is_test_timeout}
    for crash in _crashes(tables):
        timeout = timeouts.get(crash.dump["dump"])
        place = _tests_in(timeout) if timeout else crash.site and crash.site.function
        alike[_VARIABLE.sub("", crash.message), place].append(crash)
    for crashes in sorted(alike.values(), key=len, reverse=True):
        found, timeout = _detection(crashes, tables, limits), timeouts.get(crashes[0].dump["dump"])
        yield as_test_timeout(found, timeout) if timeout else found
    yield from _without_stack(tables)


def _tests_in(dump: Dump) -> frozenset[str]:
    return frozenset(listed_tests(dump) or (test.name for test in running_tests(dump)))


def _without_stack(tables: Tables) -> Iterable[Detection]:
    """Yield a lead for each crash message in a file that has no crash dump, such as an excerpt."""
    with_dump = tables[DUMPS].drop_nulls("cause")["path"]
    rows = tables[CRASH_MESSAGES].drop_nulls("crash")
    rows = rows.filter(~pl.col("path").is_in(with_dump.implode()))
    for row in rows.unique("crash", keep="first", maintain_order=True).iter_rows(named=True):
        yield Detection(
            title=_shortened(
                f"{row['component'] or 'A Go program'} may have crashed: {row['crash']}"
            ),
            why="Go prints this when a program crashes, but no stack follows it here.",
            severity="medium",
            confidence="possible",
            subject=Subject(
                "Program", row["pod"] or row["component"], row["namespace"], row["node"]
            ),
            evidence=[cite(row, "Crash", _shortened(row["crash"]))],
            start=row["time"],
            end=row["last_time"],
            facts={
                "message": row["crash"],
                "program": row["component"],
                "pod": row["pod"],
                "citation": f"{row['path']}:{row['line']}",
            },
            tags={"pod"} if row["pod"] else (),
            identity=_VARIABLE.sub("", row["crash"]),
        )


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 3]}..."


def _crashes(tables: Tables) -> list[_Crash]:
    dumps = tables[DUMPS]
    if dumps["cause"].null_count() == len(dumps):
        return []
    dumps = dumps.filter(
        pl.col("cause") != "fatal log", ~pl.col("text").fill_null("").str.contains(_ASKED_FOR)
    ).sort("time", "path", "line", nulls_last=True)
    first = tables[GOROUTINES].filter(
        pl.col("dump").is_first_distinct() & pl.col("dump").is_in(dumps["dump"].implode())
    )
    raisers = dict(zip(first["dump"], goroutines_of(first, traces(tables)), strict=True))
    return [_Crash(dump, raisers[dump["dump"]]) for dump in dumps.iter_rows(named=True)]


def _detection(crashes: Sequence[_Crash], tables: Tables, limits: Limits) -> Detection:
    first, dump = crashes[0], crashes[0].dump
    times = [crash.dump["time"] for crash in crashes if crash.dump["time"]]
    # A pod's status repeats, with no time, the end of the log that holds the same crash.
    count = len(set(times)) or len({(c.dump["line"], c.goroutine.arguments) for c in crashes})
    start, end = min(times, default=None), max(times, default=None)
    restarted = _restarted(crashes[len(times) - 1], tables, limits)
    during = rollouts(tables).explains(start, end, dump["node"]) if restarted else None
    severity: Severity = "high" if count >= limits["repeated"] and not restarted else "medium"
    if first.is_abort or during or (restarted and count == 1 and (dump["pod"] or not times)):
        severity = "low"
    program = dump["component"] or "A Go program"
    verb = "was aborted" if first.is_abort else "crashed"
    title = f"{program} {verb}{f' {count} times' if count > 1 else ''}: {first.message}"
    nodes = sorted({crash.dump["node"] for crash in crashes} - {None})
    return Detection(
        title=_shortened(title),
        why=_why(first, during),
        severity=severity,
        confidence="confirmed",
        subject=Subject(
            "Program", dump["pod"] or dump["component"], dump["namespace"], dump["node"]
        ),
        evidence=_evidence(crashes, count),
        start=start,
        end=end,
        ongoing=False if restarted else None,
        facts={
            "message": first.message,
            "function": first.site.short if first.site else None,
            "goroutine": None if first.is_abort else first.goroutine.id,
            "crashes": count,
            "program": dump["component"],
            "pod": dump["pod"],
            "nodes": nodes,
            "citation": f"{dump['path']}:{dump['line']}",
        },
        tags={tag for tag, applies in (("pod", dump["pod"]), ("hang", first.is_hang)) if applies},
        hosts=nodes,
        identity=f"{_VARIABLE.sub('', first.message)} {first.site.function if first.site else ''}",
    )


def _restarted(crash: _Crash, tables: Tables, limits: Limits) -> bool:
    """Return True if the program logged again after the crash, or a pod's status records it."""
    dump, activity = crash.dump, tables[ACTIVITY]
    if dump["time"] is None:
        return tables[FILES].filter(path=dump["path"])["kind"].str.contains("objects").any()
    own = activity.filter(pl.col("path") == dump["path"], pl.col("time") <= dump["time"])
    if dump["component"] and dump["component"] in own["component"].to_list():
        own = own.filter(component=dump["component"])
    later = pl.col("last_time") > dump["time"] + timedelta(seconds=limits["recovered"])
    return not activity.filter(pl.col("stream").is_in(own["stream"].implode()), later).is_empty()


def _why(crash: _Crash, during: str | None) -> str:
    if crash.is_abort:
        return "SIGABRT comes from a watchdog that got no heartbeat, or from abort() in C code."
    if crash.is_hang:
        return "Every goroutine waited for another one, so the runtime ended the process."
    is_panic = crash.dump["cause"] == "panic"
    cause = "Nothing recovered the panic" if is_panic else "The runtime cannot recover from this"
    restart = f" It restarted, during {during}." if during else ""
    return f"{cause}, so the process exited.{restart}"


def _evidence(crashes: Sequence[_Crash], count: int) -> list[Evidence]:
    first = crashes[0]
    evidence = [cite(first.dump, "Crash", first.message[:_LONGEST_TITLE])]
    if site := first.site:
        note = f"{first.goroutine.label} in {site.short}, {site.location}"
        evidence.append(cite_goroutine(first.goroutine, first.dump["time"], "Raised", note))
    if count > 1:
        evidence.append(
            cite(crashes[-1].dump, "Again", f"{counted(count, 'crash', 'crashes')} in all")
        )
    return evidence


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    crashes = tables[DUMPS].drop_nulls("cause")
    if crashes.is_empty() and tables[ACTIVITY].is_empty() and not tables[DUMPS].is_empty():
        return [Missing("a crash shows in a program's log, not in its dumps", collect=False)]
    return rows_or_logs(tables, [crashes])


RULE = Rule("go-crash", _detect, _looks_at, reads=(traces, processes, rollouts, CRASH_MESSAGES))
