"""Cite an outage, and quote a log line, in a finding."""

import re
from dataclasses import replace
from datetime import datetime
from textwrap import shorten

from analyzer.schema.detection import Evidence
from analyzer.schema.table import Row
from analyzer.wording import span

_LONGEST_QUOTE = 360
_HEADER = re.compile(
    r"^(?:.*?\b[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |.*?\blevel=\w+ msg=|(?:FATAL|ERROR|INFO|DEBUG) )"
)


def quote(text: str) -> str:
    """Return a line without its header and escapes. Of a long one, keep both ends."""
    words = " ".join(re.sub(r'\\+(")|\\n', r"\1", _HEADER.sub("", text)).split())
    # Structured klog: `"message" err="error" key="value"` becomes `message: error`.
    words = re.sub(r'^"([^"]*)" err="(.*?)"(?: \w+="[^"]*")*$', r"\1: \2", words)
    words = re.sub(r'^"([^"]*)"( \w+=.*)$|^"(.*)"$', r"\1\2\3", words)
    if len(words) <= _LONGEST_QUOTE:
        return words
    half = _LONGEST_QUOTE // 2  # Go puts the innermost cause at the end.
    return f"{shorten(words, half, placeholder=' ...')} {words[-half:].partition(' ')[2]}"


def cite_outage(outage: Row) -> tuple[Evidence, ...]:
    """Cite an outage's start, then its restart and its end if there are any."""
    how = {"Unknown": "heartbeats stopped", "False": "the kubelet reported a fault"}
    lost = f"NotReady{_when(outage['start'], outage['age_seconds'])}"
    if outage["message"]:
        lost += f": {outage['message']}"
    elif outage["status"] in how:
        lost += f": {how[outage['status']]}"
    found = [
        Evidence("Lost", lost, outage["path"], outage["line"], outage["start"], outage["text"])
    ]
    if outage["restart"]:
        note = "the host booted" if outage["restart"] == "reboot" else "a new kubelet started"
        found.append(_cite_part(outage, "restart", "Restart", note, None))
    if outage["ended_by"] == "deletion":
        found.append(_cite_part(outage, "end", "Deleted", "the node was removed", outage["end"]))
    elif outage["end_inferred"]:
        last_error = _cite_part(outage, "end", "Back", "the kubelet's last error about it", None)
        found.append(replace(last_error, inferred=True))
    elif outage["end_path"]:
        note = f"Ready again{_when(outage['end'], None)}"
        found.append(_cite_part(outage, "end", "Back", note, outage["end"]))
    return tuple(found)


def _cite_part(outage: Row, part: str, label: str, note: str, time: datetime | None) -> Evidence:
    path, line, text = (outage[f"{part}_{column}"] for column in ("path", "line", "text"))
    return Evidence(label, note, path, line, time, text)


def _when(time: datetime | None, age_seconds: float | None) -> str:
    if age_seconds is not None:
        return f" {span(age_seconds)} before the listing"
    return f" at {time:%H:%M:%S}" if time else ""
