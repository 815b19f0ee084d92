"""Build the tables from sections: split them into dumps, date them and report missing parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from analyzer.parsers.goroutines.sections import Section, Sections
from analyzer.parsers.logs.lines import parse_lines
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.goroutines import DUMPS, GOROUTINES, STACK_FRAMES, STACKS
from analyzer.schema.table import Row
from analyzer.sources.bundle_paths import program
from analyzer.wording import counted

_LONGEST_CAUSE = 400
_SHORTENED = (
    "only the first goroutine of this dump was kept, as the case has many dumps of the same crash; "
    "analyze this file alone to see the others"
)


def assemble(sections: Sections, builder: TableBuilder) -> None:
    goroutines = sections.take_goroutines()
    builder.add(DUMPS, _empty_leak_profiles(sections.all, goroutines))
    if goroutines.is_empty():
        return
    goroutines = _split(goroutines, sections.all)
    pieces = goroutines.group_by("piece", maintain_order=True).agg(
        pl.col("section", "line").first(),
        goroutines=pl.col("count").sum(),
        has_main=(pl.col("id") == 1).any(),
    )
    dumps = list(_dumps(pieces, sections.all, builder))
    names = pl.Series([dump["dump"] for dump in dumps])
    stack_ids, stacks, frames = sections.stacks.tables()
    leaks_only = pl.Series([dump["leaks_only"] for dump in dumps]).gather(goroutines["piece"])
    builder.add(DUMPS, dumps)
    builder.add_frame(STACKS, stacks)
    builder.add_frame(STACK_FRAMES, frames)
    builder.add_frame(
        GOROUTINES,
        goroutines.with_columns(
            dump=names.gather(goroutines["piece"]),
            path=pl.Series([dump["path"] for dump in dumps]).gather(goroutines["piece"]),
            stack=stack_ids.gather(goroutines["stack"]),
            leaked=pl.col("notes").str.starts_with("leaked").fill_null(False) | leaks_only,
        ),
    )


def _empty_leak_profiles(sections: Sequence[Section], goroutines: pl.DataFrame) -> list[Row]:
    """Return a dump for each leak profile with no goroutines, which shows that Go found no leak."""
    filled = set(goroutines["section"].unique()) if len(goroutines) else set()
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
        for section in sections
        if section.leaks_only and section.number not in filled
    ]


def _split(goroutines: pl.DataFrame, sections: Sequence[Section]) -> pl.DataFrame:
    """Number the dumps in the column `piece`. A repeated goroutine id begins the next dump."""
    if not goroutines["section"].is_sorted():
        goroutines = goroutines.sort("section", maintain_order=True)
    if threads := [section.number for section in sections if section.per_thread]:
        last = pl.struct("section", "id").is_last_distinct()
        goroutines = goroutines.filter(last | ~pl.col("section").is_in(threads))
    begins = goroutines["section"].is_first_distinct()
    ids = goroutines.select("section", "id", "state").with_row_index().drop_nulls("id")
    counts = ids.group_by("section").agg(repeats=pl.col("id").n_unique() < pl.len())
    repeats = ids.filter(pl.col("section").is_in(counts.filter("repeats")["section"].implode()))
    if starts := list(_dump_starts(repeats)):
        begins = begins.scatter(starts, True)
    return goroutines.with_columns(piece=begins.cum_sum() - 1)


def _dump_starts(rows: pl.DataFrame) -> Iterator[int]:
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


def _dumps(
    pieces: pl.DataFrame, sections: Sequence[Section], builder: TableBuilder
) -> Iterator[Row]:
    firsts = _parsed([section.first.raw if section.first else "" for section in sections])
    befores = _parsed([section.before.raw if section.before else "" for section in sections])
    taken: Counter[str] = Counter()
    flagged = pieces.with_columns(
        first=pl.col("section").is_first_distinct(), last=pl.col("section").is_last_distinct()
    )
    for piece in flagged.iter_rows(named=True):
        section = sections[piece["section"]]
        dump = _source_of(section, firsts[section.number], befores[section.number])
        dump |= {"line": piece["line"], "goroutines": piece["goroutines"]}
        dump["form"] = section.form if piece["first"] else "debug=2"
        dump["leaks_only"] = section.leaks_only
        if piece["first"] and section.first:
            dump |= {"line": section.first.number, "cause": section.cause}
            dump |= {"text": _cause_text(section), "tests": section.tests or None}
        elif not piece["first"]:
            dump |= {"time": None, "clock": None}
        damage = section.damage if piece["last"] else None
        # An escaped string, such as a pod's termination message, is a tail by design.
        if damage and not (section.first and section.first.quoted):
            lost = f"goroutine dump {damage[1]}; a lock's holder may be in the lost part"
            builder.problem(section.path, damage[0], lost)
        if piece["first"] and (lines := section.unread_headers):
            unread = counted(len(lines), "goroutine header")
            message = f"{unread} in an unknown form: the stacks were read, but not the states"
            builder.problem(section.path, lines[0], message)
        if section.is_shortened:
            builder.problem(section.path, dump["line"], _SHORTENED)
        is_cut = bool(damage) or section.is_shortened
        dump["truncated"] = is_cut or _is_start_missing(section, piece)
        name = section.path if dump["line"] is None else f"{section.path}:{dump['line']}"
        taken[name] += 1
        yield dump | {"dump": name if taken[name] == 1 else f"{name}#{taken[name]}"}


def _parsed(raws: list[str]) -> list[dict[str, Any]]:
    lines = parse_lines(pl.DataFrame({"raw": raws}, schema={"raw": pl.String}))
    return lines.select("time", "clock", "host", "tag", "pid").to_dicts()


def _source_of(section: Section, first: Row, before: Row) -> dict[str, Any]:
    origin = section.origin
    dated = next(
        (row for row in (first, before) if row["time"]), {"time": origin.taken_at, "clock": None}
    )
    return {
        "path": section.path,
        "time": dated["time"],
        "clock": dated["clock"],
        "node": first["host"] or origin.node,
        "namespace": origin.namespace,
        "pod": origin.pod,
        "component": program(first["tag"]) or origin.component,
        "pid": first["pid"],
    }


def _cause_text(section: Section) -> str | None:
    if section.cause is None or section.first is None:
        return None
    text = section.first.body[:_LONGEST_CAUSE]
    while text not in section.first.raw:  # It was escaped or folded: quote the part before that.
        text = text.rpartition(" ")[0]
    return text or None


def _is_start_missing(section: Section, piece: Row) -> bool:
    # A process's whole dump includes main; a panic, by default, prints one goroutine on purpose.
    has_ids = section.form not in ("debug=1", "pprof")
    excerpt = has_ids and piece["goroutines"] > 1 and not piece["has_main"]
    return excerpt or (section.begins_midway and piece["first"])
