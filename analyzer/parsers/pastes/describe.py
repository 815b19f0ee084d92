"""`oc describe` of nodes, pods and other objects, and rows of it that were pasted alone."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

import pyparsing as pp

from analyzer.parsers.objects import core, kinds
from analyzer.parsers.pastes import ages
from analyzer.parsers.pastes.get_tables import described_columns, read_rows
from analyzer.parsers.pastes.layouts import DESCRIBED_EVENTS
from analyzer.parsers.pastes.paste import Paste
from analyzer.parsers.pastes.patterns import DESCRIBED_DATE
from analyzer.parsers.pastes.prompts import is_prompt
from analyzer.schema.objects import CONDITIONS, NODES
from analyzer.schema.table import Row

_START = re.compile(r"\s*Name:\s+\S+")
_ENTRY = re.compile(r"(\s*)([A-Za-z][\w ./-]{0,80}?):(?:\s+(.*))?")
_HAS_DATE = re.compile(DESCRIBED_DATE)
_MOST_DEPTH = 8

_DATE = pp.Regex(DESCRIBED_DATE)
_CONDITION = (
    pp.Opt(pp.Word(pp.alphanums + "./-")("type") + pp.one_of("True False Unknown")("status"))
    + (_DATE("heartbeat") + _DATE("time") | _DATE("time"))
    + pp.Regex(r"[A-Z]\w+(?=\s|$)")("reason")
    + pp.rest_of_line("message")
)
# What a reason says of a row that was cut down to its last columns.
_READY_BY_REASON = {
    "KubeletReady": "True",
    "KubeletNotReady": "False",
    "NodeStatusUnknown": "Unknown",
    "NodeStatusNeverUpdated": "Unknown",
}


@dataclass
class _Entry:
    """`Key: value`, and what is indented below it."""

    index: int
    value: str = ""
    children: list[tuple[str, "_Entry"]] = field(default_factory=list)
    end: int = 0

    def __getitem__(self, key: str) -> "_Entry":
        return next((child for name, child in self.children if name == key), _Entry(self.index))

    def __contains__(self, key: str) -> bool:
        return any(name == key for name, _ in self.children)

    def lines(self, paste: Paste) -> list[str]:
        return [self.value, *(line.strip() for line in paste.lines[self.index + 1 : self.end])]


def read_description(paste: Paste, index: int) -> int | None:
    if not _START.fullmatch(paste.lines[index]):
        return None
    outline = _outline(paste, index)
    if "Kind" in outline and "API Version" in outline:
        kind, fields = outline["Kind"].value, _as_object(outline, _MOST_DEPTH)
        fields["metadata"] = {**_mapping(fields.get("metadata")), **_identity(outline)}
    elif outline.children and any(key in outline for key in ("Roles", "Role", "System Info")):
        kind, fields = "Node", {}
    elif "Containers" in outline or "Node" in outline:
        kind, fields = "Pod", _as_pod(outline)
    else:
        return None
    paste.start_listing(index, f"{kind} {outline['Name'].value}")
    moment = paste.moment
    if kind == "Node" and not fields:
        _read_node(paste, outline)
    for known_kind, known in kinds.identify({**fields, "kind": kind}, None):
        for table, row in kinds.rows(known_kind, known):
            paste.add(table, index, row)
    _read_events(paste, outline, kind)
    paste.moment = moment
    return outline.end


def read_condition(paste: Paste, index: int) -> int | None:
    """A row of a node's Conditions, or the end of one, without the node."""
    if not (condition := _condition(paste.lines[index])):
        return None
    if not condition["type"] and not condition["reason"].startswith(("Kubelet", "NodeStatus")):
        return None
    named = re.search(r"describe\s+(?:nodes?|no)[\s/]+([a-z0-9][\w.-]*)", paste.command)
    paste.add(CONDITIONS, index, {**condition, "name": named and named[1]})
    return index + 1


def _outline(paste: Paste, start: int) -> _Entry:
    root = _Entry(start)
    margin = _indent(paste.lines[start])
    open_entries, index = [(-1, root)], start
    for index in range(start, len(paste.lines) + 1):
        line = paste.line(index)
        if not line and index < len(paste.lines):
            continue
        indent, entry = _indent(line), _ENTRY.fullmatch(line)
        is_over = not line or (index > start and indent <= margin and _leaves(line, entry, root))
        while len(open_entries) > 1 and (is_over or open_entries[-1][0] >= indent):
            open_entries.pop()[1].end = index
        if is_over:
            break
        if entry:
            child = _Entry(index, entry[3] or "")
            open_entries[-1][1].children.append((entry[2], child))
            open_entries.append((indent, child))
    root.end = index
    return root


def _leaves(line: str, entry: re.Match[str] | None, root: _Entry) -> bool:
    """Whether a line at the margin starts something else. A paste may have lost all its indents."""
    if entry:
        return entry[2] in ("Name", "apiVersion", "Client Version")
    last = root.children[-1][0]
    return last == "Events" or is_prompt(line) or line.lstrip().startswith(("```", "NAME", "LAST"))


def _indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())


def _identity(outline: _Entry) -> dict[str, Any]:
    return {"name": outline["Name"].value, "namespace": outline["Namespace"].value}


def _read_node(paste: Paste, outline: _Entry) -> None:
    name = outline["Name"].value
    lines = paste.lines[outline.index : outline.end]
    found = ((index, _condition(line)) for index, line in enumerate(lines, outline.index))
    conditions = {index: condition for index, condition in found if condition}
    ready = next((each["status"] for each in conditions.values() if each["type"] == "Ready"), None)
    flat = {entry[2]: entry[3] or "" for line in lines if (entry := _ENTRY.fullmatch(line))}
    # A healthy kubelet renews its lease every ten seconds, which dates the output.
    if ready == "True":
        paste.moment = paste.moment or ages.date(flat.get("RenewTime"))
    addresses = [flat.get(key) for key in ("InternalIP", "ExternalIP", "Hostname", "InternalDNS")]
    addresses += flat.get("Addresses", "").split(",")
    config = dict(
        re.findall(rf"{re.escape(core.CONFIG_ANNOTATION)}(\w+)[:=]\s*(.*)", _unfold(lines))
    )
    roles = flat.get("Roles") or flat.get("Role") or "<none>"
    row = {
        "name": name,
        "roles": [] if roles == "<none>" else sorted(roles.split(",")),
        "addresses": list(dict.fromkeys(filter(None, addresses))),
        "ready": ready,
        "unschedulable": flat.get("Unschedulable") == "true",
        "kubelet_version": flat.get("Kubelet Version") or None,
        "boot_id": flat.get("Boot ID") or None,
        "provider_id": flat.get("ProviderID") or None,
        "config_state": config.get("state"),
        "config_reason": config.get("reason", "").strip() or None,
        "created": ages.date(flat.get("CreationTimestamp")),
    }
    paste.add(NODES, outline.index, row)
    for index, condition in conditions.items():
        paste.add(CONDITIONS, index, {**condition, "name": name})


def _unfold(lines: list[str]) -> str:
    """A long annotation has its value on the next line; an empty one has only the next key there."""
    text = "\n".join(line.strip() for line in lines)
    return re.sub(r":\n(?=[\w./-]+:(?: |$))", ": \0\n", text, flags=re.MULTILINE).replace(
        "\0", "\xa0"
    )


def _condition(line: str) -> Row | None:
    return _parse_condition(" ".join(line.split())) if _HAS_DATE.search(line) else None


@lru_cache(maxsize=4096)
def _parse_condition(line: str) -> Row | None:
    try:
        found = _CONDITION.parse_string(line, parse_all=True)
    except pp.ParseException:
        return None
    ready = _READY_BY_REASON.get(found["reason"])
    return {
        "kind": "Node",
        "type": found.get("type") or (ready and "Ready"),
        "status": found.get("status") or ready,
        "reason": found["reason"],
        "message": found.get("message", "").strip() or None,
        "time": ages.date(found["time"]),
        "heartbeat": ages.date(found.get("heartbeat")),
    }


def _read_events(paste: Paste, outline: _Entry, kind: str) -> None:
    if "Events" not in outline or outline["Events"].value:
        return
    header = outline["Events"].index + 1
    columns = described_columns(DESCRIBED_EVENTS, paste.line(header))
    if not {"REASON", "MESSAGE"} <= set(columns.titles):
        return
    known = {
        "OBJECT": f"{kind}/{outline['Name'].value}",
        "NAMESPACE": outline["Namespace"].value or "default",
    }
    end = read_rows(paste, header, header + 1, DESCRIBED_EVENTS, columns, known=dict(known))
    outline.end = max(end, header + 1)


def _as_pod(outline: _Entry) -> dict[str, Any]:
    status = {
        "phase": outline["Status"].value.partition(" ")[0],
        "podIP": outline["IP"].value,
        "initContainerStatuses": _statuses(outline["Init Containers"]),
        "containerStatuses": _statuses(outline["Containers"]),
    }
    metadata = {**_identity(outline), "creationTimestamp": _iso(outline["Start Time"])}
    spec = {"nodeName": outline["Node"].value.partition("/")[0]}
    return {"metadata": metadata, "spec": spec, "status": status}


def _statuses(containers: _Entry) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "restartCount": container["Restart Count"].value,
            "state": _run(container["State"]),
            "lastState": _run(container["Last State"]),
        }
        for name, container in containers.children
    ]


def _run(state: _Entry) -> dict[str, Any]:
    run = {
        "reason": state["Reason"].value,
        "exitCode": state["Exit Code"].value,
        "startedAt": _iso(state["Started"]),
        "finishedAt": _iso(state["Finished"]),
    }
    return {state.value.lower(): run}


def _iso(entry: _Entry) -> str | None:
    time: datetime | None = ages.date(entry.value)
    return time.isoformat() if time else None


def _as_object(entry: _Entry, depth: int) -> dict[str, Any]:
    """Undo the generic describer, which prints `lastTimestamp` as `Last Timestamp`."""
    fields: dict[str, Any] = {}
    for key, child in entry.children if depth else ():
        first, _, rest = key.partition(" ")
        name = first.lower() + rest.replace(" ", "")
        if name in ("conditions", "history", "nodeStatuses", "ownerReferences"):
            fields[name] = _as_list(child, depth - 1)
        else:
            fields[name] = child.value or _as_object(child, depth - 1)
    return fields


def _as_list(entry: _Entry, depth: int) -> list[dict[str, Any]]:
    """Nothing marks where an item begins, but its keys are sorted."""
    items: list[_Entry] = []
    for key, child in entry.children:
        if not items or key.lower() <= items[-1].children[-1][0].lower():
            items.append(_Entry(child.index))
        items[-1].children.append((key, child))
    return [_as_object(item, depth) for item in items]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
