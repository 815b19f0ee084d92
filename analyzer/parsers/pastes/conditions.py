"""Rows of the Conditions of `oc describe node`, whole or cut down to their last columns."""

import re
from functools import lru_cache

import pyparsing as pp

from analyzer.parsers.pastes import ages
from analyzer.parsers.pastes.paste import Paste
from analyzer.parsers.pastes.patterns import DESCRIBED_DATE, READY_ROW
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row

LEFT_OUT = "this condition was left out: it is cut off, wrapped or edited"

_READY_ROW = re.compile(READY_ROW)
_HAS_DATE = re.compile(DESCRIBED_DATE)
_DESCRIBED_NODE = re.compile(r"describe\s+(?:nodes?|no)[\s/]+([a-z0-9][\w.-]*)(?:\s*\||\s*$|\s\s)")

_DATE = pp.Regex(DESCRIBED_DATE)
_STATUS = pp.one_of("True False Unknown", as_keyword=True)("status")
_CONDITION = (
    pp.Opt(_STATUS | pp.Word(pp.alphanums + "./-")("type") + _STATUS)
    + (_DATE("heartbeat") + _DATE("time") | _DATE("time"))
    + pp.Regex(r"[A-Z]\w+(?=\s|$)")("reason")
    + pp.rest_of_line("message")
)
_READY_BY_REASON = {
    "KubeletReady": "True",
    "KubeletNotReady": "False",
    "NodeStatusUnknown": "Unknown",
    "NodeStatusNeverUpdated": "Unknown",
}


def read_condition(paste: Paste, index: int) -> int | None:
    """A row that was pasted without its node."""
    if not (row := condition(paste.lines[index])):
        if _READY_ROW.search(paste.lines[index]):
            paste.problem(index, LEFT_OUT)
        return None
    if not row["type"] and not row["reason"].startswith("Kubelet"):
        return None
    named = _DESCRIBED_NODE.search(paste.command)
    paste.add(CONDITIONS, index, {**row, "name": named and named[1]})
    return index + 1


def condition(line: str) -> Row | None:
    words = " ".join(line.split())
    return _parse(words) if _HAS_DATE.search(words) else None


@lru_cache(maxsize=4096)
def _parse(line: str) -> Row | None:
    try:
        found = _CONDITION.parse_string(line, parse_all=True).as_dict()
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
