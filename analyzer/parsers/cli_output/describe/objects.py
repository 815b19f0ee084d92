"""Read the output of `kubectl describe`, whole or with its first lines cut off."""

import re

from analyzer.kinds import NODES, PODS, Kind
from analyzer.kinds.declaration import Cells
from analyzer.kinds.forms import Description, Section
from analyzer.kinds.rows import Rows, object_rows
from analyzer.kinds.values import as_map, get_map, parse_time, text, texts
from analyzer.parsers.cli_output.describe.conditions import (
    LEFT_OUT,
    dated_condition,
    whole_condition,
)
from analyzer.parsers.cli_output.describe.tree import ENTRY, as_manifest, read_tree
from analyzer.parsers.cli_output.get.tables import read_described_events
from analyzer.parsers.cli_output.paste import ELLIPSIS, Paste, distinct_name
from analyzer.parsers.manifests.errors import UnreadableError
from analyzer.parsers.manifests.identify import identify
from analyzer.parsers.manifests.manifest_rows import manifest_rows
from analyzer.schema.objects import CONDITIONS, CONTAINERS
from analyzer.schema.table import Row

_HEAD = re.compile(r"\s*Name:\s+\S+")
# Keys at which people begin to copy. Below a `describe` command, any key will do.
_LATER_KEY = re.compile(
    r"\s*(?:Namespace|Labels|Annotations|Status|(?:Init )?Containers|(?:Last )?State|API Version"
    r"|Roles|Taints):(?:\s|$)"
)
_SAFE_TO_QUOTE = re.compile(
    r"\s*(?:Name|Namespace|Status|Containers|(?:Last )?State|Conditions|Roles|Taints|Kind):"
)
_CONTAINER_KEYS = ("State", "Last State", "Restart Count")
_DAMAGED_CONDITION = re.compile(r"\s*\w+\s+(?:True|False|Unknown)\s+[A-Z][a-z]{2},.*")


def read_description(paste: Paste, index: int) -> int | None:
    """Read one object's description, with its conditions and events."""
    line = paste.lines[index]
    if not _HEAD.fullmatch(line) and not _may_lack_its_head(paste, index):
        return None
    tree, end = read_tree(paste, index)
    if "Name" not in tree:
        _restore_containers(tree)
    if not (kind := _kind(paste, tree)):
        paste.searched_to = end
        return None
    is_asked_for = kind.is_like(paste.asked_kind) and paste.asked.verb == "describe"
    name = text(tree["Name"].value) or (paste.asked.only_name if is_asked_for else None)
    name = name and distinct_name(name, paste.described_masks[kind.kind])
    namespace = text(tree["Namespace"].value) if "Namespace" in tree else paste.namespace
    namespace = namespace if kind.namespaced else None
    paste.start_listing(index, f"{kind.kind} {name}")
    paste.has_output |= is_asked_for
    paste.is_output_whole &= not any(map(ELLIPSIS.match, tree.lines))
    moment = paste.moment
    # Events alone show nothing of a pod's state.
    if kind is not PODS or {key for key, _ in tree.children} - {"Name", "Namespace", "Events"}:
        _read_object(paste, tree, kind, {"form": "describe", "namespace": namespace, "name": name})
    else:
        paste.is_output_whole = False
    if "Events" in tree and not tree["Events"].value:
        # The events of an object that has no namespace are kept in `default`.
        scope = namespace if kind.namespaced and "Namespace" not in tree else namespace or "default"
        shared: Cells = {"OBJECT": f"{kind.kind}/{name or ''}", "NAMESPACE": scope}
        end = read_described_events(paste, tree["Events"].index + 1, shared)
    paste.moment = moment
    return end


def _may_lack_its_head(paste: Paste, index: int) -> bool:
    line = paste.lines[index]
    if index < paste.searched_to or not ENTRY.fullmatch(line):
        return False
    is_output = paste.asked.verb == "describe" and paste.follows_command(index)
    return bool(_LATER_KEY.match(line)) or (is_output and not line.lower().startswith("error"))


def _restore_containers(tree: Description) -> None:
    """Put back `Containers:` above a paste that begins inside it."""
    containers = [each for each in tree.children if _is_container(each[1])]
    if _is_container(tree):
        first = next(child for key, child in tree.children if key in _CONTAINER_KEYS)
        keys = [each for each in tree.children if each[1].indent >= first.indent]
        containers.insert(0, ("", Section(children=keys)))
    if containers and "Containers" not in tree:
        tree.children.insert(0, ("Containers", Section(children=containers)))


def _is_container(section: Section) -> bool:
    states = (section[key].value for key in ("State", "Last State"))
    return any(state in ("Running", "Waiting", "Terminated") for state in states)


def _kind(paste: Paste, tree: Description) -> Kind | None:
    """Return the kind that a description states, or that its keys or the command show."""
    if "Kind" in tree and "API Version" in tree:
        return paste.kinds.of(tree["Kind"].value, tree["API Version"].value.rpartition("/")[0])
    keys = {key for key, _ in tree.children} | {" ".join(line.split()) for line in tree.more}
    fitting = {
        kind: max(map(len, marks))
        for kind in paste.kinds
        if (marks := [mark for mark in kind.describe if mark <= keys])
    }
    asked = paste.asked_kind if paste.asked.verb == "describe" else None
    if fitting:
        return asked if asked in fitting else max(fitting, key=fitting.__getitem__)
    if any(_is_container(container) for _, container in tree["Containers"].children):
        return PODS
    if asked and (paste.has_output or paste.follows_command(tree.index)):
        return asked
    conditions = filter(None, map(dated_condition, tree.lines if "Name" in tree else ()))
    if first := next(conditions, None):
        return paste.kinds.with_condition(first["type"] or "") or (first["heartbeat"] and NODES)
    return None


def _read_object(paste: Paste, tree: Description, kind: Kind, identity: Row) -> None:
    if _has_lost_indentation(tree):
        paste.problem(tree.index, "this description was left out: it has lost its indentation")
        return
    is_generic = "API Version" in tree or _has_generic_keys(tree)
    conditions = {} if is_generic else _conditions(paste, tree, kind)
    # A healthy kubelet renews its lease every ten seconds, which dates the output.
    if any((row["type"], row["status"]) == ("Ready", "True") for row in conditions.values()):
        renewed = (each.value for key, each in tree.walk() if key == "RenewTime")
        paste.moment = paste.moment or parse_time(next(renewed, None))
    cited = _line_to_cite(paste, tree)
    try:
        for table, row in _rows(paste, tree, kind, identity, is_generic=is_generic):
            # Without its name, it is no object that anything could refer to.
            if identity["name"] or table in (CONDITIONS, CONTAINERS):
                paste.add(table, cited, row)
    except UnreadableError as error:
        paste.problem(tree.index, f"the object described here {error}; it was left out")
    for index, row in conditions.items():
        paste.add(CONDITIONS, index, {**row, **identity, "kind": kind.kind})


def _line_to_cite(paste: Paste, tree: Description) -> int:
    """Return the first line that is safe to quote. A cut paste may begin with an environment."""
    lines = enumerate(tree.lines, tree.index)
    safe = (index for index, line in lines if _SAFE_TO_QUOTE.match(line))
    return next(safe, paste.command_index if paste.command else tree.index)


def _has_generic_keys(tree: Description) -> bool:
    """Return True for the form that kubectl prints for a kind that has no describer of its own."""
    return "Conditions" in tree["Status"] or bool(tree["Spec"].children)


def _has_lost_indentation(tree: Description) -> bool:
    if "Name" not in tree:
        return False
    keys = ("Metadata",) if "API Version" in tree else ("Pod Template", "Containers")
    nested = next((tree[key] for key in keys if key in tree), None)
    if not nested or nested.value or (nested is tree.children[-1][1] and not nested.children):
        return False
    return not nested.children or nested.children[0][1].indent - nested.indent < 2


def _rows(paste: Paste, tree: Description, kind: Kind, identity: Row, *, is_generic: bool) -> Rows:
    if not is_generic:
        yield from object_rows(paste.kinds, kind, [tree], [identity])
        return
    fields = as_manifest(tree)
    fields["kind"] = tree["Kind"].value or kind.kind
    fields["metadata"] = {
        **get_map(fields, "metadata"),
        "name": identity["name"],
        "namespace": identity["namespace"],
        "labels": as_map(texts(tree["Labels"].items)),
    }
    for found in identify(fields, None, paste.kinds):
        yield from manifest_rows(found, paste.kinds, paste.asked, {"form": "describe"})


def _conditions(paste: Paste, tree: Description, kind: Kind) -> dict[int, Row]:
    """Return the rows of the table of conditions, by the index of their line."""
    if kind is not NODES:
        start = tree["Conditions"].index if "Conditions" in tree else len(paste.lines)
        rows = enumerate(tree.lines[start - tree.index :], start)
        return {index: row for index, line in rows if (row := whole_condition(line))}
    conditions = {}
    for index, line in enumerate(tree.lines, tree.index):
        if row := dated_condition(line):
            conditions[index] = row
        elif _DAMAGED_CONDITION.fullmatch(line):
            paste.problem(index, LEFT_OUT)
    return conditions
