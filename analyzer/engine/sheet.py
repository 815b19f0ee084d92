"""A rule's TOML file: its thresholds, advice, fixes and known effects."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Threshold:
    value: float
    unit: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Conditional:
    when: str | None = None
    """Applies only to a detection with this tag."""
    unless: str | None = None


@dataclass(frozen=True, kw_only=True)
class Step(Conditional):
    text: str
    command: str | None = None
    """Each `{placeholder}` is shell-quoted, so none may stand inside quotes."""
    risk: str | None = None


@dataclass(frozen=True, kw_only=True)
class Release:
    product: Literal["OpenShift", "Kubernetes"]
    version: str
    """The first fixed release of its series. The product's highest stands for all later series."""
    erratum: str | None = None
    verified: bool = True
    """False if the patch level is in doubt (`3.11.z`): the status in that series is `unknown`."""


@dataclass(frozen=True, kw_only=True)
class Fix(Conditional):
    id: str
    """Contains the bug or PR number, such as `bugzilla-2082667` or `kubernetes-pr-70002`."""
    url: str
    summary: str
    verified: bool = True
    fixed_in: tuple[Release, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Effect(Conditional):
    """A finding of this rule explains one of `rule` that begins during it, or just after."""

    rule: str
    scope: Literal["cluster", "host"]
    """`host`: only if the two findings share a host."""
    lag_seconds: float
    """How long after this finding ends the effect can still begin."""
    because: str
    effect_when: str | None = None
    """Only if the effect has this tag."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    summary: str
    """One line for `whystuck rules`."""
    lacks: str
    """Why the rule could not run, such as `no goroutine dump`."""
    collect: str | None = None
    """The command that collects what it lacks."""
    thresholds: dict[str, Threshold] = field(default_factory=dict)
    now: tuple[Step, ...]
    confirm: tuple[Step, ...] = ()
    fixes: tuple[Fix, ...] = ()
    effects: tuple[Effect, ...] = ()
