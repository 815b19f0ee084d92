"""Which parts of a collection a rule needs, and which failed call explains a check's gap.

A rule's sheet already says what it lacks and which commands get that, so its needs are read from
there. A new rule has nothing more to declare.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from analyzer.engine.registry import LoadedRule
from analyzer.kinds import BUILT_IN
from analyzer.parsers.kubectl import parse_command
from analyzer.schema.collection import COLLECT_CALLS, describe_failure
from analyzer.tables import Tables
from analyzer.wording import listed

_BUNDLE = r"cluster-info dump|adm must-gather$"
# The commands whose output each part holds.
_COMMANDS = {
    "objects": re.compile(rf"\b(?:kubectl|oc) get (?!--raw)|adm inspect|{_BUNDLE}"),
    "pod-logs": re.compile(rf" logs (?:POD|\{{)|{_BUNDLE}"),
    "control-plane-logs": re.compile(rf" logs (?!\{{)|adm inspect|{_BUNDLE}"),
    "kubelet-logs": re.compile(r"-u kubelet\b|adm must-gather$"),
    "dumps": re.compile(r"/debug/pprof/goroutine"),
}
_LACKS = {
    "objects": re.compile(r"\b(?:events|conditions|machines)\b"),
    "kubelet-logs": re.compile(r"kubelet log|log of a kubelet"),
    "dumps": re.compile(r"goroutine dump"),
}
# `whystuck collect` cannot replace these, though it may get something of the same part.
_OUT_OF_REACH = re.compile(r"^ssh |/pods/POD|gather_audit_logs")
# The list that chooses whose logs and dumps a part reads.
_CHOSEN_FROM = {
    "pod-logs": "Pod",
    "control-plane-logs": "Pod",
    "kubelet-logs": "Node",
    "dumps": "Node",
}
_NODE_PARTS = frozenset({"kubelet-logs", "dumps"})


@dataclass(frozen=True)
class Needs:
    parts: frozenset[str]
    """All that is worth collecting for the rule. Empty if the API serves none of it."""
    main_parts: frozenset[str]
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
    sheet = entry.sheet
    commands = [each for each in (sheet.collect, sheet.openshift_collect) if each]
    lists = [[BUILT_IN.named(word).kind for word in parse_command(x).types] for x in commands]
    lists += [[each.kind] for each in entry.rule.kinds]
    kinds = frozenset(kind for each in lists for kind in each)
    judged = frozenset(each[0] for each in lists if each)
    main = _parts_of(commands) | ({"objects"} if kinds else set())
    steps = (*sheet.now, *sheet.confirm)
    advised = _parts_of(x for step in steps for x in (step.command, step.openshift_command) if x)
    lacked = {part for part, words in _LACKS.items() if words.search(sheet.lacks)}
    parts = main | advised | lacked if main else set()
    if not commands and not kinds:  # It may read anything.
        parts = {*_COMMANDS}
    return Needs(frozenset(parts), frozenset(main), kinds, judged, "custom resource" in sheet.lacks)


def can_replace(command: str) -> bool:
    """Return True if `whystuck collect` gets what a sheet's `collect` command gets."""
    return bool(_parts_of([command])) and not _OUT_OF_REACH.search(command)


def was_tried(entry: LoadedRule, tables: Tables, node: str | None) -> bool:
    """Return True if the input is a collection that has already asked for the rule's data."""
    calls, needs = tables[COLLECT_CALLS].filter(pl.col("outcome") != "interrupted"), needs_of(entry)
    if needs.is_of_node:
        calls = calls.filter(node=node) if node else calls.drop_nulls("node")
    has_kinds = not needs.kinds or not needs.kinds.isdisjoint(calls["kind"])
    return has_kinds and needs.main_parts <= {*calls["part"]}


def why_not_collected(entry: LoadedRule, tables: Tables, *, has_data: bool) -> str | None:
    """Return which calls of `whystuck collect` failed to get the rule's data, if any did."""
    calls = tables[COLLECT_CALLS]
    if calls.is_empty():
        return None
    needs, part = needs_of(entry), pl.col("part")
    is_unserved = pl.col("outcome") == "not-served"
    choosing = {_CHOSEN_FROM[each] for each in needs.main_parts - {"objects"}}
    kinds = choosing | (needs.kinds if has_data else needs.judged_kinds)
    is_of_kind = pl.col("kind").is_in(kinds)
    if needs.custom_resources:
        others = [each.kind for each in BUILT_IN if each.kind != "CustomResourceDefinition"]
        is_of_kind |= ~pl.col("kind").is_in(others)
    is_needed = pl.when(part == "objects").then(is_of_kind & ~is_unserved)
    failed = calls.filter(
        pl.col("outcome") != "ok",
        is_needed.otherwise(part.is_in(needs.main_parts or needs.parts)),
        # What does not exist explains why there is no data, but leaves no gap in the data there is.
        ~(is_unserved & has_data),
    )
    if failed.is_empty():
        return None
    # The call for the data itself says more than that for the list which chooses it.
    first = failed.sort(is_unserved, part == "objects", maintain_order=True).row(0, named=True)
    alike = failed.filter(part=first["part"], outcome=first["outcome"])
    subjects = listed(alike["subject"].unique(maintain_order=True).to_list(), most=2)
    return describe_failure(subjects, first["outcome"], first["message"])


def _parts_of(commands: Iterable[str]) -> set[str]:
    return {part for each in commands for part, form in _COMMANDS.items() if form.search(each)}
