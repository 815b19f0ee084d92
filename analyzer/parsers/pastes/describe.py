"""`oc describe` of nodes, pods and deployments, and of kinds that it prints field by field."""

import re
from typing import Any

from analyzer.parsers.objects import core, kinds
from analyzer.parsers.objects.refusals import RefusedError
from analyzer.parsers.pastes import ages
from analyzer.parsers.pastes.conditions import LEFT_OUT, condition
from analyzer.parsers.pastes.get_tables import read_described_events
from analyzer.parsers.pastes.outline import ENTRY, Entry, as_object, read_outline
from analyzer.parsers.pastes.paste import Paste
from analyzer.schema.objects import CONDITIONS, NODES

_START = re.compile(r"\s*Name:\s+\S+")
_CONFIG_ANNOTATION = re.compile(rf"{re.escape(core.CONFIG_ANNOTATION)}(state|reason)[:=]\s*(.*)")
_DAMAGED_CONDITION = re.compile(r"\s*\w+\s+(?:True|False|Unknown)\s+[A-Z][a-z]{2},.*")


def read_description(paste: Paste, index: int) -> int | None:
    if not _START.fullmatch(paste.lines[index]):
        return None
    outline, end = read_outline(paste, index)
    if not (kind := _kind(outline, paste.lines[index:end])):
        return None
    paste.start_listing(index, f"{kind} {outline['Name'].value}")
    moment = paste.moment
    if "API Version" not in outline and kind == "Node":
        _read_node(paste, outline["Name"].value, index, end)
    elif "StrategyType" not in outline:  # Of a deployment, only the events matter.
        _read_object(paste, outline, kind)
    if "Events" in outline and not outline["Events"].value:
        subject = f"{kind}/{outline['Name'].value}"
        namespace = outline["Namespace"].value or "default"
        end = read_described_events(paste, outline["Events"].index + 1, subject, namespace)
    paste.moment = moment
    return end


def _kind(outline: Entry, lines: list[str]) -> str | None:
    if "Kind" in outline and "API Version" in outline:
        return outline["Kind"].value
    if "Roles" in outline or "System Info" in outline or any(map(condition, lines)):
        return "Node"
    if "StrategyType" in outline:
        return "Deployment"
    return "Pod" if "Containers" in outline and "Node" in outline else None


def _read_node(paste: Paste, name: str, start: int, end: int) -> None:
    """By keys alone, which are unique here, so that lost indentation does no harm."""
    lines = paste.lines[start:end]
    values = {entry[1]: entry[2] or "" for line in lines if (entry := ENTRY.fullmatch(line))}
    conditions = {}
    for index, line in enumerate(lines, start):
        if row := condition(line):
            conditions[index] = {**row, "name": name}
        elif _DAMAGED_CONDITION.fullmatch(line):
            paste.problem(index, LEFT_OUT)
    ready = next((row["status"] for row in conditions.values() if row["type"] == "Ready"), None)
    # A healthy kubelet renews its lease every ten seconds, which dates the output.
    if ready == "True":
        paste.moment = paste.moment or ages.date(values.get("RenewTime"))
    addresses = [values.get(key) for key in ("InternalIP", "ExternalIP", "Hostname", "InternalDNS")]
    addresses += values.get("Addresses", "").split(",")
    roles = values.get("Roles") or values.get("Role") or "<none>"
    node = {
        "name": name,
        "roles": [] if roles == "<none>" else sorted(roles.split(",")),
        "addresses": list(dict.fromkeys(filter(None, addresses))),
        "ready": ready,
        "unschedulable": values.get("Unschedulable") == "true",
        "kubelet_version": values.get("Kubelet Version") or None,
        "boot_id": values.get("Boot ID") or None,
        "provider_id": values.get("ProviderID") or None,
        "created": ages.date(values.get("CreationTimestamp")),
        **_machine_config(lines),
    }
    paste.add(NODES, start, node)
    for index, row in conditions.items():
        paste.add(CONDITIONS, index, row)


def _machine_config(lines: list[str]) -> dict[str, str | None]:
    found = {}
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if annotation := _CONFIG_ANNOTATION.search(line):
            # A long value goes on the next line; after an empty one comes the next key.
            is_key = re.match(r"\s*(?:\S+[./]\S+|CreationTimestamp)[:=]", following)
            value = annotation[2] or ("" if is_key else following.strip())
            found[f"config_{annotation[1]}"] = value or None
    return found


def _read_object(paste: Paste, outline: Entry, kind: str) -> None:
    is_generic = "API Version" in outline
    nested = outline["Metadata" if is_generic else "Containers"]
    if not nested.children or nested.children[0][1].indent - nested.indent < 2:
        paste.problem(outline.index, "this description was left out: it has lost its indentation")
        return
    fields = as_object(outline) if is_generic else _as_pod(outline)
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    metadata |= {"name": outline["Name"].value, "namespace": outline["Namespace"].value}
    try:
        for known_kind, known in kinds.identify(
            {**fields, "kind": kind, "metadata": metadata}, None
        ):
            for table, row in kinds.rows(known_kind, known):
                paste.add(table, outline.index, row)
    except RefusedError as error:
        paste.problem(outline.index, f"the object described here {error}; it was left out")


def _as_pod(outline: Entry) -> dict[str, Any]:
    status = {
        "phase": outline["Status"].value.partition(" ")[0],
        "podIP": outline["IP"].value,
        "initContainerStatuses": _statuses(outline["Init Containers"]),
        "containerStatuses": _statuses(outline["Containers"]),
    }
    return {"spec": {"nodeName": outline["Node"].value.partition("/")[0]}, "status": status}


def _statuses(containers: Entry) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "restartCount": container["Restart Count"].value,
            "state": _run(container["State"]),
            "lastState": _run(container["Last State"]),
        }
        for name, container in containers.children
    ]


def _run(state: Entry) -> dict[str, Any]:
    started, finished = (ages.date(state[key].value) for key in ("Started", "Finished"))
    run = {
        "reason": state["Reason"].value,
        "exitCode": state["Exit Code"].value,
        "startedAt": started and started.isoformat(),
        "finishedAt": finished and finished.isoformat(),
    }
    return {state.value.lower(): run}
