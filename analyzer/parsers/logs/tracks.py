"""Divide a file's text by who wrote it: the whole file, or each pod or host in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from analyzer.parsers.logs.formats import IRREGULAR, LogFormat, log_format_of
from analyzer.parsers.logs.programs import program_in, program_in_name
from analyzer.sources import limits
from analyzer.sources.bundle_paths import known_program, node_of_static_pod, program, stream_name
from analyzer.sources.source import Block, Origin, Source

_SECTION_START = b"==== START logs for container "
_SECTION_MARK = re.compile(
    rb"(?m)^==== (?P<edge>START|END) logs for container (?P<container>\S+)"
    rb" of pod (?P<namespace>[^\s/]+)/(?P<pod>\S+) ====\n"
)
_ORIGIN = ("node", "namespace", "pod", "container", "component")


@dataclass(frozen=True, eq=False, slots=True)
class Track:
    """The lines of one writer in one file: all of a plain log, or one pod's in an export."""

    number: int
    path: str
    origin: Origin
    log_format: LogFormat


class Tracks:
    """All tracks of a case. The blocks of one file must arrive together and in order."""

    def __init__(self) -> None:
        self.all: list[Track] = []
        self._table = pl.DataFrame(schema=dict.fromkeys(("path", "stream", *_ORIGIN), pl.String))
        self._source: Source | None = None
        self._of_writer: dict[Origin | None, Track] = {}
        self._section: Track | None = None

    def divide(self, source: Source, block: Block) -> Iterator[tuple[Track, Block]]:
        """Yield each part of the block with the track that it belongs to."""
        if source is not self._source:
            self._source, self._of_writer, self._section = source, {}, None
        if block.origin not in self._of_writer:
            self._of_writer[block.origin] = self._add_writer(source, block)
        whole = self._of_writer[block.origin]
        may_have_sections = whole.log_format is IRREGULAR or _SECTION_START in source.head
        if not may_have_sections or b"==== " not in block.data:
            yield self._section or whole, block
            return
        start, line = 0, block.first_line
        for mark in _SECTION_MARK.finditer(block.data):
            before = Block(line, block.data[start : mark.start()])
            if before.data:
                yield self._section or whole, before
            start, line = mark.end(), line + before.line_count + 1
            self._section = self._add_section(source, mark) if mark["edge"] == b"START" else None
        if rest := block.data[start:]:
            yield self._section or whole, Block(line, rest)

    def table(self) -> pl.DataFrame:
        """Return a row for each track, for `attributed`. All tables share its text."""
        if new := list(map(_row, self.all[len(self._table) :])):
            rows = pl.DataFrame(new, self._table.schema, orient="row")
            self._table = pl.concat([self._table, rows], rechunk=True)
        return self._table

    def _add_writer(self, source: Source, block: Block) -> Track:
        """Add the track of a whole file, or of one pod or host in an export."""
        if origin := block.origin:
            head = block.data[: limits.HEAD_BYTES]
            # Outside a bundle's layout a container may have any name, such as `main`.
            component = known_program(origin.component) or program_in(head) or origin.component
        else:
            origin, head = source.origin, source.head
            component = origin.component or program_in(head)
        if not component and not (block.origin and origin.pod):
            component = program_in_name(source.path)
        return self._add(source.path, replace(origin, component=component), log_format_of(head))

    def _add_section(self, source: Source, mark: re.Match[bytes]) -> Track:
        namespace, pod, container = (mark[x].decode() for x in ("namespace", "pod", "container"))
        origin = replace(
            source.origin,
            node=node_of_static_pod(namespace, pod),
            namespace=namespace,
            pod=pod,
            container=container,
            component=program(container),
            log=f"{namespace}/{pod}/{container}",
        )
        return self._add(
            source.path, origin, log_format_of(mark.string[mark.end() : mark.end() + 8192])
        )

    def _add(self, path: str, origin: Origin, log_format: LogFormat) -> Track:
        self.all.append(Track(len(self.all), path, origin, log_format))
        return self.all[-1]


def _row(track: Track) -> tuple[object, ...]:
    stream = track.origin.log or stream_name(track.path)
    return track.path, stream, *(getattr(track.origin, name) for name in _ORIGIN)


def attributed(rows: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """Add the `path`, `stream` and origin of each row, from its `track`, `host` and `tag`."""
    described = rows.hstack(tracks[rows["track"]])
    if not rows["tag"].count():
        return described
    tagged = pl.col("tag").replace({tag: program(tag) for tag in rows["tag"].drop_nulls().unique()})
    host = pl.col("host").replace(["localhost", "localhost.localdomain"], None)
    return described.with_columns(
        node=pl.coalesce(host, "node", "host"),
        component=pl.coalesce(tagged, "component"),
        stream=pl.coalesce(pl.format("{}/{}", host, tagged), "stream"),
    )
