"""A finding's picture: the one that its rule described, or else one made from its evidence."""

from matplotlib.figure import Figure

from analyzer.engine.result import Finding
from analyzer.render.plots.canvas import Canvas, house_style
from analyzer.render.plots.chain import draw_chain
from analyzer.render.plots.curves import draw_curves
from analyzer.render.plots.lanes import draw_lanes
from analyzer.schema.picture import Chain, Curves, Lanes, Link, Picture, Span


def plot_finding(finding: Finding, *, titled: bool = True) -> Figure:
    with house_style():
        canvas = Canvas(finding.title if titled else None)
        match finding.picture if _has_content(finding.picture) else _from_evidence(finding):
            case Chain() as chain:
                draw_chain(canvas, chain)
            case Lanes() as lanes:
                draw_lanes(canvas, lanes)
            case Curves() as curves:
                draw_curves(canvas, curves)
        return canvas.finish()


def _has_content(picture: Picture | None) -> bool:
    match picture:
        case Chain(items) | Lanes(items) | Curves(items):
            return bool(items)
    return False


def _from_evidence(finding: Finding) -> Picture:
    spans = [
        Span(each.label, each.time, None, "inferred" if each.inferred else "observed")
        for each in finding.citations
        if each.time
    ]
    if finding.start:
        lane = finding.subject.name or finding.subject.node or finding.subject.kind
        spans.insert(0, Span(lane, finding.start, finding.end, finding.rule, "fault"))
    if len({moment for each in spans for moment in (each.start, each.end) if moment}) > 1:
        return Lanes(tuple(spans))
    links = (Link(each.label, each.note, inferred=each.inferred) for each in finding.citations)
    return Chain(tuple(links) or (Link(finding.rule, finding.title),))
