"""What `whystuck collect` recorded about its own calls."""

from analyzer.schema.table import CITATION, TEXT, Table

COLLECT_CALLS = Table(
    "collect_calls",
    "What `whystuck collect` asked the cluster for, and how each request ended.",
    {
        **CITATION,
        "part": (TEXT, "`objects`, `pod-logs`, `control-plane-logs`, `kubelet-logs` or `dumps`"),
        "subject": (TEXT, "What was asked for, such as `pods in shop`"),
        "kind": (TEXT, "The kind, if objects were asked for"),
        "namespace": (TEXT, "The namespace; null for the whole cluster"),
        "node": (TEXT, "The node, for a kubelet's log or dump"),
        "outcome": (
            TEXT,
            "`ok`, `not-served`, `refused`, `timed-out`, `failed`, `interrupted` or `over-limit`",
        ),
        "message": (TEXT, "The client's error, or what was left out"),
    },
)

_ENDINGS = {
    "not-served": "was not possible",
    "refused": "was refused",
    "timed-out": "timed out",
    "interrupted": "was interrupted",
    "over-limit": "was cut short",
}


def describe_failure(subjects: str, outcome: str, message: str | None) -> str:
    """Return a clause such as `collecting pods was refused (pods is forbidden: ...)`."""
    clause = f"collecting {subjects} {_ENDINGS.get(outcome, 'failed')}"
    return f"{clause} ({message})" if message else clause
