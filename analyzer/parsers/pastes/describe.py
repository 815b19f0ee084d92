"""Read the output of `kubectl describe`, whole or with its first lines cut off."""

import re

from analyzer.kinds import NODES, PODS, Kind
from analyzer.kinds.declaration import Cells
from analyzer.kinds.forms import Description, Section
from analyzer.kinds.rows import Rows, object_rows
from analyzer.kinds.values import as_map, get_map, parse_time, text, texts
from analyzer.parsers.objects.identify import identify
from analyzer.parsers.objects.manifest_rows import manifest_rows
from analyzer.parsers.objects.refusals import RefusedError
from analyzer.parsers.pastes.conditions import LEFT_OUT, dated_condition, whole_condition
from analyzer.parsers.pastes.get_tables import read_described_events
from analyzer.parsers.pastes.outline import ENTRY, as_manifest, read_outline
from analyzer.parsers.pastes.paste import ELLIPSIS, Paste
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
    line = paste.lines[index]
    if not _HEAD.fullmatch(line) and not _may_lack_its_head(paste, index):
        return None
    outline, end = read_outline(paste, index)
    if "Name" not in outline:
        _restore_containers(outline)
    if not (kind := _kind(paste, outline)):
        paste.searched_to = end
        return None
    is_asked_for = kind.is_like(paste.asked_kind) and paste.asked.verb == "describe"
    name = text(outline["Name"].value) or (paste.asked.only_name if is_asked_for else None)
    namespace = text(outline["Namespace"].value) if "Namespace" in outline else paste.namespace
    namespace = namespace if kind.namespaced else None
    paste.start_listing(index, f"{kind.kind} {name}")
    paste.has_output |= is_asked_for
    paste.is_output_whole &= not any(map(ELLIPSIS.match, outline.lines))
    moment = paste.moment
    _read_object(paste, outline, kind, {"form": "describe", "namespace": namespace, "name": name})
    if "Events" in outline and not outline["Events"].value:
        # The events of an object that has no namespace are kept in `default`.
        scope = (
            namespace if kind.namespaced and "Namespace" not in outline else namespace or "default"
        )
        shared: Cells = {"OBJECT": f"{kind.kind}/{name or ''}", "NAMESPACE": scope}
        end = read_described_events(paste, outline["Events"].index + 1, shared)
    paste.moment = moment
    return end


def _may_lack_its_head(paste: Paste, index: int) -> bool:
    line = paste.lines[index]
    if index < paste.searched_to or not ENTRY.fullmatch(line):
        return False
    is_output = paste.asked.verb == "describe" and paste.follows_command(index)
    return bool(_LATER_KEY.match(line)) or (is_output and not line.lower().startswith("error"))


def _restore_containers(outline: Description) -> None:
    """Put back `Containers:` above a paste that begins inside it."""
    containers = [each for each in outline.children if _is_container(each[1])]
    if _is_container(outline):
        first = next(child for key, child in outline.children if key in _CONTAINER_KEYS)
        keys = [each for each in outline.children if each[1].indent >= first.indent]
        containers.insert(0, ("", Section(children=keys)))
    if containers and "Containers" not in outline:
        outline.children.insert(0, ("Containers", Section(children=containers)))


def _is_container(section: Section) -> bool:
    states = (section[key].value for key in ("State", "Last State"))
    return any(state in ("Running", "Waiting", "Terminated") for state in states)


def _kind(paste: Paste, outline: Description) -> Kind | None:
    if "Kind" in outline and "API Version" in outline:
        return paste.kinds.of(
            outline["Kind"].value, outline["API Version"].value.rpartition("/")[0]
        )
    keys = {key for key, _ in outline.children} | {" ".join(line.split()) for line in outline.more}
    fitting = {
        kind: max(map(len, marks))
        for kind in paste.kinds
        if (marks := [mark for mark in kind.describe if mark <= keys])
    }
    asked = paste.asked_kind if paste.asked.verb == "describe" else None
    if fitting:
        return asked if asked in fitting else max(fitting, key=fitting.__getitem__)
    if any(_is_container(container) for _, container in outline["Containers"].children):
        return PODS
    if asked and (paste.has_output or paste.follows_command(outline.index)):
        return asked
    conditions = filter(None, map(dated_condition, outline.lines if "Name" in outline else ()))
    if first := next(conditions, None):
        return paste.kinds.with_condition(first["type"] or "") or (first["heartbeat"] and NODES)
    return None


def _read_object(paste: Paste, outline: Description, kind: Kind, identity: Row) -> None:
    if _has_lost_indentation(outline):
        paste.problem(outline.index, "this description was left out: it has lost its indentation")
        return
    is_generic = "API Version" in outline or _has_generic_keys(outline)
    conditions = {} if is_generic else _conditions(paste, outline, kind)
    # A healthy kubelet renews its lease every ten seconds, which dates the output.
    if any((row["type"], row["status"]) == ("Ready", "True") for row in conditions.values()):
        renewed = (each.value for key, each in outline.walk() if key == "RenewTime")
        paste.moment = paste.moment or parse_time(next(renewed, None))
    cited = _line_to_cite(paste, outline)
    try:
        for table, row in _rows(paste, outline, kind, identity, is_generic=is_generic):
            # Without its name, it is no object that anything could refer to.
            if identity["name"] or table in (CONDITIONS, CONTAINERS):
                paste.add(table, cited, row)
    except RefusedError as error:
        paste.problem(outline.index, f"the object described here {error}; it was left out")
    for index, row in conditions.items():
        paste.add(CONDITIONS, index, {**row, **identity, "kind": kind.kind})


def _line_to_cite(paste: Paste, outline: Description) -> int:
    """Return the first line that is safe to quote. A cut paste may begin with an environment."""
    lines = enumerate(outline.lines, outline.index)
    safe = (index for index, line in lines if _SAFE_TO_QUOTE.match(line))
    return next(safe, paste.command_index if paste.command else outline.index)


def _has_generic_keys(outline: Description) -> bool:
    return "Conditions" in outline["Status"] or bool(outline["Spec"].children)


def _has_lost_indentation(outline: Description) -> bool:
    if "Name" not in outline:
        return False
    keys = ("Metadata",) if "API Version" in outline else ("Pod Template", "Containers")
    nested = next((outline[key] for key in keys if key in outline), None)
    if not nested or nested.value or (nested is outline.children[-1][1] and not nested.children):
        return False
    return not nested.children or nested.children[0][1].indent - nested.indent < 2


def _rows(
    paste: Paste, outline: Description, kind: Kind, identity: Row, *, is_generic: bool
) -> Rows:
    if not is_generic:
        yield from object_rows(paste.kinds, kind, outline, identity)
        return
    fields = as_manifest(outline)
    fields["kind"] = outline["Kind"].value or kind.kind
    fields["metadata"] = {
        **get_map(fields, "metadata"),
        "name": identity["name"],
        "namespace": identity["namespace"],
        "labels": as_map(texts(outline["Labels"].items)),
    }
    for found in identify(fields, None, paste.kinds):
        yield from manifest_rows(found, paste.kinds, paste.asked, "describe")


def _conditions(paste: Paste, outline: Description, kind: Kind) -> dict[int, Row]:
    """Return the rows of the table of conditions, by the index of their line."""
    if kind is not NODES:
        start = outline["Conditions"].index if "Conditions" in outline else len(paste.lines)
        rows = enumerate(outline.lines[start - outline.index :], start)
        return {index: row for index, line in rows if (row := whole_condition(line))}
    conditions = {}
    for index, line in enumerate(outline.lines, outline.index):
        if row := dated_condition(line):
            conditions[index] = row
        elif _DAMAGED_CONDITION.fullmatch(line):
            paste.problem(index, LEFT_OUT)
    return conditions
