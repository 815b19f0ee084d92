"""Write the screen of `whystuck compare`."""

from collections.abc import Mapping
from typing import Any

from analyzer.render.text.screen import SEVERITY_COLOURS, Screen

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


def render_comparison(comparison: Mapping[str, Any], screen: Screen) -> str:
    headings = _HEADINGS
    if reason := comparison["different_clusters"]:
        screen.paragraph(f"These are two different clusters: {reason}.", bold=True)
        headings = _HEADINGS_FOR_TWO_CLUSTERS
    elif comparison["gone"] and comparison["same_cluster"] is None:
        screen.paragraph("The cases are taken to be of one cluster, though nothing shows it.")
    for group, heading in headings.items():
        screen.heading(f"{heading}: {len(comparison[group]) or 'nothing'}")
        for finding in comparison[group]:
            severity = finding["severity"]
            lead = screen.styled(f"  {severity.upper():9}", SEVERITY_COLOURS[severity])
            doubt = " (possible)" if finding["confidence"] == "possible" else ""
            note = f"; {finding['note']}" if finding["note"] else ""
            screen.paragraph(f"{finding['title']}{doubt}{note}", lead=lead, margin=finding["rule"])
    return screen.finish()
