"""Render a comparison for a terminal."""

from analyzer.gate.comparison import Document
from analyzer.render.terminal import SEVERITY_COLOURS, Screen

_HEADINGS = {
    "gone": "Went away",
    "new": "New",
    "remaining": "Remains",
    "unchecked": "Could not be checked afterwards",
}
_HEADINGS_FOR_TWO_CLUSTERS = {
    "unchecked": "Found only in the first",
    "new": "Found only in the second",
    "remaining": "Found in both",
}


def render_comparison(comparison: Document, screen: Screen) -> str:
    headings = _HEADINGS
    if reason := comparison["different_clusters"]:
        screen.paragraph(f"These are two different clusters: {reason}.", bold=True)
        headings = _HEADINGS_FOR_TWO_CLUSTERS
    for group, heading in headings.items():
        screen.gap()
        screen.put(screen.styled(f"{heading}: {len(comparison[group]) or 'nothing'}", bold=True))
        for finding in comparison[group]:
            severity = str(finding["severity"])
            lead = screen.styled(f"  {severity.upper():9}", SEVERITY_COLOURS.get(severity))
            doubt = " (possible)" if finding["confidence"] == "possible" else ""
            note = f"; {finding['note']}" if finding["note"] else ""
            screen.paragraph(f"{finding['title']}{doubt}{note}", lead=lead, margin=finding["rule"])
    return screen.text()
