"""Read JSON that is not an API object: from etcdctl and the installer, versions and alerts."""

import re
from collections.abc import Iterator
from typing import Any

from analyzer.kinds.rows import Rows
from analyzer.kinds.values import Fields, flag, get_map, get_maps, integer, parse_time, text, texts
from analyzer.schema.hosts import BOOTSTRAP_STEPS
from analyzer.schema.objects import ALERTS, VERSIONS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.table import Row

_ENDPOINT = re.compile(r"(?:(\w+)://)?(?:\[([^\]]+)\]|([^:/\s,]+))(?::(\d+))?")
_BOOTSTRAP_PHASE = re.compile(r"(?:service|stage|pre-command|post-command) (?:start|end)")
_ALARMS = {"1": "NOSPACE", "2": "CORRUPT", "NOSPACE": "NOSPACE", "CORRUPT": "CORRUPT"}
_ALARM = re.compile(r"alarm:\s*([A-Z]+)")


def endpoint_host(*urls: str | None) -> str | None:
    """Return the host of the first real URL. OpenShift 4.8 also lists a dummy `unixs://HOST:0`."""
    for url in urls:
        if (found := _ENDPOINT.match(url or "")) and not (found[1] or "").startswith("unix"):
            return found[2] or found[3]
    return None


def alarm_in(errors: str | None) -> str | None:
    """Return the alarm that the errors of a member's status name, such as `NOSPACE`."""
    return found[1] if (found := _ALARM.search(errors or "")) else None


def etcd_answer(fields: Fields) -> Rows:
    """Read what `etcdctl -w json` prints of members, alarms, and an endpoint's status or health."""
    for member in get_maps(fields.get("members")):
        urls = texts(member.get("clientURLs")) + texts(member.get("peerURLs"))
        row = {
            "id": _member_id(member.get("ID")),
            "name": text(member.get("name")),
            "address": endpoint_host(*urls),
            "learner": bool(flag(member.get("isLearner"))),
        }
        yield ETCD_MEMBERS, row
    for raised in get_maps(fields.get("alarms")):
        if alarm := _ALARMS.get(text(raised.get("alarm")) or ""):
            yield ETCD_MEMBERS, {"id": _member_id(raised.get("memberID")), "alarm": alarm}
    if address := endpoint_host(text(fields.get("Endpoint"))):
        yield ETCD_MEMBERS, {"address": address, **_status(get_map(fields, "Status"))}
    if address := endpoint_host(text(fields.get("endpoint"))):
        healthy, error = flag(fields.get("health")), text(fields.get("error"))
        yield ETCD_MEMBERS, {"address": address, **health(healthy, error)}


def health(healthy: bool | None, error: str | None) -> Row:
    """Return a member's health. One with an alarm has answered, though etcdctl says unhealthy."""
    alarm = re.search(r"Active Alarm\(s\): *([A-Z]+)", error or "")
    return {"healthy": bool(alarm) or healthy, "error": error, "alarm": alarm and alarm[1]}


def _status(status: Fields) -> Row:
    own_id = _member_id(get_map(status, "header").get("member_id"))
    errors = ", ".join(texts(status.get("errors"))) or None
    return {
        "id": own_id,
        "healthy": True,
        "leader": own_id and own_id == _member_id(status.get("leader")),
        "learner": bool(flag(status.get("isLearner"))),
        "term": integer(status.get("raftTerm")),
        "version": text(status.get("version")),
        "db_bytes": integer(status.get("dbSize")),
        "alarm": alarm_in(errors),
        "error": errors,
    }


def _member_id(value: Any) -> str | None:
    """Return the id in hexadecimal. A float has been rounded, so it gives None."""
    if isinstance(value, str) and re.fullmatch(r"[0-9a-f]{1,16}", value):
        return value
    if isinstance(value, str) and re.fullmatch(r"[0-9]{17,20}", value):
        value = int(value)
    return f"{value:x}" if type(value) is int and 0 < value < 2**64 else None


def server_version(fields: Fields) -> Rows:
    """Read `kubectl version`, the `/version` endpoint, and troubleshoot.sh's copy of it."""
    server = get_map(fields, "serverVersion") or get_map(fields, "info") or fields
    if version := text(server.get("gitVersion")):
        yield VERSIONS, {"product": "Kubernetes", "version": version}
    if version := text(fields.get("openshiftVersion")):
        yield VERSIONS, {"product": "OpenShift", "version": version}


def bootstrap_step(fields: Fields) -> Rows:
    """Read an entry of `bootstrap/services/*.json` in the OpenShift installer's log bundle."""
    if _BOOTSTRAP_PHASE.fullmatch(phase := text(fields.get("phase")) or ""):
        row = {
            "time": parse_time(fields.get("timestamp")),
            "phase": phase,
            "stage": text(fields.get("stage")),
            "result": text(fields.get("result")),
            "message": text(fields.get("errorMessage")),
        }
        yield BOOTSTRAP_STEPS, row


def alerts(fields: Fields) -> Rows:
    """Read the alerts that are firing."""
    for alert in _alerts(fields):
        labels = get_map(alert, "labels") or get_map(alert, "metric")
        # Alertmanager is told of firing alerts only, so whatever it lists is firing.
        state = alert.get("state") or labels.get("alertstate") or "firing"
        if state == "firing" and (name := text(labels.get("alertname"))):
            row = {
                "name": name,
                "namespace": text(labels.get("namespace")),
                "severity": text(labels.get("severity")),
                "time": parse_time(alert.get("activeAt") or alert.get("startsAt")),
            }
            yield ALERTS, row


def _alerts(fields: Fields) -> Iterator[Fields]:
    """Yield the alerts of Alertmanager, and of Prometheus' `alerts`, `rules` and `query`."""
    data = get_map(fields, "data")
    yield fields
    yield from get_maps(data.get("alerts"))
    if data.get("resultType") == "vector":
        yield from get_maps(data.get("result"))
    for group in get_maps(data.get("groups")):
        for rule in get_maps(group.get("rules")):
            yield from get_maps(rule.get("alerts"))
