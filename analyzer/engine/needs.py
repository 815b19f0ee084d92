"""Work out from the commands in a rule's TOML file which parts of a collection it needs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from analyzer.engine.registry import LoadedRule
from analyzer.kinds import BUILT_IN
from analyzer.parsers.kubectl import parse_command
from analyzer.schema.collection import PARTS, Part

_BUNDLE = r"cluster-info dump|adm must-gather$"
# The commands whose output each part holds.
_COMMANDS: dict[Part, re.Pattern[str]] = {
    "objects": re.compile(rf"\b(?:kubectl|oc) get (?!--raw)|adm inspect|{_BUNDLE}"),
    "pod-logs": re.compile(rf" logs (?:POD|\{{)|{_BUNDLE}"),
    "control-plane-logs": re.compile(rf" logs (?!\{{)|adm inspect|{_BUNDLE}"),
    "kubelet-logs": re.compile(r"-u kubelet\b|adm must-gather$"),
    "dumps": re.compile(r"/debug/pprof/goroutine"),
}
# `whystuck collect` cannot replace these, though it may get something of the same part.
_OUT_OF_REACH = re.compile(r"^ssh |/pods/POD|gather_audit_logs")
_NODE_PARTS = frozenset({"kubelet-logs", "dumps"})


@dataclass(frozen=True)
class Needs:
    """What `whystuck collect` must get for one rule."""

    parts: frozenset[Part]
    """All that is worth collecting for the rule. Empty if the API serves none of it."""
    main_parts: frozenset[Part]
    """What its `collect` commands get. Without all of that, a clear check is partial."""
    kinds: frozenset[str]
    """The kinds that those commands list."""
    judged_kinds: frozenset[str]
    """The first kind of each command: without it, the rule has nothing to judge."""
    custom_resources: bool
    """Whether it judges objects of kinds that are not declared."""

    @property
    def is_of_node(self) -> bool:
        """True if its data comes from one node's kubelet."""
        return bool(self.main_parts) and self.main_parts <= _NODE_PARTS


@lru_cache(maxsize=256)
def needs_of(entry: LoadedRule) -> Needs:
    """Return a rule's needs. One with no `collect` command and no kind may need anything."""
    sheet = entry.sheet
    commands = [each for each in (sheet.collect, sheet.openshift_collect) if each]
    lists = [[BUILT_IN.named(word).kind for word in parse_command(x).types] for x in commands]
    lists += [[each.kind] for each in entry.rule.kinds]
    kinds = frozenset(kind for each in lists for kind in each)
    main = _parts_of(commands)
    if kinds:
        main |= {"objects"}
    parts = main
    if main:
        steps = (*sheet.now, *sheet.confirm)
        parts |= _parts_of(x for step in steps for x in (step.command, step.openshift_command))
        parts |= {part for part in PARTS if part in sheet.also_collect}
    elif not commands:
        parts = frozenset(PARTS)
    return Needs(
        parts=parts,
        main_parts=main,
        kinds=kinds,
        judged_kinds=frozenset(each[0] for each in lists if each),
        custom_resources="custom-resources" in sheet.also_collect,
    )


def can_replace(command: str) -> bool:
    """Return True if `whystuck collect` gets what a sheet's `collect` command gets."""
    return bool(_parts_of([command])) and not _OUT_OF_REACH.search(command)


def _parts_of(commands: Iterable[str | None]) -> frozenset[Part]:
    return frozenset(
        part for each in commands for part, form in _COMMANDS.items() if each and form.search(each)
    )
