"""Read the conditions that `describe` prints as a table, whole or cut down to some columns."""

import re

from analyzer.kinds import NODES
from analyzer.kinds.values import parse_time
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.patterns import DESCRIBED_DATE, READY_ROW
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row

LEFT_OUT = "this condition was left out: it is cut off, wrapped or edited"

_READY_ROW = re.compile(READY_ROW)
_DATED_ROW = re.compile(
    r"(?:(?:(?P<type>[A-Za-z0-9./-]+) )?(?P<status>True|False|Unknown) )?"
    rf"(?:(?P<heartbeat>{DESCRIBED_DATE}) )?(?P<time>{DESCRIBED_DATE}) "
    r"(?P<reason>[A-Z]\w+)(?: (?P<message>.*))?"
)
_WHOLE_ROW = re.compile(
    rf"\s*(?P<type>[A-Za-z][\w./-]*)\s+(?P<status>True|False|Unknown)"
    rf"(?:\s+(?P<time>{DESCRIBED_DATE})){{0,2}}"
    r"(?:\s+(?P<reason>[A-Z]\w+)(?=\s|$))?"
    r"\s*(?P<message>(?<=\s).+)?"
)

_READY_BY_REASON = {
    "KubeletReady": "True",
    "KubeletNotReady": "False",
    "NodeStatusUnknown": "Unknown",
    "NodeStatusNeverUpdated": "Unknown",
}


def read_condition(paste: Paste, index: int) -> int | None:
    """Read a row that was pasted without its object."""
    if not (row := dated_condition(paste.lines[index])):
        if _READY_ROW.search(paste.lines[index]):
            paste.problem(index, LEFT_OUT)
        return None
    asked = paste.asked_kind if paste.asked.verb == "describe" else None
    is_of_node = row["reason"].startswith(("Kubelet", "NodeStatus")) or row["heartbeat"]
    kind = paste.kinds.with_condition(row["type"] or "") or (NODES if is_of_node else asked)
    if not kind or not (row["type"] or row["reason"].startswith("Kubelet")):
        return None
    name = paste.asked.only_name if kind is asked else None
    namespace = paste.namespace if name and kind.namespaced else None
    paste.add(CONDITIONS, index, {**row, "kind": kind.kind, "namespace": namespace, "name": name})
    return index + 1


def whole_condition(line: str) -> Row | None:
    """Return a row below `Conditions:`. Most kinds print only some of the columns."""
    if not (found := _WHOLE_ROW.fullmatch(line)):
        return None
    return found.groupdict() | {"time": parse_time(found["time"])}


def dated_condition(line: str) -> Row | None:
    """Return a row that has a date and a reason, which is enough to know it anywhere."""
    if not (found := _DATED_ROW.fullmatch(" ".join(line.split()))):
        return None
    ready = _READY_BY_REASON.get(found["reason"])
    return found.groupdict() | {
        "type": found["type"] or (ready and "Ready"),
        "status": found["status"] or ready,
        "time": parse_time(found["time"]),
        "heartbeat": parse_time(found["heartbeat"]),
    }
