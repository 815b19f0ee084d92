"""From the cells of one row of `oc get` to rows of our tables."""

import re

from analyzer.parsers.objects.core import Rows, signing_state
from analyzer.parsers.objects.fields import integer
from analyzer.parsers.objects.openshift import REVISION_STATUS
from analyzer.parsers.pastes import ages
from analyzer.parsers.pastes.columns import Cells
from analyzer.parsers.pastes.paste import Paste
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS, MACHINES, NODES, PODS, VERSIONS
from analyzer.schema.rollouts import BUDGETS, CSRS, POOLS, REVISIONS
from analyzer.schema.table import Row

# `oc get events` prints kinds in lower case. A kind of one word needs no entry.
_KINDS = {
    kind.lower(): kind
    for kind in """CertificateSigningRequest ClusterOperator ClusterServiceVersion ClusterVersion
    ConfigMap ControlPlaneMachineSet CronJob DaemonSet DeploymentConfig HorizontalPodAutoscaler
    KubeAPIServer KubeControllerManager KubeScheduler MachineConfigPool MachineDeployment
    MachineHealthCheck MachineSet PersistentVolume PersistentVolumeClaim PodDisruptionBudget
    ReplicaSet ReplicationController StatefulSet""".split()  # noqa: SIM905
}
_EVENT_SUFFIX = re.compile(r"\.[0-9a-f]{16}$")
_ABOUT_NODE = re.compile(r"Node (\S+) (?:status is now|event): ")
_INSTALLER_NODE = re.compile(r"installer-\d+-(?:retry-\d+-)?(.+)")
_UPGRADE = re.compile(r"(?:Working towards|Unable to apply) (\d+\.\d+[^\s:]*)")
_MACHINE_SET = re.compile(r"(.+)-[bcdfghj-np-tv-z2-9]{5}")


def _named(cells: Cells, paste: Paste) -> Row:
    age = ages.age(cells.get("AGE"))
    return {
        "namespace": cells.get("NAMESPACE") or paste.namespace,
        "name": (cells.get("NAME") or "").rpartition("/")[2],
        "created": ages.date(cells.get("CREATED") or cells.get("AT")) or paste.time_of(age),
        "age_seconds": age and age.seconds,
        "age_step_seconds": age and age.step,
    }


def event(cells: Cells, paste: Paste) -> Rows:
    kind, name = _subject(cells)
    source = (cells.get("SOURCE") or cells.get("FROM") or "").strip("{}").replace(",", " ").split()
    last_cell = cells.get("LASTSEEN") or cells.get("AGE") or cells.get("TIME")
    seen = ages.repeats(last_cell)
    first = seen.first or ages.age(cells.get("FIRSTSEEN")) or (None if seen.count else seen.last)
    time = paste.time_of(seen.last) if seen.last else ages.date(last_cell)
    first_time = paste.time_of(first) if first else ages.date(cells.get("FIRSTSEEN"))
    row = {
        "form": "table",
        "event_name": cells.get("NAME") if _EVENT_SUFFIX.search(cells.get("NAME") or "") else None,
        "namespace": cells.get("NAMESPACE") or paste.namespace,
        "kind": kind,
        "name": name,
        "type": cells.get("TYPE"),
        "reason": cells.get("REASON"),
        "message": cells.get("MESSAGE"),
        "component": source[0] if source else None,
        "host": source[1] if source[1:] else None,
        "count": seen.count or integer(cells.get("COUNT")) or 1,
        "first_time": first_time or time,
        "time": time,
        "first_age_seconds": first and first.seconds,
        "age_seconds": seen.last and seen.last.seconds,
        "age_step_seconds": seen.last and seen.last.step,
    }
    yield EVENTS, row


def _subject(cells: Cells) -> tuple[str | None, str | None]:
    kind, _, name = (cells.get("OBJECT") or "").partition("/")
    if not kind:
        kind, name = cells.get("KIND") or "", _EVENT_SUFFIX.sub("", cells.get("NAME") or "")
    if not name and (node_event := _ABOUT_NODE.match(cells.get("MESSAGE") or "")):
        kind, name = "Node", node_event[1]
    return _KINDS.get(kind, kind[:1].upper() + kind[1:]) or None, name or None


def machine(cells: Cells, paste: Paste) -> Rows:
    identity = _named(cells, paste)
    is_cluster_api = "NODENAME" in cells or "CLUSTER" in cells or "x-k8s.io" in paste.command
    # A MachineSet names its machines after itself, plus five characters that hold no vowel.
    generated = _MACHINE_SET.fullmatch(identity["name"])
    row = {
        **identity,
        "api": "cluster.x-k8s.io" if is_cluster_api else "machine.openshift.io",
        "phase": cells.get("PHASE"),
        "machine_set": generated and generated[1],
        "node": cells.get("NODE") or cells.get("NODENAME"),
        "provider_id": cells.get("PROVIDERID"),
        "deleted": ages.date(cells.get("DELETED")),
    }
    yield MACHINES, row


def node(cells: Cells, paste: Paste) -> Rows:
    status, *marks = (cells["STATUS"] or "").split(",")
    addresses = (cells.get("INTERNALIP"), cells.get("EXTERNALIP"))
    row = {
        **_named(cells, paste),
        "roles": sorted(roles.split(",")) if (roles := cells.get("ROLES")) else [],
        "addresses": [address for address in addresses if address],
        "ready": "True" if status == "Ready" else status,
        "unschedulable": "SchedulingDisabled" in marks,
        "kubelet_version": cells.get("VERSION"),
    }
    yield NODES, row


def pod(cells: Cells, paste: Paste) -> Rows:
    row = {
        **_named(cells, paste),
        "node": cells.get("NODE"),
        "address": cells.get("IP"),
        "phase": cells["STATUS"],
        "restarts": integer((cells["RESTARTS"] or "").partition(" ")[0]),
    }
    yield PODS, row


def installer(cells: Cells, paste: Paste) -> Rows:
    identity = _named(cells, paste)
    named_node = _INSTALLER_NODE.fullmatch(identity["name"])
    host = named_node and named_node[1]
    started = ages.date(cells.get("START"))
    yield PODS, {**identity, "node": host, "created": started}
    if finished := ages.date(cells["END"]):
        run = {
            "state": "terminated",
            "started": started,
            "finished": finished,
            "exit_code": integer(cells.get("EXIT")),
        }
        owner = {"namespace": identity["namespace"], "pod": identity["name"], "node": host}
        yield CONTAINERS, {**owner, "name": "installer", "previous": False, **run}


def revision(cells: Cells, paste: Paste) -> Rows:
    identity = _named(cells, paste)
    if found := REVISION_STATUS.fullmatch(identity["name"]):
        yield REVISIONS, {**identity, "revision": int(found[1]), "reason": cells.get("WHY")}


def _conditions(kind: str, cells: Cells, paste: Paste, *, timed: str, told: str) -> Rows:
    """SINCE is the age of one condition, `timed`; the message is that of one, `told`."""
    since = ages.age(cells.get("SINCE"))
    for title in ("AVAILABLE", "PROGRESSING", "UPDATED", "UPDATING", "DEGRADED"):
        if status := cells.get(title):
            age = since if title == timed else None
            row = {
                "kind": kind,
                "name": (cells["NAME"] or "").rpartition("/")[2],
                "type": title.capitalize(),
                "status": status,
                "message": cells.get("MESSAGE") or cells.get("STATUS") if title == told else None,
                "time": paste.time_of(age),
                "age_seconds": age and age.seconds,
            }
            yield CONDITIONS, row


def operator(cells: Cells, paste: Paste) -> Rows:
    if cells["AVAILABLE"] == "False":
        told = "AVAILABLE"
    else:
        told = "DEGRADED" if cells["DEGRADED"] == "True" else "PROGRESSING"
    return _conditions("ClusterOperator", cells, paste, timed="AVAILABLE", told=told)


def cluster_version(cells: Cells, paste: Paste) -> Rows:
    yield from _conditions("ClusterVersion", cells, paste, timed="PROGRESSING", told="PROGRESSING")
    since = paste.time_of(ages.age(cells["SINCE"]))
    target = _UPGRADE.match(cells["STATUS"] or "")
    if target and target[1] != cells["VERSION"]:
        row = {"version": target[1], "state": "Partial", "started": since}
        yield VERSIONS, {"product": "OpenShift", **row}
    if cells["VERSION"]:
        yield VERSIONS, {"product": "OpenShift", "version": cells["VERSION"], "state": "Completed"}


def pool(cells: Cells, paste: Paste) -> Rows:
    row = {
        **_named(cells, paste),
        "machines": integer(cells.get("MACHINECOUNT")),
        "updated": integer(cells.get("UPDATEDMACHINECOUNT")),
        "degraded": integer(cells.get("DEGRADEDMACHINECOUNT")),
    }
    yield POOLS, row
    yield from _conditions("MachineConfigPool", cells, paste, timed="", told="")


def budget(cells: Cells, paste: Paste) -> Rows:
    yield BUDGETS, {**_named(cells, paste), "allowed": integer(cells["ALLOWEDDISRUPTIONS"])}


def signing_request(cells: Cells, paste: Paste) -> Rows:
    row = {
        **_named(cells, paste),
        "signer": cells.get("SIGNERNAME"),
        "requester": cells["REQUESTOR"],
        "state": signing_state((cells["CONDITION"] or "").split(",")),
    }
    yield CSRS, row
