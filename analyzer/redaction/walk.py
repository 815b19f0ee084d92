"""Visit every text in a result, whatever fields its types have or will have."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from analyzer.engine.result import Advice, Check, Cluster, Coverage, ErrorEntry, Finding, Gate
from analyzer.engine.why import Answer, Blocker
from analyzer.schema.picture import Span

# These fields hold whystuck's own words. Any other, a new one too, is redacted.
_OWN_FIELDS: Mapping[type, tuple[str, ...]] = {
    Advice: ("fix_status", "fixes"),
    Answer: ("status",),
    Blocker: ("end",),
    Check: ("status", "could_explain"),
    Cluster: ("openshift_version", "kubernetes_version", "platform"),
    Coverage: ("source",),
    ErrorEntry: ("level", "covered_by", "benign"),
    Finding: ("id", "caused_by", "may_explain"),
    Gate: ("fail_on", "require"),
    Span: ("tone",),
}
_OWN_IN_ANY_TYPE = ("rule", "fingerprint", "severity", "confidence", "kind", "sha256")

Rewrite = Callable[[str, str], str]
"""Takes a text and the name of the field that holds it."""


def rewritten(value: Any, rewrite: Rewrite, field: str = "") -> Any:
    """Return a copy of `value` with each text rewritten."""
    if isinstance(value, str):
        return rewrite(value, field)
    if isinstance(value, Mapping):
        return {
            rewritten(key, rewrite): rewritten(each, rewrite, str(key))
            for key, each in value.items()
        }
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(rewritten(x, rewrite, name) for name, x in _parts(value).items())
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(rewritten(each, rewrite, field) for each in value)
    if is_dataclass(value):
        value = copy.copy(value)
        for name, each in _parts(value).items():
            object.__setattr__(value, name, rewritten(each, rewrite, name))
    return value


def records(value: Any) -> Iterator[Mapping[str, Any]]:
    """Yield the fields of every dataclass, named tuple and mapping in `value`."""
    if is_dataclass(value):
        yield {each.name: getattr(value, each.name) for each in fields(value)}
    elif isinstance(value, Mapping) or hasattr(value, "_asdict"):
        yield _parts(value)
    is_collection = isinstance(value, list | tuple | set | frozenset)
    for each in value if is_collection else _parts(value).values():
        yield from records(each)


def _parts(value: Any) -> Mapping[str, Any]:
    """Return by name the parts of a value that may hold text from the input."""
    if is_dataclass(value):
        own = next((names for kind, names in _OWN_FIELDS.items() if isinstance(value, kind)), ())
        names = (each.name for each in fields(value) if each.name not in own + _OWN_IN_ANY_TYPE)
        return {name: getattr(value, name) for name in names}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    return value if isinstance(value, Mapping) else {}
