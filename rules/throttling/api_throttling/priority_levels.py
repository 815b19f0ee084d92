"""Add what the API server's priority and fairness dumps show: the full level, and who fills it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from analyzer.rulekit import Detection, Evidence, Limits, Row, Subject, Tables, cite
from analyzer.schema.server_state import API_REQUESTS, PRIORITY_LEVELS


def with_priority_levels(
    episodes: Sequence[Detection], tables: Tables, limits: Limits
) -> list[Detection]:
    """Return the episodes with the level that rejected most, and a level that is full now."""
    levels = sorted(tables[PRIORITY_LEVELS].to_dicts(), key=_load, reverse=True)
    full = next((each for each in levels if (each["waiting"] or 0) >= limits["queued"]), None)
    with_rejections = (each for each in levels if each["rejected"])
    rejecting = max(with_rejections, key=lambda each: each["rejected"], default=None)
    found = []
    for episode in episodes:
        level = full if full and episode.ongoing is not False else rejecting
        found.append(_with_level(episode, level, tables) if level else episode)
    is_reported = any(each.ongoing and each.confidence != "possible" for each in found)
    return found if is_reported or not full else [_full_level(full, tables), *found]


def _load(level: Row) -> tuple[int, int, str, int]:
    return level["waiting"] or 0, level["rejected"] or 0, level["path"], level["line"] or 0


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
    queued = tables.where(API_REQUESTS, pl.col("queued"), level=level["level"]).to_dicts()
    flows = [request["flow"] or request["flow_schema"] for request in queued]
    for flow, share in Counter(flows).most_common(1):
        note = f"{flow} has {share:,} of {len(queued):,} queued"
        yield cite(queued[flows.index(flow)], "Fills it", note)
