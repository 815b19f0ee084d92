"""Decide which kinds a YAML or JSON list holds in full, for the table `object_lists`."""

import re
from collections.abc import Collection, Iterator

from analyzer.kinds import Kind, Kinds
from analyzer.parsers.kubectl import Command
from analyzer.schema.table import Row

# Where must-gather and troubleshoot.sh keep the list of one resource in one namespace.
_LIST_FILES = [
    re.compile(r"(?:^|/)namespaces/(?P<namespace>[^/]+)/[^/]+/(?P<plural>[a-z]+)\.(?:yaml|json)$"),
    re.compile(r"(?:^|/)cluster-resources/(?P<plural>[a-z-]+)/(?P<namespace>[a-z0-9-]+)\.json$"),
]
# A default must-gather has a file for every object of these resources, and no list of them.
_GATHERED_FOLDER = re.compile(
    r"cluster-scoped-resources/[^/]+/(nodes|storageclasses|persistentvolumes"
    r"|volumeattachments|clusteroperators|machineconfigpools|certificatesigningrequests)/[^/]+$"
)


def asked_lists(command: Command, kinds: Kinds, namespace: str | None = None) -> Iterator[Row]:
    """Yield what a command lists whole. `namespace` is the one that its output names."""
    namespace = None if command.all_namespaces else command.namespace or namespace
    for kind in map(kinds.named, command.types if command.lists_all else ()):
        if kind.kind != "Event" and (namespace or command.all_namespaces or not kind.namespaced):
            yield list_row(kind, namespace, certain=True)


def manifest_lists(
    path: str,
    command: Command,
    kinds: Kinds,
    stated: Kind | None,
    seen: Collection[tuple[Kind, str | None]],
) -> list[Row]:
    """Return what an undamaged list holds whole, given the kinds and namespaces `seen` in it."""
    if command.types and not command.lists_all:
        return []
    if asked := list(asked_lists(command, kinds)):
        return asked
    file = next(filter(None, (pattern.search(path) for pattern in _LIST_FILES)), None)
    if file and (kind := stated or kinds.declared(file["plural"])) and kind.namespaced:
        is_as_named = all(each == (kind, file["namespace"]) for each in seen)
        if is_as_named and kind.kind != "Event":
            return [list_row(kind, file["namespace"], certain=True)]
    # kubectl's `List` may hold a few objects that were asked for by name. The API's lists do not.
    if not stated and not command.lists_all:
        return []
    return [
        list_row(kind, namespace, certain=command.lists_all)
        for kind, namespace in seen
        if namespace or not kind.namespaced
    ]


def folder_lists(path: str, kinds: Kinds) -> list[Row]:
    """Return what the folder of a must-gather's file should hold whole."""
    folder = _GATHERED_FOLDER.search(path)
    return [list_row(kinds.named(folder[1]), None, certain=False)] if folder else []


def list_row(kind: Kind, namespace: str | None, *, certain: bool) -> Row:
    """Return a row of `OBJECT_LISTS`, without its place."""
    scope = namespace if kind.namespaced else None
    return {"kind": kind.kind, "namespace": scope, "certain": certain}
