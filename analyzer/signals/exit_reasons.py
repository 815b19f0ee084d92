"""Find the line of a container's log or termination message that says why it failed."""

import re
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten

import polars as pl

from analyzer.parsers.logs.failure_lines import failure_lines, last_lines
from analyzer.schema.detection import Evidence, cite
from analyzer.schema.objects import CONTAINERS
from analyzer.schema.run_ends import EXIT_FORMS
from analyzer.schema.table import Row
from analyzer.signals.pod_logs import log_ends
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
_ERROR_FIELD = re.compile(rf'(?:"(?:err|error|stderr)": ?|\b(?:err|error)=){_STRING}')
# The times, levels and thread names with which programs of other languages start a line.
_HEADER = re.compile(
    r"^(?:.{0,30}?\d\d:\d\d:\d\d\S*(?: UTC)? (?:[#*-] )?|Caused by: |\s*(?:--->|\d:) )+"
)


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
        """Quote the line, under a label that says how far it is the cause."""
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
    logged = max(map(ExitReason, rows), key=_rank, default=None)
    if logged and logged.is_exit:
        return logged
    ended = (x for x in runs if x["message"] and x["state"] == "terminated")
    messages = filter(None, (_from_message(pod.snapshot.tables, run) for run in ended))
    best = filter(None, (logged, max(messages, key=_rank, default=None)))
    # A log is cited by its very line, so it wins where both say as much.
    return max(best, key=lambda each: (each.is_exit, each.is_error), default=None)


def _from_message(tables: Tables, run: Row) -> ExitReason | None:
    line = _termination_lines(tables).get(run["message"])
    return ExitReason({**run, **line, "time": run["finished"]}) if line else None


def _rank(reason: ExitReason) -> tuple[bool, bool, float, int]:
    time = reason.row["time"]
    return reason.is_exit, reason.is_error, time.timestamp() if time else 0, reason.row["line"] or 0


@signal()
def _termination_lines(tables: Tables) -> dict[str, Row]:
    """Return the line that matters of each termination message, which may be the end of a log."""
    messages = tables[CONTAINERS].filter(state="terminated")["message"].drop_nulls().unique()
    lines = pl.DataFrame({"run": messages, "raw": messages.str.split("\n")}).explode("raw")
    chosen = failure_lines(last_lines(lines))["run", "message", "form"]
    return {row["run"]: row for row in chosen.iter_rows(named=True)}
