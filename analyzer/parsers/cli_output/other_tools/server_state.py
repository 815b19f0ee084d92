"""Read the API server's priority and fairness dumps, and the counts of etcd's keys."""

import re

from analyzer.kinds.values import integer
from analyzer.parsers.cli_output.paste import Paste
from analyzer.schema.server_state import API_REQUESTS, ETCD_KEYS, PRIORITY_LEVELS

_KEY_COUNT = re.compile(r'"([a-z][\w.-]*)": ?"(\d+)"')
_ALWAYS_IN_ETCD = {"namespaces", "serviceaccounts", "configmaps"}


def read_fairness_dump(paste: Paste, index: int) -> int | None:
    """Read the API server's dump of its priority levels or of its requests."""
    if not paste.lines[index].lstrip().startswith("PriorityLevelName,"):
        return None
    paste.recognise()
    titles, end = _cells(paste.lines[index]), index + 1
    while len(cells := _cells(paste.line(end))) == len(titles) and cells != titles:
        row = dict(zip(titles, cells, strict=True))
        if "WaitingRequests" in row:
            counts = {
                name: integer(row.get(f"{name.capitalize()}Requests"))
                for name in ("waiting", "executing", "rejected")
            }
            paste.add(PRIORITY_LEVELS, end, {"level": cells[0], **counts})
        elif (position := integer(row.get("RequestIndexInQueue"))) is not None:
            flow = row.get("FlowDistingsher") or None  # The API server spells it so.
            request = {"flow_schema": row.get("FlowSchemaName"), "flow": flow}
            paste.add(API_REQUESTS, end, {"level": cells[0], "queued": position >= 0, **request})
        end += 1
    return end


def read_key_counts(paste: Paste, index: int) -> int | None:
    """Read the number of etcd's keys for each resource, as a must-gather has it."""
    if not paste.lines[index].startswith("{"):
        return None
    counts = dict(_KEY_COUNT.findall(paste.lines[index]))
    if not counts.keys() >= _ALWAYS_IN_ETCD:
        return None
    for resource, keys in counts.items():
        paste.add(ETCD_KEYS, index, {"resource": resource, "keys": integer(keys), "text": None})
    return index + 1


def _cells(line: str) -> list[str]:
    """Split a row. Older releases end each with a comma."""
    return [cell.strip() for cell in line.removesuffix(",").split(",")]
