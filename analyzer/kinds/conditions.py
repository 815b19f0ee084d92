"""Conditions, which an object of any kind may have: from its manifest, or its row of a table."""

from collections.abc import Iterator

from analyzer.kinds.declaration import Details
from analyzer.kinds.forms import TableRow, time_before
from analyzer.kinds.values import Fields, get_map, get_maps, parse_age, parse_time, text
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row


def _conditions(fields: Fields, _: Row) -> Iterator[Row]:
    """Yield a row for each entry of `status.conditions` that has a type."""
    for condition in get_maps(get_map(fields, "status").get("conditions")):
        if (row := condition_row(condition))["type"]:
            yield row


def condition_row(condition: Fields) -> Row:
    """Return the row of `CONDITIONS` for an entry of `status.conditions`, without its object."""
    status = text(condition.get("status"))
    return {
        "type": text(condition.get("type")),
        "status": status and status.capitalize(),
        "reason": text(condition.get("reason")),
        "message": text(condition.get("message")),
        "time": parse_time(condition.get("lastTransitionTime")),
        "heartbeat": parse_time(condition.get("lastHeartbeatTime")),
    }


def listed_conditions(row: TableRow, *, timed: str = "", explained: str = "") -> Iterator[Row]:
    """Yield the conditions in a row of OpenShift's tables.

    SINCE belongs to `timed`, and the message to `explained`.
    """
    since = parse_age(row.get("SINCE"))
    message = row.get("MESSAGE") or row.get("STATUS")
    for title in ("AVAILABLE", "PROGRESSING", "UPDATED", "UPDATING", "DEGRADED"):
        if status := row.get(title):
            age = since if title == timed else None
            yield {
                "type": title.capitalize(),
                "status": status,
                "message": message if title == explained else None,
                "time": time_before(row.moment, age),
                "age_seconds": age and age.seconds,
            }


IN_MANIFEST = Details(CONDITIONS, _conditions)
