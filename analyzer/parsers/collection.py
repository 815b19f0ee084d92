"""Read the record that `whystuck collect` leaves in its archive.

It is JSON Lines: a header, and then one line for each thing that was asked for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from analyzer.kinds import Kinds
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.collection import COLLECT_CALLS, describe_failure
from analyzer.schema.objects import OBJECT_LISTS
from analyzer.schema.table import Row
from analyzer.sources.source import Source
from analyzer.wording import listed

_HEADER = b'{"whystuck_collect":'


class _Call(msgspec.Struct):
    part: str
    subject: str
    outcome: str
    message: str | None = None
    kind: str | None = None
    group: str | None = None
    namespace: str | None = None
    node: str | None = None
    whole: bool = False


def is_collect_record(source: Source) -> bool:
    return source.head.startswith(_HEADER)


def read_collect_record(source: Source, builder: TableBuilder, kinds: Kinds) -> None:
    """Add the calls, the lists that are whole, and a problem for each kind of failure."""
    builder.recognise(source.path, "collect-record")
    calls = [
        {
            **msgspec.structs.asdict(call),
            "path": source.path,
            "line": line,
            "kind": call.kind and kinds.of(call.kind, call.group).kind,
        }
        for line, call in _decoded(source, builder)
    ]
    builder.add(COLLECT_CALLS, calls)
    seen = {"listing": source.path, "seen_at": source.origin.taken_at, "certain": True}
    builder.add(OBJECT_LISTS, ({**each, **seen} for each in _whole_lists(calls)))
    failed = defaultdict(list)
    for call in calls:
        if call["outcome"] not in ("ok", "not-served"):
            failed[call["part"], call["outcome"]].append(call)
    for (_, outcome), alike in failed.items():
        subjects = listed(list(dict.fromkeys(each["subject"] for each in alike)))
        message = describe_failure(subjects, outcome, alike[0]["message"])
        builder.problem(source.path, alike[0]["line"], message)


def _decoded(source: Source, builder: TableBuilder) -> Iterator[tuple[int, _Call]]:
    lines = b"".join(block.data for block in source.blocks).split(b"\n")
    for number, line in enumerate(lines[1:], 2):
        try:
            if line.strip():
                yield number, msgspec.json.decode(line, type=_Call)
        except (msgspec.DecodeError, RecursionError) as error:
            builder.problem(source.path, number, f"this call cannot be read: {error}")


def _whole_lists(calls: Sequence[Row]) -> list[Row]:
    """Return the lists that are whole. A kind that two API groups serve needs both."""
    lacking = {
        (each["kind"], each["namespace"])
        for each in calls
        if not each["whole"] and each["outcome"] != "not-served"
    }
    # Events expire, so a whole list of them proves nothing.
    return [
        each
        for each in calls
        if each["whole"]
        and each["kind"] not in (None, "Event")
        and (each["kind"], each["namespace"]) not in lacking
    ]
