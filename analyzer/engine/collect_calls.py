"""Read from a collection's record of calls why a rule lacks data."""

import polars as pl

from analyzer.engine.needs import needs_of
from analyzer.engine.registry import LoadedRule
from analyzer.kinds import BUILT_IN
from analyzer.schema.collection import COLLECT_CALLS, describe_failure
from analyzer.tables import Tables
from analyzer.wording import listed

# The list that chooses whose logs and dumps a part reads.
_CHOSEN_FROM = {
    "pod-logs": "Pod",
    "control-plane-logs": "Pod",
    "kubelet-logs": "Node",
    "dumps": "Node",
}


def was_tried(entry: LoadedRule, tables: Tables, node: str | None) -> bool:
    """Return True if the input is a collection that has already asked for the rule's data."""
    calls = tables.where(COLLECT_CALLS, pl.col("outcome") != "interrupted")
    needs = needs_of(entry)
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
