"""Find out what a decoded value is, whether or not it states its kind."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from analyzer.kinds import Kinds
from analyzer.kinds.values import Fields, get_map, get_maps, text

_SELF_LINK = re.compile(r"/apis?/(?:([^/]+)/)??v\w+/(?:namespaces/[^/]+/)?(\w+)/[^/]+(?:/status)?")
# Fields that identify a value which is no declared kind. The first match wins.
_OTHER_SHAPES = (
    ("Event", "involvedObject"),
    ("Event", "regarding"),
    ("Event", "lastTimestamp reason"),
    ("Condition", "lastHeartbeatTime type"),
    ("Condition", "lastTransitionTime type status"),
    ("PullSecret", "auths"),
    ("PullSecret", "pullSecret"),
    ("Kubeconfig", "clusters users"),
    ("EtcdAnswer", "header.cluster_id"),
    ("EtcdAnswer", "Endpoint Status"),
    ("EtcdAnswer", "endpoint health"),
    ("ServerVersion", "gitVersion major"),
    ("ServerVersion", "info.gitVersion"),
    ("ServerVersion", "serverVersion"),
    ("ServerVersion", "clientVersion"),
    ("BootstrapStep", "timestamp phase"),
    ("Alerts", "labels.alertname"),
    ("Alerts", "data.alerts"),
    ("Alerts", "data.groups"),
    ("Alerts", "data.resultType"),
)
_INTERNAL_FORM_DEPTH = 6  # Down to Status.ContainerStatuses[].State.Terminated.Reason.


class Identified(NamedTuple):
    """A decoded value and what it is: a kind of the API, or a name in `_OTHER_SHAPES`."""

    kind: str
    group: str | None
    """None if the value does not state it."""
    fields: Fields


def item_kind(list_kind: str | None) -> str | None:
    """Return `Pod` for `PodList`, and None for kubectl's plain `List`."""
    return list_kind.removesuffix("List") or None if list_kind else None


def identify(value: Any, listed_kind: str | None, kinds: Kinds) -> Iterator[Identified]:
    """Yield the objects in a value, each with its kind; none if it is not recognised."""
    if not isinstance(value, dict):
        return
    if "object" in value and "type" in value:  # A watch event.
        value = get_map(value, "object")
    if "metadata" not in value and "name" in value and value.keys() & {"Spec", "InvolvedObject"}:
        value = _from_internal_form(value)
    stated = text(value.get("kind"))
    if stated and stated.endswith("List") and (items := get_maps(value.get("items"))):
        yield from filter(None, (_identify_one(each, item_kind(stated), kinds) for each in items))
    elif found := _identify_one(value, listed_kind, kinds):
        yield found


def _identify_one(fields: Fields, listed_kind: str | None, kinds: Kinds) -> Identified | None:
    kind, api = text(fields.get("kind")) or listed_kind, text(fields.get("apiVersion"))
    group = api.rpartition("/")[0] if api else None
    if not (kind and api) and (link := _self_link(fields)):
        group = link[1] or ""
        kind = kind or kinds.named(link[2]).kind
    if kind is None or (kind == "Config" and "clusters" in fields):
        is_object = "uid" in get_map(fields, "metadata")
        kind = _shape(fields, kinds) or kind or ("Object" if is_object else None)
    return Identified(kind, group, fields) if kind else None


def _self_link(fields: Fields) -> re.Match[str] | None:
    return _SELF_LINK.fullmatch(text(get_map(fields, "metadata").get("selfLink")) or "")


def _shape(fields: Fields, kinds: Kinds) -> str | None:
    for kind, paths in _shapes(kinds):
        if all(path[-1] in get_map(fields, *path[:-1]) for path in paths):
            return kind
    return None


@lru_cache(maxsize=4)
def _shapes(kinds: Kinds) -> list[tuple[str, list[list[str]]]]:
    declared = [(kind.kind, shape) for kind in kinds for shape in kind.shapes]
    return [
        (kind, [path.split(".") for path in shape.split()])
        for kind, shape in (*_OTHER_SHAPES, *declared)
    ]


def _from_internal_form(fields: Fields) -> Fields:
    """Convert what old `cluster-info dump` wrote: Go's field names, with the metadata inline."""
    return {**_lower_first(fields, _INTERNAL_FORM_DEPTH), "metadata": fields}


def _lower_first(value: Any, depth: int) -> Any:
    if depth and isinstance(value, dict):
        return {
            str(k)[:1].lower() + str(k)[1:]: _lower_first(v, depth - 1) for k, v in value.items()
        }
    if depth and isinstance(value, list):
        return [_lower_first(each, depth - 1) for each in value]
    return value
