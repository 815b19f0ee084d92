"""Cite goroutines and describe their process, for the rules that read dumps."""

from datetime import datetime

import polars as pl

from analyzer.schema.detection import Evidence, Subject
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.inputs import PROBLEMS
from analyzer.signals.goroutines.processes import Process
from analyzer.signals.goroutines.traces import Goroutine
from analyzer.tables import Tables


def whole_dumps(tables: Tables) -> list[pl.DataFrame]:
    """Dumps that would show a hang. One stack, an excerpt or a crash's last words would not."""
    dumps = tables[DUMPS]
    if dumps.is_empty():
        return [dumps]
    damaged = pl.col("path").is_in(tables[PROBLEMS]["path"].implode())
    alive = pl.col("cause").is_null() | (pl.col("cause") == "signal")
    return [dumps.filter(alive, pl.col("goroutines") > 1, ~pl.col("truncated") | damaged)]


def cite_goroutine(
    goroutine: Goroutine, time: datetime | None, label: str, note: str, *, inferred: bool = False
) -> Evidence:
    context = tuple(f"{call.short}  {call.location}" for call in goroutine.trace.visible_calls[:12])
    return Evidence(
        label, note, goroutine.path, goroutine.line, time, goroutine.text, context, inferred
    )


def subject(process: Process, kind: str, name: str) -> Subject:
    return Subject(kind, name, process.attribute("namespace"), process.attribute("node"))


def process_facts(process: Process) -> dict[str, str | None]:
    return {"program": process.attribute("component"), "pod": process.attribute("pod")}


def process_tags(process: Process) -> set[str]:
    dump = process.dumps[-1]
    kubelet = any(
        entry.startswith("k8s.io/kubernetes/pkg/kubelet.") for entry in dump.entry_functions
    )
    return {"kubelet"} if kubelet or process.attribute("component") == "kubelet" else set()
