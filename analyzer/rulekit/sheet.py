"""A rule's TOML file: its thresholds, advice, fixes and known effects."""

import re
from collections.abc import Collection
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

from analyzer.schema.collection import Part

PLACEHOLDER = re.compile(r"(?<!%)\{([a-z][a-z_]*)\}")
"""`{name}` in advice. curl's `%{http_code}` is not one."""

Symptom: TypeAlias = Literal[
    "api-calls-failed", "api-calls-queued", "heartbeats-missed", "runtime-blocked", "pod-down"
]
"""A class of symptom, which findings of several rules can show.

- `api-calls-failed`: what happens to a program whose API calls fail.
- `api-calls-queued`: what happens when API calls hang, and so pile up.
- `heartbeats-missed`: a node's heartbeats did not reach the API server.
- `runtime-blocked`: the kubelet or the container runtime does not finish an operation.
- `pod-down`: what happens when a pod does not run.
"""


class StrictStruct(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Data from a file, in which a misspelt key is an error."""


class Threshold(StrictStruct, frozen=True, kw_only=True):
    """A number that a rule judges by. Users can override it in their configuration."""

    value: float
    unit: str
    reason: str


class Conditional(StrictStruct, frozen=True, kw_only=True):
    """A part of the file that applies only to some detections."""

    when: str | tuple[str, ...] = ()
    """The detection must have all of these tags."""
    unless: str | tuple[str, ...] = ()
    """The detection must have none of these tags."""

    @property
    def required_tags(self) -> tuple[str, ...]:
        return _as_tuple(self.when)

    @property
    def excluded_tags(self) -> tuple[str, ...]:
        return _as_tuple(self.unless)

    def applies_to(self, tags: Collection[str]) -> bool:
        return {*self.required_tags} <= {*tags} and {*self.excluded_tags}.isdisjoint(tags)


class Step(Conditional, frozen=True, kw_only=True):
    """One thing to do, now or to confirm the finding."""

    text: str
    command: str | None = None
    """For plain Kubernetes. On OpenShift, `kubectl` is printed as `oc`.

    Each `{placeholder}` is shell-quoted, so none may stand inside quotes.
    """
    openshift_command: str | None = None
    """Replaces `command` on OpenShift 4 and later."""
    risk: str | None = None
    ended: bool | None = None
    """True: only for a fault that is known to have ended. False: only for any other."""


class Release(StrictStruct, frozen=True, kw_only=True):
    """A release that has a fix."""

    product: Literal["OpenShift", "Kubernetes"]
    version: Annotated[str, Meta(pattern=r"^\d+\.\d+\.(\d+|z)(\.\d+)*$")]
    """The first fixed release of its series. The product's highest stands for all later series."""
    erratum: str | None = None
    verified: bool = True
    """False if the patch level is in doubt (`3.11.z`): the status in that series is `unknown`."""


class Fix(Conditional, frozen=True, kw_only=True):
    """A known bug, and the releases that fix it."""

    id: str
    """Contains the bug or PR number, such as `bugzilla-2082667` or `kubernetes-pr-70002`."""
    url: Annotated[str, Meta(pattern="^https://")]
    summary: str
    verified: bool = True
    fixed_in: tuple[Release, ...] = ()


class Effect(Conditional, frozen=True, kw_only=True):
    """What a finding of this rule explains, if that begins during the finding or just after it."""

    rule: str | None = None
    symptom: Symptom | None = None
    """Instead of `rule`: the findings of any rule that shows this class of symptom."""
    scope: Literal["cluster", "host", "object"]
    """`host` or `object`: only if the two findings share a host, or a Kubernetes object."""
    lag_seconds: float
    """How long after this finding ends the effect can still begin."""
    because: str
    effect_when: str | None = None
    """Only if the effect has this tag."""

    def __post_init__(self) -> None:
        if (self.rule is None) == (self.symptom is None):
            raise ValueError("an effect names either a `rule` or a `symptom`")


class Shows(Conditional, frozen=True, kw_only=True):
    """States that this rule's findings belong to a class of symptom."""

    symptom: Symptom


class Sheet(StrictStruct, frozen=True, kw_only=True):
    """The whole of a rule's TOML file."""

    summary: str
    """One line for `whystuck rules`."""
    lacks: str
    """Why the rule could not run, such as `no goroutine dump`."""
    collect: str | None = None
    """The command that collects what it lacks."""
    openshift_collect: str | None = None
    also_collect: tuple[Part | Literal["custom-resources"], ...] = ()
    """What `whystuck collect --rule` gets besides the output of the commands in this file."""
    judges: str | None = None
    """Shown with a clear check where its id promises more, such as `locks only`."""
    explains_errors: tuple[str, ...] = ()
    """Words of the errors that the fault causes. The error digest counts them as covered."""
    more: str = "findings of this kind"
    """Completes the title `N more ...` of the findings that are not shown one by one."""
    facts: dict[str, str] = field(default_factory=dict)
    """The meaning of each fact. If any is declared, all must be."""
    tags: dict[str, str] = field(default_factory=dict)
    """The meaning of each tag. If any is declared, all must be."""
    thresholds: dict[str, Threshold] = field(default_factory=dict)
    now: Annotated[tuple[Step, ...], Meta(min_length=1)]
    confirm: tuple[Step, ...] = ()
    fixes: tuple[Fix, ...] = ()
    effects: tuple[Effect, ...] = ()
    shows: tuple[Shows, ...] = ()


def _as_tuple(tags: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (tags,) if isinstance(tags, str) else tuple(tags or ())
