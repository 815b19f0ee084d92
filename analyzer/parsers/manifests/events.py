"""Read an Event, which has a table of its own and no row in `objects`."""

from analyzer.kinds import matching
from analyzer.kinds.values import Fields, get_map, integer, parse_time, text
from analyzer.parsers.manifests.errors import UnreadableError
from analyzer.schema.table import Row

# While a series goes on, client-go's recorder writes its count and time only this often.
_SERIES_REFRESH_SECONDS = 30 * 60

container_in = matching(r"[cC]ontainers\{([^}]+)\}")


def event_row(fields: Fields) -> Row:
    """Read both styles of `v1`, their `events.k8s.io` spelling, and Insights' compacted form."""
    get = fields.get
    metadata, series = get_map(fields, "metadata"), get_map(fields, "series")
    about = get_map(get("involvedObject") or get("regarding"))
    source = get_map(get("source") or get("deprecatedSource"))
    first = parse_time(get("firstTimestamp") or get("deprecatedFirstTimestamp"))
    first = first or parse_time(get("eventTime"))
    last = (
        parse_time(series.get("lastObservedTime"))
        or parse_time(get("lastTimestamp") or get("deprecatedLastTimestamp"))
        or first
        or parse_time(metadata.get("creationTimestamp"))
    )
    count = integer(series.get("count") or get("count") or get("deprecatedCount"))
    component = text(
        source.get("component") or get("reportingComponent") or get("reportingController")
    )
    # The recorder of events.k8s.io writes `COMPONENT-HOSTNAME`, which is often a pod's name.
    instance = text(get("reportingInstance"))
    is_host = not (instance or "").startswith(f"{component}-")
    row = {
        "form": "object",
        "uid": text(metadata.get("uid")),
        "event_name": text(metadata.get("name")),
        "namespace": text(metadata.get("namespace") or about.get("namespace") or get("namespace")),
        "kind": text(about.get("kind")),
        "name": text(about.get("name")),
        "type": text(get("type")),
        "reason": text(get("reason")),
        "message": text(get("message") or get("note")),
        "component": component,
        "host": text(source.get("host")) or (instance if is_host else None),
        "count": max(count or 1, 1),
        "first_time": first or last,
        "time": last,
        "object_uid": text(about.get("uid")),
        "container": container_in(about["fieldPath"]) if "fieldPath" in about else None,
        "lag_seconds": _SERIES_REFRESH_SECONDS if series else None,
    }
    if not (row["reason"] or row["message"] or row["name"]):
        raise UnreadableError("is an event with no subject, reason or message")
    return row
