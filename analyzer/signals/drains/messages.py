"""The log messages about drains, and the patterns that read names and lengths from them."""

import re
from collections.abc import Iterable

from analyzer.schema.logs import Message
from analyzer.signals.drains.controllers import CONTROLLERS

PHRASES = {
    phrase: (controller.name, step)
    for controller in CONTROLLERS.values()
    for step, phrases in controller.log.items()
    for phrase in phrases
}
_REFUSALS = tuple(phrase for phrase, (_, step) in PHRASES.items() if step == "refused")

_NAME = "[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?"
_QUOTE = r'\\*"'
# Events that an operator logs are read as events. The others are deliberate, or wrong usage.
NOT_A_STEP = r"Event\(v1\.ObjectReference|drain not permitted|cannot delete (?:Pods|DaemonSet)"


def _any_of(phrases: Iterable[str]) -> str:
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    escaped = (re.sub(r"[.()]", r"\\\g<0>", phrase) for phrase in longest_first)
    return f"({'|'.join(escaped)})"


def _value_of(key: str) -> str:
    """Return the pattern for an object's name in a structured log: klog, klogr or JSON."""
    return rf'[\s",{{](?:{key})(?:"?=|": ?)(?:\{{[^}}]*"name": ?)?"?(?:{_NAME}/)?({_NAME})'


SUBJECT_FIELDS = {
    "machine": (
        rf"(?:(?:for|Creating) machine|with name|Start for|to queue) {_QUOTE}(?:{_NAME}/)?({_NAME})"
        rf"|({_NAME}): (?:reconciling|waiting for node|machine has|not d[a-z]+ machine)"
        rf"|{_value_of('[Mm]achine|[Nn]ode[Cc]laim')}"
    ),
    "target": (
        rf"node ({_NAME}): (?:[Dd]rain |operation successful|initiating drain)"
        rf"|(?:backing node|unable to drain node|took \S+ for) {_QUOTE}({_NAME})"
        rf"|(?:evicted|/{_NAME}) from node ({_NAME})"
        rf"|failed to drain node ?: ?({_NAME}) after"
        rf"|{_value_of('[Nn]ode')}"
    ),
}
STATED_LENGTH = (
    r"failing for more than (\d+ minutes)|after (\d+ hour)"
    r"|(?:timeout reached:|exceeded timeout:|and took) (\d[\d.hms]*s)"
)

STEP = Message(
    "drain-step",
    tuple(phrase for phrase in PHRASES if phrase not in _REFUSALS),
    unless=NOT_A_STEP,
    fields={
        "phrase": _any_of(phrase for phrase in PHRASES if phrase not in _REFUSALS),
        **SUBJECT_FIELDS,
        # Cluster API 0.4 to 1.1 gives the machine under this key alone.
        "name": rf'"name"="({_NAME})"',
        "stated": STATED_LENGTH,
        "new_machines": r"need \d+, creating (\d+)|by creating (\d+)",
        "forced": "(force deletion shall continue)",
        "separate_drain": _any_of(
            phrase for each in CONTROLLERS.values() for phrase in each.separate_drain
        ),
    },
    most_rows=50_000,
    budget_per="phrase",
)

KUBECTL = Message(
    "kubectl-drain",
    (" cordoned", " drained", " evicted", "kubectl drain ", "oc adm drain "),
    where=(
        rf'(?:^|\s)node(?:/| "){_NAME}"? (?:already )?(?:cordoned|drained|evicted)\s*$'
        r"|[$#+] (?:kubectl|oc adm) drain [a-z0-9]"
    ),
    fields={
        "target": rf'(?:node/|node "| drain (?:nodes?/)?)({_NAME})',
        "finished": r" (drained|evicted)\s*$",
    },
)

# The ways to name a pod that stays, with NAMESPACE and POD in place of the names.
_POD_FORMS = (
    rf"(?:when|while) (?:evicting|waiting for) pods?[/ ]{_QUOTE}POD{_QUOTE}"
    rf"(?: (?:-n|in namespace) {_QUOTE}NAMESPACE)?",
    r"(?:evicting pod:?|evict pod|Pod) NAMESPACE/POD (?:from node|violates|due to|couldn)",
    r"\(Pod=NAMESPACE/POD",
    r"\* Pods? (?:NAMESPACE/)?POD(?:(?:, [^:\n]*)?: deletionTimestamp|[:,])",
    r"(?:currently|still exist): NAMESPACE/POD",
    r'pods(?:FailedEviction|WithDeletionTimestamp)"?[=:] ?"NAMESPACE/POD',
)


def _pod_pattern(pod: str = _NAME, namespace: str = _NAME) -> str:
    forms = "|".join(_POD_FORMS)
    return f"(?:{forms.replace('POD', pod).replace('NAMESPACE', namespace)})"


POD_MENTION = _pod_pattern()
POD_NAME = _pod_pattern(pod=f"({_NAME})")
POD_NAMESPACE = _pod_pattern(namespace=f"({_NAME})")
POD_IS_TERMINATING = "waiting for|[dD]eletionTimestamp|still exist"

CAUSES = {
    "violate the pod's disruption budget": "budget",
    "PDB violation": "budget",
    "violates a PDB": "budget",
    "is blocking evictions": "budget",
    "is misconfigured": "budget",
    "more than one PodDisruptionBudget": "several-budgets",
    "multiple PDBs": "several-budgets",
    "admission webhook ": "webhook",
    "failed calling webhook ": "webhook",
}
EVICTION_FIELDS = {
    # From the first pod to the last, and no more: the rest of a line often holds a unique id.
    "pods": f"(?s)({POD_MENTION}(?:.*{POD_MENTION})?)",
    "reason": _any_of(CAUSES),
    "budget": (
        rf"The disruption budget ({_NAME}) (?:needs|is still)"
        rf"|(?:PDB|pod disruption budget) (?:{_QUOTE})?({_NAME}/{_NAME})"
    ),
}

EVICTION = Message(
    "eviction-failed",
    ("error when evicting pod", "error when waiting for pod", *_REFUSALS, "podsFailedEviction"),
    unless=NOT_A_STEP,
    fields={
        "phrase": _any_of(_REFUSALS),
        **SUBJECT_FIELDS,
        **EVICTION_FIELDS,
        "stated": STATED_LENGTH,
    },
)
