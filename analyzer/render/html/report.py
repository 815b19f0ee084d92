"""Write the report: one HTML file with no script and nothing to fetch."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice

import polars as pl
from markupsafe import Markup

from analyzer.engine.result import Finding, Result
from analyzer.render.case_note import case_note
from analyzer.render.excerpts import SHORT_EVIDENCE
from analyzer.render.html.templating import fill
from analyzer.render.periods import Period, incident_period, whole_period
from analyzer.render.plots import inline_svg, plot_finding, plot_timeline
from analyzer.render.summary import Summary
from analyzer.schema.picture import Lanes

# These keep the file small enough to attach. The page says what it leaves out.
_MOST = {
    "findings": 60,
    "citations": 20,
    "rows": 100,
    "errors": 10,
    "card_citations": SHORT_EVIDENCE,
}
_MOST_PICTURES = 15
_ZOOM_SHARE = 0.5  # An incident that fills more of the case than this needs no view of its own.


@dataclass(frozen=True)
class _View:
    """A picture of the timeline."""

    caption: str
    period: Period
    svg: Markup


def render_html(result: Result, timeline: pl.DataFrame) -> str:
    summary = Summary(result)
    findings = summary.findings
    drawn = islice(filter(_is_worth_drawing, findings), _MOST_PICTURES)
    views = list(_views(result, timeline))
    entries = _entries(timeline, views[0].period) if views else timeline.clear()
    return fill(
        "report.html",
        result=result,
        summary=summary,
        case_note=case_note(summary),
        findings=findings[: _MOST["findings"]],
        by_id={each.id: each for each in findings[: _MOST["findings"]]},
        pictures={each.id: _picture(each, number) for number, each in enumerate(drawn)},
        views=views,
        entries=entries.head(_MOST["rows"]).to_dicts(),
        entry_count=entries.height,
        command=_command(result),
        version=version("whystuck"),
        most=_MOST,
    )


def _is_worth_drawing(finding: Finding) -> bool:
    """Return False for a single bar or an instant, which only repeats the finding's times."""
    if len(finding.chain) > 1:
        return True
    match finding.picture:
        case Lanes(spans, counts, ruler):
            is_instant = finding.start is not None and finding.start == finding.end
            return bool(counts or ruler) or (len(spans) > 1 and not is_instant)
    return finding.picture is not None


def _picture(finding: Finding, number: int) -> Markup:
    return Markup(inline_svg(plot_finding(finding, titled=False), f"picture{number}"))


def _views(result: Result, timeline: pl.DataFrame) -> Iterator[_View]:
    """Yield the incident, if it is a small part of the case, and then the whole case."""
    if (whole := whole_period(result, timeline)) is None:
        return
    periods = {"The whole case": whole}
    near = incident_period(result)
    if near and near[1] - near[0] < (whole[1] - whole[0]) * _ZOOM_SHARE:
        periods = {"The incident": near, **periods}
    for number, (caption, period) in enumerate(periods.items()):
        figure = plot_timeline(result, timeline, period, titled=False)
        yield _View(caption, period, Markup(inline_svg(figure, f"timeline{number}")))


def _entries(timeline: pl.DataFrame, period: Period) -> pl.DataFrame:
    """Return what began in the period, without routine events and conditions."""
    is_notable = pl.col("warning") | ~pl.col("source").is_in(["event", "condition", "coverage"])
    entries = timeline.filter(is_notable, pl.col("time").is_between(*period))
    if entries.height > _MOST["rows"]:
        entries = entries.filter(pl.col("source") != "event")
    return entries


def _command(result: Result) -> str:
    paths = (each.path for each in result.inputs)
    flags = (*result.options, *["--redact"] * result.redacted)
    return shlex.join(("whystuck", "analyze", *paths, *flags))
