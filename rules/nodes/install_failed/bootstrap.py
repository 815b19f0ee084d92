"""Find where an OpenShift bootstrap host is stuck, from its service records and its journals."""

import re
from datetime import datetime

import polars as pl

from analyzer.rulekit import Limits, Message, Tables, cite, listed, span
from analyzer.schema.hosts import BOOTSTRAP_STEPS
from analyzer.signals.episodes import last_record
from analyzer.signals.nodes.quoting import quote
from analyzer.signals.nodes.units import BOOTSTRAP_UNITS, Unit, units

from .sign import Sign

_PROGRESS = Message(
    "bootstrap-progress",
    (
        *("bootkube.service complete", "Pod Status:"),
        *("Pull failed. Retrying", "etcdctl failed. Retrying", "failed to create some manifests"),
        *("Waiting for CEO to finish", "Starting cluster-bootstrap", "Rendering Cluster Version"),
    ),
    # Other scripts print some of these words too.
    unless=r"Pod Status:(?:\s|[^/]*$)|Pull failed\. Retrying(?:[^/]*$| in )",
    fields={
        "complete": "(service complete)",
        "retry": "(Pull failed|etcdctl failed|failed to create some|Waiting for CEO)",
        "waited_for": r"Pod Status:\s*(\S+)",
        "state": r"Pod Status:\s*\S+\s+(\w+)",
    },
)
_ERROR = Message(
    "bootstrap-error",
    (
        *("Error: initializing source", "Error: Error initializing", "Error: error pulling"),
        *("Error: unable to pull", "Error: copying ", "Error: unhealthy cluster"),
        *('Failed to create "', " is unhealthy: failed to "),
    ),
    most_rows=2000,
)
MESSAGES = (_PROGRESS, _ERROR, units)
_MANIFESTS, _RETRY_SECONDS = "failed to create some", 120
_RETRIES = {
    "Pull failed": ("release-image", "it cannot pull the release image"),
    "etcdctl failed": ("bootstrap", "etcd does not become healthy"),
    "Waiting for CEO": ("bootstrap", "etcd does not run on the control plane nodes"),
    _MANIFESTS: ("bootstrap", "its API does not accept the manifests"),
}
_TIMED_OUT = re.compile(r"checking pod status|timed out waiting|deadline exceeded")
_LOOKS_LIKE_AN_ERROR = re.compile(r"(?i)error|fatal|denied|unauthorized|^F\d{4} ")


def bootstrap_signs(tables: Tables, limits: Limits) -> list[Sign]:
    """Return the signs, the most telling first, unless the bootstrap has completed."""
    progress, steps = tables[_PROGRESS], _steps(tables)
    succeeded = steps.filter(phase="service end", result="success")["service"]
    if progress["complete"].count() or "bootkube" in succeeded:
        return []
    failing = {unit.name: unit for unit in units(tables) if unit.name in BOOTSTRAP_UNITS}
    failures: list[Sign | None] = []
    for service in BOOTSTRAP_UNITS:
        if service not in succeeded:
            failures.append(_recorded_failure(service, steps.filter(service=service)))
            failures.append(
                _logged_failure(failing[service], tables) if service in failing else None
            )
    # What bootkube waits for says more than that it timed out.
    signs = filter(None, [_waiting(tables, limits), *failures, _unfinished(tables, steps, limits)])
    return sorted(
        signs, key=lambda sign: (sign.is_waiting or not sign.is_sure, sign.phase == "bootstrap")
    )


def progress_lines(tables: Tables) -> pl.DataFrame:
    return tables[_PROGRESS]


def _steps(tables: Tables) -> pl.DataFrame:
    service = pl.col("path").str.extract(r"([^/\\]+)\.json$")
    return tables[BOOTSTRAP_STEPS].with_columns(service=service).sort("path", "line")


def _phase(service: str) -> str:
    return "bootstrap" if service == "bootkube" else "release-image"


def _recorded_failure(service: str, steps: pl.DataFrame) -> Sign | None:
    """Return the last failed stage, unless a later try passed it or the service went on."""
    ends = steps.filter(phase="stage end")
    failures = steps.filter(result="failure")
    if failures.is_empty():
        return None
    last = failures.row(-1, named=True)
    stage = ends.filter(pl.col("line") <= last["line"]).tail(1).filter(result="failure")["stage"]
    name = next(iter(stage), None)
    later = ends.filter(pl.col("line") > last["line"])
    was_fatal = last["phase"] == "service end"
    if name in later["stage"].to_list() or (len(later) and not was_fatal):
        return None
    tries = len(failures.filter(phase=last["phase"]))
    lines = (last["message"] or "").splitlines()
    words = next(filter(_LOOKS_LIKE_AN_ERROR.search, reversed(lines)), " ".join(lines))
    where = f"{service} fails" + (f" at its stage {name}" if name else "")
    note = quote(words) + (f" ({tries} tries)" if tries > 1 else "")
    is_sure = tries > 1 or last["line"] == steps["line"].max()
    evidence = [cite(last, "Fails with", note or where)]
    is_waiting = service == "bootkube" and bool(_TIMED_OUT.search(words))
    return Sign(_phase(service), f"The bootstrap is stuck: {where}", evidence, is_sure, is_waiting)


def _logged_failure(unit: Unit, tables: Tables) -> Sign | None:
    blocked = unit.last("dependency")
    row = unit.failures[-1] if unit.failures else blocked or unit.status
    if not row or (row is unit.status and row["active"] != "failed"):
        return None
    # A try that gets as far as waiting for the pods has overcome an earlier failure.
    progress = tables[_PROGRESS].filter(pl.col("line") > row["line"], path=row["path"])
    if progress["state"].count():
        return None
    evidence = [unit.exit_reason.cite()] if unit.exit_reason else []
    count = unit.failure_count
    note = f"{unit.name} has failed {count} times" if count > 1 else row["text"]
    evidence.append(cite(row, "Unit", note))
    what = "cannot start" if row is blocked else "fails"
    is_sure = count > 1 or row is unit.status or not unit.has_logged_after(row)
    title = f"The bootstrap is stuck: {unit.name} {what}"
    is_waiting = unit.name == "bootkube" and bool(_TIMED_OUT.search(evidence[0].note))
    return Sign(_phase(unit.name), title, evidence, is_sure, is_waiting)


def _waiting(tables: Tables, limits: Limits) -> Sign | None:
    """Return what the journal's last lines wait for."""
    progress = tables[_PROGRESS].sort("last_time", "path", "line")
    if progress.is_empty():
        return None
    last = progress.row(-1, named=True)
    # A try to create the manifests is logged only if it fails.
    is_over = (
        last["retry"] == _MANIFESTS and _seconds_since(tables, last["last_time"]) > _RETRY_SECONDS
    )
    if last["retry"] and not is_over:
        phase, what = _RETRIES[last["retry"]]
        since = progress.filter(retry=last["retry"])["time"][0]
        errors = tables[_ERROR].filter(path=last["path"]).sort("line").tail(1).to_dicts()
        evidence = [cite(each, "Error", quote(each["text"])) for each in errors]
        evidence.append(cite(last, "Last", quote(last["text"])))
    else:
        pods = progress.drop_nulls("state").unique("waited_for", keep="last", maintain_order=True)
        unready = pods.filter(pl.col("state") != "Ready").to_dicts()
        if not unready:
            return None
        names = [each["waited_for"].rpartition("/")[2] for each in unready]
        phase, what = "bootstrap", f"it waits for {listed(names)} on the control plane nodes"
        since = progress.drop_nulls("state")["time"][0]
        evidence = [cite(x, "Waits for", f"{x['waited_for']}: {x['state']}") for x in unready[:2]]
    seconds = _seconds_since(tables, since)
    limit = limits["pull_seconds" if phase == "release-image" else "waiting_seconds"]
    title = (
        f"The bootstrap is stuck: {what}"
        if seconds >= limit
        else f"The bootstrap is not over: {what}"
    )
    return Sign(phase, title, evidence, seconds >= limit, is_waiting=phase == "bootstrap")


def _unfinished(tables: Tables, steps: pl.DataFrame, limits: Limits) -> Sign | None:
    """Return the stage in which the records end."""
    ours = steps.filter(pl.col("service").is_in(BOOTSTRAP_UNITS)).sort("time", maintain_order=True)
    if ours.is_empty() or (last := ours.row(-1, named=True))["result"]:
        return None
    seconds = _seconds_since(tables, last["time"])
    where = last["service"] + (f" is at its stage {last['stage']}" if last["stage"] else " runs")
    evidence = [cite(last, "Stage", where + (f", for {span(seconds)}" if seconds else ""))]
    title = f"The bootstrap has not finished: {where}"
    is_sure = seconds >= limits["waiting_seconds"]
    return Sign(_phase(last["service"]), title, evidence, is_sure, is_waiting=True)


def _seconds_since(tables: Tables, time: datetime | None) -> float:
    end = last_record(tables)
    return max((end - time).total_seconds(), 0) if end and time else 0
