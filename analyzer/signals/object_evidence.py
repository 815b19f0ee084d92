"""Quote what objects and their events say, for the evidence and the commands of a finding."""

import re
from difflib import get_close_matches

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.table import Row
from analyzer.signals.indexes import SimilarWords
from analyzer.signals.snapshot import CURRENT_SECONDS, KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

_KUBELET_WRAPPING = re.compile(
    r'(?:failed to "StartContainer" for "[^"]*" with \w+: |probeType=.*? output=)"(.*)"\]?'
    r'|\w+ probe for "[^"]*" failed \(failure\): (.*)'
)


def message_of(row: Row) -> str:
    """Return a message on one line, and without the escapes and wrapping of the kubelet's log."""
    message = " ".join(re.sub(r'\\+"', '"', row["message"] or "").split())
    wrapped = _KUBELET_WRAPPING.fullmatch(message)
    return (wrapped[1] or wrapped[2] or "") if wrapped else message


def shortened(error: str, most: int = 240) -> str:
    """Cut the middle out of a long error. Go programs put the cause at the end."""
    return error if len(error) <= most else f"{error[: most // 3]} ... {error[-2 * most // 3 :]}"


def quote_condition(condition: Row, duration: str = "") -> str:
    """Return words such as `Ready=False for 5m00s: the bucket is missing`."""
    said = message_of(condition) or condition["reason"]
    return f"{condition['type']}={condition['status']}{duration}" + (f": {said}" if said else "")


def current_warning(resource: KubeObject, *reasons: str) -> Row | None:
    """Return its newest Warning event, of any reason or one of those given, if that is recent."""
    warnings = (
        each
        for each in resource.events
        if (each["reason"] in reasons if reasons else each["type"] == "Warning")
    )
    return next((each for each in warnings if (each["ago"] or 0) <= CURRENT_SECONDS), None)


def cite_warning(resource: KubeObject) -> list[Evidence]:
    """Cite an object's newest Warning event, if it has a recent one."""
    if not (warning := current_warning(resource)):
        return []
    return [cite(warning, "Warning", f"{warning['reason']}: {message_of(warning)}")]


@remembered
def named_alike(missing: KubeObject, least_similarity: float = 0.8) -> KubeObject | None:
    """Return the object of the same kind and namespace whose name is nearest to a missing one's."""
    name, snapshot = missing.name or "", missing.snapshot
    candidates = _names(snapshot, missing.kind, missing.namespace).near(name)
    nearest = get_close_matches(name, candidates, n=1, cutoff=least_similarity)
    return snapshot.find(missing.kind, missing.namespace, nearest[0]) if nearest else None


@remembered
def _names(snapshot: Snapshot, kind: str, namespace: str | None) -> SimilarWords:
    return SimilarWords(each.name for each in snapshot.listed(kind, namespace) if each.name)


def resource_name(resource: KubeObject) -> str:
    """Return the word by which kubectl knows an object's kind, such as `bucket.example.com`."""
    group = resource["group"] if "." in (resource["group"] or "") else None
    kind = resource.kind.lower()
    return f"{kind}.{group}" if group and "." not in kind else kind
