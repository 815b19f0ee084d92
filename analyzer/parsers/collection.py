"""Read the record of calls that `whystuck collect` leaves in its archive."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec

from analyzer.kinds import Kinds
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.collection import COLLECT_CALLS, RECORD_KEY, Call, describe_failure
from analyzer.schema.objects import OBJECT_LISTS
from analyzer.sources.source import Source
from analyzer.wording import listed

_HEADER = f'{{"{RECORD_KEY}":'.encode()


def is_collect_record(source: Source) -> bool:
    return source.head.startswith(_HEADER)


def read_collect_record(source: Source, builder: TableBuilder, kinds: Kinds) -> None:
    """Add the calls, the lists that are whole, and a problem for each kind of failure."""
    builder.recognise(source.path, "collect-record")
    calls = {
        line: replace(call, kind=call.kind and kinds.of(call.kind, call.group).kind)
        for line, call in _decoded(source, builder)
    }
    rows = {line: {**vars(call), "path": source.path, "line": line} for line, call in calls.items()}
    builder.add(COLLECT_CALLS, rows.values())
    seen = {"listing": source.path, "seen_at": source.origin.taken_at, "certain": True}
    builder.add(OBJECT_LISTS, (rows[line] | seen for line in _whole_lists(calls)))
    for line, message in _failures(calls):
        builder.problem(source.path, line, message)


def _decoded(source: Source, builder: TableBuilder) -> Iterator[tuple[int, Call]]:
    lines = b"".join(block.data for block in source.blocks).split(b"\n")
    for number, line in enumerate(lines[1:], 2):
        try:
            if line.strip():
                yield number, msgspec.json.decode(line, type=Call)
        except (msgspec.DecodeError, RecursionError) as error:
            builder.problem(source.path, number, f"this call cannot be read: {error}")


def _whole_lists(calls: Mapping[int, Call]) -> Iterator[int]:
    """Yield the lines of the lists that are whole. A kind that two API groups serve needs both."""
    lacking = {
        (each.kind, each.namespace)
        for each in calls.values()
        if not each.whole and each.outcome != "not-served"
    }
    for line, call in calls.items():
        # Events expire, so a whole list of them proves nothing.
        is_proof = call.whole and call.kind not in (None, "Event")
        if is_proof and (call.kind, call.namespace) not in lacking:
            yield line


def _failures(calls: Mapping[int, Call]) -> Iterator[tuple[int, str]]:
    """Yield a line and a message for the calls of each part that failed in one way."""
    alike = defaultdict(list)
    for line, call in calls.items():
        if call.has_failed:
            alike[call.part, call.outcome].append(line)
    for lines in alike.values():
        first = calls[lines[0]]
        subjects = listed(list(dict.fromkeys(calls[line].subject for line in lines)))
        yield lines[0], describe_failure(subjects, first.outcome, first.message)
