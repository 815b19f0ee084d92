"""Find where an OpenShift bootstrap host is stuck, from its service records and its journals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from pathlib import PureWindowsPath

from analyzer.rulekit import Evidence, Limits, Message, Row, Tables, cite, listed, span
from analyzer.schema.hosts import BOOTSTRAP_STEPS
from analyzer.signals.nodes.evidence import quote
from analyzer.signals.nodes.host_logs import is_after
from analyzer.signals.nodes.units import BOOTSTRAP_UNITS, Unit, units
from analyzer.signals.streams import last_record

from .sign import Sign

PROGRESS = Message(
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
        *("Error: unable to pull", "Error: copying "),
        *('Failed to create "', " is unhealthy: failed to "),
    ),
    most_rows=2000,
)
MESSAGES = (PROGRESS, _ERROR, units)
_MANIFESTS = "failed to create some"
# bootkube tries again within this time, and logs only the tries that fail.
_MANIFEST_RETRY_SECONDS = 120
# For each line that is logged with every retry: the phase, and what is wrong.
_RETRIES = {
    "Pull failed": ("release-image", "it cannot pull the release image"),
    "etcdctl failed": ("bootstrap", "etcd does not become healthy"),
    "Waiting for CEO": ("bootstrap", "etcd does not run on the control plane nodes"),
    _MANIFESTS: ("bootstrap", "its API does not accept the manifests"),
}
_TIMED_OUT = re.compile(r"checking pod status|timed out waiting|deadline exceeded")
_HAS_FAILED = re.compile(r"\(Result: (?!success)")
_LOOKS_LIKE_AN_ERROR = re.compile(r"(?i)error|fatal|denied|unauthorized|^F\d{4} ")


@dataclass(frozen=True)
class _Wait:
    """What the last lines of the bootstrap host's journal wait for."""

    phase: str
    what: str
    since: datetime | None
    evidence: Sequence[Evidence]


def bootstrap_signs(tables: Tables, limits: Limits) -> list[Sign]:
    """Return the signs, the most telling first, unless the bootstrap has completed."""
    steps = _steps(tables)
    ended = (each for each in steps if each["phase"] == "service end")
    succeeded = {each["service"] for each in ended if each["result"] == "success"}
    if tables[PROGRESS]["complete"].count() or "bootkube" in succeeded:
        return []
    logged = {unit.name: unit for unit in units(tables)}
    signs = [_waiting(tables, limits)]
    for service in (each for each in BOOTSTRAP_UNITS if each not in succeeded):
        signs.append(_recorded_failure(service, [x for x in steps if x["service"] == service]))
        if service in logged:
            signs.append(_logged_failure(logged[service], tables))
    signs.append(_unfinished(steps, tables, limits))
    # The sort is stable, so what bootkube waits for stays ahead of the news that it timed out.
    found = filter(None, signs)
    return sorted(found, key=lambda x: (x.is_waiting or not x.is_sure, x.phase == "bootstrap"))


def _steps(tables: Tables) -> list[Row]:
    """Return what the services recorded, each row with the `service` that its file is named for."""
    rows = sorted(tables[BOOTSTRAP_STEPS].to_dicts(), key=itemgetter("path", "line"))
    # A Windows path is split at either kind of slash.
    named = ({**row, "service": PureWindowsPath(row["path"]).stem} for row in rows)
    return [row for row in named if row["service"] in BOOTSTRAP_UNITS]


def _phase(service: str) -> str:
    return "bootstrap" if service == "bootkube" else "release-image"


def _recorded_failure(service: str, steps: Sequence[Row]) -> Sign | None:
    """Return the last failed stage, unless a later try passed it or the service went on."""
    if not (failures := [each for each in steps if each["result"] == "failure"]):
        return None
    last = failures[-1]
    stage_ends = [each for each in steps if each["phase"] == "stage end"]
    before = [each for each in stage_ends if each["line"] <= last["line"]]
    stage = before[-1]["stage"] if before and before[-1]["result"] == "failure" else None
    passed_since = [each["stage"] for each in stage_ends if each["line"] > last["line"]]
    if stage in passed_since or (passed_since and last["phase"] != "service end"):
        return None
    tries = sum(each["phase"] == last["phase"] for each in failures)
    lines = (last["message"] or "").splitlines()
    words = next(filter(_LOOKS_LIKE_AN_ERROR.search, reversed(lines)), " ".join(lines))
    what = f"{service} fails" + (f" at its stage {stage}" if stage else "")
    note = quote(words) + (f" ({tries} tries)" if tries > 1 else "")
    return Sign(
        _phase(service),
        f"The bootstrap is stuck: {what}",
        [cite(last, "Fails with", note or what)],
        is_sure=tries > 1 or last["line"] == steps[-1]["line"],
        is_waiting=_is_timeout(service, words),
    )


def _logged_failure(unit: Unit, tables: Tables) -> Sign | None:
    """Return the failure of a service, as systemd reports it."""
    blocked, restart = unit.last("dependency"), unit.last("restarting")
    # Between two tries the unit is not `failed`, but its status has the last try's result.
    status = unit.status if unit.status and _HAS_FAILED.search(unit.status["text"] or "") else None
    if unit.status and unit.status["active"] == "failed":
        status = unit.status
    if not (row := unit.failures[-1] if unit.failures else blocked or status or restart):
        return None
    # A try that gets as far as waiting for the pods has overcome an earlier failure.
    progress = tables.where(PROGRESS, path=row["path"]).iter_rows(named=True)
    if any(each["state"] and is_after(each, row) for each in progress):
        return None
    count = max(unit.failure_count, int(restart["most"] or 0) if restart else 0)
    note = f"{unit.name} has failed {count} times" if count > 1 else row["text"]
    evidence = [*([unit.exit_reason.cite()] if unit.exit_reason else []), cite(row, "Unit", note)]
    return Sign(
        _phase(unit.name),
        f"The bootstrap is stuck: {unit.name} {'cannot start' if row is blocked else 'fails'}",
        evidence,
        is_sure=count > 1 or row is unit.status or not unit.has_logged_after(row),
        is_waiting=_is_timeout(unit.name, evidence[0].note),
    )


def _is_timeout(service: str, error: str) -> bool:
    return service == "bootkube" and bool(_TIMED_OUT.search(error))


def _waiting(tables: Tables, limits: Limits) -> Sign | None:
    """Return what the journal's last lines wait for. It is stuck only after a while."""
    if tables.are_empty(PROGRESS):
        return None
    progress = tables[PROGRESS].sort("last_time", "path", "line").to_dicts()
    if not (wait := _retry(progress, tables) or _unready_pods(progress)):
        return None
    limit = limits["pull_seconds" if wait.phase == "release-image" else "waiting_seconds"]
    is_stuck = _seconds_since(tables, wait.since) >= limit
    title = f"The bootstrap is {'stuck' if is_stuck else 'not over'}: {wait.what}"
    return Sign(wait.phase, title, wait.evidence, is_stuck, is_waiting=wait.phase == "bootstrap")


def _retry(progress: Sequence[Row], tables: Tables) -> _Wait | None:
    last = progress[-1]
    is_old = _seconds_since(tables, last["last_time"]) > _MANIFEST_RETRY_SECONDS
    if not last["retry"] or (last["retry"] == _MANIFESTS and is_old):
        return None
    errors = tables[_ERROR].filter(path=last["path"]).sort("time", "line").tail(1).to_dicts()
    evidence = [cite(each, "Error", quote(each["text"])) for each in errors]
    evidence.append(cite(last, "Last", quote(last["text"])))
    first = next(each for each in progress if each["retry"] == last["retry"])
    return _Wait(*_RETRIES[last["retry"]], first["time"], evidence)


def _unready_pods(progress: Sequence[Row]) -> _Wait | None:
    statuses = [each for each in progress if each["state"]]
    newest = {each["waited_for"]: each for each in statuses}
    unready = [x for x in statuses if x is newest[x["waited_for"]] and x["state"] != "Ready"]
    if not unready:
        return None
    names = [each["waited_for"].rpartition("/")[2] for each in unready]
    evidence = [cite(x, "Waits for", f"{x['waited_for']}: {x['state']}") for x in unready[:2]]
    what = f"it waits for {listed(names)} on the control plane nodes"
    return _Wait("bootstrap", what, statuses[0]["time"], evidence)


def _unfinished(steps: Sequence[Row], tables: Tables, limits: Limits) -> Sign | None:
    """Return the stage in which the records end."""
    in_order = sorted(steps, key=lambda each: each["time"].timestamp() if each["time"] else 0)
    if not in_order or (last := in_order[-1])["result"]:
        return None
    seconds = _seconds_since(tables, last["time"])
    where = last["service"] + (f" is at its stage {last['stage']}" if last["stage"] else " runs")
    return Sign(
        _phase(last["service"]),
        f"The bootstrap has not finished: {where}",
        [cite(last, "Stage", where + (f", for {span(seconds)}" if seconds else ""))],
        is_sure=seconds >= limits["waiting_seconds"],
        is_waiting=True,
    )


def _seconds_since(tables: Tables, time: datetime | None) -> float:
    end = last_record(tables)
    return max((end - time).total_seconds(), 0) if end and time else 0
