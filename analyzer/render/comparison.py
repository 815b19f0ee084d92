"""A comparison for a terminal."""

from analyzer.gate.comparison import Document
from analyzer.render.terminal import SEVERITY_COLOURS, Screen

_HEADINGS = {
    "gone": "Went away",
    "new": "New",
    "remaining": "Remains",
    "unchecked": "Could not be checked afterwards",
}


def render_comparison(comparison: Document, screen: Screen) -> str:
    ids = {comparison[side]["id"] for side in ("before", "after")} - {None}
    if len(ids) > 1:
        screen.paragraph("These are two different clusters.", bold=True)
    for group, heading in _HEADINGS.items():
        screen.gap()
        screen.put(screen.styled(f"{heading}: {len(comparison[group]) or 'nothing'}", bold=True))
        for finding in comparison[group]:
            severity = str(finding["severity"])
            lead = screen.styled(f"  {severity.upper():9}", SEVERITY_COLOURS.get(severity))
            doubt = " (possible)" if finding["confidence"] == "possible" else ""
            note = f"; {finding['note']}" if finding["note"] else ""
            screen.paragraph(f"{finding['title']}{doubt}{note}", lead=lead, margin=finding["rule"])
    return screen.text()
