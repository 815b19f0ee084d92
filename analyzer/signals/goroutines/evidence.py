"""Cite goroutines and describe their process, for the rules that read dumps."""

from datetime import datetime

import polars as pl

from analyzer.schema.detection import Evidence, Subject
from analyzer.schema.goroutines import DUMPS, SHORTENED_DUMP
from analyzer.schema.inputs import PROBLEMS
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.processes import Process
from analyzer.tables import Tables, signal

_CONTEXT_FRAMES = 12
_RUNTIMES = ("crio", "dockerd", "containerd")


@signal()
def whole_dumps(tables: Tables) -> pl.DataFrame:
    """Return the dumps that list every goroutine, and so would show a hang.

    A damaged or shortened one counts too, because the engine marks its check as partial. An
    excerpt does not.
    """
    dumps = tables[DUMPS]
    if dumps.is_empty():
        return dumps
    problems = tables[PROBLEMS]
    is_damaged = pl.col("path").is_in(problems["path"].implode())
    shortened = problems["path"].filter(problems["message"] == SHORTENED_DUMP)
    was_shortened = pl.col("truncated") & pl.col("path").is_in(shortened.implode())
    lists_all = (pl.col("goroutines") > 1) | (pl.col("cause") == "fatal error") | was_shortened
    return dumps.filter(lists_all, ~pl.col("leaks_only"), ~pl.col("truncated") | is_damaged)


def why_no_whole_dump(tables: Tables) -> str | None:
    """Return the reason, if the input has dumps but none of them lists every goroutine."""
    dumps = tables[DUMPS]
    if dumps.is_empty() or not whole_dumps(tables).is_empty():
        return None
    if dumps["leaks_only"].all():
        return "a leak profile lists only the leaked goroutines"
    return "the dump has only some of the goroutines"


def cite_goroutine(
    goroutine: Goroutine, time: datetime | None, label: str, note: str, *, inferred: bool = False
) -> Evidence:
    """Cite a goroutine's header, with its innermost frames as the context."""
    calls = goroutine.trace.visible_calls[:_CONTEXT_FRAMES]
    context = tuple(f"{call.short}  {call.location}" for call in calls)
    return Evidence(
        label, note, goroutine.path, goroutine.line, time, goroutine.text, context, inferred
    )


def process_subject(process: Process, kind: str, name: str) -> Subject:
    """Return a subject in the process's namespace and on its node."""
    return Subject(kind, name, process.attribute("namespace"), process.attribute("node"))


def process_facts(process: Process) -> dict[str, str | None]:
    """Return the facts that name the process."""
    return {"program": process.program, "pod": process.attribute("pod")}


def process_tags(process: Process) -> set[str]:
    """Return the tags that decide how to restart the process and how to get another dump."""
    last, program = process.dumps[-1], process.program
    tags = {"several-dumps"} if len(process.comparable_dumps) > 1 else set()
    if last.is_test_run:
        return tags | {"test"}
    if last.is_final:
        return tags | {"exited"}
    if program in _RUNTIMES:
        return tags | {"runtime"}
    return tags | {"kubelet"} if program == "kubelet" else tags
