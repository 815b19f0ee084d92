"""Remove from an object what may be confidential, before it is written anywhere."""

import re
from typing import Any

from analyzer.kinds import Kind
from analyzer.kinds.values import Fields, get_map, get_maps

_COMMON_STATUS = ("conditions", "phase", "observedGeneration")
_NAMED_VALUES = ("env", "httpHeaders")
# What has a command line, in which a password is common. `exec` is that of a probe or a hook.
_WITH_COMMAND = ("containers", "initContainers", "ephemeralContainers", "exec")
_PLATFORM_ANNOTATION = re.compile(r"(?:[\w.-]+\.)?(?:kubernetes|k8s|x-k8s|openshift)\.io/.*")
# The first is a copy of the object, and the second the command line that changed it.
_PRIVATE_ANNOTATION = re.compile(r"last-applied|change-cause|token")


def needs_spec(kind: Kind) -> bool:
    """Return True if the analysis reads more than the common fields, and may have them."""
    return bool(kind.own_columns or kind.details) and kind.kind != "ConfigMap"


def stripped(fields: Fields, *, keep_spec: bool) -> dict[str, Any]:
    """Return an object without its private parts.

    Without `keep_spec`, only its metadata and the common fields of its status are left. That is
    for kinds of which the analysis reads no more, such as ConfigMaps and custom resources.
    """
    if not keep_spec:
        status = {k: v for k, v in get_map(fields, "status").items() if k in _COMMON_STATUS}
        fields = {"metadata": get_map(fields, "metadata"), **({"status": status} if status else {})}
    return _stripped_map(fields, None)


def _stripped(value: Any, key: str) -> Any:
    if key in _NAMED_VALUES:
        items = get_maps(value) if isinstance(value, list) else []
        return [{name: x[name] for name in ("name", "valueFrom") if name in x} for x in items]
    if isinstance(value, list):
        return [_stripped(each, key) for each in value]
    return _stripped_map(value, key) if isinstance(value, dict) else value


def _stripped_map(fields: Fields, key: str | None) -> dict[str, Any]:
    """Strip the map that is the value of `key`, or an item of it."""
    if key == "annotations":
        return {name: value for name, value in fields.items() if _is_harmless(name, value)}
    if key in ("labels", "matchLabels", "selector", "nodeSelector"):
        return dict(fields)  # A label may well be called `env`.
    dropped = ("managedFields", *(("command", "args") if key in _WITH_COMMAND else ()))
    return {name: _stripped(value, name) for name, value in fields.items() if name not in dropped}


def _is_harmless(annotation: str, value: Any) -> bool:
    """Return True for the platform's own annotations. Many tools keep a whole spec in theirs."""
    return (
        bool(_PLATFORM_ANNOTATION.fullmatch(annotation))
        and not _PRIVATE_ANNOTATION.search(annotation)
        and isinstance(value, str)
        and not value.lstrip().startswith(("{", "["))
    )
