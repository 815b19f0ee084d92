"""Why one object is stuck, and the checks that find that."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject, LoggedEvent
from analyzer.tables import Need


@dataclass(frozen=True)
class Wait:
    """Why an object is stuck, as far as the object itself and its events show."""

    state: str
    """A few words, such as `0 of 2 ready` or `cannot be scheduled`."""
    _: KW_ONLY
    on: Mapping[KubeObject, str | None] = field(default_factory=dict)
    """The objects that it waits for, each with its state in case it is not stuck itself.

    One that is not stuck is left out of the graph if its state is None and the input shows it.
    """
    rule: str | None = None
    """The rule that reports this, unless an object that it waits for has a rule to report."""
    seconds: float | None = None
    """How long it has lasted, if that is known."""
    row: Row | None = None
    """The event, condition or container that shows it. By default, the object is cited."""
    only_if_blocked: bool = False
    """True if the object looks healthy itself: it is stuck only if one of `on` is."""
    is_last_resort: bool = False
    """True if `rule` has nothing to add: it is left out if what waits for the object has a rule."""
    like: KubeObject | None = None
    """A replica in the same state, of which the input shows more. That one is reported."""

    def is_shorter_than(self, seconds: float) -> bool:
        """Return True if its length is known, and is less than this."""
        return self.seconds is not None and self.seconds < seconds


@dataclass(frozen=True)
class WaitCheck:
    """One way in which objects of some kinds can be stuck."""

    kinds: Collection[str] | None
    """None for every kind."""
    find: Callable[[KubeObject], Wait | None]
    logged: Sequence[LoggedEvent] = ()
    """Log messages that `find` reads as events."""
    reads: Sequence[Need] = ()
    """The other messages and signals that `find` uses."""
