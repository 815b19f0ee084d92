"""The record that `whystuck collect` keeps of its calls, and that the analysis reads.

It is JSON Lines: a header that begins with `RECORD_KEY`, and then a line for each `Call`.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from analyzer.schema.table import CITATION, TEXT, Table

Part: TypeAlias = Literal["objects", "pod-logs", "control-plane-logs", "kubelet-logs", "dumps"]
Outcome: TypeAlias = Literal[
    "ok", "not-served", "refused", "timed-out", "failed", "interrupted", "over-limit"
]

PARTS: tuple[Part, ...] = get_args(Part)
RECORD_KEY, RECORD_VERSION = "whystuck_collect", 1


@dataclass(frozen=True)
class Call:
    """One thing that was asked for: a log, a dump, or all pages of a list."""

    part: Part
    subject: str
    outcome: Outcome
    message: str | None = None
    kind: str | None = None
    group: str | None = None
    namespace: str | None = None
    node: str | None = None
    whole: bool = False
    """Whether the archive holds every object of the kind, in the namespace or the cluster."""
    url: str | None = None

    @property
    def has_failed(self) -> bool:
        """True if it left a gap. What the cluster does not have leaves none."""
        return self.outcome not in ("ok", "not-served")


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
