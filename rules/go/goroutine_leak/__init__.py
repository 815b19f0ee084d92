"""Goroutines are started and never end.

The usual cause is a worker that sends its result to a caller who has timed out, or a response body,
connection or watch that is never closed. Each leaked goroutine keeps its stack and all that it
refers to, so the process grows until it is killed.

Evidence: Go's `goroutineleak` profile in any form, which proves that goroutines can never wake; or
a group with one stack that grows from dump to dump while its old members stay. One ordinary dump
cannot prove a leak or rule one out, so a very large group in it is only `possible`.

Look-alikes: goroutines that pile up behind a lock or a hung call; a pool that grows under load and
whose members come and go; informers, workers and watches, which are many and old by design; a
`main` that ends in `select {}`.
"""

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables
from analyzer.schema.goroutines import DUMPS
from analyzer.signals.goroutines.processes import Process, processes

from .growth import growth_detections, spaced_dumps
from .leak_profile import leaked_groups, proven_detection, ran_leak_detector

# Growth between dumps that are closer together than this would be too small to notice.
_SECONDS_TO_RULE_OUT = 60


def _detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = [each for process in processes(tables) for each in _of_process(process, limits)]
    return sorted(found, key=lambda each: -each.facts["goroutines"])


def _of_process(process: Process, limits: Limits) -> list[Detection]:
    dump, groups = leaked_groups(process)
    proven = {group.oldest.trace.signature for group in groups}
    growing = list(growth_detections(process, proven, limits))
    return [proven_detection(process, dump, groups, limits), *growing] if groups else growing


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    judged = [
        dump.info["dump"]
        for process in processes(tables)
        if len(spaced_dumps(process, _SECONDS_TO_RULE_OUT)) > 1
        or any(map(ran_leak_detector, process.dumps))
        for dump in process.dumps
    ]
    rows = tables.where(DUMPS, pl.col("dump").is_in(judged) | pl.col("leaks_only"))
    if rows.is_empty() and not tables.are_empty(DUMPS):
        return [
            Missing("growth shows only in two whole dumps, a minute or more apart", collect=False)
        ]
    return [rows]


RULE = Rule("goroutine-leak", _detect, _looks_at, reads=(processes,))
