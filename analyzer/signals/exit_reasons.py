"""Find the line of a container's log or termination message that says why it failed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten

import polars as pl

from analyzer.kinds import CONTAINER_SPECS
from analyzer.parsers.logs.failure_lines import failure_lines, last_lines
from analyzer.schema.detection import Evidence, cite
from analyzer.schema.inputs import FILES
from analyzer.schema.objects import CONTAINERS
from analyzer.schema.run_ends import EXIT_FORMS, RUN_ENDS
from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject
from analyzer.tables import Tables, signal

OUT_OF_MEMORY_AT_START = (
    r"OOM-killed|memory limit (?:\d+ |could be )?too low|unable to set memory limit"
    r"|memory\.limit_in_bytes: device or resource busy"
)
"""How runc, crun and CRI-O say that a memory limit is too low even to start the container."""

_EXIT_CODES = {
    0: "it ends without error",
    126: "the command cannot be run",
    127: "the command was not found",
    132: "illegal instruction",
    134: "aborted",
    137: "killed",
    139: "segmentation fault",
    143: "terminated",
}
_NO_CONNECTION = re.compile(
    r"(?i)connect|ECONN|refused|unreachable|unavailable|time(?:d )?out|deadline exceeded|dial "
    r"|no (?:such|route to) host|unknown ?host|host not found|ENOTFOUND|EAI_AGAIN"
    r"|service not known|resolve (?:host|address|name)|name resolution"
)
_ANSWERED = re.compile(r"(?i)authenticat|access denied|unauthorized|invalid|x509")
# A call to the Kubernetes API or etcd, or a timeout that does not say what was called.
_API_CALL = re.compile(
    r"(?i):(?:6443|2379)\b|\.1:443\b|/apis?/|kubernetes\.default|api[ -]?server|etcd|\bleases?\b"
    r"|leader ?election|the server (?:is|was|has) |caches? to sync|(?:sync|for) caches?"
    r"|deadline exceeded|timed out waiting"
)
_LONGEST_QUOTE = 400
_STRING = r'"((?:[^"\\]|\\.)*)'
_MESSAGE_FIELD = re.compile(rf'^{_STRING}" |(?:"(?:msg|message)": ?|\bmsg=){_STRING}')
_ERROR_FIELD = re.compile(rf'(?:"(?:err|error)": ?|\b(?:err|error)=){_STRING}')
# The times, levels and thread names with which programs of other languages start a line.
_HEADER = re.compile(
    r"^(?:.{0,30}?\d\d:\d\d:\d\d\S*(?: UTC)? (?:[#*-] )?|Caused by: |\s*(?:--->|\d:) )+"
)
_ROTATED = re.compile(r"/rotated/|\.log\.\d")
_NOT_OF_THE_NAME = re.compile(r"(?:(?:^|[._-])(?:logs?|txt|out|gz|prev|previous|current))+$")


@dataclass(frozen=True)
class ExitReason:
    """A row of `RUN_ENDS`, or the same columns for a termination message."""

    row: Row
    has_ended: bool = True
    """False for the log of a run that may still go on."""

    @property
    def is_error(self) -> bool:
        """False if the output holds no error, and this is only its last line."""
        return self.row["form"] is not None

    @property
    def is_exit(self) -> bool:
        """Whether programs exit with a line of this form. Any other error may be harmless."""
        return self.has_ended and self.row["form"] in EXIT_FORMS

    @property
    def is_about_connection(self) -> bool:
        """Whether it could not reach something, which may only have been slow to start."""
        words = self.words if self.is_error else ""
        return bool(_NO_CONNECTION.search(words) and not _ANSWERED.search(words))

    @property
    def is_about_api(self) -> bool:
        """Whether an outage of the Kubernetes API could have caused this error."""
        return self.is_error and bool(_API_CALL.search(self.words))

    @cached_property
    def words(self) -> str:
        """What the line says, without its header or the syntax of a structured log."""
        text = self.row["message"].strip()
        if message := _MESSAGE_FIELD.search(text):
            error = _ERROR_FIELD.search(text, message.end()) or _ERROR_FIELD.search(text)
            if error or message[2]:
                parts = filter(None, (message[1], message[2], error and error[1]))
                return re.sub(r"\\[nt]", " ", ": ".join(parts)).replace('\\"', '"')
        return _HEADER.sub("", text) or text

    @property
    def citation(self) -> str:
        return f"{self.row['path']}:{self.row['line']}"

    def cite(self) -> Evidence:
        label = "Cause" if self.is_exit else "Log error" if self.is_error else "Last line"
        words = self.words
        if len(words) > _LONGEST_QUOTE:  # Go puts the innermost cause at the end.
            half = _LONGEST_QUOTE // 2
            end = words[-half:].partition(" ")[2]
            words = f"{shorten(words, half, placeholder=' ...')} {end}"
        return cite(self.row, label, words)


def describe_exit(run: Row) -> str:
    """Return a run's exit code with its meaning, such as `code 137 (killed)`."""
    code = run["exit_code"]
    meaning = "out of memory" if run["reason"] == "OOMKilled" else _EXIT_CODES.get(code)
    return f"code {code} ({meaning})" if meaning else f"code {code}"


def exit_reason(
    pod: KubeObject, container: str | None, *, previous: bool = True
) -> ExitReason | None:
    """Return why a container last failed, or None if the input lacks its output.

    With `previous=False`, return the last error of its current run, if there is a log of that.
    """
    runs = [x for x in pod.rows(CONTAINERS) if container in (None, x["name"])]
    rows = log_ends(pod, container)
    if not previous and (current := [row for row in rows if not row["is_previous"]]):
        return max((ExitReason(row, has_ended=False) for row in current), key=_rank)
    if any(x["state"] == "running" and not x["previous"] for x in runs):
        # It may have exited again between the listing and the reading of its log.
        rows = [x for x in rows if x["is_previous"] or x["form"] in ("fatal", "panic", "usage")]
    logs = map(ExitReason, rows)
    ended = (x for x in runs if x["message"] and x["state"] == "terminated")
    messages = filter(None, (_from_message(pod.snapshot.tables, run) for run in ended))
    best = (max(reasons, key=_rank, default=None) for reasons in (logs, messages))
    # A log is cited by its very line, so it wins where both say as much.
    return max(filter(None, best), key=lambda each: _rank(each)[:2], default=None)


def _from_message(tables: Tables, run: Row) -> ExitReason | None:
    line = _termination_lines(tables).get(run["message"])
    return ExitReason({**run, **line, "time": run["finished"]}) if line else None


def _rank(reason: ExitReason) -> tuple[bool, bool, float, int]:
    time = reason.row["time"]
    return reason.is_exit, reason.is_error, time.timestamp() if time else 0, reason.row["line"] or 0


def log_ends(pod: KubeObject, container: str | None) -> list[Row]:
    """Return the ends of a container's logs, by the most exact name that any log has."""
    by_name = _ends_by_name(pod.snapshot.tables)
    for name, is_exact in _names(pod, container) if by_name else ():
        if found := [
            row
            for row in by_name.get(_plain(name), ())
            if None in (row["namespace"], pod.namespace) or row["namespace"] == pod.namespace
            if None in (row["container"], container) or row["container"] == container
            # The log of a healthy replica or container has no reason to end in an exit.
            if row["form"] in EXIT_FORMS
            or not _may_be_of_another(pod, container, row, name, is_exact=is_exact)
        ]:
            return found
    return _beside_in_paste(pod, by_name)


def _names(pod: KubeObject, container: str | None) -> Iterator[tuple[str, bool]]:
    """Yield the names that its log may have, and whether each is that of this very pod."""
    if not pod.name:
        return
    for name in (pod.name, pod.workload.name, pod.shared_name):
        for start in (f"{pod.namespace}-{name}", str(name)):
            yield from ((each, name == pod.name) for each in (f"{start}-{container}", start))


def _may_be_of_another(
    pod: KubeObject, container: str | None, row: Row, name: str, *, is_exact: bool
) -> bool:
    if not is_exact and pod.workload.ready_pods:
        return True
    # Without a container's name, kubectl gives the log of the first one.
    first = next((x["container"] for x in pod.rows(CONTAINER_SPECS) if not x["init"]), None)
    is_named = row["container"] or name.endswith(f"-{container}")
    return not is_named and None not in (container, first) and container != first


def _beside_in_paste(pod: KubeObject, by_name: Mapping[str, list[Row]]) -> list[Row]:
    """Return a failure that was pasted with no command, if only this pod there has restarted."""
    rows = by_name.get(pod["path"], []) if pod["restarts"] else []
    listed = pod.snapshot.listed("Pod") if rows else ()
    restarted = [each for each in listed if each["restarts"] and each["path"] == pod["path"]]
    return rows if restarted == [pod] else []


@signal()
def _ends_by_name(tables: Tables) -> dict[str, list[Row]]:
    """Return the ends of logs by their pod or workload, or else by their file's name or path."""
    found: defaultdict[str, list[Row]] = defaultdict(list)
    with_objects = set(tables[FILES].filter(pl.col("kind").str.contains("paste|objects"))["path"])
    for row in tables[RUN_ENDS].filter(~pl.col("in_journal")).iter_rows(named=True):
        if _ROTATED.search(row["path"]):
            continue
        if stated := row["pod"] or row["workload"]:
            found[_plain(stated)].append(row)
        elif row["path"] not in with_objects:
            folder, file = f"/{row['path']}".split("/")[-2:]
            stem = _NOT_OF_THE_NAME.sub("", file)
            for name in {stem or folder, f"{folder}-{stem}"}:
                found[_plain(name)].append(row)
        elif row["form"] in EXIT_FORMS:
            found[row["path"]].append(row)
    return dict(found)


def _plain(name: str) -> str:
    return re.sub(r"[._]", "-", name)


@signal()
def _termination_lines(tables: Tables) -> dict[str, Row]:
    """Return the line that matters of each termination message, which may be the end of a log."""
    messages = tables[CONTAINERS].filter(state="terminated").select(run="message").drop_nulls()
    lines = messages.unique().with_columns(raw=pl.col("run").str.split("\n")).explode("raw")
    chosen = failure_lines(last_lines(lines)).select("run", "message", "form")
    return {row["run"]: row for row in chosen.iter_rows(named=True)}
