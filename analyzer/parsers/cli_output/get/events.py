"""The tables of events: from `get events`, and at the end of `describe`."""

import re

from analyzer.kinds import GetTable
from analyzer.kinds.declaration import Cells
from analyzer.kinds.forms import time_before
from analyzer.kinds.patterns import AGE, DIGITS, ISO_DATE, NAME, PROSE
from analyzer.kinds.rows import Rows
from analyzer.kinds.values import integer, parse_age
from analyzer.parsers.cli_output.get.layout import TableLayout, line_by_line
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.patterns import REPEATED_AGE
from analyzer.parsers.cli_output.times import parse_date, parse_repeats
from analyzer.parsers.manifests.events import container_in
from analyzer.schema.objects import EVENTS

_EVENT_SUFFIX = re.compile(r"\.[0-9a-f]{16}$")
_ABOUT_NODE = re.compile(r"Node (\S+) (?:status is now|event): ")
_WHEN = rf"(?:{REPEATED_AGE}|{ISO_DATE}|[0-9-]{{10}} [0-9:.]+ [+-][0-9]{{4}} \S+|<none>|<nil>)"
_CELLS = {
    "NAMESPACE": rf"(?:(?!{AGE} ){NAME})?",
    **dict.fromkeys(("LASTSEEN", "FIRSTSEEN", "AGE", "TIME"), _WHEN),
    "COUNT": rf"(?:{DIGITS}|<none>)",
    "NAME": r"\S+",
    "TYPE": "(?:Normal|Warning|Error|Info)?",
    "REASON": r"(?!(?:Normal|Warning)(?: |$))[^\s/]*",
    "OBJECT": r"[A-Za-z.]+/\S*|[a-z]+",
    "KIND": r"[A-Z]\w+",
    "SUBOBJECT": r"(?:\S+\{\S*\})?",
    "SOURCE": r"(?:\{[^}]*\}|[^\s,]+, \S+|[a-z][\w./-]*\w)?",
    "MESSAGE": PROSE,
}
_CERTAIN_EVENT = {"NAMESPACE": NAME, "TYPE": "(?:Normal|Warning)", "OBJECT": r"[A-Za-z.]+/\S+"}


def _event(cells: Cells, paste: Paste) -> Rows:
    kind, name = _subject(cells, paste)
    source = (cells.get("SOURCE") or cells.get("FROM") or "").strip("{}").replace(",", " ").split()
    last_cell = cells.get("LASTSEEN") or cells.get("AGE") or cells.get("TIME")
    seen = parse_repeats(last_cell)
    first = seen.first or parse_age(cells.get("FIRSTSEEN")) or (None if seen.count else seen.last)
    time = time_before(paste.moment, seen.last) if seen.last else parse_date(last_cell)
    first_time = time_before(paste.moment, first) if first else parse_date(cells.get("FIRSTSEEN"))
    # Plain `get events` gives only the last occurrence. `events` and `describe` count repeats.
    shows_first = cells.keys() & {"COUNT", "FIRSTSEEN", "AGE"} or seen.count
    shows_first = shows_first or (cells.get("OBJECT") or "")[:1].isupper()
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
        "container": container_in(cells.get("SUBOBJECT") or cells.get("SUBOBJECTPATH")),
        "first_age_seconds": first.seconds if first and shows_first else None,
        "age_seconds": seen.last and seen.last.seconds,
        "age_step_seconds": seen.last and seen.last.step,
    }
    yield EVENTS, row


def _subject(cells: Cells, paste: Paste) -> tuple[str | None, str | None]:
    """Return the kind and name of the object that an event is about."""
    kind, _, name = (cells.get("OBJECT") or "").partition("/")
    if not kind:
        kind, name = cells.get("KIND") or "", _EVENT_SUFFIX.sub("", cells.get("NAME") or "")
    if not name and (node_event := _ABOUT_NODE.match(cells.get("MESSAGE") or "")):
        kind, name = "Node", node_event[1]
    if not kind and paste.asked.verb == "describe" and paste.asked_kind and paste.asked.only_name:
        return paste.asked_kind.kind, paste.asked.only_name
    # `get events` prints kinds in lower case.
    declared = paste.kinds.declared(kind) if kind.islower() else None
    return declared.kind if declared else kind[:1].upper() + kind[1:] or None, name or None


LISTED_EVENTS = TableLayout(
    "events",
    GetTable(
        [f"REASON MESSAGE {title}" for title in ("OBJECT", "KIND NAME", "LASTSEEN", "TIME")],
        _CELLS,
        unused="SUBOBJECT",
        headerless=[
            (f"{scope}{titles}", _CERTAIN_EVENT)
            for titles in (
                "LASTSEEN TYPE REASON OBJECT SUBOBJECT SOURCE MESSAGE FIRSTSEEN COUNT NAME",
                "LASTSEEN TYPE REASON OBJECT MESSAGE",
                "LASTSEEN FIRSTSEEN COUNT NAME KIND SUBOBJECT TYPE REASON SOURCE MESSAGE",
            )
            for scope in ("", "NAMESPACE ")
        ],
    ),
    line_by_line(_event),
)

DESCRIBED_EVENTS = TableLayout(
    "events",
    GetTable(
        cells={
            **_CELLS,
            "TYPE": "(?:Normal|Warning)",
            "FROM": _CELLS["SOURCE"],
            "SUBOBJECTPATH": _CELLS["SUBOBJECT"],
        },
        unused="SUBOBJECTPATH",
        headerless=[
            ("TYPE REASON AGE FROM MESSAGE", {"AGE": REPEATED_AGE}),
            ("FIRSTSEEN LASTSEEN COUNT FROM SUBOBJECTPATH TYPE REASON MESSAGE", {}),
        ],
    ),
    line_by_line(_event),
)
