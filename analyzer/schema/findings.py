"""Tables about what the rules found."""

from analyzer.schema.table import CITATION, FLAG, INTEGER, QUOTED, TEXT, TEXTS, TIME, Table

EVIDENCE = Table(
    "evidence",
    "The evidence of one finding, as `finding.evidence`.",
    {
        **QUOTED,
        "time": (TIME, "When it happened"),
        "label": (TEXT, "Its role, such as `Holder`"),
        "note": (TEXT, "What it shows"),
        "inferred": (FLAG, "Whether the note is an inference rather than an observation"),
        "context": (TEXTS, "The line with those around it, where they were kept"),
    },
)

FINDINGS = Table(
    "findings",
    "The findings, most important first.",
    {
        "id": (TEXT, "Unique in one result"),
        "rule": (TEXT, "The rule that found it"),
        "severity": (TEXT, "`info`, `low`, `medium`, `high` or `critical`"),
        "confidence": (TEXT, "`possible`, `probable` or `confirmed`"),
        "title": (TEXT, "What happened"),
        "node": (TEXT, "The node of its subject"),
        "start": (TIME, "When it began"),
        "end": (TIME, "When it ended, or was last seen"),
        "caused_by": (TEXTS, "Ids of the findings that explain it"),
    },
)

TIMELINE_SOURCES = (
    "api",
    "condition",
    "coverage",
    "drain",
    "dump",
    "election",
    "event",
    "finding",
    "install",
    "member",
    "outage",
    "restart",
    "rollout",
)

TIMELINE = Table(
    "timeline",
    "What happened when, from every source.",
    {
        "time": (TIME, "When it happened or began"),
        "end": (TIME, "When it ended, if it lasted"),
        "source": (TEXT, ", ".join(f"`{source}`" for source in TIMELINE_SOURCES)),
        "node": (TEXT, "The host that it concerns"),
        "summary": (TEXT, "What happened"),
        "warning": (FLAG, "Whether it is a sign of trouble"),
        **CITATION,
        "kind": (TEXT, "Kind of the object that it concerns"),
        "namespace": (TEXT, "That object's namespace"),
        "name": (TEXT, "Its name"),
        "reason": (TEXT, "An event's reason, or a condition with its status"),
        "message": (TEXT, "The message of that event or condition"),
        "count": (INTEGER, "How often an event occurred"),
    },
)
