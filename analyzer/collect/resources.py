"""Decide which resources to list: the declared kinds, and custom resources."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from analyzer.collect.plan import is_name
from analyzer.collect.urls import Resource
from analyzer.kinds import Kind
from analyzer.kinds.values import Fields, get_map, get_maps, text

Groups: TypeAlias = Mapping[str, tuple[str, ...]]
"""The versions of each API group that the cluster serves, the preferred one first."""

EVENTS = Resource("", "events", ("v1",), namespaced=True, kind="Event")

# What the namespace controller writes into the conditions of a namespace that it cannot empty.
_REMAINING = re.compile(r"([a-z0-9]+)\.([a-z0-9.-]*) has \d+ resource instances")


def served_groups(api_groups: Fields) -> Groups:
    """Read the answer to `/apis`."""
    groups = {"": ("v1",)} | {
        str(group["name"]): _names(
            [get_map(group, "preferredVersion"), *get_maps(group.get("versions"))], "version"
        )
        for group in get_maps(api_groups.get("groups"))
        if is_name(group.get("name"))
    }
    return {name: versions for name, versions in groups.items() if versions}


def declared_resources(kinds: Iterable[Kind], groups: Groups) -> Iterator[Resource]:
    """Yield the resources of the declared kinds that the cluster may serve, but never Secrets."""
    for kind in kinds:
        served = [each for each in kind.groups if each in groups]
        # `extensions` serves the same objects as the group that replaced it.
        for group in [each for each in served if each != "extensions"] or served:
            if not _is_secrets(group, kind.plural):
                yield Resource(group, kind.plural, groups[group], kind.namespaced, kind.kind)


def defined_resource(definition: Fields, groups: Groups) -> Resource | None:
    """Return the resource that a CustomResourceDefinition defines, if it is served."""
    spec = get_map(definition, "spec")
    group, names = text(spec.get("group")), get_map(spec, "names")
    if not group or group not in groups or not is_name(names.get("plural")):
        return None
    # The stored version needs no conversion webhook, which may be what is broken.
    served = [each for each in get_maps(spec.get("versions")) if each.get("served")]
    versions = _names(sorted(served, key=lambda each: not each.get("storage")), "name")
    namespaced = spec.get("scope") != "Cluster"
    return Resource(
        group, names["plural"], versions or groups[group], namespaced, text(names.get("kind"))
    )


def remaining_resources(namespace: Fields, groups: Groups) -> Iterator[Resource]:
    """Yield the resources that a namespace names as left in it, but never Secrets."""
    for condition in get_maps(get_map(namespace, "status").get("conditions")):
        for plural, group in _REMAINING.findall(text(condition.get("message")) or ""):
            if group in groups and is_name(plural) and not _is_secrets(group, plural):
                yield Resource(group, plural, groups[group], namespaced=True, kind=None)


def _is_secrets(group: str, plural: str) -> bool:
    return (group, plural) == ("", "secrets")


def _names(items: Iterable[Fields], key: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each[key] for each in items if is_name(each.get(key))))
