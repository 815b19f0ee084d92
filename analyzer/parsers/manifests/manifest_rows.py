"""Turn one identified YAML or JSON value into rows."""

from collections.abc import Callable

from analyzer.kinds import NODES, Kind, Kinds
from analyzer.kinds.conditions import condition_row
from analyzer.kinds.rows import Rows, object_rows
from analyzer.kinds.values import Fields, get_map, text
from analyzer.parsers.kubectl import Command
from analyzer.parsers.manifests import non_api_json
from analyzer.parsers.manifests.errors import UnreadableError
from analyzer.parsers.manifests.events import event_row
from analyzer.parsers.manifests.identify import Identified
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.table import Row

# Nothing of these is read. The name of an old OAuth token is the token itself.
CREDENTIALS = frozenset({"Kubeconfig", "PullSecret", "OAuthAccessToken", "OAuthAuthorizeToken"})

_OTHER_ANSWERS: dict[str, Callable[[Fields], Rows]] = {
    "EtcdAnswer": non_api_json.etcd_answer,
    "ServerVersion": non_api_json.server_version,
    "BootstrapStep": non_api_json.bootstrap_step,
    "Alerts": non_api_json.alerts,
}
_NOT_IN_OBJECTS = CREDENTIALS | {"Event", "Object"}
_EVENT_GROUPS = (None, "", "events.k8s.io")
_SET_BY_THE_API = frozenset({"uid", "resourceVersion", "selfLink", "deletionTimestamp"})


def manifest_rows(found: Identified, kinds: Kinds, command: Command, shared: Row) -> Rows:
    """Return the value's rows, each with the columns in `shared`. Raises `UnreadableError`."""
    if not is_api_object(found):
        return [(table, {**shared, **row}) for table, row in other_rows(found, kinds, command)]
    kind = kinds.of(found.kind, found.group)
    identity = identity_of(found, kind, kinds)
    return object_rows(kinds, kind, [found.fields], [{**identity, **shared}]) if identity else ()


def is_api_object(found: Identified) -> bool:
    """Return True for what belongs in `objects`: no event, credential or other program's answer."""
    if found.group is None and (found.kind in _OTHER_ANSWERS or found.kind == "Condition"):
        return False
    return found.kind not in _NOT_IN_OBJECTS


def other_rows(found: Identified, kinds: Kinds, command: Command) -> Rows:
    """Return the rows of a value that is no API object. Raises `UnreadableError`."""
    if found.kind == "Event" and found.group in _EVENT_GROUPS:
        return [(EVENTS, event_row(found.fields))]
    if found.kind == "Condition":
        return _lone_condition(found.fields, kinds, command)
    return _OTHER_ANSWERS[found.kind](found.fields) if found.kind in _OTHER_ANSWERS else ()


def identity_of(found: Identified, kind: Kind, kinds: Kinds) -> dict[str, str | None] | None:
    """Return the form, group, namespace and name of an API object. Raises `UnreadableError`."""
    metadata = get_map(found.fields, "metadata")
    # An Insights archive keeps only the name of an operator's resource, and puts it at the top.
    named = found.fields if found.group == "operator.openshift.io" and not metadata else metadata
    if not (name := text(named.get("name"))):
        # Lists, configuration files and the API's error answers have a kind but no name.
        if kinds.declared(kind.kind) and "generateName" not in metadata:
            raise UnreadableError("has no name")
        return None
    is_stored = (
        text(metadata.get("creationTimestamp"))
        or metadata.keys() & _SET_BY_THE_API
        or get_map(found.fields, "status")
    )
    return {
        "form": "object" if is_stored else "manifest",
        "group": found.group,
        "namespace": text(metadata.get("namespace")),
        "name": name,
    }


def _lone_condition(fields: Fields, kinds: Kinds, command: Command) -> Rows:
    """Yield a condition that was pasted without its object, if its kind can be told."""
    row = condition_row(fields)
    asked = kinds.named(command.only_type) if command.only_type else None
    kind = kinds.with_condition(row["type"] or "") or (
        NODES if "lastHeartbeatTime" in fields else asked
    )
    if kind and row["type"]:
        name = command.only_name if kind.is_like(asked) else None
        namespace = command.namespace if name and kind.namespaced else None
        yield CONDITIONS, {**row, "kind": kind.kind, "namespace": namespace, "name": name}
