"""Turn one identified YAML or JSON value into rows."""

from collections.abc import Callable

from analyzer.kinds import NODES, Kinds
from analyzer.kinds.rows import Rows, condition_row, object_rows
from analyzer.kinds.values import Fields, get_map, text
from analyzer.parsers.kubectl import Command
from analyzer.parsers.manifests import non_api_json
from analyzer.parsers.manifests.errors import UnreadableError
from analyzer.parsers.manifests.events import event_rows
from analyzer.parsers.manifests.identify import Identified
from analyzer.schema.objects import CONDITIONS

# Nothing of these is read. The name of an old OAuth token is the token itself.
CREDENTIALS = frozenset({"Kubeconfig", "PullSecret", "OAuthAccessToken", "OAuthAuthorizeToken"})

_REPORTS: dict[str, Callable[[Fields], Rows]] = {
    "EtcdAnswer": non_api_json.etcd_answer,
    "ServerVersion": non_api_json.server_version,
    "BootstrapStep": non_api_json.bootstrap_step,
    "Alerts": non_api_json.alerts,
}
_SET_BY_THE_API = frozenset({"uid", "resourceVersion", "selfLink", "deletionTimestamp"})


def manifest_rows(found: Identified, kinds: Kinds, command: Command, form: str = "") -> Rows:
    """Return the value's rows. Raises `UnreadableError`, perhaps only when they are read."""
    if found.kind == "Event":
        return event_rows(found.fields) if found.group in (None, "", "events.k8s.io") else iter(())
    if found.group is None and found.kind in _REPORTS:
        return _REPORTS[found.kind](found.fields)
    if found.group is None and found.kind == "Condition":
        return _lone_condition(found.fields, kinds, command)
    if found.kind in CREDENTIALS or found.kind == "Object":
        return iter(())
    kind, metadata = kinds.of(found.kind, found.group), get_map(found.fields, "metadata")
    # An Insights archive keeps only the name of an operator's resource, and puts it at the top.
    named = found.fields if found.group == "operator.openshift.io" and not metadata else metadata
    if not (name := text(named.get("name"))):
        # Lists, configuration files and the API's error answers have a kind but no name.
        if kinds.declared(kind.kind) and "generateName" not in metadata:
            raise UnreadableError("has no name")
        return iter(())
    identity = {
        "form": form or _form(found.fields),
        "group": found.group,
        "namespace": text(metadata.get("namespace")),
        "name": name,
    }
    return object_rows(kinds, kind, found.fields, identity)


def _form(fields: Fields) -> str:
    metadata = get_map(fields, "metadata")
    is_stored = metadata.keys() & _SET_BY_THE_API or text(metadata.get("creationTimestamp"))
    return "object" if is_stored or get_map(fields, "status") else "manifest"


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
