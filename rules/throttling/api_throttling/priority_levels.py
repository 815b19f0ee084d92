"""Add what the API server's priority and fairness dumps show: the full level, and who fills it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from analyzer.rulekit import Detection, Evidence, Limits, Row, Subject, Tables, cite, cite_first
from analyzer.schema.server_state import API_REQUESTS, PRIORITY_LEVELS


def with_priority_levels(
    episodes: Sequence[Detection], tables: Tables, limits: Limits
) -> list[Detection]:
    """Return the episodes with the level that rejected most, and a level that is full now."""
    if tables[PRIORITY_LEVELS].is_empty():
        return list(episodes)
    levels = tables[PRIORITY_LEVELS].sort("waiting", "rejected", "path", "line")
    full = levels.filter(pl.col("waiting") >= limits["queued"]).tail(1).to_dicts()
    rejecting = levels.filter(pl.col("rejected") > 0).sort("rejected", maintain_order=True)
    found = []
    for episode in episodes:
        shown = (episode.ongoing is not False and full) or rejecting.tail(1).to_dicts()
        found.append(_with_level(episode, shown[0], tables) if shown else episode)
    is_reported = any(each.ongoing and each.confidence != "possible" for each in found)
    return found if is_reported or not full else [_full_level(full[0], tables), *found]


def _with_level(episode: Detection, level: Row, tables: Tables) -> Detection:
    return replace(
        episode,
        evidence=[*episode.evidence, *_cite_level(level, tables)],
        facts={**episode.facts, "level": level["level"]},
    )


def _full_level(level: Row, tables: Tables) -> Detection:
    return Detection(
        title=f"{level['waiting']:,} requests wait in the API server's level {level['level']}",
        severity="medium",
        # One moment may be a burst. Rejections show that the queues have overflowed.
        confidence="probable" if level["rejected"] else "possible",
        subject=Subject("APIServer", "kube-apiserver"),
        evidence=list(_cite_level(level, tables)),
        why="The priority level is full. What its queues cannot hold is rejected with HTTP 429.",
        ongoing=True,
        facts={"level": level["level"], "rejections": level["rejected"]},
    )


def _cite_level(level: Row, tables: Tables) -> Iterator[Evidence]:
    waiting, executing = level["waiting"] or 0, level["executing"] or 0
    note = f"{level['level']}: {waiting:,} waiting, {executing:,} running"
    if level["rejected"]:
        note += f"; {level['rejected']:,} rejected since the server started"
    yield cite(level, "Level", note)
    queued = tables[API_REQUESTS].filter("queued", level=level["level"])
    flows = queued.with_columns(flow=pl.coalesce("flow", "flow_schema")).with_columns(
        share=pl.len().over("flow")
    )
    top = flows.sort("share", "path", "line", descending=[True, False, False]).head(1)
    for flow, share in top.select("flow", "share").rows():
        yield from cite_first(top, "Fills it", f"{flow} has {share:,} of {len(queued):,} queued")
