"""Render a scan's summary as text."""

from collections.abc import Iterator
from typing import Any

from analyzer.render.text.screen import Screen
from analyzer.wording import counted

_HEADER = ("RULE, VERSION", "PLATFORM", "ALARMS", "RATE", "LESSER", "FIRST SEEN", "LAST SEEN")
_LEGEND = (
    "ALARMS: cases with an alarm, of those that the rule could check. LESSER: cases with only"
    " lesser findings. Dates are those of alarms, in UTC."
)
_MAX_ERRORS = 10


def render_summary(document: dict[str, Any]) -> str:
    screen, counts, errors = Screen(), document["counts"], document["errors"]
    screen.paragraph(
        f"{counted(counts['cases'], 'case')}: {counts['analysed']:,} analysed,"
        f" {counts['with_alarms']:,} of them with an alarm; {counts['failed']:,} failed."
    )
    screen.gap()
    if document["rules"]:
        screen.table([_HEADER, *(row for rule in document["rules"] for row in _rows(rule))])
        screen.gap()
        screen.paragraph(_LEGEND)
    elif counts["analysed"]:
        screen.paragraph("No findings. cases.parquet lists the rules that had data in each case.")
    screen.gap()
    for each in errors[:_MAX_ERRORS]:
        lead = "Failed: " if each["status"] == "failed" else "Incomplete: "
        error = each["error"].removeprefix(f"{each['case']}: ")
        screen.paragraph(f"{each['case']}: {error}", lead=lead, indent="  ")
    if len(errors) > _MAX_ERRORS:
        screen.paragraph(f"And {len(errors) - _MAX_ERRORS:,} more; cases.parquet has them all.")
    return screen.finish()


def _rows(rule: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    yield rule["rule"], "", *_figures(rule)
    affected = [group for group in rule["groups"] if group["alarms"] or group["lesser"]]
    for group in affected:
        yield f"  {group['version'] or 'unknown'}", group["platform"] or "unknown", *_figures(group)
    if unaffected := rule["checked"] - sum(group["checked"] for group in affected):
        yield "  elsewhere", "", f"0 of {unaffected:,}", "0%", "0", "-", "-"


def _figures(counts: dict[str, Any]) -> tuple[str, ...]:
    alarms, checked = counts["alarms"], counts["checked"]
    return (
        f"{alarms:,} of {checked:,}",
        "<1%" if 0 < alarms * 100 < checked else f"{alarms * 100 // checked}%",
        f"{counts['lesser']:,}",
        *((counts[name] or "-").partition("T")[0] for name in ("first_seen", "last_seen")),
    )
