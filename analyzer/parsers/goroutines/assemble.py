"""Build the tables from sections: split them into dumps, date them and report missing parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from analyzer.parsers.goroutines.sections import Section
from analyzer.parsers.goroutines.store import DumpStore
from analyzer.parsers.goroutines.wrappers import Line
from analyzer.parsers.logs.lines import parse_lines
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.goroutines import DUMPS, GOROUTINES, SHORTENED_DUMP, STACK_FRAMES, STACKS
from analyzer.schema.table import Row
from analyzer.sources.bundle_paths import program
from analyzer.wording import counted

_LONGEST_CAUSE = 400


class _Dump(NamedTuple):
    """One of the dumps in a section. Most sections have only one."""

    section: Section
    first_header: int | None
    goroutines: int
    has_main: bool
    is_first: bool
    is_last: bool

    @property
    def line(self) -> int | None:
        first = self.section.first
        return first.number if first and self.is_first else self.first_header

    @property
    def is_truncated(self) -> bool:
        section = self.section
        # A process's whole dump includes main; a panic, by default, prints one goroutine.
        has_ids = section.form not in ("debug=1", "pprof")
        is_excerpt = has_ids and self.goroutines > 1 and not self.has_main
        lacks_start = self.is_first and section.begins_midway
        lacks_end = self.is_last and section.damage is not None
        return is_excerpt or lacks_start or lacks_end or section.is_shortened


def assemble(store: DumpStore, builder: TableBuilder) -> None:
    """Add the dumps, goroutines and stacks in the store to the tables."""
    goroutines = store.take_goroutines()
    builder.add(DUMPS, _empty_leak_profiles(store.sections, goroutines))
    if goroutines.is_empty():
        return
    goroutines = _with_dump_numbers(goroutines, store.sections)
    dumps = _dumps(goroutines, store.sections)
    for dump in dumps:
        _report_problems(dump, builder)
    dump_rows = DUMPS.frame(_rows(dumps, store.sections))
    own_dump = dump_rows["dump", "path", "leaks_only"][goroutines["dump_number"]]
    stack_ids, stacks, frames = store.stacks.tables()
    is_marked = pl.col("notes").str.starts_with("leaked").fill_null(False)
    goroutines = goroutines.with_columns(
        dump=own_dump["dump"],
        path=own_dump["path"],
        stack=stack_ids.gather(goroutines["stack"]),
        leaked=is_marked | own_dump["leaks_only"],
    )
    builder.add_frame(DUMPS, dump_rows)
    builder.add_frame(GOROUTINES, goroutines)
    builder.add_frame(STACKS, stacks)
    builder.add_frame(STACK_FRAMES, frames)


def _empty_leak_profiles(sections: Sequence[Section], goroutines: pl.DataFrame) -> list[Row]:
    """Return a dump for each leak profile with no goroutines, which shows that Go found no leak."""
    profiles = [section for section in sections if section.leaks_only]
    filled = set(goroutines["section"].unique()) if profiles and len(goroutines) else set()
    return [
        {
            "path": section.path,
            "line": section.first.number if section.first else None,
            "dump": f"{section.path}#{section.number}",
            "form": section.form,
            "time": section.origin.taken_at,
            "goroutines": 0,
            "truncated": section.damage is not None,
            "leaks_only": True,
        }
        for section in profiles
        if section.number not in filled
    ]


def _with_dump_numbers(goroutines: pl.DataFrame, sections: Sequence[Section]) -> pl.DataFrame:
    """Add the column `dump_number`. A section or a repeated goroutine id begins the next dump."""
    section = pl.col("section")
    if not goroutines["section"].is_sorted():
        goroutines = goroutines.sort("section", maintain_order=True)
    if per_thread := [each.number for each in sections if each.per_thread]:
        is_last_copy = pl.struct("section", "id").is_last_distinct()
        goroutines = goroutines.filter(is_last_copy | ~section.is_in(per_thread))
    ids = goroutines["section", "id", "state"].with_row_index().drop_nulls("id")
    counts = ids.group_by("section").agg(repeats=pl.col("id").n_unique() < pl.len())
    repeating = ids.filter(section.is_in(counts.filter("repeats")["section"].implode()))
    begins = goroutines["section"].is_first_distinct().scatter(list(_dump_starts(repeating)), True)
    return goroutines.with_columns(dump_number=(begins.cum_sum() - 1).set_sorted())


def _dump_starts(rows: pl.DataFrame) -> Iterator[int]:
    """Yield the index of each row that begins a further dump within its section."""
    seen: set[int] = set()
    current, dumper = None, None
    for index, section, goroutine, state in rows.iter_rows():
        if section != current:
            current, seen = section, set()
        elif goroutine in seen:
            # The goroutine that took the next dump came just before, and may be a new one.
            yield index if dumper is None else index - 1
            seen = set() if dumper is None else {dumper}
        dumper = goroutine if state == "running" and seen else None
        seen.add(goroutine)


def _dumps(goroutines: pl.DataFrame, sections: Sequence[Section]) -> list[_Dump]:
    section = pl.col("section")
    summaries = (
        goroutines.lazy()
        .group_by("dump_number", maintain_order=True)
        .agg(pl.col("section", "line").first(), pl.col("count").sum(), pl.col("id").eq(1).any())
        .with_columns(is_first=section.is_first_distinct(), is_last=section.is_last_distinct())
        .collect(engine="in-memory")
    )
    return [_Dump(sections[number], *rest) for _, number, *rest in summaries.iter_rows()]


def _report_problems(dump: _Dump, builder: TableBuilder) -> None:
    section = dump.section
    # An escaped string, such as a pod's termination message, is cut by design.
    is_quoted = section.first and section.first.quoted
    if dump.is_last and section.damage and not is_quoted:
        lost = f"goroutine dump {section.damage.reason}; a lock's holder may be in the lost part"
        builder.problem(section.path, section.damage.line, lost)
    if dump.is_first and (lines := section.unread_headers):
        unread = counted(len(lines), "goroutine header")
        message = f"{unread} in an unknown form: the stacks were read, but not the states"
        builder.problem(section.path, lines[0], message)
    if section.is_shortened:
        builder.problem(section.path, dump.line, SHORTENED_DUMP)


def _rows(dumps: Sequence[_Dump], sections: Sequence[Section]) -> Iterator[Row]:
    """Yield the rows of `dumps`, each with a name of its own."""
    log_fields = _log_fields([line for each in sections for line in (each.first, each.before)])
    firsts, befores = log_fields[::2], log_fields[1::2]
    names: Counter[str] = Counter()
    for dump in dumps:
        section = dump.section
        name = section.path if dump.line is None else f"{section.path}:{dump.line}"
        names[name] += 1
        first, before = firsts[section.number], befores[section.number]
        yield {
            "dump": name if names[name] == 1 else f"{name}#{names[name]}",
            "path": section.path,
            "line": dump.line,
            "form": section.form if dump.is_first else "debug=2",
            "goroutines": dump.goroutines,
            "truncated": dump.is_truncated,
            "leaks_only": section.leaks_only,
            **_process(section, first),
            **(_time(section, first, before) if dump.is_first else {}),
            **(_cause(section) if dump.is_first else {}),
        }


def _log_fields(lines: Sequence[Line | None]) -> list[Row]:
    raw = pl.Series("raw", [line.raw if line else "" for line in lines], pl.String)
    return [*parse_lines(raw.to_frame())["time", "clock", "host", "tag", "pid"].to_dicts()]


def _process(section: Section, first: Row) -> Row:
    origin = section.origin
    return {
        "node": first["host"] or origin.node,
        "namespace": origin.namespace,
        "pod": origin.pod,
        "component": program(first["tag"]) or origin.component,
        "pid": first["pid"],
    }


def _time(section: Section, first: Row, before: Row) -> Row:
    """Return the time of the first line, or of the log line before it, or of the file's name."""
    for line in (first, before):
        if line["time"]:
            return {"time": line["time"], "clock": line["clock"]}
    return {"time": section.origin.taken_at}


def _cause(section: Section) -> Row:
    if (crash := section.crash) is None:
        return {}
    text = crash.line.body[:_LONGEST_CAUSE]
    while text not in crash.line.raw:  # It was escaped or folded: quote the part before that.
        text = text.rpartition(" ")[0]
    return {"cause": crash.cause, "text": text or None, "tests": crash.tests or None}
