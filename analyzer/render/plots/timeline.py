"""Draw the whole case on one time axis. A lane is hatched where its sources have no data."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl
from matplotlib.figure import Figure

from analyzer.engine.result import Coverage, Result
from analyzer.render.periods import Period, whole_period
from analyzer.render.plots.bands import Band, Bands
from analyzer.render.plots.canvas import Canvas, plot_style
from analyzer.render.plots.lanes import draw_bands
from analyzer.render.plots.time_axis import TimeAxis, position
from analyzer.schema.picture import Point, Span, Tone

_COLUMNS = 400  # Entries closer than this share of the width cannot be told apart.
_MOST_FINDINGS = 8
_TALLEST_BAND = 2.2
_FINDING_LOOKS: Mapping[bool, tuple[str, Tone]] = {
    True: ("alarm", "fault"),
    False: ("lesser finding", "waiting"),
}


@dataclass(frozen=True)
class _Entries:
    """How the entries of one timeline source are drawn."""

    source: str
    legend: str
    tone: Tone
    lane: str | None = None
    """None for a lane per node."""


@dataclass(frozen=True)
class _Topic:
    """One band of the timeline."""

    title: str
    entries: tuple[_Entries, ...]
    sources: tuple[str, ...] = ()
    """The sources that would show such entries; with none named, any source would."""


_TOPICS = (
    _Topic("Cluster", (_Entries("rollout", "install, upgrade or rollout", "neutral", "changes"),)),
    _Topic(
        "etcd and API",
        (
            _Entries("api", "unavailable", "fault", "API"),
            _Entries("member", "unavailable", "fault"),
            _Entries("election", "elected", "fine"),
        ),
        ("etcd", "kube-apiserver", "audit"),
    ),
    _Topic(
        "Nodes",
        (_Entries("outage", "unavailable", "fault"), _Entries("restart", "restart", "waiting")),
        ("kubelet", "kube-controller-manager", "events"),
    ),
    _Topic("Revisions", (_Entries("install", "installed", "busy"),), ("events", "other logs")),
    _Topic(
        "Drains",
        (_Entries("drain", "drain", "busy"),),
        ("machine-controller", "events", "other logs"),
    ),
    _Topic("Dumps", (_Entries("dump", "dump", "neutral", "goroutines"),)),
)


def plot_timeline(
    result: Result, timeline: pl.DataFrame, period: Period | None = None, *, titled: bool = True
) -> Figure:
    """Return the findings, the entries and the sources of a period as a figure."""
    with plot_style():
        canvas = Canvas("Timeline" if titled else None)
        period = period or whole_period(result, timeline)
        if period is None:
            canvas.note("The input has no times, so it shows one moment at best.")
            return canvas.finish()
        axis = TimeAxis.around(period, margin=0.02)
        start, end = period
        shown = timeline.filter(pl.coalesce("end", "time") >= start, pl.col("time") <= end)
        column = f"{max(1, round(axis.seconds / _COLUMNS * 1000))}ms"
        bands = [
            _findings(result, period, axis),
            *(_band(topic, shown, column, result.coverage, axis) for topic in _TOPICS),
            _sources(result.coverage, axis),
        ]
        unseen = _gaps(_of(result.coverage, ["events"]), axis)
        draw_bands(canvas, Bands(bands), axis, _events(shown, column), uncounted=unseen)
        return canvas.finish()


def _findings(result: Result, period: Period, axis: TimeAxis) -> Band:
    """Return a lane for each finding, under its title."""
    known_ends = [x.end for x in result.findings] + [x.end for x in result.coverage]
    last_known = max(filter(None, known_ends), default=None)
    spans = []
    for each in result.findings:
        end = each.end or (last_known if each.ongoing else None)
        if each.start and each.start <= period[1] and (end or each.start) >= period[0]:
            bar_end = _as_bar(each.start, end)
            spans.append(Span(each.id, each.start, bar_end, *_FINDING_LOOKS[each.is_alarm]))
    title = "Findings"
    if len(spans) > _MOST_FINDINGS:
        spans, title = spans[:_MOST_FINDINGS], f"Findings (first {_MOST_FINDINGS} of {len(spans)})"
    gaps = _gaps(result.coverage, axis)
    captions = {each.id: (each.severity.upper(), each.title) for each in result.findings}
    return Band(spans, title, _TALLEST_BAND, {each.lane: gaps for each in spans}, captions)


def _band(
    topic: _Topic, timeline: pl.DataFrame, column: str, coverage: Sequence[Coverage], axis: TimeAxis
) -> Band:
    spans = [span for entries in topic.entries for span in _spans(entries, timeline, column)]
    by_node: dict[str | None, list[Coverage]] = {}
    for each in _of(coverage, topic.sources):
        # A kubelet shows only its own node; the other sources see the whole cluster.
        by_node.setdefault(each.node if each.source == "kubelet" else None, []).append(each)
    shared = by_node.get(None, []) if topic.sources else list(coverage)
    lanes = dict.fromkeys(span.lane for span in spans)
    gaps = {lane: _gaps([*shared, *by_node.get(lane, ())], axis) for lane in lanes}
    return Band(spans, topic.title, _TALLEST_BAND, gaps)


def _spans(entries: _Entries, timeline: pl.DataFrame, column: str) -> Iterator[Span]:
    """Yield at most one span for each lane and column, and none that an earlier one hides."""
    lane = pl.lit(entries.lane) if entries.lane else pl.col("node").fill_null("node not known")
    rows = (
        timeline.filter(source=entries.source)
        .with_columns(lane=lane)
        .group_by("lane", pl.col("time").dt.truncate(column).alias("column"))
        .agg(pl.min("time"), pl.max("end"))
        .sort("lane", "time")
        .filter((pl.col("end") > pl.col("end").cum_max().shift().over("lane")).fill_null(True))
    )
    for name, start, end in rows.select("lane", "time", "end").iter_rows():
        yield Span(name, start, end, entries.legend, entries.tone)


def _sources(coverage: Sequence[Coverage], axis: TimeAxis) -> Band:
    periods: Mapping[str, list[Coverage]] = {
        source: _of(coverage, [source]) for source in sorted({each.source for each in coverage})
    }
    spans = [
        Span(source, start, _as_bar(start, end), "data", "fine")
        for source, own in periods.items()
        for start, end in _merged(own)
        if position(start) <= axis.right and position(end) >= axis.left
    ]
    gaps = {source: _gaps(own, axis) for source, own in periods.items()}
    return Band(spans, "Sources", _TALLEST_BAND, gaps)


def _events(timeline: pl.DataFrame, column: str) -> list[Point]:
    """Count the warning events and the others in each column."""
    counts = (
        timeline.filter(source="event")
        .group_by(pl.col("time").dt.truncate(column))
        .agg(pl.sum("warning"), others=(~pl.col("warning")).sum())
        .sort("time")
    )
    return [
        point
        for time, warnings, others in counts.iter_rows()
        for point in (Point("warning events", time, warnings), Point("other events", time, others))
    ]


def _as_bar(start: datetime, end: datetime | None) -> datetime:
    """Return an end after `start`. An instant would be drawn as a mark, with its own legend."""
    return max(end or start, start + timedelta(milliseconds=1))


def _of(coverage: Iterable[Coverage], sources: Collection[str]) -> list[Coverage]:
    return [each for each in coverage if each.source in sources]


def _merged(coverage: Iterable[Coverage]) -> list[Period]:
    """Return the periods in order, with those that overlap joined."""
    merged: list[Period] = []
    for start, end in sorted((each.start, each.end) for each in coverage):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _gaps(coverage: Iterable[Coverage], axis: TimeAxis) -> list[tuple[float, float]]:
    """Return the parts of the axis that no period covers."""
    covered = (position(edge) for period in _merged(coverage) for edge in period)
    edges = [axis.left, *covered, axis.right]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    clipped = ((max(left, axis.left), min(right, axis.right)) for left, right in gaps)
    return [(left, right) for left, right in clipped if left < right]
