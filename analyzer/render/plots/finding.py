"""Draw a finding: its chain of objects and its rule's picture, or else its evidence."""

from matplotlib.figure import Figure

from analyzer.engine.result import Finding
from analyzer.render.plots.canvas import Canvas, plot_style
from analyzer.render.plots.chain import draw_chain
from analyzer.render.plots.curves import draw_curves
from analyzer.render.plots.lanes import draw_lanes
from analyzer.schema.picture import Chain, Curves, Lanes, Link, Picture, Span

_GAP = 0.3


def plot_finding(finding: Finding, *, titled: bool = True) -> Figure:
    """Return a finding's picture as a figure."""
    pictures = [x for x in (_from_chain(finding), finding.picture) if _has_content(x)]
    with plot_style():
        canvas = Canvas(finding.title if titled else None)
        for number, picture in enumerate(pictures or [_from_evidence(finding)]):
            canvas.top += _GAP if number else 0
            match picture:
                case Chain():
                    draw_chain(canvas, picture)
                case Lanes():
                    draw_lanes(canvas, picture)
                case Curves():
                    draw_curves(canvas, picture)
        return canvas.finish()


def _from_chain(finding: Finding) -> Chain | None:
    """Return a box for each object, from the outermost that is stuck to the root."""
    links = []
    for each in finding.chain:
        name = "/".join(filter(None, (each.namespace, each.name)))
        links.append(Link(each.kind, f"{name}: {each.state}" if name else each.state, "waits for"))
    return Chain(tuple(links)) if len(links) > 1 else None


def _has_content(picture: Picture | None) -> bool:
    match picture:
        case Chain(items) | Lanes(items) | Curves(items):
            return bool(items)
    return False


def _from_evidence(finding: Finding) -> Picture:
    """Return the citations on a time axis or, if they have no times, as boxes."""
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
