"""A rule's TOML file: its thresholds, advice, fixes and known effects."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field


class StrictStruct(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Data from a file, in which a misspelt key is an error."""


class Threshold(StrictStruct, frozen=True, kw_only=True):
    value: float
    unit: str
    reason: str


class Conditional(StrictStruct, frozen=True, kw_only=True):
    when: str | None = None
    """Applies only to a detection with this tag."""
    unless: str | None = None


class Step(Conditional, frozen=True, kw_only=True):
    text: str
    command: str | None = None
    """Each `{placeholder}` is shell-quoted, so none may stand inside quotes."""
    risk: str | None = None
    ended: bool | None = None
    """True: only for a fault that is known to have ended. False: only for any other."""


class Release(StrictStruct, frozen=True, kw_only=True):
    product: Literal["OpenShift", "Kubernetes"]
    version: Annotated[str, Meta(pattern=r"^\d+\.\d+\.(\d+|z)(\.\d+)*$")]
    """The first fixed release of its series. The product's highest stands for all later series."""
    erratum: str | None = None
    verified: bool = True
    """False if the patch level is in doubt (`3.11.z`): the status in that series is `unknown`."""


class Fix(Conditional, frozen=True, kw_only=True):
    id: str
    """Contains the bug or PR number, such as `bugzilla-2082667` or `kubernetes-pr-70002`."""
    url: Annotated[str, Meta(pattern="^https://")]
    summary: str
    verified: bool = True
    fixed_in: tuple[Release, ...] = ()


class Effect(Conditional, frozen=True, kw_only=True):
    """A finding of this rule explains one of `rule` that begins during it, or just after."""

    rule: str
    scope: Literal["cluster", "host"]
    """`host`: only if the two findings share a host."""
    lag_seconds: float
    """How long after this finding ends the effect can still begin."""
    because: str
    effect_when: str | None = None
    """Only if the effect has this tag."""


class Sheet(StrictStruct, frozen=True, kw_only=True):
    summary: str
    """One line for `whystuck rules`."""
    lacks: str
    """Why the rule could not run, such as `no goroutine dump`."""
    collect: str | None = None
    """The command that collects what it lacks."""
    thresholds: dict[str, Threshold] = field(default_factory=dict)
    now: Annotated[tuple[Step, ...], Meta(min_length=1)]
    confirm: tuple[Step, ...] = ()
    fixes: tuple[Fix, ...] = ()
    effects: tuple[Effect, ...] = ()
