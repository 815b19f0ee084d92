"""Divide a file's text into tracks: the file itself, and each pod's section of a dump of many."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from analyzer.parsers.logs.programs import program_in, program_in_name
from analyzer.parsers.logs.shapes import IRREGULAR, Shape, shape_of
from analyzer.sources import limits
from analyzer.sources.layouts import known_program, node_of_static_pod, program, stream_name
from analyzer.sources.source import Block, Origin, Source

_SECTION_START = b"==== START logs for container "
_SECTION_MARK = re.compile(
    rb"(?m)^==== (?P<edge>START|END) logs for container (?P<container>\S+)"
    rb" of pod (?P<namespace>[^\s/]+)/(?P<pod>\S+) ====\n"
)
_ORIGIN = ("node", "namespace", "pod", "container", "component")


@dataclass(frozen=True, eq=False)
class Track:
    number: int
    path: str
    origin: Origin
    shape: Shape


class Tracks:
    def __init__(self) -> None:
        self.all: list[Track] = []

    def divide(self, source: Source, blocks: Iterable[Block]) -> Iterator[tuple[Track, Block]]:
        whole = None  # Most files are all documents, and need no track.
        of_writer: dict[Origin, Track] = {}
        for block in blocks:
            if block.origin:
                if block.origin not in of_writer:
                    of_writer[block.origin] = self._writer(source, block.origin, block.data)
                yield of_writer[block.origin], block
                continue
            if whole is None:
                shape = shape_of(source.head)
                whole = track = self._add(source.path, _with_program(source), shape)
                may_have_sections = shape is IRREGULAR or _SECTION_START in source.head
            if not may_have_sections or b"==== " not in block.data:
                yield track, block
                continue
            start, line = 0, block.first_line
            for mark in _SECTION_MARK.finditer(block.data):
                before = Block(line, block.data[start : mark.start()])
                if before.data:
                    yield track, before
                start, line = mark.end(), line + before.line_count + 1
                track = self._section(source, mark) if mark["edge"] == b"START" else whole
            if rest := block.data[start:]:
                yield track, Block(line, rest)

    def attribute(self, rows: pl.DataFrame) -> pl.DataFrame:
        """From `track`, `host` and `tag`, add the columns that say whose line each row is."""
        tags = rows["tag"].drop_nulls().unique().to_list()
        tagged = pl.col("tag").replace({tag: program(tag) for tag in tags} or {"": ""})
        host = pl.col("host").str.replace(r"^localhost(?:\.localdomain)?$", "").replace("", None)
        return (
            rows.join(self._frame(rows["track"].unique()), on="track", maintain_order="left")
            .with_columns(
                node=pl.coalesce(host, "node", "host"), component=pl.coalesce(tagged, "component")
            )
            .with_columns(stream=pl.coalesce(pl.format("{}/{}", host, tagged), "stream"))
        )

    def _frame(self, numbers: Iterable[int]) -> pl.DataFrame:
        def row(track: Track) -> tuple[object, ...]:
            stream = track.origin.log or stream_name(track.path)
            return track.number, track.path, stream, *(getattr(track.origin, x) for x in _ORIGIN)

        schema = {"track": pl.UInt32, **dict.fromkeys(("path", "stream", *_ORIGIN), pl.String)}
        return pl.DataFrame([row(self.all[number]) for number in numbers], schema, orient="row")

    def _writer(self, source: Source, origin: Origin, text: bytes) -> Track:
        """Add a track for a pod or host in an export. A container may have any name, as `main`."""
        head = text[: limits.HEAD_BYTES]
        by_name = origin.component or (None if origin.pod else program_in_name(source.path))
        component = known_program(origin.component) or program_in(head) or by_name
        return self._add(source.path, replace(origin, component=component), shape_of(head))

    def _section(self, source: Source, mark: re.Match[bytes]) -> Track:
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
        return self._add(source.path, origin, shape_of(mark.string[mark.end() : mark.end() + 8192]))

    def _add(self, path: str, origin: Origin, shape: Shape) -> Track:
        self.all.append(Track(len(self.all), path, origin, shape))
        return self.all[-1]


def _with_program(source: Source) -> Origin:
    if source.origin.component:
        return source.origin
    component = program_in(source.head) or program_in_name(source.path)
    return replace(source.origin, component=component)
